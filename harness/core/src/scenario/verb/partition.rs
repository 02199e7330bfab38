//! `partition`: cuts nodes off from others.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Deadline, Facets, Placement, list_nodes};
use crate::base::Reach;
use crate::scenario::validate::Known;
use crate::values::NodeNames;
use crate::yaml::{Span, Validation, require};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename = "Partition|nodes", deny_unknown_fields)]
pub struct Partition {
    /// The nodes to cut off.
    #[schemars(title = "Nodes")]
    pub nodes: NodeNames,
    /// The nodes that they can no longer reach. Default: all others.
    #[serde(default)]
    #[schemars(title = "Nodes")]
    pub from: NodeNames,
}

pub fn facets(partition: &Partition) -> Facets<'_> {
    Facets {
        deadline: Deadline::Fault,
        placement: Placement::StepOrFault,
        reach: Reach::OwnNodes,
        takes_for: true,
        may_change_cluster: true,
        may_precede_checkpoint: false,
        nodes: &partition.nodes,
        versions: &[],
        controller: None,
        manifests: &[],
        values: &[],
        chart: None,
        checks: &[],
    }
}

pub fn title_detail(partition: &Partition) -> String {
    list_nodes(&partition.nodes)
}

pub fn validate(partition: &Partition, known: &mut Known<'_>, span: Span) -> Validation {
    require(!partition.nodes.is_empty(), span, "this names no node", "name one")?;
    known.require_nodes(&partition.from)
}
