//! `api`, `service`, `dns` and `writes`.

use super::entries::start;
use super::probe_keys::{Budget, Writes};
use super::{Answer, Early, Outcome};
use crate::base::Role;
use crate::base::text::{counted, some_of};
use crate::history::{Availability, Connections, NodeState, Observations, State, Target};

/// Spans are timed to the millisecond, and a budget is not.
const ROUNDING: f64 = 0.001;

/// The target as these nodes saw it together.
pub fn as_a_whole(
    seen: &Observations,
    target: &Target,
    nodes: &[&NodeState],
    only: Option<Connections>,
    window: (f64, f64),
) -> (String, Availability) {
    let vantages: Vec<_> = nodes.iter().map(|node| node.vantage()).collect();
    (target.to_string(), seen.availability(target, &vantages, only, window))
}

pub fn of_server(
    seen: &Observations,
    server: &NodeState,
    only: Option<Connections>,
    window: (f64, f64),
) -> (String, Availability) {
    let (subject, found) = as_a_whole(seen, &Target::Api, &[server], only, seen.part_for(&server.vantage(), window));
    (format!("{subject} of {}", server.name), found)
}

pub fn outages(budget: &Budget<'_>, state: &State) -> Early<Answer> {
    start(state, budget.since)?;
    let from = state.start_of(budget.since.as_ref().map(|name| name.as_str())).map_or(0.0, |step| step.at);
    let (target, unmeasured) = (&budget.probe.target, || Answer::unknown("the probe has not reported yet"));
    let seen = state.probes.get(&budget.probe).ok_or_else(unmeasured)?;
    let window = (from, seen.windows.last().map(|(_, to)| *to).filter(|to| *to >= from).ok_or_else(unmeasured)?);
    let nodes = state
        .nodes
        .values()
        .filter(|node| node.is_among(budget.nodes) && node.removed.is_none_or(|removed| removed > from));
    let nodes: Vec<_> = nodes.filter(|node| *target != Target::Api || node.role == Role::Server).collect();
    let subjects = match target {
        Target::Api if !budget.nodes.is_empty() => {
            nodes.iter().map(|server| of_server(seen, server, budget.connections, window)).collect()
        }
        _ => vec![as_a_whole(seen, target, &nodes, budget.connections, window)],
    };
    let is_over = |found: &Availability| {
        let limits = [(budget.longest, found.longest()), (budget.total, found.total())];
        limits.iter().any(|(limit, seconds)| limit.is_some_and(|limit| *seconds > limit.as_secs_f64() + ROUNDING))
    };
    let is_short = |found: &Availability| {
        budget.least.is_some_and(|least| found.outages.is_empty() || found.longest() < least.as_secs_f64())
    };
    let outcome = if subjects.iter().any(|(_, found)| is_over(found)) {
        Outcome::Impossible
    } else if subjects.iter().any(|(_, found)| is_over(&found.at_worst())) {
        Outcome::Void
    } else if subjects.is_empty() || subjects.iter().any(|(_, found)| is_short(found)) {
        Outcome::Pending
    } else {
        Outcome::Met
    };
    let described = subjects.iter().map(|(subject, found)| format!("{subject}: {found}"));
    Ok(Answer::new(
        outcome,
        if subjects.is_empty() { "no server is selected".into() } else { some_of(described, "\n") },
    ))
}

pub fn writes(check: &Writes, state: &State) -> Early<Answer> {
    let since = start(state, &check.since)?;
    let lost = state.lost_writes.as_ref().ok_or_else(|| Answer::unknown("no server could be asked for the writes"))?;
    let acknowledged: Vec<_> = state.writes.iter().filter(|(position, ..)| *position >= since).collect();
    let missing: Vec<_> = acknowledged.iter().filter(|(_, number, _)| lost.binary_search(number).is_ok()).collect();
    let total = counted(acknowledged.len(), "acknowledged write");
    Ok(match missing.len() {
        0 if acknowledged.is_empty() => Answer::pending("no write was acknowledged"),
        0 => Answer::met(format!("all of {total} are there")),
        count => {
            let which = some_of(missing.iter().map(|(_, number, server)| format!("{number} by {server}")), ", ");
            Answer::impossible(format!("{count} lost of {total}: {which}"))
        }
    })
}
