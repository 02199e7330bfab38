//! What each verb does.

mod exec;
mod expect;
mod helm;
mod objects;
mod rancher;
mod suc;
mod units;
mod upgrade;
mod webhook;

pub use objects::load;
pub use suc::controller_manifests;

use std::time::Duration;

use crate::cluster::Cluster;
use crate::distro::Release;
use crate::history::State;
use crate::scenario::Cell;
use crate::scenario::step::{Action, Step};
use crate::version::Wanted;
use crate::wait::Done;

const fn minutes(count: u64) -> Duration {
    Duration::from_secs(60 * count)
}

/// Commands that a step runs for the user carry this in their environment, so that they can be ended with it.
fn command_mark(cluster: &Cluster<'_>) -> String {
    format!("HOPCHECK_STEP={}", cluster.history().read(State::current_step))
}

/// Helm takes the signal as its cue to mark the release failed, and a later step must find that done.
const END_COMMANDS: &str = r#"
mark=$1
marked() { grep -slzx "$mark" /proc/[0-9]*/environ | cut -d/ -f3; }
for signal in TERM 0 0 0 0 0 0 0 0 0 KILL; do
    [ -n "$(marked)" ] || break
    kill -"$signal" $(marked) 2>/dev/null || true
    sleep 0.5
done"#;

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
        _ => minutes(2),
    }
}

pub async fn perform(context: Context<'_>, step: &Step) -> Done {
    let cluster = context.cluster;
    let within = step.within.unwrap_or(default_deadline(&step.action, cluster.members().len() as u64));
    let done = match &step.action {
        Action::Expect(checks) => {
            return expect::perform(context, checks, cluster.history().pace.of(within), step.hold).await;
        }
        // Helm keeps the deadline itself, and gets a moment to say what it was waiting for.
        Action::Helm(_) => {
            cluster.waiter.within(within + Duration::from_secs(30), act(context, &step.action, within)).await
        }
        action => cluster.waiter.within(within, act(context, action, within)).await,
    };
    if done.is_err() && matches!(step.action, Action::Exec(_) | Action::Helm(_) | Action::Rancher(_)) {
        for member in cluster.members() {
            member.node.script(END_COMMANDS, &[&command_mark(cluster)]).await?;
        }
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
        Action::Expect(_) => unreachable!("`expect` keeps its own deadline"),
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
            units::perform(cluster, action.verb(), units).await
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
        Action::Expect(checks) => joined(
            checks.iter().map(|check| check.text[1..].split(':').next().unwrap_or_default().to_owned()).collect(),
        ),
        Action::Upgrade(upgrade) => joined(upgrade.to.iter().map(|to| to.to_string()).collect()),
        Action::Join(join) => join.role.to_string(),
        Action::Remove(remove) => joined(remove.nodes.iter().map(|node| node.value.clone()).collect()),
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
