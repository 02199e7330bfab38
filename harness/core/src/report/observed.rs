//! What a cell's result keeps of its history: outages and denials.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::check::probes;
use crate::history::{Availability, State, Target};

#[derive(Clone, Serialize, Deserialize)]
pub struct Outages {
    pub subject: String,
    pub longest: f64,
    pub total: f64,
    #[serde(flatten)]
    pub spans: Availability,
}

pub fn outages(state: &State) -> Vec<Outages> {
    let mut by_subject: IndexMap<String, Availability> = IndexMap::new();
    for (probe, seen) in &state.probes {
        let nodes: Vec<_> =
            state.vantages_of(&probe.target).into_iter().filter(|node| seen.has_run_on(&node.name)).collect();
        let servers = nodes.iter().filter(|_| probe.target == Target::Api && nodes.len() > 1);
        for &(began, to) in &seen.windows {
            // A probe starts ahead of its step, and what it saw until then is no outage of the upgrade.
            let Some(from) = state.first_step_from(began).filter(|from| *from <= to) else { continue };
            let each = servers.clone().map(|server| probes::of_server(seen, server, None, (from, to)));
            for (subject, mut found) in
                [probes::as_a_whole(seen, &probe.target, &nodes, None, (from, to))].into_iter().chain(each)
            {
                if let Some(open) = found.outages.last_mut().filter(|_| found.is_open) {
                    open.failure.get_or_insert_default().push_str(", and not over");
                }
                let all = by_subject.entry(subject).or_default();
                all.is_open |= found.is_open;
                all.outages.extend(found.outages);
                all.unknown.extend(found.unknown);
            }
        }
    }
    let rounded = |seconds: f64| (seconds * 1000.0).round() / 1000.0;
    by_subject
        .into_iter()
        .map(|(subject, spans)| Outages {
            subject,
            longest: rounded(spans.longest()),
            total: rounded(spans.total()),
            spans,
        })
        .collect()
}

/// How often each SELinux rule refused something.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Denials {
    /// While the nodes booted and the cluster started. No check counts these.
    pub before_the_steps: IndexMap<String, u64>,
    pub during_the_steps: IndexMap<String, u64>,
}

impl Denials {
    pub fn of(state: &State) -> Self {
        let mut denials = Self::default();
        for (_, seen) in state.denials.iter().filter(|(_, seen)| !seen.is_proof()) {
            let counts =
                if seen.step.is_some() { &mut denials.during_the_steps } else { &mut denials.before_the_steps };
            *counts.entry(seen.denial.rule()).or_default() += 1;
        }
        denials
    }
}
