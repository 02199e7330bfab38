//! What each verb does.

mod commands;
mod exec;
mod expect;
mod faults;
mod helm;
mod objects;
mod rancher;
mod suc;
mod upgrade;
mod webhook;

pub use expect::{Poller, keep_polling};
pub use faults::{has_standing_faults, undo_standing_faults, with_faults};
pub use helm::values as helm_values;
pub use objects::load;
pub use suc::controller_manifests;

use std::time::Duration;

use hopcheck_core::base::version::Wanted;
use hopcheck_core::history::Done;
use hopcheck_core::scenario::Cell;
use hopcheck_core::scenario::step::{Action, Step};

use crate::cluster::Cluster;
use crate::distro::Release;

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub cell: &'a Cell,
    pub session: &'a crate::cluster::Session<'a>,
    pub cluster: &'a Cluster<'a>,
}

impl Context<'_> {
    async fn release(&self, wanted: &Wanted) -> Done<Release> {
        let environment = self.cluster.environment;
        Ok(environment.releases.resolve(self.cluster.spec.distro, wanted, &environment.store).await?)
    }
}

/// Where probes run: each node, and whether it is a server.
pub fn vantages(context: Context<'_>) -> Vec<(crate::machine::Node, bool)> {
    context.cluster.vantages()
}

/// Takes the action of a step or of a fault, within its deadline. The judge runs `expect`, which is no action.
pub async fn perform(context: Context<'_>, step: &Step) -> Done {
    let cluster = context.cluster;
    let within = step.deadline(cluster.members().len());
    let done = match &step.action {
        Action::Kill(_) | Action::Pause(_) | Action::Reboot(_) | Action::PowerOff(_) | Action::Partition(_) => {
            return faults::perform(cluster, &step.action, within, step.hold).await;
        }
        // Helm keeps the deadline itself, and gets a moment to say what it was waiting for.
        Action::Helm(_) => {
            cluster.waiter.within(within + Duration::from_secs(30), act(context, &step.action, within)).await
        }
        action => cluster.waiter.within(within, act(context, action, within)).await,
    };
    if done.is_err() && commands::are_run_by(&step.action) {
        commands::end(cluster, false).await?;
    }
    done
}

async fn act(context: Context<'_>, action: &Action, within: Duration) -> Done {
    let cluster = context.cluster;
    match action {
        Action::Apply(documents) => {
            objects::apply(cluster, &load(context.cell, cluster.environment, documents).await?).await
        }
        Action::Patch(patch) => objects::patch(cluster, patch).await,
        Action::Delete(delete) => objects::delete(cluster, delete).await,
        Action::Exec(exec) => exec::perform(cluster, exec).await,
        Action::Expect(_)
        | Action::Kill(_)
        | Action::Pause(_)
        | Action::Reboot(_)
        | Action::PowerOff(_)
        | Action::Partition(_)
        | Action::Interrupt(_) => unreachable!("these keep their own deadlines"),
        Action::Heal(_) => faults::heal(cluster, action).await,
        Action::Upgrade(upgrade) => upgrade::perform(context, upgrade).await,
        Action::Join(join) => upgrade::join(context, join).await,
        Action::Remove(remove) => {
            for member in cluster.select(&remove.nodes)? {
                cluster.remove(&member, remove.drain).await?;
            }
            Ok(())
        }
        Action::Snapshot(name) => cluster.snapshot(&name.0).await,
        Action::Rollback(name) => cluster.roll_back(&name.0).await,
        Action::Start(units) | Action::Stop(units) | Action::Restart(units) => {
            for (member, unit) in cluster.holders_of(&units.unit, &units.nodes).await? {
                cluster.control_unit(&member, &action.verb(), &unit, units.wait).await?;
            }
            Ok(())
        }
        Action::Controller(controller) => suc::install(context, controller).await,
        Action::Helm(step) => helm::perform(context, step, within).await,
        Action::Rancher(step) => rancher::perform(context, step, within).await,
        Action::Webhook(step) => webhook::perform(cluster, step).await,
        Action::Selinux(step) => {
            for member in cluster.select(&step.nodes)? {
                cluster.set_selinux(&member, step.mode).await?;
            }
            Ok(())
        }
    }
}
