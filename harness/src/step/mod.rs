//! What each verb does. Each has a file with a function `perform`, and a line in [`perform`] here.

mod apply;
mod commands;
mod controller;
mod delete;
mod drain;
mod exec;
mod expect;
mod faults;
mod heal;
mod helm;
mod interrupt;
mod join;
mod kill;
mod kustomize;
mod local;
mod partition;
mod patch;
mod pause;
mod power_off;
mod put;
mod rancher;
mod reboot;
mod remove;
mod rollback;
mod selinux;
mod snapshot;
mod suc;
mod uncordon;
mod units;
mod upgrade;
mod watch;
mod webhook;

pub use apply::load;
pub use controller::{assets as controller_assets, manifests as controller_manifests};
pub use expect::{Poller, keep_polling};
pub use faults::{has_standing_faults, undo_standing_faults, with_faults};
pub use helm::values as helm_values;
pub use kustomize::{folder_of as kustomize_folder, sources as kustomize_sources};
pub use put::fingerprint as put_fingerprint;
pub use watch::{end_watches, record_start as record_start_of_watch};

use std::time::Duration;

use hopcheck_core::base::text::some_of;
use hopcheck_core::base::version::{Version, Wanted};
use hopcheck_core::history::{Done, Source, State, Stop, kinds};
use hopcheck_core::scenario::Cell;
use hopcheck_core::scenario::step::{Action, Step};
use hopcheck_core::yaml::Spanned;

use crate::cluster::{Nodes, Session};
use crate::distro::Release;
use crate::environment::Environment;
use crate::machine::Node;

/// Helm keeps its deadline itself, and gets this much longer to say what it was waiting for.
const HELM_GRACE: Duration = Duration::from_secs(30);

/// All that a step can act on.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub cell: &'a Cell,
    pub environment: &'a Environment,
    pub session: &'a Session<'a>,
    nodes: Option<&'a Nodes<'a>>,
}

impl<'a> Context<'a> {
    pub fn new(
        cell: &'a Cell,
        environment: &'a Environment,
        session: &'a Session<'a>,
        nodes: Option<&'a Nodes<'a>>,
    ) -> Self {
        Self { cell, environment, session, nodes }
    }

    /// Returns the nodes, for a verb that cannot do without them.
    pub fn nodes(self) -> Done<&'a Nodes<'a>> {
        self.nodes
            .ok_or_else(|| Stop::broken("this step acts on nodes, and hopcheck reaches this cluster only by its API"))
    }

    /// Whether the cluster is known to reach no registry.
    fn is_isolated(self) -> bool {
        self.nodes.is_some_and(Nodes::are_isolated)
    }

    async fn release(self, wanted: &Spanned<Wanted>) -> Done<Release> {
        Ok(self.environment.release(self.cell, wanted).await?)
    }

    /// The version of the first server.
    fn kubernetes_version(self) -> Done<Version> {
        self.nodes.map_or_else(|| self.session.kubernetes_version(), |nodes| Ok(nodes.first_server().release.version))
    }

    /// The version that chooses the defaults of charts and of the controller: the one that the cell began on, or
    /// for an external cluster the present one.
    async fn base_version(self) -> Done<Version> {
        match &self.cell.scenario.cluster.version {
            Some(wanted) => Ok(self.release(wanted).await?.version),
            None => self.session.kubernetes_version(),
        }
    }

    /// The name and the hostname of each node that these names or groups mean; all, for no names.
    async fn select(self, names: &[Spanned<String>]) -> Done<Vec<(String, String)>> {
        if let Some(nodes) = self.nodes {
            return Ok(nodes
                .select(names)?
                .into_iter()
                .map(|member| (member.name().to_owned(), member.hostname))
                .collect());
        }
        let select = |state: &State| {
            if let Some(stray) = names.chunks(1).find(|name| state.present_nodes(name).next().is_none()) {
                let present = some_of(state.present_nodes(&names[..0]).map(|node| node.name.clone()), ", ");
                return Err(Stop::failed(format!("`{}` means no node; the cluster has {present}", stray[0].value)));
            }
            Ok(state.present_nodes(names).map(|node| (node.name.clone(), node.hostname.clone())).collect())
        };
        self.session.look(&[Source::kind(kinds::NODE)], select).await
    }

    /// The step with what its references stand for now. `node` is the one that `$(node.ip)` means.
    fn bind<'s>(self, step: &'s Step, node: Option<&str>) -> Done<std::borrow::Cow<'s, Step>> {
        let bound = self.session.history().read(|state| self.cell.bind(step, state.bindings(node)));
        bound.map_err(|problem| Stop::broken(problem.message))
    }

    /// Runs `work` with a deadline. It goes on the heap, since the futures of all the verbs would fill a stack.
    fn within<T>(self, limit: Duration, work: impl Future<Output = Done<T>>) -> impl Future<Output = Done<T>> {
        self.session.waiter.within(limit, Box::pin(work))
    }
}

/// Where probes run: each node, and whether it serves the API.
pub fn vantages(context: Context<'_>) -> Vec<(Node, bool)> {
    context.nodes.map(Nodes::vantages).unwrap_or_default()
}

/// Takes the action of a step or of a fault, within its deadline.
pub async fn perform(context: Context<'_>, step: &Step) -> Done {
    let session = context.session;
    let limit =
        step.deadline(session.history().read(|state| state.nodes.values().filter(|node| !node.is_removed()).count()));
    let timing = faults::Timing { limit, hold: step.hold };
    let bound = context.bind(step, None)?;
    let done = match &bound.action {
        Action::Apply(keys) => context.within(limit, apply::perform(context, keys)).await,
        Action::Patch(keys) => context.within(limit, patch::perform(session, keys)).await,
        Action::Delete(keys) => context.within(limit, delete::perform(context, keys)).await,
        Action::Put(keys) => context.within(limit, put::perform(context, keys)).await,
        Action::Exec(keys) => context.within(limit, exec::perform(context, step, keys)).await,
        Action::Upgrade(keys) => context.within(limit, upgrade::perform(context, keys)).await,
        Action::Watch(_) => context.within(limit, watch::perform(context, step.hold)).await,
        Action::Join(keys) => context.within(limit, join::perform(context, keys)).await,
        Action::Remove(keys) => context.within(limit, remove::perform(context, keys)).await,
        Action::Drain(keys) => context.within(limit, drain::perform(context, keys)).await,
        Action::Uncordon(keys) => context.within(limit, uncordon::perform(context, keys)).await,
        Action::Snapshot(name) => context.within(limit, snapshot::perform(context, name)).await,
        Action::Rollback(name) => context.within(limit, rollback::perform(context, name)).await,
        Action::Start(keys) => context.within(limit, units::perform(context, "start", keys)).await,
        Action::Stop(keys) => context.within(limit, units::perform(context, "stop", keys)).await,
        Action::Restart(keys) => context.within(limit, units::perform(context, "restart", keys)).await,
        Action::Controller(keys) => context.within(limit, controller::perform(context, Some(keys))).await,
        Action::Helm(keys) => context.within(limit + HELM_GRACE, helm::perform(context, keys, limit)).await,
        Action::Rancher(keys) => context.within(limit, rancher::perform(context, keys, limit)).await,
        Action::Webhook(keys) => context.within(limit, webhook::perform(context, keys)).await,
        Action::Selinux(keys) => context.within(limit, selinux::perform(context, keys)).await,
        Action::Heal(keys) => context.within(limit, heal::perform(context, keys)).await,
        // These keep the deadline themselves, since it does not count the time for which they hold.
        Action::Kill(keys) => kill::perform(context, keys, timing).await,
        Action::Pause(keys) => pause::perform(context, keys, timing).await,
        Action::Reboot(keys) => reboot::perform(context, keys, timing).await,
        Action::PowerOff(keys) => power_off::perform(context, keys, timing).await,
        Action::Partition(keys) => partition::perform(context, keys, timing).await,
        // This keeps its deadline itself, so that what the command printed until then is recorded.
        Action::Local(keys) => Box::pin(local::perform(context, keys, limit)).await,
        // The judge runs `expect`, and `with_faults` runs `interrupt`. Validation lets neither come here.
        Action::Expect(_) | Action::Interrupt(_) => {
            Err(Stop::broken(format!("`{}` cannot run here", step.action.verb())))
        }
    };
    if done.is_err() && commands::are_run_by(&step.action) {
        commands::end_or_warn(context).await;
    }
    done
}
