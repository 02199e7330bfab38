//! `start`: starts a unit. `stop` and `restart` have the same keys.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Deadline, Facets, Placement};
use crate::base::Reach;
use crate::scenario::validate::Known;
use crate::values::{NodeNames, yes};
use crate::yaml::{Span, Validation};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename = "Units|unit", deny_unknown_fields)]
pub struct Units {
    /// A systemd unit, or a component that runs inside the distro's unit.
    pub unit: String,
    /// The nodes on which the step acts, one at a time. Default: all that have the unit.
    #[serde(default)]
    #[schemars(title = "Nodes")]
    pub nodes: NodeNames,
    /// Whether the step waits until the unit is active, or has stopped.
    #[serde(default = "yes")]
    pub wait: bool,
}

pub fn facets(units: &Units) -> Facets<'_> {
    Facets {
        deadline: Deadline::Minutes(5),
        placement: Placement::StepOrFault,
        reach: Reach::OwnNodes,
        takes_for: false,
        may_change_cluster: true,
        may_precede_checkpoint: false,
        nodes: &units.nodes,
        versions: &[],
        controller: None,
        manifests: &[],
        values: &[],
        chart: None,
        checks: &[],
    }
}

pub fn title_detail(units: &Units) -> String {
    units.unit.clone()
}

pub fn validate(_: &Units, _: &mut Known<'_>, _: Span) -> Validation {
    Ok(())
}
