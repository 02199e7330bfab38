//! `healthy`: what every upgrade should leave.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::common::select::visible;
use super::{Answer, Checker, Context, Early, Facets, Rejudge, canary, components, release, unit};
use crate::base::labels::{CHART_JOB_PREFIX, OWN_LABEL, suc};
use crate::base::object::{Object, list};
use crate::base::text::some_of;
use crate::history::{NodeState, Source, State, Suspect, kinds};
use crate::yaml::Validation;

/// The kinds of object that the check reads.
const KINDS: [&str; 7] =
    [kinds::NODE, kinds::POD, kinds::JOB, kinds::DEPLOYMENT, kinds::STATEFUL_SET, kinds::DAEMON_SET, kinds::SECRET];

/// A container that has crashed twice must run this long before it counts as recovered.
const SECONDS_OF_CALM: f64 = 15.0;

/// What is wrong, and where diagnosis would start.
type Flaw = (String, Suspect);

/// What every upgrade should leave.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Healthy {}

impl Checker for Healthy {
    fn facets(&self) -> Facets<'_> {
        Facets {
            since: None,
            nodes: &[],
            version: None,
            has_unchanged: false,
            is_cumulative: false,
            looks_back: false,
            searches_text: false,
            is_positive: false,
            rejudge: Rejudge::OnlyForPods(depends_on_pod),
        }
    }

    fn validate(&self, _: &Context<'_>) -> Validation {
        Ok(())
    }

    fn sources(&self) -> Vec<Source> {
        KINDS.into_iter().map(Source::kind).chain([Source::Nodes, Source::Canary]).collect()
    }

    fn judge(&self, state: &State) -> Early<Answer> {
        KINDS.iter().try_for_each(|kind| visible(state, kind))?;
        let nodes: Vec<_> = state.nodes.values().filter(|node| !node.is_removed()).collect();
        let of_nodes =
            nodes.iter().filter_map(|node| Some((node_flaw(state, node)?, Suspect::Node(node.name.clone()))));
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
            None => Ok(canary(state)),
        }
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
    // A workload that waits for a person to delete its pods is never all updated, and may be available all the same.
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

/// Whether a change of this pod can change the answer. Most pods count only through the status of their workload.
fn depends_on_pod(pod: &Value) -> bool {
    owners(pod).iter().any(|owner| owner["kind"] == "Job")
        || pod.containers().any(|container| container.number("/restartCount") > 0)
}

/// The Jobs that have failed or are not done. Their pods are not judged, since
/// a failed pod under one that later completes is routine.
fn job_flaws(state: &State) -> impl Iterator<Item = Flaw> {
    let ready = live(state, kinds::POD).filter(|pod| pod.has_condition("Ready"));
    let working: HashSet<_> = ready.flat_map(owners).map(|owner| owner.text("/uid")).collect();
    live(state, kinds::JOB).filter(|job| !job.has_condition("Complete") && job["spec"]["suspend"] != true).filter_map(
        move |job| {
            let is_working = working.contains(job.uid());
            // A chart is not installed until its Job is complete.
            let must_complete = job.name().starts_with(CHART_JOB_PREFIX) || job.label(suc::PLAN_LABEL).is_some();
            match (job.has_condition("Failed"), is_working && !must_complete) {
                (true, _) => Some(flaw(job, "has failed")),
                (_, false) => Some(flaw(job, "has not completed")),
                _ => None,
            }
        },
    )
}

/// The pods that are in a crash loop. One restart is routine, of a helm-install pod above all.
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
                1 => is_backing_off && !pod.name().starts_with(CHART_JOB_PREFIX),
                _ => is_down || is_fresh,
            }
        };
        let is_over = matches!(pod.text("/status/phase"), "Succeeded" | "Failed") || pod.is_terminating();
        (!is_over && pod.label(OWN_LABEL).is_none() && pod.containers().any(is_looping))
            .then(|| flaw(pod, "is in a crash loop"))
    })
}
