//! Follows a node to its units and their logs, and to the API beneath it.

use super::chain::{Chain, above};
use super::walk::Walk;
use crate::base::object::Object;
use crate::history::{NodeFacts, NodeState, kinds};

impl<'a> Walk<'a> {
    pub(super) fn node(&self, node: &'a NodeState) -> Option<Chain<'a>> {
        // What is known of the units of a node that is away is from before it went.
        if let Some(chain) = self.further(|| self.standing_fault(node)).or_else(|| self.crashing_units(node)) {
            return Some(chain);
        }
        let object = self.state.object(kinds::NODE, &node.hostname);
        let not_ready = self.not_ready_node(node);
        // A hop starts the units in stages, so one that is stopped may just not have had its turn.
        let counts = |unit: &&String| {
            node.units.get(*unit).is_some_and(|record| {
                record.is_running()
                    || record.active == "activating"
                    || record.restarts_since(self.state.current_step()) > 0
            }) || self.is_about(&format!("{unit} on {}", node.name))
                || (not_ready.is_some() && self.state.can_see(kinds::NODE) && runs_pods(node, unit))
        };
        let units: Vec<_> = node.own_units.iter().filter(counts).filter_map(|unit| self.unit(node, unit)).collect();
        // The units of a node that is seen to be Ready complain of much that harms nothing.
        let is_well = object.is_some_and(|object| object.has_condition("Ready")) && self.state.can_see(kinds::NODE);
        let complaining = node.own_units.iter().filter(|_| !is_well);
        let logged = complaining.filter_map(|unit| self.unit_log(node, unit, self.state.current_step(), false));
        let is_cordoned = object.is_some_and(|object| object["spec"]["unschedulable"] == true);
        let cordon = (is_cordoned && self.is_about_any(&["is cordoned", "schedulable: true"]))
            .then(|| self.fact(format!("Node {}", node.name), "is marked unschedulable"));
        let beneath =
            self.further(|| self.frozen(node, "kubelet").or_else(|| self.api()).or_else(|| self.unready_api(node)));
        Chain::best(beneath.into_iter().chain(units).chain(not_ready).chain(logged).chain(cordon))
    }

    fn not_ready_node(&self, node: &'a NodeState) -> Option<Chain<'a>> {
        let ready = self.state.object(kinds::NODE, &node.hostname)?.condition("Ready")?;
        let text = format!("is not Ready: {}", ready.text("/message"));
        let symptom =
            (ready["status"] != "True").then(|| self.evidence(format!("Node {}", node.name), &text, false))?;
        // A network plugin's pod starts without the network that it sets up.
        let plugins = self.state.objects(kinds::POD).filter(|pod| {
            text.contains("NetworkReady=false")
                && pod["spec"]["hostNetwork"] == true
                && pod["spec"]["nodeName"] == node.hostname
        });
        let plugin = self.further(|| plugins.filter_map(|pod| self.object(pod)).find(Chain::is_explained));
        Some(above(symptom, plugin))
    }

    /// Why this node starts and stops no pods, if it does not.
    pub(super) fn silent_node(&self, node: &'a NodeState) -> Option<Chain<'a>> {
        self.once(format!("Node {}", node.name), || {
            let mut programs = ["kubelet", "containerd"].into_iter();
            let down = self.standing_fault(node).or_else(|| programs.find_map(|program| self.program(node, program)));
            down.or_else(|| self.not_ready_node(node))
        })
    }

    /// A fault that has taken the whole node away from the others.
    pub(super) fn standing_fault(&self, node: &NodeState) -> Option<Chain<'a>> {
        let is_of_the_node = |what: &str| what == "powered off" || what.starts_with("cut off");
        let (_, what) =
            self.state.checkups.faults.iter().find(|(on, what)| *on == node.name && is_of_the_node(what))?;
        Some(self.fact(format!("Node {}", node.name), &format!("has a fault that a step has not undone: {what}")))
    }

    pub(super) fn facts_of(&self, node: &NodeState) -> Option<&'a NodeFacts> {
        self.state.inquiry.as_ref()?.nodes.get(&node.name)
    }

    /// The crash loop of the kubelet or the runtime, without which no pod comes up, or the node's absence.
    pub(super) fn crashing_under_pods(&self, node: &NodeState) -> Option<Chain<'a>> {
        if let Some(fault) = self.further(|| self.standing_fault(node)) {
            return Some(fault);
        }
        let is_looping =
            |unit: &&String| node.units.get(*unit).is_some_and(|record| record.is_crash_looping(0, self.state.now));
        let units = node
            .own_units
            .iter()
            .filter(|unit| runs_pods(node, unit))
            .filter(is_looping)
            .filter_map(|unit| self.unit(node, unit));
        Chain::worst(units.chain(self.further(|| self.crashing_component(node, "kubelet"))))
    }
}

fn runs_pods(node: &NodeState, unit: &str) -> bool {
    node.own_units.len() == 1 || ["kubelet", "containerd"].iter().any(|name| node.unit_for(name) == unit)
}
