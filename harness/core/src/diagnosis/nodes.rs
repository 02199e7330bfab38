//! Follows a node to its units and their logs, and to the API server and etcd beneath it.

use super::chain::{Chain, above};
use super::lines;
use super::walk::Walk;
use crate::base::object::Object;
use crate::check;
use crate::history::{LogSource, NodeFacts, NodeState, Position, kinds};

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
        let beneath = self.further(|| self.frozen(node, "kubelet").or_else(|| self.api()));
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

    fn frozen(&self, node: &NodeState, program: &str) -> Option<Chain<'a>> {
        // The unit k3s-agent runs the program k3s.
        let unit = node.unit_for(program);
        let is_it = |frozen: &&String| *frozen == program || unit == *frozen || unit.starts_with(&format!("{frozen}-"));
        let frozen = self.facts_of(node)?.frozen.iter().find(is_it)?;
        Some(self.fact(format!("{frozen} on {}", node.name), "has been stopped by a signal, though its unit is active"))
    }

    /// Why one of Kubernetes' programs does no work on this node, if it does none.
    pub(super) fn program(&self, node: &NodeState, program: &str) -> Option<Chain<'a>> {
        let unit = match &node.own_units[..] {
            [only] => only,
            _ => node.unit_for(program),
        };
        let is_down = node
            .units
            .get(unit)
            .is_some_and(|record| !record.is_running() || record.is_crash_looping(0, self.state.now));
        let down = is_down.then(|| self.unit(node, unit)).flatten();
        down.or_else(|| self.crashing_component(node, program)).or_else(|| self.frozen(node, program))
    }

    /// Why each server that should run this program does not, and how many servers should.
    fn on_servers(&self, program: &str) -> (Vec<Chain<'a>>, usize) {
        let runs_it =
            |node: &&NodeState| if program == "etcd" { node.role.holds_data() } else { node.role.serves_api() };
        let servers: Vec<_> = self.state.nodes.values().filter(|node| !node.is_removed()).filter(runs_it).collect();
        let down = servers.iter().filter_map(|node| self.standing_fault(node).or_else(|| self.program(node, program)));
        (down.collect(), servers.len())
    }

    /// Why no server runs this controller. While one does, that one takes over.
    pub(super) fn control_plane(&self, program: &str) -> Option<Chain<'a>> {
        let (down, servers) = self.on_servers(program);
        (down.len() == servers).then(|| Chain::best(down))?
    }

    /// Why the API takes no writes, if it takes none.
    pub(super) fn api(&self) -> Option<Chain<'a>> {
        self.once("The API".into(), || {
            let (down, members) = self.on_servers("etcd");
            let without_quorum = (2 * down.len() >= members).then(|| Chain::best(down)).flatten();
            without_quorum.or_else(|| self.etcd_alarm()).or_else(|| self.control_plane("kube-apiserver"))
        })
    }

    /// etcd says so each time that it refuses a write for an alarm, which stands until a person disarms it.
    fn etcd_alarm(&self) -> Option<Chain<'a>> {
        const REFUSALS: [&str; 2] = ["database space exceeded", "corrupt cluster"];
        self.state.nodes.values().find_map(|node| {
            let source = LogSource::Unit(node.unit_for("kube-apiserver").to_owned());
            let log = self
                .state
                .lines_of(self.state.current_step(), |lines| lines.node == node.name && lines.source == source);
            let line = log.rev().take(20).find(|line| REFUSALS.iter().any(|refusal| line.contains(refusal)))?;
            Some(self.fact(format!("Log of {source} on {}", node.name), &line))
        })
    }

    pub(super) fn unit(&self, node: &NodeState, unit: &str) -> Option<Chain<'a>> {
        let record = node.units.get(unit)?;
        let since = self.state.current_step();
        let is_looping = record.is_crash_looping(0, self.state.now);
        let has_crashed = is_looping || record.restarts_since(since) > 0;
        if !has_crashed && record.is_running() {
            return None;
        }
        let title = format!("Unit {unit} on {}", node.name);
        let state = format!("is {}", check::unit::describe(record, 0, self.state.now));
        if !has_crashed && record.active == "inactive" {
            // It was told to stop, and nothing in its log had a part in that.
            return Some(self.fact(title, &state));
        }
        // The run before the last restart is the latest one that is known to have ended by itself.
        let from = record.restarts.iter().rev().nth(1).filter(|_| is_looping).map_or(since, |(position, _)| *position);
        // A unit that came back may have been killed, and then its earlier complaints had no part in that.
        let has_recovered = !is_looping && record.is_running();
        let is_telling = |line: &Chain<'_>| line.signature.is_some() || lines::are_last_words(&line.deepest);
        let logged = self.unit_log(node, unit, from, has_crashed).filter(|line| !has_recovered || is_telling(line));
        let symptom = if has_crashed { Chain::new(title, &state, None) } else { self.fact(title, &state) };
        let mut chain = above(symptom, logged.map(Chain::conclusive));
        chain.is_hopeless = record.is_crash_looping(since, self.state.now);
        Some(chain)
    }

    pub(super) fn unit_log(
        &self,
        node: &NodeState,
        unit: &str,
        since: Position,
        has_crashed: bool,
    ) -> Option<Chain<'a>> {
        let source = LogSource::Unit(unit.to_owned());
        let log = self.state.lines_of(since, |lines| lines.node == node.name && lines.source == source);
        let line = lines::of_unit(log.rev(), &node.hostname, has_crashed, self.signatures)?;
        Some(self.evidence(format!("Log of {unit} on {}", node.name), &line, false))
    }

    fn crashing_units(&self, node: &NodeState) -> Option<Chain<'a>> {
        let is_looping =
            |unit: &&String| node.units.get(*unit).is_some_and(|record| record.is_crash_looping(0, self.state.now));
        let units = node.own_units.iter().filter(is_looping).filter_map(|unit| self.unit(node, unit));
        Chain::worst(units.chain(self.crashing_components(node)))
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
