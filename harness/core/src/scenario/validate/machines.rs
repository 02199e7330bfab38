//! The keys of `cluster` that are only for the user's own machines, and those that cannot hold there.

use crate::scenario::cluster::ClusterSpec;
use crate::yaml::{Validation, require};

pub fn verify(cluster: &ClusterSpec) -> Validation {
    if !cluster.provider.has_pool() {
        let problem = "only your own machines are chosen by labels";
        return require(cluster.hosts.is_empty(), cluster.hosts.span, problem, "add `provider: ssh`");
    }
    require(
        cluster.nodes.values().all(|node| node.memory.is_none() && node.cpus.is_none()),
        cluster.nodes.span,
        "hopcheck cannot set the `memory` or `cpus` of your own machines",
        "label machines of that size, and choose them with `hosts`",
    )
}
