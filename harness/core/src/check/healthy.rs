//! `healthy` and `canary`: what every upgrade should leave.

use std::collections::HashSet;

use serde_json::Value;

use super::{Answer, Early, Outcome, components, release, unit, visible};
use crate::base::labels::OWN_LABEL;
use crate::base::object::{Object, list};
use crate::base::text::some_of;
use crate::history::{Canary, NodeState, State, Suspect, kinds};

pub const KINDS: [&str; 7] =
    [kinds::NODE, kinds::POD, kinds::JOB, kinds::DEPLOYMENT, kinds::STATEFUL_SET, kinds::DAEMON_SET, kinds::SECRET];

/// A container that has crashed twice must run this long before it counts as recovered.
const SECONDS_OF_CALM: f64 = 15.0;

type Flaw = (String, Suspect);

pub fn judge(state: &State) -> Early<Answer> {
    KINDS.iter().try_for_each(|kind| visible(state, kind))?;
    let nodes: Vec<_> = state.nodes.values().filter(|node| !node.is_removed()).collect();
    let of_nodes = nodes.iter().filter_map(|node| Some((node_flaw(state, node)?, Suspect::Node(node.name.clone()))));
    let pending = release::newest(state).filter(|release| release.status.starts_with("pending"));
    let of_releases = pending.map(|release| (format!("the release {release} is pending"), release.suspect()));
    let flaws: Vec<_> = of_nodes
        .chain(workload_flaws(state))
        .chain(job_flaws(state))
        .chain(crash_loops(state))
        .chain(of_releases)
        .collect();
    if !flaws.is_empty() {
        let (seen, suspects): (Vec<_>, Vec<_>) = flaws.into_iter().unzip();
        return Ok(Answer::pending(some_of(seen, "\n")).waiting_on(suspects));
    }
    match nodes.iter().find_map(|node| Some((&node.name, node.lost.as_ref()?))) {
        Some((name, why)) => Err(Answer::unknown(format!("the units of {name} cannot be seen: {why}"))),
        None => canary(state),
    }
}

fn node_flaw(state: &State, node: &NodeState) -> Option<String> {
    let name = &node.name;
    let Some(object) = state.object(kinds::NODE, &node.hostname) else {
        return Some(format!("the API has no Node for {name}"));
    };
    let reported = object.text("/status/nodeInfo/kubeletVersion");
    let units = unit::all_running(state, name, &node.own_units.iter().map(String::as_str).collect::<Vec<_>>(), 0);
    Some(match &node.installed {
        _ if !object.has_condition("Ready") => format!("{name} is not Ready"),
        _ if object["spec"]["unschedulable"] == true => format!("{name} is cordoned"),
        Some(wanted) if !components::reports("kubelet", reported, wanted) => {
            format!("{name} runs {reported}, not {wanted}")
        }
        _ if !units.is_met() => units.seen,
        _ => return None,
    })
}

fn flaw(object: &Value, what: &str) -> Flaw {
    (format!("the {} {} {what}", object.text("/kind"), object.title()), Suspect::object(object))
}

fn live<'a>(state: &'a State, kind: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    state.objects(kind).filter(|object| !object.is_terminating())
}

fn workload_flaws(state: &State) -> impl Iterator<Item = Flaw> {
    // One that waits for a person to delete its pods is never all updated, and may be available all the same.
    let is_held = |workload: &Value| {
        let strategy = &workload["spec"]["updateStrategy"];
        workload["spec"]["paused"] == true
            || strategy["type"] == "OnDelete"
            || strategy.number("/rollingUpdate/partition") > 0
    };
    let is_ready = |workload: &Value| {
        workload.number("/status/readyReplicas") + workload.number("/status/numberReady")
            >= workload.number("/spec/replicas") + workload.number("/status/desiredNumberScheduled")
    };
    let workloads =
        [kinds::DEPLOYMENT, kinds::STATEFUL_SET, kinds::DAEMON_SET].into_iter().flat_map(|kind| live(state, kind));
    let unavailable = workloads
        .filter(move |workload| if is_held(workload) { !is_ready(workload) } else { !workload.is_rolled_out() });
    unavailable.map(|workload| flaw(workload, "is not available"))
}

fn owners(pod: &Value) -> &[Value] {
    list(&pod["metadata"]["ownerReferences"])
}

/// Most pods count only through the status of their workload.
pub fn depends_on_pod(pod: &Value) -> bool {
    owners(pod).iter().any(|owner| owner["kind"] == "Job")
        || pod.containers().any(|container| container.number("/restartCount") > 0)
}

/// A Job is judged, and not its pods: a failed pod under one that later completes is routine.
fn job_flaws(state: &State) -> impl Iterator<Item = Flaw> {
    let ready = live(state, kinds::POD).filter(|pod| pod.has_condition("Ready"));
    let working: HashSet<_> = ready.flat_map(owners).map(|owner| owner.text("/uid")).collect();
    live(state, kinds::JOB).filter(|job| !job.has_condition("Complete") && job["spec"]["suspend"] != true).filter_map(
        move |job| {
            let is_working = working.contains(job.uid());
            // A chart is not installed until its Job is complete.
            let must_complete = job.name().starts_with(crate::base::labels::CHART_JOB_PREFIX)
                || job.label(crate::base::labels::suc::PLAN_LABEL).is_some();
            match (job.has_condition("Failed"), is_working && !must_complete) {
                (true, _) => Some(flaw(job, "has failed")),
                (_, false) => Some(flaw(job, "has not completed")),
                _ => None,
            }
        },
    )
}

/// One restart is routine, of a helm-install pod above all.
fn crash_loops(state: &State) -> impl Iterator<Item = Flaw> {
    state.tracked(kinds::POD).filter_map(|seen| {
        let pod = &*seen.object;
        let is_looping = |container: &Value| {
            let is_down =
                container["state"]["running"].is_null() && container["state"]["terminated"]["reason"] != "Completed";
            let is_backing_off = container.text("/state/waiting/reason") == "CrashLoopBackOff";
            let ran_for = |ended: &Value| {
                let [began, ended] =
                    ["/startedAt", "/finishedAt"].map(|time| ended.text(time).parse::<jiff::Timestamp>().ok());
                Some(ended?.as_second() - began?.as_second())
            };
            let was_brief = ran_for(&container["lastState"]["terminated"])
                .is_some_and(|seconds| (seconds as f64) < SECONDS_OF_CALM);
            let is_fresh =
                container["state"]["running"].is_object() && was_brief && state.now - seen.changed_at < SECONDS_OF_CALM;
            match container.number("/restartCount") {
                0 => false,
                1 => is_backing_off && !pod.name().starts_with(crate::base::labels::CHART_JOB_PREFIX),
                _ => is_down || is_fresh,
            }
        };
        let is_over = matches!(pod.text("/status/phase"), "Succeeded" | "Failed") || pod.is_terminating();
        (!is_over && pod.label(OWN_LABEL).is_none() && pod.containers().any(is_looping))
            .then(|| flaw(pod, "is in a crash loop"))
    })
}

pub fn canary(state: &State) -> Early<Answer> {
    let answers = state.nodes.values().filter(|node| !node.is_removed()).map(|node| match &node.canary {
        Some(Canary::Reached) => Answer::met("a new pod started on each node, and all of them reach it"),
        Some(Canary::Trouble { pod, what }) => Answer::pending(format!("the new pod on {} {what}", node.name))
            .waiting_on(vec![Suspect::Object { kind: kinds::POD.into(), title: pod.clone() }]),
        Some(Canary::Unseen(why)) => Answer::unknown(format!("no new pod could be tried: {why}")),
        None => Answer::unknown(format!("no new pod has been tried on {}", node.name)),
    });
    answers
        .min_by_key(|answer| (answer.outcome != Outcome::Pending, answer.is_met()))
        .ok_or_else(|| Answer::pending("there is no node"))
}
