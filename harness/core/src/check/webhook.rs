//! `webhook`: the calls that the server of a `webhook` step has logged.

use schemars::JsonSchema;
use serde::Deserialize;

use super::common::since::start;
use super::common::tally::{count_lines, is_followed, needs_one, tally};
use super::{Answer, Checker, Context, Early, Facets, Rejudge, Since};
use crate::base::Reach;
use crate::history::{LogSource, Source, State};
use crate::values::{Count, Operation};
use crate::yaml::{Spanned, Validation, require_known};

/// A webhook's pods are in kube-system, and are called this and then its name.
pub const WEBHOOK_PREFIX: &str = "hopcheck-webhook-";

/// The calls that a `webhook` step's server has received.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WebhookCalls {
    /// The name that a `webhook` step gave the webhook.
    pub name: Spanned<String>,
    /// How many calls it has received. Default: at least one.
    pub calls: Option<Count>,
    /// The operation of the calls that count. Default: any.
    pub operation: Option<Operation>,
    /// The resource of the calls that count, such as `namespaces`. Default: any.
    pub resource: Option<String>,
    /// The step at whose start the search begins. Default: the first step.
    pub since: Since,
}

impl Checker for WebhookCalls {
    fn facets(&self) -> Facets<'_> {
        Facets {
            since: self.since.as_ref(),
            nodes: &[],
            version: None,
            has_unchanged: false,
            is_cumulative: true,
            looks_back: true,
            is_positive: needs_one(self.calls),
            reach: Reach::OwnNodes,
            rejudge: Rejudge::Always,
        }
    }

    fn validate(&self, context: &Context<'_>) -> Validation {
        require_known("webhook", &self.name, self.name.span, context.webhooks)
    }

    fn sources(&self) -> Vec<Source> {
        vec![Source::Nodes]
    }

    fn judge(&self, state: &State) -> Early<Answer> {
        let since = start(state, &self.since)?;
        let own_container = format!("{WEBHOOK_PREFIX}{}", self.name.value);
        let is_its_log =
            |source: &LogSource| matches!(source, LogSource::Pod { container, .. } if *container == own_container);
        let logs: Vec<_> = state
            .nodes
            .values()
            .flat_map(|node| node.logs.iter().filter(|source| is_its_log(source)).map(move |source| (node, source)))
            .collect();
        let is_call = |text: &str| match text.split(' ').collect::<Vec<_>>()[..] {
            ["call", operation, resource, ..] => {
                self.operation.is_none_or(|wanted| wanted.in_api() == operation)
                    && self.resource.as_ref().is_none_or(|wanted| wanted.split('.').next() == Some(resource))
            }
            _ => false,
        };
        let (found, seen) = count_lines(state, since, &logs, (self.operation, &self.resource), is_call);
        let was_read =
            if logs.is_empty() { Err(Answer::pending("the webhook's log has not been read")) } else { Ok(()) };
        tally(self.calls.unwrap_or(Count::AT_LEAST_ONE), found, seen, is_followed(state.nodes.values()).and(was_read))
    }
}
