//! The `steps` key: each step's verb, and the keys that any step may have.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::When;
use crate::base::version::Wanted;
use crate::check::{Checks, WrittenCheck};
use crate::values::{Documents, Name, Pattern, Time};
use crate::yaml::{OneOrMany, Spanned};

pub use super::verbs::*;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "StepKeys")]
#[schemars(with = "StepKeys")]
pub struct Step {
    pub name: Option<Spanned<String>>,
    pub action: Action,
    pub within: Option<Duration>,
    pub hold: Option<Duration>,
    pub when: Option<When>,
    pub on_failure: OnFailure,
    pub throughout: Checks,
    pub faults: OneOrMany<Spanned<Step>>,
    pub once: Checks,
}

#[derive(Clone, Debug)]
pub enum OnFailure {
    Stop,
    /// The failure counts, and the next step runs.
    Continue,
    MustFail(Pattern),
    MayFail(Pattern),
}

macro_rules! verbs {
    ($($(#[$doc:meta])* $key:ident: $variant:ident($keys:ty),)*) => {
        #[derive(Clone, Debug)]
        pub enum Action {
            $($variant(Box<$keys>),)*
        }

        impl Action {
            pub fn verb(&self) -> String {
                match self {
                    $(Self::$variant(_) => stringify!($key).replace('_', "-"),)*
                }
            }
        }

        /// One verb, and optionally the keys that follow the verbs here.
        #[derive(Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields, rename_all = "kebab-case")]
        struct StepKeys {
            $($(#[$doc])* $key: Option<$keys>,)*
            /// For `since`, a bug's `at` and `hopcheck up --to`.
            name: Option<Spanned<String>>,
            /// The step's deadline.
            within: Option<Time>,
            /// How long the checks of `expect` must go on holding, or a fault lasts.
            #[serde(rename = "for")]
            hold: Option<Time>,
            /// The cells in which the step runs.
            when: Option<When>,
            /// The step must fail with this text.
            fails: Option<Pattern>,
            /// The step may fail with this text.
            may_fail: Option<Pattern>,
            /// Count a failure and go on.
            #[serde(default, rename = "continue")]
            go_on: bool,
            /// Checks that must hold at every moment of the step.
            #[serde(default)]
            throughout: Checks,
            /// Steps that run in the middle of this one.
            #[serde(default)]
            faults: OneOrMany<Spanned<Step>>,
            /// In `faults`: it runs as soon as these checks hold.
            #[serde(default)]
            once: Checks,
        }

        impl StepKeys {
            const VERBS: &[&str] = &[$(stringify!($key)),*];

            fn take_actions(&mut self) -> Vec<Action> {
                [$(self.$key.take().map(|keys| Action::$variant(Box::new(keys)))),*].into_iter().flatten().collect()
            }
        }
    };
}

verbs! {
    /// Applies manifests in one pass, in file order.
    apply: Apply(Documents),
    patch: Patch(Patch),
    delete: Delete(Delete),
    /// Runs a command on nodes or in a pod.
    exec: Exec(Exec),
    /// Waits until all the checks hold at one moment.
    expect: Expect(Checks),
    upgrade: Upgrade(Upgrade),
    /// Adds a node.
    join: Join(Join),
    /// Takes nodes out of the cluster and destroys them.
    remove: Remove(Remove),
    /// Saves the datastore under this name.
    snapshot: Snapshot(Spanned<Name>),
    /// Returns to the versions, settings and data of this snapshot.
    rollback: Rollback(Spanned<Name>),
    start: Start(Units),
    stop: Stop(Units),
    restart: Restart(Units),
    /// Installs system-upgrade-controller.
    controller: Controller(Controller),
    helm: Helm(Helm),
    /// Installs or upgrades Rancher, and waits for its system charts.
    rancher: Rancher(Rancher),
    /// Sets up an admission webhook, or changes the one of this name.
    webhook: Webhook(Webhook),
    /// Changes the SELinux mode.
    selinux: Selinux(SelinuxMode),
    /// Sends SIGKILL to a unit's main process.
    kill: Kill(Victim),
    /// Freezes a unit's main process.
    pause: Pause(Victim),
    reboot: Reboot(Machines),
    power_off: PowerOff(Machines),
    /// Cuts nodes off from others.
    partition: Partition(Partition),
    /// Undoes the faults of these nodes, or of `all`.
    heal: Heal(Machines),
    /// In `faults`: ends the step where it is.
    interrupt: Interrupt(Signal),
}

impl TryFrom<StepKeys> for Step {
    type Error = String;

    fn try_from(mut keys: StepKeys) -> Result<Self, String> {
        let mut actions = keys.take_actions().into_iter();
        let action = match (actions.next(), actions.next()) {
            (Some(only), None) => only,
            (Some(a), Some(b)) => {
                return Err(format!("this step has both `{}` and `{}`; start a new step with `-`", a.verb(), b.verb()));
            }
            _ => {
                return Err(format!(
                    "this step has no verb with a value; give it one of: {}",
                    StepKeys::VERBS.join(", ").replace('_', "-")
                ));
            }
        };
        if keys.hold.is_some()
            && !matches!(
                action,
                Action::Expect(_) | Action::Kill(_) | Action::Pause(_) | Action::PowerOff(_) | Action::Partition(_)
            )
        {
            return Err("`for` belongs to `expect` and to faults that last; use `within` for a deadline".into());
        }
        let on_failure = match (keys.fails, keys.may_fail, keys.go_on) {
            (None, None, false) => OnFailure::Stop,
            (None, None, true) => OnFailure::Continue,
            (Some(text), None, false) => OnFailure::MustFail(text),
            (None, Some(text), false) => OnFailure::MayFail(text),
            _ => return Err("`fails`, `may-fail` and `continue` exclude each other; keep one".into()),
        };
        let [within, hold] = [keys.within, keys.hold].map(|time| time.map(|time| time.0));
        Ok(Self {
            name: keys.name,
            action,
            within,
            hold,
            when: keys.when,
            on_failure,
            throughout: keys.throughout,
            faults: keys.faults,
            once: keys.once,
        })
    }
}

impl Step {
    /// Every check that it makes, or waits for.
    pub fn checks(&self) -> impl Iterator<Item = &WrittenCheck> {
        let of_faults = self.faults.iter().flat_map(|fault| fault.once.iter().chain(fault.action.checks()));
        self.action.checks().iter().chain(self.throughout.iter()).chain(of_faults)
    }

    /// Whether it may change the cluster. Only an `expect` with no faults does not.
    pub fn acts(&self) -> bool {
        !matches!(self.action, Action::Expect(_)) || !self.faults.is_empty()
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.name.as_ref().is_some_and(|own| own.value == name)
    }
}

impl Action {
    pub fn nodes(&self) -> &[Spanned<String>] {
        match self {
            Self::Exec(exec) => &exec.nodes,
            Self::Upgrade(upgrade) => &upgrade.nodes,
            Self::Remove(remove) => &remove.nodes,
            Self::Start(units) | Self::Stop(units) | Self::Restart(units) => &units.nodes,
            Self::Webhook(webhook) => &webhook.nodes,
            Self::Selinux(selinux) => &selinux.nodes,
            Self::Kill(victim) | Self::Pause(victim) => &victim.nodes,
            Self::Reboot(machines) | Self::PowerOff(machines) | Self::Heal(machines) => &machines.nodes,
            Self::Partition(partition) => &partition.nodes,
            _ => &[],
        }
    }

    /// The versions that it installs.
    pub fn versions(&self) -> &[Spanned<Wanted>] {
        match self {
            Self::Upgrade(upgrade) => &upgrade.to,
            Self::Join(join) => join.version.as_slice(),
            _ => &[],
        }
    }

    pub fn controller(&self) -> Option<&Controller> {
        match self {
            Self::Controller(controller) => Some(controller),
            Self::Upgrade(upgrade) => upgrade.controller.as_ref(),
            _ => None,
        }
    }

    /// The Kubernetes manifests that it applies.
    pub fn manifests(&self) -> impl Iterator<Item = &Spanned<crate::values::Document>> {
        let own: &[_] = match self {
            Self::Apply(documents) => documents,
            Self::Upgrade(upgrade) => &upgrade.plans,
            _ => &[],
        };
        own.iter().chain(self.controller().into_iter().flat_map(|controller| controller.manifests.iter()))
    }

    /// The Helm values that it uses.
    pub fn values(&self) -> &[Spanned<crate::values::Document>] {
        match self {
            Self::Helm(helm) => &helm.values,
            Self::Rancher(rancher) => &rancher.values,
            _ => &[],
        }
    }

    pub fn checks(&self) -> &[WrittenCheck] {
        match self {
            Self::Expect(checks) => checks,
            _ => &[],
        }
    }
}
