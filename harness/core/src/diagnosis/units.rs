//! Follows a unit, or a program of Kubernetes that runs in one, to why it does no work.

use super::chain::{Chain, above};
use super::lines;
use super::walk::Walk;
use crate::check;
use crate::history::{LogSource, NodeState, Position};

impl<'a> Walk<'a> {
    pub(super) fn frozen(&self, node: &NodeState, program: &str) -> Option<Chain<'a>> {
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

    pub(super) fn crashing_units(&self, node: &NodeState) -> Option<Chain<'a>> {
        let is_looping =
            |unit: &&String| node.units.get(*unit).is_some_and(|record| record.is_crash_looping(0, self.state.now));
        let units = node.own_units.iter().filter(is_looping).filter_map(|unit| self.unit(node, unit));
        Chain::worst(units.chain(self.crashing_components(node)))
    }
}
