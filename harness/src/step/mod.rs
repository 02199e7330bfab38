//! What each verb does.

mod commands;
mod exec;
mod expect;
mod faults;
mod helm;
mod objects;
mod rancher;
mod suc;
mod throughout;
mod upgrade;
mod webhook;

pub use faults::around as perform_with_faults;
pub use helm::values as helm_values;
pub use objects::load;
pub use suc::controller_manifests;
pub use throughout::Vigil;

use std::time::Duration;

use crate::cluster::Cluster;
use crate::distro::Release;

use crate::scenario::Cell;
use crate::scenario::step::{Action, Step};
use crate::version::Wanted;
use crate::wait::Done;

const fn minutes(count: u64) -> Duration {
    Duration::from_secs(60 * count)
}

const FAULT_DEADLINE: Duration = minutes(5);

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub cell: &'a Cell,
    pub cluster: &'a Cluster<'a>,
}

impl Context<'_> {
    async fn release(&self, wanted: &Wanted) -> Done<Release> {
        let environment = self.cluster.environment;
        Ok(environment.releases.resolve(self.cluster.spec.distro, wanted, &environment.store).await?)
    }
}

fn default_deadline(action: &Action, nodes: u64) -> Duration {
    match action {
        Action::Upgrade(upgrade) => minutes(5 * (1 + nodes) * upgrade.to.len().max(1) as u64),
        Action::Rollback(_) => minutes(5 * (1 + nodes)),
        Action::Rancher(_) => minutes(20),
        Action::Join(_) | Action::Remove(_) => minutes(10),
        Action::Helm(_) | Action::Controller(_) | Action::Start(_) | Action::Restart(_) => minutes(5),
        Action::Kill(_)
        | Action::Pause(_)
        | Action::Reboot(_)
        | Action::PowerOff(_)
        | Action::Partition(_)
        | Action::Heal(_) => FAULT_DEADLINE,
        _ => minutes(2),
    }
}

async fn perform(context: Context<'_>, step: &Step) -> Done {
    let cluster = context.cluster;
    let within = step.within.unwrap_or(default_deadline(&step.action, cluster.members().len() as u64));
    let done = match &step.action {
        Action::Expect(checks) => {
            return expect::perform(context, checks, cluster.history().pace.of(within), step.hold).await;
        }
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

/// A few words that tell this step from its neighbours.
pub fn title(step: &Step) -> String {
    use crate::scenario::values::Document;
    let joined = |words: Vec<String>| words.join(", ");
    let detail = match &step.action {
        Action::Apply(documents) => joined(
            documents
                .iter()
                .map(|document| match &document.value {
                    Document::Path(text) | Document::Url(text) => {
                        text.rsplit('/').next().unwrap_or_default().to_owned()
                    }
                    Document::Inline(object) => crate::yaml::plain(&object["kind"]),
                })
                .collect(),
        ),
        Action::Patch(patch) => patch.kind.clone(),
        Action::Delete(delete) => delete.kind.clone(),
        Action::Exec(exec) => exec.run.to_string().lines().next().unwrap_or_default().to_owned(),
        Action::Expect(checks) => {
            joined(checks.iter().map(|check| check.words().split(':').next().unwrap_or_default().to_owned()).collect())
        }
        Action::Upgrade(upgrade) => joined(upgrade.to.iter().map(|to| to.to_string()).collect()),
        Action::Join(join) => join.role.to_string(),
        Action::Remove(_) | Action::Reboot(_) | Action::PowerOff(_) | Action::Partition(_) | Action::Heal(_) => {
            joined(step.action.nodes().iter().map(|node| node.value.clone()).collect())
        }
        Action::Kill(victim) | Action::Pause(victim) => victim.unit.clone(),
        Action::Interrupt(_) => String::new(),
        Action::Snapshot(name) | Action::Rollback(name) => name.0.clone(),
        Action::Start(units) | Action::Stop(units) | Action::Restart(units) => units.unit.clone(),
        Action::Controller(controller) => controller.version.clone().unwrap_or_default().value,
        Action::Helm(helm) => helm.release.0.clone(),
        Action::Rancher(rancher) => rancher.version.clone(),
        Action::Webhook(webhook) => webhook.name.0.clone(),
        Action::Selinux(step) => step.mode.to_string(),
    };
    let name = step.name.as_ref().map_or(String::new(), |name| format!("{}: ", name.value));
    format!("{name}{} {}", step.action.verb(), crate::text::clipped(&detail, 50)).trim_end().to_owned()
}
