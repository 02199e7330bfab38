//! `unit`: the state of systemd units.

use super::keys::{Match, Unit, UnitState};
use super::select::{Finding, conclude};
use super::{Answer, Early, Outcome};
use crate::base::text::counted;
use crate::history::{Position, State, Suspect, UnitRecord};

pub fn describe(record: &UnitRecord, since: Position, now: f64) -> String {
    let looping = if record.is_crash_looping(since, now) { "in a crash loop, " } else { "" };
    format!("{looping}{} ({}), {}", record.active, record.sub, counted(record.restarts_since(since), "restart"))
}

pub fn judge(check: &Unit, state: &State) -> Early<Answer> {
    let since = super::entries::start(state, &check.since)?;
    let (mut findings, mut has_restarted_too_often) = (Vec::new(), false);
    for node in state.present_nodes(&check.nodes) {
        if let Some(why) = &node.lost {
            return Err(Answer::unknown(format!("the units of {} cannot be seen: {why}", node.name)));
        }
        let is_wanted = |unit: &String| {
            check.name.as_ref().map_or(node.own_units.contains(unit), |name| node.unit_for(name) == unit)
        };
        for (unit, record) in node.units.iter().filter(|(unit, _)| is_wanted(unit)) {
            let (is_looping, restarts) =
                (record.is_crash_looping(since, state.now), record.restarts_since(since) as u64);
            let is_in = |state| match state {
                UnitState::Active => record.is_running() && !is_looping,
                // k3s and RKE2 exit 1 when they are stopped.
                UnitState::Inactive => matches!(record.active.as_str(), "inactive" | "failed"),
                UnitState::Failed => record.active == "failed",
                UnitState::CrashLoop => is_looping,
            };
            has_restarted_too_often |= check.restarts.is_some_and(|count| count.exceeded_by(restarts));
            findings.push(Finding {
                holds: check.state.is_none_or(is_in) && check.restarts.is_none_or(|count| count.holds(restarts)),
                seen: format!("{unit} on {}: {}", node.name, describe(record, since, state.now)),
                suspect: Some(Suspect::Unit { node: node.name.clone(), unit: unit.clone() }),
            });
        }
    }
    let mut answer = conclude("unit", None, check.matching, findings);
    answer.needs_suspects = check.state == Some(UnitState::Active) && check.matching != Match::None;
    if has_restarted_too_often && check.matching == Match::All {
        answer.outcome = Outcome::Impossible;
    }
    Ok(answer)
}

/// Whether these units of one node are all running. A crash loop among them is the likeliest reason for the rest.
pub fn all_running(state: &State, node: &str, units: &[&str], since: Position) -> Answer {
    let records = || units.iter().map(|unit| (unit, state.nodes[node].units.get(*unit)));
    let looping = records().find(|(_, record)| record.is_some_and(|record| record.is_crash_looping(since, state.now)));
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
