//! `heal`: undoes the faults of nodes.

use super::reboot::Machines;
use super::{Deadline, Facets, Placement, list_nodes};
use crate::base::Reach;
use crate::scenario::validate::Known;
use crate::yaml::{Span, Validation};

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

pub fn validate(machines: &Machines, known: &mut Known<'_>, span: Span) -> Validation {
    super::reboot::validate(machines, known, span)
}
