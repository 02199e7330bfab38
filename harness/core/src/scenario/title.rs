//! A step's title and its deadline.

use std::time::Duration;

use super::step::{Action, Step};
use crate::values::Document;

const fn minutes(count: u64) -> Duration {
    Duration::from_secs(60 * count)
}

/// How long a fault may take to be made, or to be undone.
pub const FAULT_DEADLINE: Duration = minutes(5);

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

impl Step {
    /// How long the step may take in a cluster of this many nodes, before the time scale.
    pub fn deadline(&self, nodes: usize) -> Duration {
        self.within.unwrap_or(default_deadline(&self.action, nodes as u64))
    }

    /// A few words that tell this step from its neighbours.
    pub fn title(&self) -> String {
        let joined = |words: Vec<String>| words.join(", ");
        let detail = match &self.action {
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
                checks.iter().map(|check| check.words().split(':').next().unwrap_or_default().to_owned()).collect(),
            ),
            Action::Upgrade(upgrade) => joined(upgrade.to.iter().map(|to| to.to_string()).collect()),
            Action::Join(join) => join.role.to_string(),
            Action::Remove(_) | Action::Reboot(_) | Action::PowerOff(_) | Action::Partition(_) | Action::Heal(_) => {
                joined(self.action.nodes().iter().map(|node| node.value.clone()).collect())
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
        let name = self.name.as_ref().map_or(String::new(), |name| format!("{}: ", name.value));
        format!("{name}{} {}", self.action.verb(), crate::base::text::clipped(&detail, 50)).trim_end().to_owned()
    }
}
