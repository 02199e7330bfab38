//! The nodes and the pods as the API last showed them, and lists of them in the manner of kubectl.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde_json::Value;

use super::{Kind, Part, row, table};
use crate::base::labels::OWN_LABEL;
use crate::base::object::{Object, list};
use crate::base::text::counted;
use crate::history::{Entry, Record, Sight, kinds};

#[derive(Clone, Default)]
pub struct Cluster {
    pub nodes: BTreeMap<String, Arc<Value>>,
    pods: BTreeMap<String, Arc<Value>>,
    sight: HashMap<String, Sight>,
    /// What each node said that it runs, and when it was asked.
    programs: BTreeMap<String, (f64, Vec<(String, String)>)>,
    now: f64,
}

impl Cluster {
    pub fn take(&mut self, entry: &Entry) {
        self.now = entry.at;
        match &entry.record {
            Record::Object { kind, object } if object.label(OWN_LABEL).is_none() => {
                self.objects(kind).map(|objects| objects.insert(object.title(), object.clone()));
            }
            Record::Deleted { kind, object } => drop(self.objects(kind).map(|objects| objects.remove(&object.title()))),
            Record::Sight { kind, sight } => drop(self.sight.insert(kind.clone(), sight.clone())),
            Record::Components { node, running: Some(running) } => {
                self.programs.insert(node.clone(), (entry.at, running.clone()));
            }
            Record::Components { node, running: None } | Record::NodeRemoved { node } => {
                drop(self.programs.remove(node))
            }
            _ => {}
        }
    }

    fn objects(&mut self, kind: &str) -> Option<&mut BTreeMap<String, Arc<Value>>> {
        match kind {
            kinds::NODE => Some(&mut self.nodes),
            kinds::POD => Some(&mut self.pods),
            _ => None,
        }
    }

    /// Each node's name, with the version that it reports.
    pub fn versions(&self) -> impl Iterator<Item = (&String, &str)> {
        self.nodes.iter().map(|(name, node)| (name, node.text("/status/nodeInfo/kubeletVersion")))
    }

    /// `when` completes the titles, as in "before the hop". Programs that were last asked before `since` are left out.
    pub fn listings(&self, when: &str, since: f64) -> Vec<Part> {
        if self.nodes.is_empty() && self.pods.is_empty() {
            return Vec::new();
        }
        let nodes = self.nodes.values().map(|node| node_row(node));
        let nodes = self.listing(kinds::NODE, when, row(["NAME", "STATUS", "ROLES", "VERSION", "RUNTIME"]), nodes);
        // A long list is cut in its middle, so the pods that are not well come last.
        let mut pods: Vec<_> = self.pods.values().collect();
        pods.sort_by_key(|pod| !pod.has_condition("Ready") && pod.text("/status/phase") != "Succeeded");
        let headings = row(["NAMESPACE", "NAME", "READY", "STATUS", "RESTARTS", "NODE"]);
        let pods = self.listing(kinds::POD, when, headings, pods.into_iter().map(|pod| pod_row(pod)));
        [nodes].into_iter().chain(self.programs(when, since)).chain([pods]).collect()
    }

    fn listing(&self, kind: &str, when: &str, headings: Vec<String>, rows: impl Iterator<Item = Vec<String>>) -> Part {
        let rows: Vec<_> = [headings].into_iter().chain(rows).collect();
        let note = match self.sight.get(kind) {
            Some(Sight::Listed | Sight::Resumed) => format!("at {:.1}s", self.now),
            _ => format!("as last seen; the API did not answer at {:.1}s", self.now),
        };
        let title = format!("{} {when}", counted(rows.len() - 1, kind));
        let body = if rows.len() > 1 { table(&rows) } else { String::new() };
        Part { note, at: Some(self.now), ..Part::new(Kind::Listing, title, body) }
    }

    fn programs(&self, when: &str, since: f64) -> Option<Part> {
        let mut rows = vec![row(["NODE", "ASKED AT", "VERSION", "PROGRAMS"])];
        for (node, (at, running)) in self.programs.iter().filter(|(_, (at, _))| *at >= since) {
            let mut by_version: BTreeMap<_, Vec<_>> = BTreeMap::new();
            running.iter().for_each(|(program, version)| by_version.entry(version).or_default().push(program.as_str()));
            let at = format!("{at:.1}s");
            rows.extend(by_version.iter().map(|(version, programs)| row([node, &at, version, &programs.join(",")])));
        }
        (rows.len() > 1).then(|| Part::new(Kind::Listing, format!("running programs {when}"), table(&rows)))
    }
}

pub fn roles_of(node: &Value) -> String {
    let labels = node.labels().as_object().into_iter().flat_map(|labels| labels.keys());
    let roles: Vec<_> = labels.filter_map(|label| label.strip_prefix("node-role.kubernetes.io/")).collect();
    if roles.is_empty() { "<none>".into() } else { roles.join(",") }
}

fn node_row(node: &Value) -> Vec<String> {
    let readiness = if node.has_condition("Ready") { "Ready" } else { "NotReady" };
    let cordon = if node["spec"]["unschedulable"] == true { ",SchedulingDisabled" } else { "" };
    let info = &node["status"]["nodeInfo"];
    let status = format!("{readiness}{cordon}");
    row([node.name(), &status, &roles_of(node), info.text("/kubeletVersion"), info.text("/containerRuntimeVersion")])
}

fn pod_row(pod: &Value) -> Vec<String> {
    let ready = list(&pod["status"]["containerStatuses"]).iter().filter(|container| container["ready"] == true).count();
    let ready = format!("{ready}/{}", list(&pod["spec"]["containers"]).len());
    let restarts: u64 = pod.containers().map(|container| container.number("/restartCount")).sum();
    let waiting = pod.containers().map(|container| container.text("/state/waiting/reason")).find(|why| !why.is_empty());
    let status = match pod.text("/status/phase") {
        _ if pod.is_terminating() => "Terminating",
        "Succeeded" => "Completed",
        // The containers of a pod on a lost node stay as they were last reported.
        "Running" if waiting.is_none() && !pod.has_condition("Ready") => "NotReady",
        phase => waiting.unwrap_or(phase),
    };
    row([pod.namespace(), pod.name(), &ready, status, &restarts.to_string(), pod.text("/spec/nodeName")])
}
