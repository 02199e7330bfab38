//! The verbs of steps. Each has a file here, and a line in the `verbs!` list below.
//!
//! A verb's file has its keys and three functions of them:
//!
//! - `facets` says what the rest of hopcheck must know of the verb. It is called often, so it must not allocate.
//! - `title_detail` gives the text that follows the verb in a step's title.
//! - `validate` refuses keys that contradict each other, and adds the names that the step creates to the known ones.
//!   What the facets name has been validated by then.
//!
//! These are functions of a module, and not a trait, because several verbs share one type of keys.

pub mod apply;
pub mod controller;
pub mod delete;
pub mod drain;
pub mod exec;
pub mod expect;
mod facets;
pub mod heal;
pub mod helm;
pub mod interrupt;
pub mod join;
pub mod kill;
pub mod local;
pub mod partition;
pub mod patch;
pub mod pause;
pub mod power_off;
pub mod put;
pub mod rancher;
pub mod reboot;
pub mod remove;
pub mod restart;
pub mod rollback;
pub mod selinux;
pub mod snapshot;
pub mod start;
pub mod stop;
pub mod uncordon;
pub mod upgrade;
pub mod watch;
pub mod webhook;

pub use facets::{Deadline, FAULT_DEADLINE, Facets, Placement};

use schemars::JsonSchema;
use serde::Deserialize;

use super::When;
use super::step::Step;
use super::validate::Known;
use crate::check::Checks;
use crate::values::{Documents, Name, Pattern, Time};
use crate::yaml::{OneOrMany, Span, Spanned, Validation, require};

/// Makes the `Action` enum, its dispatch and the keys of a step, from lines of the form `file: Variant(Keys)`.
/// A doc comment in the list becomes a description in the schema.
macro_rules! verbs {
    ($($(#[$doc:meta])* $key:ident: $variant:ident($keys:ty),)*) => {
        /// What a step does: its verb, with the keys of that verb.
        #[derive(Clone, Debug)]
        pub enum Action {
            $($variant(Box<$keys>),)*
        }

        impl Action {
            /// The verb as a scenario spells it.
            pub fn verb(&self) -> String {
                match self {
                    $(Self::$variant(_) => stringify!($key).replace('_', "-"),)*
                }
            }

            pub fn facets(&self) -> Facets<'_> {
                match self {
                    $(Self::$variant(keys) => $key::facets(keys),)*
                }
            }

            pub(super) fn title_detail(&self) -> String {
                match self {
                    $(Self::$variant(keys) => $key::title_detail(keys),)*
                }
            }

            pub(super) fn validate_keys(&self, known: &mut Known<'_>, span: Span) -> Validation {
                match self {
                    $(Self::$variant(keys) => $key::validate(keys, known, span),)*
                }
            }
        }

        /// One verb, and optionally the keys that follow the verbs here.
        #[derive(Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields, rename_all = "kebab-case")]
        pub struct StepKeys {
            $($(#[$doc])* $key: Option<$keys>,)*
            /// A name by which other keys refer to the step, such as `since` and a bug's `at`.
            pub name: Option<Spanned<String>>,
            /// How long the step may take. Default: the verb's own deadline.
            pub within: Option<Time>,
            /// How long the checks of an `expect` must go on holding, or how long a fault lasts.
            #[serde(rename = "for")]
            pub hold: Option<Time>,
            /// The matrix values of the cells in which the step runs. Default: all cells.
            pub when: Option<When>,
            /// The step must fail, and its error must match this.
            pub fails: Option<Pattern>,
            /// The step may fail, if its error matches this.
            pub may_fail: Option<Pattern>,
            /// Whether the next step still runs after this one fails. The failure counts either way.
            #[serde(default, rename = "continue")]
            pub go_on: bool,
            /// Checks that must hold at every moment of the step.
            #[serde(default)]
            pub throughout: Checks,
            /// Steps that run in the middle of this one.
            #[serde(default)]
            pub faults: OneOrMany<Spanned<Step>>,
            /// For a step under `faults`: the checks that must hold before it runs. Default: it runs at the start.
            #[serde(default)]
            pub once: Checks,
        }

        impl StepKeys {
            pub const VERBS: &[&str] = &[$(stringify!($key)),*];

            pub fn take_actions(&mut self) -> Vec<Action> {
                [$(self.$key.take().map(|keys| Action::$variant(Box::new(keys)))),*].into_iter().flatten().collect()
            }
        }
    };
}

verbs! {
    /// Creates or updates Kubernetes objects.
    apply: Apply(Documents),
    /// Changes fields of objects.
    patch: Patch(patch::Patch),
    /// Deletes objects.
    delete: Delete(delete::Delete),
    /// Writes files on nodes.
    put: Put(put::Put),
    /// Runs a command on nodes or in pods.
    exec: Exec(exec::Exec),
    /// Runs a command on your own machine, with the cluster's kubeconfig.
    local: Local(local::Local),
    /// Waits until all its checks hold at one moment.
    expect: Expect(Checks),
    /// Takes nodes to another version, or to other settings.
    upgrade: Upgrade(upgrade::Upgrade),
    /// Waits while something else upgrades a cluster that exists: until Ctrl-C, or for the time of `for`.
    watch: Watch(watch::Watch),
    /// Adds a node.
    join: Join(join::Join),
    /// Takes nodes out of the cluster and destroys them.
    remove: Remove(remove::Remove),
    /// Cordons nodes and evicts their pods.
    drain: Drain(drain::Drain),
    /// Lets pods onto cordoned nodes again.
    uncordon: Uncordon(drain::Drain),
    /// Saves the datastore under a name.
    snapshot: Snapshot(Spanned<Name>),
    /// Returns to the versions, settings and data of a snapshot.
    rollback: Rollback(Spanned<Name>),
    /// Starts a systemd unit.
    start: Start(start::Units),
    /// Stops a systemd unit.
    stop: Stop(start::Units),
    /// Restarts a systemd unit.
    restart: Restart(start::Units),
    /// Installs system-upgrade-controller.
    controller: Controller(controller::Controller),
    /// Installs, upgrades, rolls back or uninstalls a Helm release.
    helm: Helm(helm::Helm),
    /// Installs or upgrades Rancher, and waits for its system charts.
    rancher: Rancher(rancher::Rancher),
    /// Sets up an admission webhook, or changes one.
    webhook: Webhook(webhook::Webhook),
    /// Changes the SELinux mode of nodes.
    selinux: Selinux(selinux::SelinuxMode),
    /// Sends SIGKILL to a unit's main process.
    kill: Kill(kill::Victim),
    /// Freezes a unit's main process.
    pause: Pause(kill::Victim),
    /// Shuts nodes down in order, and waits until they are back.
    reboot: Reboot(reboot::Machines),
    /// Cuts the power of nodes.
    power_off: PowerOff(reboot::Machines),
    /// Cuts nodes off from other nodes.
    partition: Partition(partition::Partition),
    /// Undoes the faults of nodes.
    heal: Heal(reboot::Machines),
    /// Ends the step under whose `faults` it stands.
    interrupt: Interrupt(interrupt::Signal),
}

/// The names of nodes, for a step's title.
fn list_nodes(nodes: &[Spanned<String>]) -> String {
    nodes.iter().map(|node| node.as_str()).collect::<Vec<_>>().join(", ")
}

/// Refuses a step that picks its objects by both a name and a selector, or by neither.
fn require_one_target(has_name: bool, has_selector: bool, span: Span) -> Validation {
    require(
        has_name != has_selector,
        span,
        "this step must say which objects it means",
        "give either `name` or `selector`",
    )
}
