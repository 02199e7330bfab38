//! The flaws of Deployments, ReplicaSets, StatefulSets, DaemonSets and Helm releases.

use serde_json::Value;

use super::flaw::{Flaw, is_judged, owners};
use crate::base::object::Object;
use crate::check::release::{self, Revision};
use crate::history::{State, Trouble, kinds};

pub fn of_workloads(state: &State) -> impl Iterator<Item = Flaw> {
    let all = [kinds::DEPLOYMENT, kinds::REPLICA_SET, kinds::STATEFUL_SET, kinds::DAEMON_SET].into_iter();
    all.flat_map(|kind| state.tracked(kind)).filter_map(|seen| {
        let workload = &*seen.object;
        let wanted = workload.number("/spec/replicas") + workload.number("/status/desiredNumberScheduled");
        let ready = workload.number("/status/readyReplicas") + workload.number("/status/numberReady");
        let is_available = if is_held(workload) { ready >= wanted } else { workload.is_rolled_out() };
        // Its owner answers for a ReplicaSet.
        let is_owned_set = workload["kind"] == "ReplicaSet" && !owners(workload).is_empty();
        if is_available || is_owned_set || workload.is_terminating() || !is_judged(workload) {
            return None;
        }
        let flaw = |what| {
            let mut flaw = Flaw::of(state, workload, what);
            flaw.missing_pods = Some(wanted.saturating_sub(ready));
            flaw
        };
        if ready > 0 && (ready >= wanted || workload.has_condition("Available")) {
            return Some(flaw("is not available in full as it is now specified").underway_since(seen.changed_at));
        }
        let flaw = flaw("is not available");
        // Nobody misses the pods of a workload on its way to zero.
        Some(if wanted == 0 { flaw.underway_since(seen.changed_at) } else { flaw })
    })
}

/// A workload that waits for a person to delete its pods is never all updated, and may be available all the same.
fn is_held(workload: &Value) -> bool {
    let strategy = &workload["spec"]["updateStrategy"];
    workload["spec"]["paused"] == true
        || strategy["type"] == "OnDelete"
        || strategy.number("/rollingUpdate/partition") > 0
}

pub fn of_releases(state: &State) -> impl Iterator<Item = Flaw> {
    release::newest(state).filter_map(|release| match release.status {
        "failed" => Some(flaw(&release, "has failed")),
        "uninstalling" => Some(flaw(&release, "is still being uninstalled").underway_since(release.changed_at)),
        status if status.starts_with("pending") => Some(flaw(&release, "is pending")),
        _ => None,
    })
}

fn flaw(release: &Revision<'_>, what: &str) -> Flaw {
    let names = Trouble::names_of("release", &format!("{}/{}", release.namespace, release.name));
    Flaw::new(format!("the release {release} {what}"), names, release.suspect())
}
