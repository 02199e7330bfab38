//! What the etcd member on each server has said of itself.

use serde::{Deserialize, Serialize};

use super::{NodeState, State};

/// What came of asking one server's member.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum EtcdAnswer {
    /// The node ran no command, so nothing is known of its member.
    #[default]
    Unasked,
    /// The node has no data of etcd, as in a cluster with another datastore.
    Absent,
    /// The member did not answer, for this reason.
    Silent(String),
    Status(EtcdStatus),
}

/// One member's own view, which it gives with or without a quorum. Ids are in hexadecimal, as etcd logs them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct EtcdStatus {
    pub id: String,
    pub version: String,
    /// The id of the member that it follows, or its own.
    pub leader: Option<String>,
    /// The alarms of the whole cluster, such as `NOSPACE`, each once.
    pub alarms: Vec<String>,
    /// The size of its database's file, which is what its quota limits.
    pub database_bytes: u64,
    /// How much of that would be left after a defragmentation.
    pub database_bytes_in_use: u64,
    /// A learner does not tell, and so has none.
    pub members: Option<Vec<EtcdMember>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EtcdMember {
    pub id: String,
    /// It is empty for a member that was added and has never started.
    pub name: String,
    pub is_learner: bool,
}

/// What is known of one node's member.
#[derive(Clone, Default)]
pub struct EtcdRecord {
    pub latest: EtcdAnswer,
    /// The last status that it gave, and when. It outlives an answer that has none, so no check may read it.
    pub last_known: Option<(f64, EtcdStatus)>,
}

impl EtcdRecord {
    pub(super) fn take(&mut self, answer: EtcdAnswer, at: f64) {
        if let EtcdAnswer::Status(status) = &answer {
            self.last_known = Some((at, status.clone()));
        }
        self.latest = answer;
    }
}

impl State {
    /// The newest status that any server's member has given, with that server and the time.
    pub fn etcd_status(&self) -> Option<(&NodeState, f64, &EtcdStatus)> {
        let known = self.nodes.values().filter_map(|node| {
            let (at, status) = node.etcd.last_known.as_ref()?;
            Some((node, *at, status))
        });
        known.max_by(|(_, a, _), (_, b, _)| a.total_cmp(b))
    }
}
