//! `canary`: whether the cluster can still start a pod and reach it.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Answer, Checker, Context, Early, Facets, Outcome, Rejudge};
use crate::base::Reach;
use crate::history::{self, Pods, Source, State, Suspect, kinds};
use crate::yaml::Validation;

/// A new pod starts on each node, and all of them reach it.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Canary {}

impl Checker for Canary {
    fn facets(&self) -> Facets<'_> {
        Facets {
            since: None,
            nodes: &[],
            version: None,
            has_unchanged: false,
            is_cumulative: false,
            looks_back: false,
            is_positive: false,
            reach: Reach::Probes,
            rejudge: Rejudge::Always,
        }
    }

    fn validate(&self, _: &Context<'_>) -> Validation {
        Ok(())
    }

    fn sources(&self) -> Vec<Source> {
        vec![Source::Canary]
    }

    fn judge(&self, state: &State) -> Early<Answer> {
        Ok(canary(state))
    }
}

/// The worst of the answers about the new pod of each node.
pub fn canary(state: &State) -> Answer {
    canary_of(state, state.checkups.pods())
}

pub(super) fn canary_of(state: &State, pods: Pods) -> Answer {
    let answers = canaries(state, pods).map(|(node, canary)| match canary {
        None => Answer::unknown(format!("no new pod has been tried on {node}")),
        Some(history::Canary::Unseen(why)) => Answer::unknown(format!("no new pod could be tried: {why}")),
        Some(canary) => match trouble_of(node, &canary) {
            Some((what, suspect)) => Answer::pending(what).waiting_on(vec![suspect]),
            None => Answer::met("a new pod started on each node, and all of them reach it"),
        },
    });
    answers
        .min_by_key(|answer| (answer.outcome != Outcome::Pending, answer.is_met()))
        .unwrap_or_else(|| Answer::pending("there is no node"))
}

/// The name of each node, and how its pod of this set fares, if one has been tried.
pub(super) fn canaries(state: &State, pods: Pods) -> impl Iterator<Item = (&str, Option<history::Canary>)> {
    state.nodes.values().filter(|node| !node.is_removed()).map(move |node| {
        let canary = match state.checkups.round(pods) {
            Some(Ok(round)) => round.canaries.get(&node.name).cloned(),
            Some(Err(why)) => Some(history::Canary::Unseen(why.clone())),
            None => None,
        };
        (node.name.as_str(), canary)
    })
}

/// What is wrong with this node's pod, and the pod.
pub(super) fn trouble_of(node: &str, canary: &history::Canary) -> Option<(String, Suspect)> {
    let history::Canary::Trouble { pod, what } = canary else { return None };
    Some((format!("the new pod on {node} {what}"), Suspect::Object { kind: kinds::POD.into(), title: pod.clone() }))
}

#[cfg(test)]
mod tests;
