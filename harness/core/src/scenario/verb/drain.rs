//! `drain`: cordons nodes and evicts their pods.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Deadline, Facets, Placement, list_nodes};
use crate::base::Reach;
use crate::scenario::validate::Known;
use crate::values::NodeNames;
use crate::yaml::{Span, Validation, require};

/// The keys of `drain` and `uncordon`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename = "Drain|nodes", deny_unknown_fields)]
pub struct Drain {
    /// The nodes to drain or to uncordon.
    #[schemars(title = "Nodes")]
    pub nodes: NodeNames,
}

pub fn facets(drain: &Drain) -> Facets<'_> {
    Facets {
        deadline: Deadline::Minutes(5),
        placement: Placement::StepOrFault,
        reach: Reach::Api,
        takes_for: false,
        may_change_cluster: true,
        may_precede_checkpoint: false,
        nodes: &drain.nodes,
        versions: &[],
        controller: None,
        manifests: &[],
        values: &[],
        chart: None,
        checks: &[],
    }
}

pub fn title_detail(drain: &Drain) -> String {
    list_nodes(&drain.nodes)
}

pub fn validate(drain: &Drain, _: &mut Known<'_>, span: Span) -> Validation {
    require(!drain.nodes.is_empty(), span, "this step names no node", "name one, or `all`")
}
