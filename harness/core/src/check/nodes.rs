//! `nodes`: the state of Nodes, as the API tells it.

use schemars::JsonSchema;
use serde::Deserialize;

use super::common::select::{Match, judge_each, selecting};
use super::{Answer, Checker, Context, Early, Facets, Rejudge};
use crate::base::Reach;
use crate::base::object::Object;
use crate::base::version::{Version, Wanted};
use crate::history::{Source, State, Suspect, kinds};
use crate::yaml::{Spanned, Validation};

selecting!(Nodes {
    /// Whether the Node's condition Ready is true.
    pub state: Option<NodeState>,
    /// The version that the kubelet reports.
    pub version: Option<Spanned<Wanted>>,
    /// `false` for a node that is cordoned, and `true` for one that is not.
    pub schedulable: Option<bool>,
});

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum NodeState {
    Ready,
    NotReady,
}

impl Checker for Nodes {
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

    fn validate(&self, context: &Context<'_>) -> Validation {
        context.require(self.namespace.is_none(), "nodes have no namespace", "remove it")
    }

    fn sources(&self) -> Vec<Source> {
        vec![Source::kind(kinds::NODE)]
    }

    fn judge(&self, state: &State) -> Early<Answer> {
        let wanted = self.version.as_ref().map(|wanted| super::components::resolved(state, wanted)).transpose()?;
        let answer = judge_each(state, kinds::NODE, self.selection(), false, |node| {
            let is_ready = node.has_condition("Ready");
            let is_schedulable = node["spec"]["unschedulable"] != true;
            let version = node.text("/status/nodeInfo/kubeletVersion");
            let holds = self.state.is_none_or(|state| (state == NodeState::Ready) == is_ready)
                && self.schedulable.is_none_or(|schedulable| schedulable == is_schedulable)
                && wanted.as_ref().is_none_or(|wanted| {
                    version.parse::<Version>().is_ok_and(|version| version.is_component_of(wanted))
                });
            let readiness = if is_ready { "ready" } else { "not ready" };
            let scheduling = if is_schedulable { "schedulable" } else { "cordoned" };
            (holds, format!("{readiness}, {version}, {scheduling}"))
        })?;
        // A node that has dropped out of the API would otherwise escape a check of all nodes.
        let means_all =
            self.name.is_none() && self.selector.is_none() && self.count.is_none() && self.matching == Match::All;
        let absent = state
            .present_nodes(&self.nodes)
            .find(|node| means_all && state.object(kinds::NODE, &node.hostname).is_none());
        Ok(match absent.filter(|_| answer.is_met()) {
            Some(node) => Answer::pending(format!("the API has no Node for {}", node.name))
                .suspecting(vec![Suspect::Node(node.name.clone())]),
            None => answer,
        })
    }
}

#[cfg(test)]
mod tests;
