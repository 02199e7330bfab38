//! `pause`: freezes a unit's main process.

use super::kill::Victim;
use super::{Deadline, Facets, Placement};
use crate::base::Reach;
use crate::scenario::validate::Known;
use crate::yaml::{Span, Validation};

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
