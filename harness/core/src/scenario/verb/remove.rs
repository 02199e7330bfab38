//! `remove`: takes nodes out of the cluster.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Deadline, Facets, Placement, list_nodes};
use crate::base::Reach;
use crate::scenario::validate::Known;
use crate::values::{NodeNames, yes};
use crate::yaml::{Span, Validation, require};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename = "Remove|nodes", deny_unknown_fields)]
pub struct Remove {
    /// The nodes to remove, one at a time.
    #[schemars(title = "Nodes")]
    pub nodes: NodeNames,
    /// Whether each node's pods are evicted first.
    #[serde(default = "yes")]
    pub drain: bool,
}

pub fn facets(remove: &Remove) -> Facets<'_> {
    Facets {
        deadline: Deadline::Minutes(10),
        placement: Placement::StepOnly,
        reach: Reach::OwnNodes,
        takes_for: false,
        may_change_cluster: true,
        may_precede_checkpoint: false,
        nodes: &remove.nodes,
        versions: &[],
        controller: None,
        manifests: &[],
        values: &[],
        chart: None,
        checks: &[],
    }
}

pub fn title_detail(remove: &Remove) -> String {
    list_nodes(&remove.nodes)
}

pub fn validate(remove: &Remove, _: &mut Known<'_>, span: Span) -> Validation {
    require(!remove.nodes.is_empty(), span, "there is no node to remove", "name one")
}
