//! `plan`: how far a Plan of system-upgrade-controller has come. Its own `Complete` condition is
//! missing in old releases, and true in new ones when it selects no node, so the nodes are asked.

use serde_json::Value;

use super::keys::{Match, Plan};
use super::select::{Finding, conclude, select};
use super::{Answer, Early, PlanState, visible};
use crate::base::labels::suc;
use crate::base::object::Object;
use crate::base::version::Version;
use crate::history::{State, Suspect, kinds};
use crate::values::Selector;

fn done_label(plan: &Value) -> String {
    format!("plan.upgrade.cattle.io/{}", plan.name())
}

pub fn is_marked_done(node: &Value, plan: &Value) -> bool {
    node.label(&done_label(plan)) == Some(plan.text("/status/latestHash"))
}

pub fn selected_nodes<'a>(state: &'a State, plan: &Value) -> Vec<&'a Value> {
    let selector = Selector::from_api(&plan["spec"]["nodeSelector"]).filter(|_| plan.number("/spec/concurrency") > 0);
    let is_selected = |node: &&Value| {
        selector.as_ref().is_some_and(|selector| selector.matches(node.labels()))
            && node.label(&done_label(plan)) != Some("disabled")
    };
    state.objects(kinds::NODE).filter(is_selected).collect()
}

/// The Jobs that have run this Plan's present version, oldest first.
pub fn jobs_of<'a>(state: &'a State, plan: &'a Value) -> impl Iterator<Item = &'a Value> {
    let label = done_label(plan);
    state
        .ever(kinds::JOB)
        .map(|job| &*job.object)
        .filter(move |job| job.label(&label) == Some(plan.text("/status/latestHash")))
}

pub fn progress(state: &State, plan: &Value) -> (PlanState, String) {
    let (nodes, hash) = (selected_nodes(state, plan), plan.text("/status/latestHash"));
    let asked = plan.text("/spec/version").replace('+', "-");
    if nodes.is_empty() {
        return (PlanState::Idle, "it selects no node".into());
    }
    if hash.is_empty() || (!asked.is_empty() && asked != plan.text("/status/latestVersion")) {
        return (PlanState::Idle, "the controller has not taken it up".into());
    }
    let unfinished = nodes.iter().find_map(|node| {
        let job = jobs_of(state, plan).filter(|job| job.label(suc::NODE_LABEL) == Some(node.name())).last();
        let lacks = match job {
            None => "has no Job",
            Some(job) if !job.has_condition("Complete") => "has a Job that is not complete",
            _ if !is_marked_done(node, plan) => "is not marked done",
            _ if node["spec"]["unschedulable"] == true => "is still cordoned",
            _ => return None,
        };
        Some(format!("{} {lacks}", node.name()))
    });
    match unfinished {
        None => (PlanState::Complete, format!("complete on {}", crate::base::text::counted(nodes.len(), "node"))),
        Some(seen) if jobs_of(state, plan).next().is_none() => (PlanState::Idle, seen),
        Some(seen) => (PlanState::Applying, seen),
    }
}

pub fn judge(check: &Plan, state: &State) -> Early<Answer> {
    [kinds::NODE, kinds::JOB].into_iter().try_for_each(|kind| visible(state, kind))?;
    let wanted = check.version.as_ref().map(|wanted| super::components::resolved(state, wanted)).transpose()?;
    let findings = select(state, kinds::PLAN, check.selection(), suc::NAMESPACE)?.into_iter().map(|plan| {
        let ((actual, seen), version) = (progress(state, plan), plan.text("/status/latestVersion"));
        let holds = check.state.is_none_or(|state| state == actual)
            && wanted
                .as_ref()
                .is_none_or(|wanted| version.parse::<Version>().is_ok_and(|version| version.satisfies(wanted)));
        Finding {
            holds,
            seen: format!("{}: {seen} {version}", plan.title()).trim().to_owned(),
            suspect: Some(Suspect::object(plan)),
        }
    });
    let answer = conclude("Plan", check.count, check.matching, findings.collect());
    Ok(Answer { needs_suspects: check.state == Some(PlanState::Complete) && check.matching != Match::None, ..answer })
}
