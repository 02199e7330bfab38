//! `unit`: the state of systemd units.

use schemars::JsonSchema;
use serde::Deserialize;

use super::common::select::{Inspection, Match, conclude};
use super::common::since::start;
use super::{Answer, Checker, Context, Early, Facets, Outcome, Rejudge, Since};
use crate::base::Reach;
use crate::base::text::counted;
use crate::history::{NodeState, Position, Source, State, Suspect, UnitRecord};
use crate::values::{Count, NodeNames};
use crate::yaml::Validation;

/// A systemd unit, on the nodes that have it.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Unit {
    /// A systemd unit, or a component that runs inside the distro's unit. Default: all the distro's units.
    pub name: Option<String>,
    /// The nodes whose units are judged. Default: all that have the unit.
    #[serde(default)]
    #[schemars(title = "Nodes")]
    pub nodes: NodeNames,
    /// How many of the units the other keys must describe.
    #[serde(default, rename = "match")]
    pub matching: Match,
    /// The unit's state. `active` excludes a crash loop, and `inactive` includes `failed`.
    pub state: Option<UnitState>,
    /// How often systemd has started the unit again after it ended by itself.
    pub restarts: Option<Count>,
    /// The step from whose start restarts and crash loops count. Default: the first step.
    pub since: Since,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum UnitState {
    /// Running, and not in a crash loop.
    Active,
    Inactive,
    Failed,
    CrashLoop,
}

impl Checker for Unit {
    fn facets(&self) -> Facets<'_> {
        Facets {
            since: self.since.as_ref(),
            nodes: &self.nodes,
            version: None,
            has_unchanged: false,
            is_cumulative: false,
            looks_back: self.restarts.is_some(),
            is_positive: self.matching != Match::None,
            reach: Reach::Hosts,
            rejudge: Rejudge::Always,
        }
    }

    fn validate(&self, _: &Context<'_>) -> Validation {
        Ok(())
    }

    fn sources(&self) -> Vec<Source> {
        vec![Source::Nodes]
    }

    fn judge(&self, state: &State) -> Early<Answer> {
        let since = start(state, &self.since)?;
        let mut inspections = Vec::new();
        let mut has_restarted_too_often = false;
        let mut unseen = None;
        for node in state.present_nodes(&self.nodes) {
            if let Err(unknown) = are_seen(node) {
                unseen.get_or_insert(unknown);
                continue;
            }
            let is_wanted = |unit: &String| {
                self.name.as_ref().map_or(node.own_units.contains(unit), |name| node.unit_for(name) == unit)
            };
            for (unit, record) in node.units.iter().filter(|(unit, _)| is_wanted(unit)) {
                let is_looping = record.is_crash_looping(since, state.now);
                let restarts = record.restarts_since(since) as u64;
                let is_in = |state| match state {
                    UnitState::Active => record.is_running() && !is_looping,
                    // k3s and RKE2 exit 1 when they are stopped.
                    UnitState::Inactive => matches!(record.active.as_str(), "inactive" | "failed"),
                    UnitState::Failed => record.active == "failed",
                    UnitState::CrashLoop => is_looping,
                };
                has_restarted_too_often |= self.restarts.is_some_and(|count| count.exceeded_by(restarts));
                inspections.push(Inspection {
                    holds: self.state.is_none_or(is_in) && self.restarts.is_none_or(|count| count.holds(restarts)),
                    seen: format!("{unit} on {}: {}", node.name, describe(record, since, state.now)),
                    suspect: Some(Suspect::Unit { node: node.name.clone(), unit: unit.clone() }),
                });
            }
        }
        // One unit can settle the answer, whatever those of a lost node do.
        let is_settled = inspections.iter().any(|inspection| inspection.holds != (self.matching == Match::All));
        if let Some(unknown) = unseen.filter(|_| !is_settled) {
            return Err(unknown);
        }
        let mut answer = conclude("unit", None, self.matching, inspections);
        answer.needs_suspects = self.state == Some(UnitState::Active) && self.matching != Match::None;
        if has_restarted_too_often && self.matching == Match::All {
            answer.outcome = Outcome::Impossible;
        }
        Ok(answer)
    }
}

/// Answers early if the units of this node cannot be seen now.
pub fn are_seen(node: &NodeState) -> Early<()> {
    match &node.lost {
        Some(why) => Err(Answer::unknown(format!("the units of {} cannot be seen: {why}", node.name))),
        None => Ok(()),
    }
}

/// A unit's state and its restarts, for a person to read.
pub fn describe(record: &UnitRecord, since: Position, now: f64) -> String {
    let looping = if record.is_crash_looping(since, now) { "in a crash loop, " } else { "" };
    format!("{looping}{} ({}), {}", record.active, record.sub, counted(record.restarts_since(since), "restart"))
}

/// Whether these units of one node are all running. A crash loop among them is the likeliest reason for the rest.
pub fn all_running(state: &State, node: &str, units: &[&str], since: Position) -> Answer {
    let records = || units.iter().map(|unit| (unit, state.nodes[node].units.get(*unit)));
    let looping = records().find(|(_, record)| record.is_some_and(|record| record.is_crash_looping(since, state.now)));
    let are_own = units.iter().any(|unit| state.nodes[node].own_units.iter().any(|own| own == unit));
    if let Some(stuck) = crashing_component(state, node, since).filter(|_| are_own && looping.is_none()) {
        return stuck;
    }
    let Some((unit, record)) =
        looping.or_else(|| records().find(|(_, record)| !record.is_some_and(UnitRecord::is_running)))
    else {
        return Answer::met("");
    };
    let seen = format!(
        "{unit} on {node} was {}",
        record.map_or("not started".into(), |record| describe(record, since, state.now))
    );
    let outcome = if looping.is_some() { Outcome::Stuck } else { Outcome::Pending };
    Answer::new(outcome, seen).suspecting(vec![Suspect::Unit { node: node.to_owned(), unit: (*unit).to_owned() }])
}

/// Says so if the kubelet or a static pod keeps crashing under a unit that stays up.
fn crashing_component(state: &State, node: &str, since: Position) -> Option<Answer> {
    let supervised = &state.nodes[node].supervised;
    let kubelet = supervised.kubelet.is_crash_looping(since, state.now).then_some("kubelet");
    let mut static_pods = supervised.crashing_static_pods(since, state.now);
    let component = kubelet.or_else(|| static_pods.find(|(_, is_hopeless)| *is_hopeless).map(|(name, _)| name))?;
    let seen = format!("{component} on {node} was in a crash loop");
    Some(Answer::stuck(seen).suspecting(vec![Suspect::Node(node.to_owned())]))
}

#[cfg(test)]
mod tests;
