//! `canary`: whether the cluster can still start a pod and reach it.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Answer, Checker, Context, Early, Facets, Outcome, Rejudge};
use crate::history::{self, Source, State, Suspect, kinds};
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
            searches_text: false,
            is_positive: false,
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
    let answers = state.nodes.values().filter(|node| !node.is_removed()).map(|node| match &node.canary {
        Some(history::Canary::Reached) => Answer::met("a new pod started on each node, and all of them reach it"),
        Some(history::Canary::Trouble { pod, what }) => Answer::pending(format!("the new pod on {} {what}", node.name))
            .waiting_on(vec![Suspect::Object { kind: kinds::POD.into(), title: pod.clone() }]),
        Some(history::Canary::Unseen(why)) => Answer::unknown(format!("no new pod could be tried: {why}")),
        None => Answer::unknown(format!("no new pod has been tried on {}", node.name)),
    });
    answers
        .min_by_key(|answer| (answer.outcome != Outcome::Pending, answer.is_met()))
        .unwrap_or_else(|| Answer::pending("there is no node"))
}
