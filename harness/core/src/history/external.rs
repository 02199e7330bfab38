//! What is known of an external cluster: one that hopcheck did not make, and reaches by a kubeconfig.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use super::{Entry, Hop, LogSource, NodeState, Position, Record, Sight, Span, kinds};
use crate::base::object::Object;

/// One thing that was found out about an external cluster.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum External {
    /// It comes before all others. Without probes, hopcheck writes nothing of its own.
    Reached { address: String, has_probes: bool },
    /// The credential may not list this kind, so nothing asks for it again.
    Forbidden { kind: String },
    /// The version that the API server reports from here on.
    ApiVersion(String),
    /// Why the API gives no answer from here on. It is null once it answers again.
    ApiDown(Option<String>),
    /// The node's own machine is read from here on.
    Machine { node: String },
    /// How well a container's log is read through the API.
    Log { source: LogSource, sight: LogSight },
    /// What `healthy` would have found wrong as a `watch` began.
    BrokenAtStart(Vec<Defect>),
    /// The defect of this subject is over, so that a new one counts.
    Recovered { subject: String },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LogSight {
    Reading,
    /// Not for now. What is logged meanwhile is read later.
    Blind(String),
    /// Lines from before this moment are missing for good.
    Gap(String),
}

/// Something that is wrong with one subject, such as a workload with its pods.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Defect {
    pub subject: String,
    pub what: String,
    /// How many of its pods are broken or missing, or else 1.
    pub size: u64,
}

impl External {
    /// The texts that may quote the cluster, and so may hold a secret.
    pub(super) fn texts(&mut self) -> Vec<&mut String> {
        match self {
            Self::Reached { address: text, .. }
            | Self::ApiDown(Some(text))
            | Self::Log { sight: LogSight::Blind(text) | LogSight::Gap(text), .. } => vec![text],
            Self::BrokenAtStart(defects) => defects.iter_mut().map(|defect| &mut defect.what).collect(),
            Self::Forbidden { .. }
            | Self::ApiVersion(_)
            | Self::ApiDown(None)
            | Self::Machine { .. }
            | Self::Log { sight: LogSight::Reading, .. }
            | Self::Recovered { .. } => Vec::new(),
        }
    }
}

#[derive(Clone, Default)]
pub struct ExternalCluster {
    pub address: String,
    pub has_probes: bool,
    pub forbidden: BTreeSet<String>,
    pub api_down: Option<String>,
    /// The nodes whose machines are read.
    pub machines: BTreeSet<String>,
    /// The API is probed from hopcheck's own machine, for which this stands among the nodes.
    pub host: NodeState,
    pub hop: Hop,
    pub broken_at_start: Vec<Defect>,
    /// The subjects of those defects that have been well since.
    pub recovered: BTreeSet<String>,
    /// The times in which no change of a pod could be seen, each with the reason. One that lasts has no end.
    pub blind_times: Vec<Span>,
    pub blind_logs: HashMap<LogSource, String>,
    /// The latest gap of each log that has one.
    pub log_gaps: HashMap<LogSource, (Position, String)>,
    has_begun: bool,
}

impl ExternalCluster {
    /// What the records of the API's probe have in place of a node's name. No node can have this one.
    pub const HOST: &str = "this host";

    pub(super) fn apply(&mut self, entry: &Entry, position: Position) {
        match &entry.record {
            Record::External(fact) => self.take(fact, position),
            Record::StepStarted { .. } if !self.has_begun => {
                self.has_begun = true;
                self.hop.begin();
            }
            Record::Object { kind, object } if kind == kinds::NODE => {
                self.hop.node_runs(object.name(), object.text("/status/nodeInfo/kubeletVersion"))
            }
            Record::Deleted { kind, object } if kind == kinds::NODE => self.hop.node_is_gone(object.name()),
            Record::Sight { kind, sight } if kind == kinds::POD => {
                match (sight, self.blind_times.last_mut().filter(|last| last.to.is_infinite())) {
                    (Sight::Blind(why), None) => {
                        self.blind_times.push(Span { from: entry.at, to: f64::INFINITY, failure: Some(why.clone()) })
                    }
                    (Sight::Listed | Sight::Resumed, Some(open)) => open.to = entry.at,
                    _ => {}
                }
            }
            _ => {}
        }
    }

    fn take(&mut self, fact: &External, position: Position) {
        match fact.clone() {
            External::Reached { address, has_probes } => {
                (self.address, self.has_probes) = (address, has_probes);
                self.host.name = Self::HOST.into();
            }
            External::Forbidden { kind } => drop(self.forbidden.insert(kind)),
            External::ApiVersion(version) => self.hop.api_runs(&version),
            External::ApiDown(why) => self.api_down = why,
            External::Machine { node } => drop(self.machines.insert(node)),
            External::Log { source, sight: LogSight::Reading } => drop(self.blind_logs.remove(&source)),
            External::Log { source, sight: LogSight::Blind(why) } => drop(self.blind_logs.insert(source, why)),
            External::Log { source, sight: LogSight::Gap(why) } => {
                self.blind_logs.remove(&source);
                self.log_gaps.insert(source, (position, why));
            }
            External::BrokenAtStart(defects) => (self.broken_at_start, self.recovered) = (defects, BTreeSet::new()),
            External::Recovered { subject } => drop(self.recovered.insert(subject)),
        }
    }

    /// The defects that were there as the watch began, and have been ever since.
    pub fn lasting_defects(&self) -> impl Iterator<Item = &Defect> {
        self.broken_at_start.iter().filter(|defect| !self.recovered.contains(&defect.subject))
    }
}
