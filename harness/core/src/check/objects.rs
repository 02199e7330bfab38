//! `pods`, `jobs`, `nodes` and `object`.

use serde_json::Value;

use super::keys::{self, JobState, Match, NodeState, PodState, Selection};
use super::select::{Finding, conclude, select};
use super::{Answer, Early};
use crate::base::object::{Object, list};
use crate::base::text::{clipped, counted};
use crate::base::version::Version;
use crate::history::{KindName, State, Suspect, kinds};
use crate::yaml::plain;

/// `wants_health` says that only healthy objects can meet the check, so that hopeless ones may end the wait.
fn each(
    state: &State,
    kind: &str,
    selection: Selection<'_>,
    wants_health: bool,
    find: impl Fn(&Value) -> (bool, String),
) -> Early<Answer> {
    let findings = select(state, kind, selection, "default")?.into_iter().map(|object| {
        let (holds, seen) = find(object);
        Finding { holds, seen: format!("{}: {seen}", object.title()), suspect: Some(Suspect::object(object)) }
    });
    let findings: Vec<_> = findings.collect();
    let is_short = findings.is_empty() || selection.count.is_some_and(|count| count.min > Some(findings.len() as u64));
    let answer = conclude(kind.split(' ').next().unwrap_or(kind), selection.count, selection.matching, findings);
    if is_short && kind == kinds::POD && answer.suspects.is_empty() {
        // Pods that are refused admission never exist. Their owners know why.
        let would_own = |workload: &&Value| {
            let labels = &workload["spec"]["template"]["metadata"]["labels"];
            super::select::in_namespace(selection.namespace, "default", workload.namespace())
                && selection.selector.is_some_and(|selector| selector.matches(labels))
        };
        let owners = kinds::WORKLOADS
            .iter()
            .filter(|kind| **kind != kinds::REPLICA_SET)
            .flat_map(|kind| state.objects(kind))
            .filter(would_own);
        return Ok(answer.waiting_on(owners.map(Suspect::object).collect()));
    }
    Ok(Answer { needs_suspects: wants_health && !is_short && selection.matching != Match::None, ..answer })
}

pub fn pods(check: &keys::Pods, state: &State) -> Early<Answer> {
    let wants_health = matches!(check.state, Some(PodState::Ready | PodState::Running | PodState::Succeeded));
    each(state, kinds::POD, check.selection(), wants_health, |pod| find_in_pod(check, pod))
}

pub fn find_in_pod(check: &keys::Pods, pod: &Value) -> (bool, String) {
    let (phase, is_ready) = (pod.text("/status/phase"), pod.has_condition("Ready"));
    let restarts: u64 = pod.containers().map(|container| container.number("/restartCount")).sum();
    let waiting = pod.containers().filter(|container| container["state"]["waiting"].is_object());
    let waiting: Vec<_> = waiting
        .map(|container| [container.text("/state/waiting/reason"), container.text("/state/waiting/message")].join(" "))
        .collect();
    let specs = list(&pod["spec"]["initContainers"]).iter().chain(list(&pod["spec"]["containers"]));
    let images: Vec<_> = specs.map(|container| container.text("/image")).collect();
    let is_in = |state| match state {
        PodState::Ready => is_ready,
        PodState::NotReady => !is_ready,
        PodState::Pending => phase == "Pending",
        PodState::Running => phase == "Running",
        PodState::Succeeded => phase == "Succeeded",
        PodState::Failed => phase == "Failed",
    };
    let holds = check.state.is_none_or(is_in)
        && check.restarts.is_none_or(|count| count.holds(restarts))
        && check.waiting.as_ref().is_none_or(|pattern| waiting.iter().any(|why| pattern.matches(why)))
        && check.image.as_ref().is_none_or(|pattern| images.iter().any(|image| pattern.matches(image)));
    let mut seen =
        format!("{phase}, {}, {}", if is_ready { "ready" } else { "not ready" }, counted(restarts as usize, "restart"));
    if let Some(why) = waiting.first() {
        seen += &format!(", waiting: {}", clipped(why.trim(), 200));
    }
    if check.image.is_some() {
        seen += &format!(", images {}", images.join(" "));
    }
    (holds, seen)
}

pub fn jobs(check: &keys::Jobs, state: &State) -> Early<Answer> {
    each(state, kinds::JOB, check.selection(), check.state == Some(JobState::Complete), |job| find_in_job(check, job))
}

pub fn find_in_job(check: &keys::Jobs, job: &Value) -> (bool, String) {
    let (actual, word) = match (job.has_condition("Complete"), job.has_condition("Failed")) {
        (true, _) => (JobState::Complete, "complete"),
        (_, true) => (JobState::Failed, "failed"),
        _ => (JobState::Active, "active"),
    };
    let [active, succeeded, failed] =
        ["active", "succeeded", "failed"].map(|field| job.number(&format!("/status/{field}")));
    let holds =
        check.state.is_none_or(|state| state == actual) && check.failures.is_none_or(|count| count.holds(failed));
    (holds, format!("{word}; its pods: {active} active, {succeeded} succeeded, {failed} failed"))
}

pub fn nodes(check: &keys::Nodes, state: &State) -> Early<Answer> {
    let wanted = check.version.as_ref().map(|wanted| super::components::resolved(state, wanted)).transpose()?;
    let answer = each(state, kinds::NODE, check.selection(), false, |node| {
        let (is_ready, is_schedulable) = (node.has_condition("Ready"), node["spec"]["unschedulable"] != true);
        let version = node.text("/status/nodeInfo/kubeletVersion");
        let holds = check.state.is_none_or(|state| (state == NodeState::Ready) == is_ready)
            && check.schedulable.is_none_or(|schedulable| schedulable == is_schedulable)
            && wanted
                .as_ref()
                .is_none_or(|wanted| version.parse::<Version>().is_ok_and(|version| version.is_component_of(wanted)));
        (
            holds,
            format!(
                "{}, {version}, {}",
                if is_ready { "ready" } else { "not ready" },
                if is_schedulable { "schedulable" } else { "cordoned" }
            ),
        )
    })?;
    // A node that has dropped out of the API would otherwise escape a check of all nodes.
    let means_all =
        check.name.is_none() && check.selector.is_none() && check.count.is_none() && check.matching == Match::All;
    let absent =
        state.present_nodes(&check.nodes).find(|node| means_all && state.object(kinds::NODE, &node.hostname).is_none());
    Ok(answer.and_then(|| match absent {
        Some(node) => Answer::pending(format!("the API has no Node for {}", node.name))
            .suspecting(vec![Suspect::Node(node.name.clone())]),
        None => Answer::met("every node is as expected"),
    }))
}

pub fn kind_of(check: &keys::Object) -> KindName {
    // The history's own events are cut down to what `events` reads, so these are watched apart.
    let of_events = check.kind.eq_ignore_ascii_case(kinds::EVENT).then_some("v1");
    KindName::new(&check.kind, check.api_version.as_deref().or(of_events))
}

pub fn any_kind(check: &keys::Object, state: &State) -> Early<Answer> {
    let kind = kind_of(check).key();
    each(state, &kind, check.selection(), false, |object| find_in_object(check, object))
}

pub fn find_in_object(check: &keys::Object, object: &Value) -> (bool, String) {
    let mut findings: Vec<(bool, String)> = Vec::new();
    if let Some(name) = &check.condition {
        let status = object
            .condition(name)
            .map_or("missing".into(), |found| format!("{} {}", found.text("/status"), found.text("/message")));
        findings.push((object.has_condition(name), format!("{name} is {}", status.trim())));
    }
    for (path, expected) in &check.fields {
        let found = path.find(object);
        let values = if found.is_empty() {
            "missing".into()
        } else {
            found.iter().map(|value| plain(value)).collect::<Vec<_>>().join(", ")
        };
        findings.push((expected.holds(&found), format!("{} is {}", path.written, clipped(&values, 200))));
    }
    let holds = findings.iter().all(|(holds, _)| *holds);
    let seen: Vec<_> =
        findings.into_iter().filter(|(each_holds, _)| *each_holds == holds).map(|(_, seen)| seen).collect();
    (holds, if seen.is_empty() { "exists".into() } else { seen.join("; ") })
}
