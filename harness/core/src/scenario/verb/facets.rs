//! What validation, fetching and running must know of a verb.

use std::time::Duration;

use super::controller::Controller;
use crate::base::Reach;
use crate::base::version::Wanted;
use crate::check::WrittenCheck;
use crate::values::Document;
use crate::yaml::Spanned;

/// The properties of one verb with its keys. There is no default, so that a new verb must decide on each.
pub struct Facets<'a> {
    /// How long the step may take, unless it has `within`.
    pub deadline: Deadline,
    pub placement: Placement,
    /// How far hopcheck must reach into the cluster to take the step.
    pub reach: Reach,
    /// Whether the step may have `for`, because what it does can last.
    pub takes_for: bool,
    /// Whether the step does anything but look at the cluster.
    pub may_change_cluster: bool,
    /// Whether a checkpoint can hold the step's effect. It cannot hold a change of nodes or versions, or a fault.
    pub may_precede_checkpoint: bool,
    /// The nodes and groups of nodes that the step acts on.
    pub nodes: &'a [Spanned<String>],
    /// The versions that the step installs.
    pub versions: &'a [Spanned<Wanted>],
    /// The system-upgrade-controller that the step installs.
    pub controller: Option<&'a Controller>,
    /// The Kubernetes manifests that the step applies, apart from those of its controller.
    pub manifests: &'a [Spanned<Document>],
    /// The Helm values that the step uses.
    pub values: &'a [Spanned<Document>],
    /// The chart or the chart repository that the step reads. Unless it is a URL, it is a path that must exist.
    pub chart: Option<&'a Spanned<String>>,
    /// The checks that the step waits for.
    pub checks: &'a [WrittenCheck],
}

/// Where in a scenario a verb may stand.
#[derive(Clone, Copy, PartialEq)]
pub enum Placement {
    StepOnly,
    /// Only under the `faults` of another step.
    FaultOnly,
    StepOrFault,
}

/// A verb's default deadline.
#[derive(Clone, Copy)]
pub enum Deadline {
    Minutes(u64),
    /// As long as any fault may take.
    Fault,
    /// For each of this many hops, five minutes and five more for each node.
    Hops(usize),
}

/// How long a fault may take to be made, or to be undone.
pub const FAULT_DEADLINE: Duration = minutes(5);

impl Deadline {
    /// The length of the deadline in a cluster of this many nodes.
    pub fn for_nodes(self, nodes: usize) -> Duration {
        match self {
            Self::Minutes(count) => minutes(count),
            Self::Fault => FAULT_DEADLINE,
            Self::Hops(hops) => minutes(5 * (1 + nodes as u64) * hops as u64),
        }
    }
}

const fn minutes(count: u64) -> Duration {
    Duration::from_secs(60 * count)
}
