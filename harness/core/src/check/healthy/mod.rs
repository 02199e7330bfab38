//! `healthy`: a cluster that its owner would call healthy.
//!
//! Each file here finds the flaws of one part of the cluster, and this one weighs them.

mod checkup;
mod crash_loops;
mod defects;
mod deletions;
mod except;
mod flaw;
#[cfg(test)]
mod flaw_tests;
mod jobs;
mod nodes;
#[cfg(test)]
mod pod_tests;
mod pods;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod trial;
mod workloads;

pub use defects::{defects, recovered};

use schemars::JsonSchema;
use serde::Deserialize;

use super::canary::canary_of;
use super::common::select::visible;
use super::{Answer, Check, Checker, Checks, Context, Early, Facets, Rejudge};
use crate::base::Reach;
use crate::base::labels::OWN_LABEL;
use crate::base::object::Object;
use crate::base::text::{counted, some_of};
use crate::history::{Pods, Source, State, Suspect, kinds};
use crate::yaml::{OneOrMany, Spanned, Validation};
use flaw::Flaw;

/// The kinds of object that the check reads.
const KINDS: [&str; 8] = [
    kinds::NODE,
    kinds::POD,
    kinds::JOB,
    kinds::DEPLOYMENT,
    kinds::REPLICA_SET,
    kinds::STATEFUL_SET,
    kinds::DAEMON_SET,
    kinds::SECRET,
];

/// What every upgrade should leave.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Healthy {
    /// What is known to be broken, such as `dns`, `node/agent-1` or `deployment/shop/web`.
    #[serde(default)]
    pub except: OneOrMany<Spanned<String>>,
}

impl Checker for Healthy {
    fn facets(&self) -> Facets<'_> {
        Facets {
            since: None,
            nodes: &[],
            version: None,
            has_unchanged: false,
            is_cumulative: false,
            looks_back: false,
            is_positive: false,
            reach: Reach::Api,
            rejudge: Rejudge::OnlyForPods(pods::can_break_health),
        }
    }

    fn validate(&self, context: &Context<'_>) -> Validation {
        self.except.iter().try_for_each(|name| except::validate(name, context))
    }

    fn sources(&self) -> Vec<Source> {
        KINDS.into_iter().map(Source::kind).chain([Source::Nodes, Source::Canary, Source::Health]).collect()
    }

    fn judge(&self, state: &State) -> Early<Answer> {
        let pods = state.checkups.pods();
        // The report lists what a credential may not see. Of all else, nothing may be missing.
        let permitted = || KINDS.iter().filter(|kind| !state.is_forbidden(kind));
        let sight = checkup::was_made(state, pods).and(permitted().try_for_each(|kind| visible(state, kind)));
        // Units need no API, and are the likeliest reason that there is none.
        let mut flaws = self.counted(state, nodes::of_units(state));
        flaws.extend(nodes::of_external_api(state));
        if permitted().all(|kind| state.can_see(kind)) {
            flaws.extend(self.counted(state, of_objects(state)));
        }
        if sight.is_err() {
            flaws.extend(self.counted(state, nodes::of_faults(state)));
        }
        // What is known to be broken may well keep hopcheck's own pods from starting, so they come last.
        let of_canaries = self.counted(state, checkup::of_canaries(state, pods));
        if of_canaries.is_empty() {
            flaws.extend(self.counted(state, checkup::of_round(state, pods)));
        } else if flaws.iter().all(Flaw::is_underway) {
            flaws.extend(of_canaries);
        }
        if !flaws.is_empty() {
            return Ok(answer(flaws));
        }
        sight?;
        nodes::are_followed(state, |name| self.excuses(name))?;
        self.except.iter().try_for_each(|name| except::exists(name, state))?;
        Ok(Answer::met(self.all_is_well(state)))
    }
}

impl Healthy {
    fn all_is_well(&self, state: &State) -> String {
        let count = |kinds: &[&str], noun| {
            let objects = kinds.iter().flat_map(|kind| state.objects(kind));
            counted(objects.filter(|object| object.label(OWN_LABEL).is_none()).count(), noun)
        };
        let counts = [
            count(&[kinds::NODE], "node"),
            count(&[kinds::DEPLOYMENT, kinds::STATEFUL_SET, kinds::DAEMON_SET], "workload"),
            count(&[kinds::POD], "pod"),
            count(&[kinds::JOB], "Job"),
        ];
        let excepted: Vec<_> = self.except.iter().map(|name| name.as_str()).collect();
        let apart = if excepted.is_empty() { String::new() } else { format!(", apart from {}", excepted.join(", ")) };
        format!("the cluster is healthy{apart}; it has {}", counts.join(", "))
    }

    fn excuses(&self, name: &str) -> bool {
        self.except.iter().any(|excepted| excepted.eq_ignore_ascii_case(name))
    }

    /// The flaws that are neither excepted nor routine.
    fn counted(&self, state: &State, flaws: impl IntoIterator<Item = Flaw>) -> Vec<Flaw> {
        let counts = |flaw: &Flaw| !flaw.is_routine(state) && !flaw.names.iter().any(|name| self.excuses(name));
        let mut flaws = flaws.into_iter().filter(counts).collect();
        defects::leave_out_old(state, &mut flaws);
        flaws
    }

    fn has_sound_standing_pods(&self, state: &State) -> bool {
        let flaws = checkup::of_canaries(state, Pods::Standing).chain(checkup::of_round(state, Pods::Standing));
        checkup::was_made(state, Pods::Standing).is_ok() && self.counted(state, flaws).is_empty()
    }
}

/// Whether the pods that these checks of a `throughout` go by have started and answered, so that its step may begin.
pub fn are_ready_to_watch(checks: &Checks, state: &State) -> bool {
    checks.iter().all(|written| match written.check() {
        Check::Canary(_) => canary_of(state, Pods::Standing).is_met(),
        Check::Healthy(healthy) => healthy.has_sound_standing_pods(state),
        _ => true,
    })
}

fn of_objects(state: &State) -> Vec<Flaw> {
    nodes::of_node_objects(state)
        .chain(workloads::of_workloads(state))
        .chain(jobs::of_jobs(state))
        .chain(crash_loops::of_fast_loops(state))
        .chain(crash_loops::of_slow_loops(state))
        .chain(workloads::of_releases(state))
        .chain(pods::of_pods(state))
        .chain(deletions::of_deletions(state))
        .chain(checkup::of_survey(state))
        .collect()
}

fn answer(mut flaws: Vec<Flaw>) -> Answer {
    // Only the first few are shown, and what is merely underway says least.
    flaws.sort_by_key(Flaw::is_underway);
    // A unit that is down explains more than whatever else is wrong beside it.
    let is_of_a_unit = |flaw: &Flaw| matches!(flaw.suspect, Some(Suspect::Unit { .. }));
    if flaws.iter().any(is_of_a_unit) {
        flaws.iter_mut().filter(|flaw| !is_of_a_unit(flaw)).for_each(|flaw| flaw.suspect = None);
    }
    let needs_suspects = flaws.iter().any(|flaw| flaw.suspect.is_some() && flaw.may_be_hopeless);
    let [suspects, other_suspects] = [true, false].map(|may_be_hopeless| {
        let alike = flaws.iter().filter(|flaw| flaw.may_be_hopeless == may_be_hopeless);
        alike.filter_map(|flaw| flaw.suspect.clone()).collect()
    });
    let seen = some_of(flaws.into_iter().map(|flaw| flaw.what), "\n");
    Answer { needs_suspects, suspects, other_suspects, ..Answer::pending(seen) }
}
