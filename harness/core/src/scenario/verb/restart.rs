//! `restart`: restarts a unit.

use super::start::Units;
use super::{Deadline, Facets, Placement};
use crate::base::Reach;
use crate::scenario::validate::Known;
use crate::yaml::{Span, Validation};

pub fn facets(units: &Units) -> Facets<'_> {
    Facets {
        deadline: Deadline::Minutes(5),
        placement: Placement::StepOrFault,
        reach: Reach::OwnNodes,
        takes_for: false,
        may_change_cluster: true,
        may_precede_checkpoint: true,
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
