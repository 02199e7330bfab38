//! `kill`: kills a unit's main process. `pause` has the same keys.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Deadline, Facets, Placement};
use crate::base::Reach;
use crate::scenario::validate::Known;
use crate::values::NodeNames;
use crate::yaml::{Span, Validation};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename = "Victim|unit", deny_unknown_fields)]
pub struct Victim {
    /// A systemd unit, or a component that runs inside the distro's unit.
    pub unit: String,
    /// The nodes on which the unit is hit. Default: all that have it.
    #[serde(default)]
    #[schemars(title = "Nodes")]
    pub nodes: NodeNames,
}

pub fn facets(victim: &Victim) -> Facets<'_> {
    Facets {
        deadline: Deadline::Fault,
        placement: Placement::StepOrFault,
        reach: Reach::OwnNodes,
        takes_for: true,
        may_change_cluster: true,
        may_precede_checkpoint: false,
        nodes: &victim.nodes,
        versions: &[],
        controller: None,
        manifests: &[],
        values: &[],
        chart: None,
        checks: &[],
    }
}

pub fn title_detail(victim: &Victim) -> String {
    victim.unit.clone()
}

pub fn validate(_: &Victim, _: &mut Known<'_>, _: Span) -> Validation {
    Ok(())
}
