//! The Jobs that have failed or are not done. A failed pod under a Job that later completes is routine.

use std::collections::HashMap;

use serde_json::Value;

use super::flaw::{Flaw, owners};
use super::pods::{is_meant_to_run, is_unready_by_design};
use crate::base::labels::{CHART_JOB_PREFIX, suc};
use crate::base::object::Object;
use crate::history::{State, kinds};

/// What the pods of one Job show.
#[derive(Clone, Copy, Default)]
struct Work {
    /// A pod of it is ready, or is not meant to be.
    has_ready_pod: bool,
    changed_at: f64,
}

pub fn of_jobs(state: &State) -> impl Iterator<Item = Flaw> {
    // helm-controller makes each chart's Job suspended, and then lets it go.
    let is_suspended = |job: &Value| job["spec"]["suspend"] == true && !job.name().starts_with(CHART_JOB_PREFIX);
    let is_held = |job: &Value| is_suspended(job) || job["spec"]["parallelism"] == 0;
    let is_open = |job: &Value| !job.is_terminating() && !job.has_condition("Complete") && !is_held(job);
    let open: Vec<_> = state.tracked(kinds::JOB).filter(|seen| is_open(&seen.object)).collect();
    let work = if open.is_empty() { HashMap::new() } else { work_by_owner(state) };
    open.into_iter().filter_map(move |seen| {
        let job = &*seen.object;
        if job.has_condition("Failed") {
            let mut flaw = Flaw::of(state, job, "has failed");
            // The cluster removes such a Job by itself.
            flaw.may_be_hopeless = job["spec"]["ttlSecondsAfterFinished"].is_null();
            return (!is_made_good(state, job)).then_some(flaw);
        }
        let work = work.get(job.uid()).copied().unwrap_or_default();
        // A chart is not installed, nor a node upgraded, until its Job is complete.
        let must_complete = job.name().starts_with(CHART_JOB_PREFIX) || job.label(suc::PLAN_LABEL).is_some();
        let progressed_at = match (work.has_ready_pod, must_complete) {
            (true, false) => return None,
            (true, true) => state.now,
            (false, _) => seen.changed_at.max(work.changed_at),
        };
        Some(Flaw::of(state, job, "has not completed").underway_since(progressed_at))
    })
}

/// Whether a later Job of the same CronJob has completed. A CronJob keeps its last failed Job for ever.
fn is_made_good(state: &State, failed: &Value) -> bool {
    let Some(cron_job) = owners(failed).iter().find(|owner| owner["kind"] == "CronJob") else { return false };
    state.ever(kinds::JOB).map(|seen| &*seen.object).any(|other| {
        owners(other).iter().any(|owner| owner["uid"] == cron_job["uid"])
            && other.has_condition("Complete")
            && other.text("/metadata/creationTimestamp") > failed.text("/metadata/creationTimestamp")
    })
}

fn work_by_owner(state: &State) -> HashMap<&str, Work> {
    let mut all: HashMap<_, Work> = HashMap::new();
    for seen in state.tracked(kinds::POD) {
        for owner in owners(&seen.object) {
            let work = all.entry(owner.text("/uid")).or_default();
            let pod = &*seen.object;
            work.has_ready_pod |= is_meant_to_run(pod) && (pod.has_condition("Ready") || is_unready_by_design(pod));
            work.changed_at = work.changed_at.max(seen.changed_at);
        }
    }
    all
}
