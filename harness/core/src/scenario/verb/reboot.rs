//! `reboot`: reboots nodes. `power-off` and `heal` have the same keys.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Deadline, Facets, Placement, list_nodes};
use crate::base::Reach;
use crate::scenario::validate::Known;
use crate::values::NodeNames;
use crate::yaml::{Span, Validation, require};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename = "Machines|nodes", deny_unknown_fields)]
pub struct Machines {
    /// The nodes that the step acts on, all at once.
    #[schemars(title = "Nodes")]
    pub nodes: NodeNames,
}

pub fn facets(machines: &Machines) -> Facets<'_> {
    Facets {
        deadline: Deadline::Fault,
        placement: Placement::StepOrFault,
        reach: Reach::OwnNodes,
        takes_for: false,
        may_change_cluster: true,
        may_precede_checkpoint: false,
        nodes: &machines.nodes,
        versions: &[],
        controller: None,
        manifests: &[],
        values: &[],
        chart: None,
        checks: &[],
    }
}

pub fn title_detail(machines: &Machines) -> String {
    list_nodes(&machines.nodes)
}

pub fn validate(machines: &Machines, _: &mut Known<'_>, span: Span) -> Validation {
    require(!machines.nodes.is_empty(), span, "this names no node", "name one, or `all`")
}
