//! The hop of an external cluster, as the versions of its API server and its kubelets show it.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::base::text::some_of;

/// The versions that were reported since the first step began. Each list starts with the first and ends with the last.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Hop {
    pub api: Vec<String>,
    pub nodes: BTreeMap<String, NodeHop>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct NodeHop {
    pub versions: Vec<String>,
    pub has_joined: bool,
    pub has_left: bool,
}

/// Servers behind one address answer in turn, so a version that comes again moves to the end and is not repeated.
fn note(versions: &mut Vec<String>, version: &str) {
    if let Some(place) = versions.iter().rposition(|known| known == version).filter(|place| *place > 0) {
        versions.remove(place);
    }
    versions.push(version.to_owned());
    versions.dedup();
}

fn keep_last(versions: &mut Vec<String>) {
    versions.drain(..versions.len().saturating_sub(1));
}

fn told(versions: &[String]) -> String {
    match versions {
        [only] => format!("stayed on {only}"),
        _ => format!("went from {}", versions.join(" to ")),
    }
}

impl Hop {
    pub(super) fn api_runs(&mut self, version: &str) {
        note(&mut self.api, version);
    }

    /// A Node has no version until its kubelet has reported.
    pub(super) fn node_runs(&mut self, name: &str, version: &str) {
        if !version.is_empty() {
            let node = self.nodes.entry(name.to_owned()).or_insert(NodeHop { has_joined: true, ..NodeHop::default() });
            node.has_left = false;
            note(&mut node.versions, version);
        }
    }

    pub(super) fn node_is_gone(&mut self, name: &str) {
        self.nodes.get_mut(name).into_iter().for_each(|node| node.has_left = true);
    }

    /// Makes the present the moment that the hop starts from.
    pub(super) fn begin(&mut self) {
        keep_last(&mut self.api);
        self.nodes.retain(|_, node| !node.has_left);
        for node in self.nodes.values_mut() {
            keep_last(&mut node.versions);
            node.has_joined = false;
        }
    }

    /// Whether any version has changed. Nodes that come and go on the versions of the others are no hop.
    pub fn is_seen(&self) -> bool {
        let nodes = || self.nodes.values();
        let before: BTreeSet<_> = nodes().filter(|node| !node.has_joined).map(|node| node.versions.first()).collect();
        let after: BTreeSet<_> = nodes().filter(|node| !node.has_left).map(|node| node.versions.last()).collect();
        let has_replaced_a_version = nodes().any(|node| node.has_joined) && before != after;
        self.api.len() > 1 || nodes().any(|node| node.versions.len() > 1) || has_replaced_a_version
    }

    /// A line for the API server, and one for each group of nodes that fared alike.
    pub fn lines(&self) -> Vec<String> {
        let mut groups: IndexMap<String, Vec<String>> = IndexMap::new();
        for (name, node) in &self.nodes {
            let what = match (&node.versions[..], node.has_joined, node.has_left) {
                ([only], true, false) => format!("joined on {only}"),
                ([only], false, true) => format!("left on {only}"),
                ([only], true, true) => format!("joined and left on {only}"),
                (versions, _, true) => format!("{}, and left", told(versions)),
                (versions, true, false) => format!("joined, and {}", told(versions)),
                (versions, false, false) => told(versions),
            };
            groups.entry(what).or_default().push(name.clone());
        }
        let of_nodes = groups.into_iter().map(|(what, names)| format!("{} {what}", some_of(names, ", ")));
        let of_api = (!self.api.is_empty()).then(|| format!("the API server {}", told(&self.api)));
        of_api.into_iter().chain(of_nodes).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn started() -> Hop {
        let mut hop = Hop::default();
        hop.api_runs("v1");
        hop.node_runs("a", "v0");
        ["a", "b"].into_iter().for_each(|name| hop.node_runs(name, "v1"));
        hop.begin();
        hop
    }

    #[test]
    fn what_came_before_the_start_and_scaling_are_no_hop() {
        let mut hop = started();
        hop.node_runs("c", "");
        hop.node_runs("c", "v1");
        hop.node_is_gone("b");
        assert!(!hop.is_seen());
        assert_eq!(hop.lines(), ["the API server stayed on v1", "a stayed on v1", "b left on v1", "c joined on v1"]);
    }

    #[test]
    fn a_replacement_on_another_version_is_a_hop() {
        let mut hop = started();
        hop.node_runs("c", "v2");
        assert!(hop.is_seen());
    }

    #[test]
    fn servers_that_answer_in_turn_make_one_hop_and_a_rollback_shows() {
        let mut hop = started();
        ["v2", "v1", "v2", "v1", "v2"].into_iter().for_each(|version| hop.api_runs(version));
        ["v2", "v1"].into_iter().for_each(|version| hop.node_runs("a", version));
        assert_eq!(hop.lines(), ["the API server went from v1 to v2", "a went from v1 to v2 to v1", "b stayed on v1"]);
    }
}
