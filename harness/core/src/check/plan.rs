//! `plan`: how far a Plan of system-upgrade-controller has come. Its own `Complete` condition is
//! missing in old releases, and true in new ones when it selects no node, so the nodes are asked.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::common::select::{Inspection, Match, conclude, select, selecting, visible};
use super::common::subject::has_namespace;
use super::{Answer, Checker, Context, Early, Facets, Rejudge};
use crate::base::Reach;
use crate::base::labels::suc;
use crate::base::object::Object;
use crate::base::text::counted;
use crate::base::version::{Version, Wanted};
use crate::history::{Source, State, Suspect, kinds};
use crate::values::Selector;
use crate::yaml::{Spanned, Validation};

selecting!(
    /// Plans of system-upgrade-controller. The namespace is `system-upgrade` unless given.
    Plan {
        /// How far the Plan has come.
        pub state: Option<PlanState>,
        /// The version that the Plan resolved to.
        pub version: Option<Spanned<Wanted>>,
    }
);

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum PlanState {
    /// The controller has not taken it up, or it selects no node.
    Idle,
    Applying,
    /// It selects nodes, and each is done and schedulable.
    Complete,
}

impl Checker for Plan {
    fn facets(&self) -> Facets<'_> {
        Facets {
            since: None,
            nodes: &self.nodes,
            version: self.version.as_ref(),
            has_unchanged: false,
            is_cumulative: false,
            looks_back: false,
            is_positive: self.selection().needs_one(),
            reach: Reach::Api,
            rejudge: Rejudge::Always,
        }
    }

    fn validate(&self, _: &Context<'_>) -> Validation {
        Ok(())
    }

    fn sources(&self) -> Vec<Source> {
        [kinds::PLAN, kinds::NODE, kinds::JOB].map(Source::kind).into()
    }

    fn judge(&self, state: &State) -> Early<Answer> {
        [kinds::NODE, kinds::JOB].into_iter().try_for_each(|kind| visible(state, kind))?;
        let wanted = self.version.as_ref().map(|wanted| super::components::resolved(state, wanted)).transpose()?;
        let inspections = select(state, kinds::PLAN, self.selection(), suc::NAMESPACE)?.into_iter().map(|plan| {
            let (actual, seen) = progress(state, plan);
            let version = plan.text("/status/latestVersion");
            let holds = self.state.is_none_or(|state| state == actual)
                && wanted
                    .as_ref()
                    .is_none_or(|wanted| version.parse::<Version>().is_ok_and(|version| version.satisfies(wanted)));
            Inspection {
                holds,
                seen: format!("{}: {seen} {version}", plan.title()).trim().to_owned(),
                suspect: Some(Suspect::object(plan)),
            }
        });
        let answer = conclude("Plan", self.count, self.matching, inspections.collect());
        let answer = answer.proven_by(|| has_namespace(state, self.namespace.as_deref()));
        Ok(Answer { needs_suspects: self.state == Some(PlanState::Complete) && self.matching != Match::None, ..answer })
    }
}

fn done_label(plan: &Value) -> String {
    format!("plan.upgrade.cattle.io/{}", plan.name())
}

/// Whether the controller has labelled this node as done with the Plan's present version.
pub fn is_marked_done(node: &Value, plan: &Value) -> bool {
    node.label(&done_label(plan)) == Some(plan.text("/status/latestHash"))
}

/// The Nodes that the controller would apply this Plan to.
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

/// How far a Plan has come, and what shows that.
pub fn progress(state: &State, plan: &Value) -> (PlanState, String) {
    let nodes = selected_nodes(state, plan);
    let hash = plan.text("/status/latestHash");
    let asked = plan.text("/spec/version").replace('+', "-");
    if nodes.is_empty() {
        return (PlanState::Idle, "it selects no node".into());
    }
    if hash.is_empty() || (!asked.is_empty() && asked != plan.text("/status/latestVersion")) {
        return (PlanState::Idle, "the controller has not taken it up".into());
    }
    let unfinished = nodes.iter().filter_map(|node| {
        let job = jobs_of(state, plan).filter(|job| job.label(suc::NODE_LABEL) == Some(node.name())).last();
        let lacks = match job {
            None => "has no Job",
            Some(job) if !job.has_condition("Complete") => "has a Job that is not complete",
            _ if !is_marked_done(node, plan) => "is not marked done",
            _ if node["spec"]["unschedulable"] == true => "is still cordoned",
            _ => return None,
        };
        Some((job.is_none(), format!("{} {lacks}", node.name())))
    });
    // A node that has no Job yet is mostly just waiting for its turn.
    match unfinished.min_by_key(|(is_waiting, _)| *is_waiting).map(|(_, seen)| seen) {
        None => (PlanState::Complete, format!("complete on {}", counted(nodes.len(), "node"))),
        Some(seen) if jobs_of(state, plan).next().is_none() => (PlanState::Idle, seen),
        Some(seen) => (PlanState::Applying, seen),
    }
}

#[cfg(test)]
mod tests;
