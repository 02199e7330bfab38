//! `webhook`: sets up an admission webhook.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Deadline, Facets, Placement};
use crate::base::Reach;
use crate::scenario::validate::Known;
use crate::values::{Name, NodeNames, Operation, Selector, Time};
use crate::yaml::{OneOrMany, Span, Spanned, Validation, require};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Webhook {
    /// The webhook's name: up to 40 characters, with no dot.
    pub name: Spanned<Name>,
    /// The type of webhook. A mutating one adds the annotation `hopcheck.local/mutated-by`.
    #[serde(default, rename = "type")]
    pub kind: WebhookType,
    /// The resources that it is called for, such as `namespaces` or `deployments.apps`.
    pub resources: OneOrMany<String>,
    /// The operations that it is called for. Default: `create` and `update`.
    #[serde(default)]
    pub operations: OneOrMany<Operation>,
    /// The labels of the objects that it is called for. Default: all objects.
    pub selector: Option<Selector>,
    /// Whether a request fails or goes through when the webhook cannot be called.
    #[serde(default)]
    pub failure_policy: FailurePolicy,
    /// What the webhook does when it is called.
    #[serde(default)]
    pub behaviour: Behaviour,
    /// How long the API server waits for it, from 1s to 30s. Default: 10s.
    pub timeout: Option<Spanned<Time>>,
    /// The nodes on which its pod may run. Default: any.
    #[serde(default)]
    #[schemars(title = "Nodes")]
    pub nodes: NodeNames,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum WebhookType {
    #[default]
    Validating,
    /// Annotates what it allows.
    Mutating,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum FailurePolicy {
    #[default]
    Fail,
    Ignore,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Behaviour {
    #[default]
    Allow,
    Deny,
    Hang,
    Down,
    /// It serves a certificate from another authority than that of its `caBundle`.
    Untrusted,
    /// It serves a certificate that has expired.
    Expired,
}

pub fn facets(webhook: &Webhook) -> Facets<'_> {
    Facets {
        deadline: Deadline::Minutes(2),
        placement: Placement::StepOrFault,
        reach: Reach::OwnNodes,
        takes_for: false,
        may_change_cluster: true,
        may_precede_checkpoint: true,
        nodes: &webhook.nodes,
        versions: &[],
        controller: None,
        manifests: &[],
        values: &[],
        chart: None,
        checks: &[],
    }
}

pub fn title_detail(webhook: &Webhook) -> String {
    webhook.name.0.clone()
}

pub fn validate(webhook: &Webhook, known: &mut Known<'_>, _: Span) -> Validation {
    let name = &webhook.name;
    let fits = name.0.len() <= 40 && !name.0.contains('.');
    require(fits, name.span, "this cannot name a Service", "use up to 40 characters and no dot")?;
    if let Some(timeout) = &webhook.timeout {
        let allowed = (1..=30).contains(&timeout.0.as_secs());
        require(allowed, timeout.span, "Kubernetes does not allow this timeout", "give 1s to 30s")?;
    }
    known.webhooks.push(name.0.clone());
    Ok(())
}
