//! The pods that should be ready and are not, whoever owns them, and the claims that they need.

use serde_json::Value;

use super::crash_loops::is_in_fast_loop;
use super::flaw::{Flaw, is_judged, owners};
use crate::base::object::{Object, list};
use crate::base::text::clipped;
use crate::history::{State, Trouble, kinds};

/// No container waits for one of these reasons on its way to a good start.
const DEAD_ENDS: [&str; 4] =
    ["CreateContainerConfigError", "ErrImageNeverPull", "ImagePullBackOff", "InvalidImageName"];

/// Whether the pod has neither finished nor been deleted.
pub fn is_meant_to_run(pod: &Value) -> bool {
    is_judged(pod) && !pod.is_terminating() && !matches!(pod.text("/status/phase"), "Succeeded" | "Failed")
}

/// Whether a change of this pod can be what breaks the check. Most pods count through the status of their workload.
pub fn can_break_health(pod: &Value) -> bool {
    let has_workload = |owner: &Value| matches!(owner.text("/kind"), "ReplicaSet" | "StatefulSet" | "DaemonSet");
    !owners(pod).iter().any(has_workload)
        || dead_end(pod).is_some()
        || pod.containers().any(|container| container.number("/restartCount") > 0)
}

pub fn of_pods(state: &State) -> impl Iterator<Item = Flaw> {
    state.tracked(kinds::POD).filter(|seen| is_meant_to_run(&seen.object)).filter_map(|seen| {
        let pod = &*seen.object;
        if let Some((claim, phase)) = unbound_claim(state, pod) {
            let mut flaw = Flaw::of(state, pod, &format!("needs the claim {claim}, which is {phase}"));
            flaw.names.extend(Trouble::names_of("persistentvolumeclaim", &claim));
            // A volume may be made only once its first pod asks for it.
            return Some(if phase == "Pending" { flaw.underway_since(seen.changed_at) } else { flaw });
        }
        if pod.has_condition("Ready") || is_unready_by_design(pod) || is_in_fast_loop(state, pod, seen.changed_at) {
            return None;
        }
        Some(match dead_end(pod) {
            Some(why) => Flaw::of(state, pod, &format!("is stuck: {why}")),
            None => {
                let what = format!("is {} and not ready", pod.text("/status/phase"));
                Flaw::of(state, pod, &what).underway_since(seen.changed_at)
            }
        })
    })
}

fn claims(pod: &Value) -> impl Iterator<Item = String> {
    list(&pod["spec"]["volumes"]).iter().filter_map(|volume| {
        let name = match volume["persistentVolumeClaim"]["claimName"].as_str() {
            Some(name) => name.to_owned(),
            None if volume["ephemeral"].is_object() => format!("{}-{}", pod.name(), volume.text("/name")),
            None => return None,
        };
        Some(format!("{}/{name}", pod.namespace()))
    })
}

/// The title and the phase of a claim of this pod that has no volume.
fn unbound_claim<'a>(state: &'a State, pod: &Value) -> Option<(String, &'a str)> {
    let survey = state.checkups.survey.as_deref()?.as_ref().ok()?;
    claims(pod).find_map(|claim| survey.unbound_claims.get(&claim).map(|phase| (claim, phase.as_str())))
}

pub fn is_unready_by_design(pod: &Value) -> bool {
    let is_gated = !list(&pod["spec"]["schedulingGates"]).is_empty();
    // Its work is over, though a helper may run on. Rancher leaves its helm-operation pods so.
    let has_done_its_part = pod["spec"]["restartPolicy"] == "Never"
        && list(&pod["status"]["containerStatuses"]).iter().any(|each| each["state"]["terminated"].is_object());
    // A kubelet can take minutes to give a static pod's mirror its first status, while the pod itself runs.
    let is_blank_mirror =
        pod.annotation("kubernetes.io/config.mirror").is_some() && list(&pod["status"]["conditions"]).is_empty();
    is_gated || has_done_its_part || is_blank_mirror
}

/// Why the pod cannot start as things are.
fn dead_end(pod: &Value) -> Option<String> {
    let refusal = pod.condition("PodScheduled").filter(|condition| condition["reason"] == "Unschedulable");
    // The scheduler also refuses a pod for the moment that its claim takes to be bound.
    if let Some(refusal) = refusal.filter(|_| claims(pod).next().is_none()) {
        return Some(format!("no node takes it: {}", clipped(refusal.text("/message"), 200)));
    }
    pod.containers().find_map(|container| {
        let reason = container.text("/state/waiting/reason");
        DEAD_ENDS.contains(&reason).then(|| format!("its container {} waits with {reason}", container.text("/name")))
    })
}
