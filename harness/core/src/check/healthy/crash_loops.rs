//! The pods with a container that ends again and again. One restart is routine, of a helm-install pod above all.

use serde_json::Value;

use super::flaw::Flaw;
use super::pods::is_meant_to_run;
use crate::base::labels::CHART_JOB_PREFIX;
use crate::base::object::{Object, list};
use crate::history::{State, kinds, seconds_run};

/// A container that has crashed twice must run this long before it counts as recovered.
const SECONDS_OF_CALM: f64 = 15.0;

/// From a container's second restart on: how many crashes of its own in a row make a slow loop, and how many seconds
/// each of those runs lasted at most. The kubelet itself forgives a container that ran for ten minutes.
const SLOW_LOOPS: [(usize, f64); 2] = [(1, 60.0), (3, 600.0)];

/// A slow loop is over once a run has lasted this many times as long as those that crashed.
const PROOF_OF_RECOVERY: f64 = 1.5;

pub fn of_fast_loops(state: &State) -> impl Iterator<Item = Flaw> {
    let looping = state.tracked(kinds::POD).filter(|seen| is_in_fast_loop(state, &seen.object, seen.changed_at));
    looping.map(|seen| Flaw::of(state, &seen.object, "is in a crash loop"))
}

/// The loops whose runs are so long that the pod looks well at most moments.
pub fn of_slow_loops(state: &State) -> impl Iterator<Item = Flaw> {
    state.tracked(kinds::POD).filter_map(|seen| {
        let pod = &*seen.object;
        // An init container that does its work ends each time that the pod starts anew.
        let containers = list(&pod["status"]["containerStatuses"]).iter();
        let sidecars = list(&pod["status"]["initContainerStatuses"]).iter().filter(|init| init["ready"] == true);
        let (container, lap) = containers.chain(sidecars).find_map(|each| Some((each, slow_lap(state, pod, each)?)))?;
        let what = format!("is in a crash loop: its container {} ends within {lap}s", container.text("/name"));
        (is_meant_to_run(pod) && !is_in_fast_loop(state, pod, seen.changed_at)).then(|| Flaw::of(state, pod, &what))
    })
}

pub fn is_in_fast_loop(state: &State, pod: &Value, changed_at: f64) -> bool {
    let is_looping = |container: &Value| match container.number("/restartCount") {
        0 => false,
        1 => container.text("/state/waiting/reason") == "CrashLoopBackOff" && !pod.name().starts_with(CHART_JOB_PREFIX),
        _ if container["state"]["running"].is_object() => {
            seconds_run(&container["lastState"]["terminated"]).is_some_and(|seconds| seconds < SECONDS_OF_CALM)
                && state.now - changed_at < SECONDS_OF_CALM
        }
        _ => container["state"]["terminated"]["reason"] != "Completed",
    };
    pod.containers().any(is_looping) && is_meant_to_run(pod)
}

/// The longest run of the loop that this container is in, if it runs just now and has not yet outlived that.
fn slow_lap(state: &State, pod: &Value, container: &Value) -> Option<f64> {
    if container.number("/restartCount") < 2 {
        return None;
    }
    let runs = state.checkups.crashes.of(pod, container)?;
    let has_run_for = state.now - runs.running_since?;
    SLOW_LOOPS.into_iter().find_map(|(count, longest)| {
        let latest = &runs.crashed_after[runs.crashed_after.len().checked_sub(count)?..];
        let lap = latest.iter().copied().fold(0.0, f64::max);
        (lap < longest && has_run_for < PROOF_OF_RECOVERY * lap).then_some(lap)
    })
}
