//! Notices a node that stops when no step asked it to. What a cell sees after that says nothing of an upgrade.

use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::{FaultKind, Nodes};
use crate::distro::Member;

const PAUSE: Duration = Duration::from_secs(2);
const PATIENCE: Duration = Duration::from_secs(60);

impl Nodes<'_> {
    /// Whether the member has not left, and no fault has switched it off.
    pub fn is_meant_to_run(&self, member: &Member) -> bool {
        let roster = self.roster();
        let mut own = roster.faults.iter().filter(|fault| fault.member.number == member.number);
        roster.members.iter().any(|other| other.number == member.number)
            && !own.any(|fault| matches!(fault.kind, FaultKind::Off | FaultKind::Rebooted))
    }

    pub async fn confirm_nodes_are_on(&self) -> Result<()> {
        for member in self.members() {
            if !self.is_meant_to_run(&member) {
                continue;
            }
            let answer = tokio::time::timeout(member.node.time_scale.of(PATIENCE), member.node.machine.is_on()).await;
            let is_on = answer
                .ok()
                .with_context(|| format!("the provider hangs, and does not say whether {} runs", member.name()))?;
            if !is_on? && self.is_meant_to_run(&member) {
                bail!(
                    "{} has stopped or is frozen, and no step asked for that; the engine may have restarted, or its host run out of memory",
                    member.name()
                );
            }
        }
        Ok(())
    }

    /// Holds back a step's failure while a node is off that should run, so that the cell ends with that error instead.
    pub async fn until_all_are_on(&self) {
        while self.confirm_nodes_are_on().await.is_err() {
            tokio::time::sleep(self.session.history().time_scale.of(PAUSE)).await;
        }
    }

    pub async fn until_a_node_stops(&self) -> anyhow::Error {
        loop {
            tokio::time::sleep(self.session.history().time_scale.of(PAUSE)).await;
            if let Err(error) = self.confirm_nodes_are_on().await {
                return error;
            }
        }
    }
}
