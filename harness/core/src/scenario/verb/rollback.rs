//! `rollback`: returns to a snapshot.

use super::{Deadline, Facets, Placement};
use crate::base::Reach;
use crate::scenario::validate::Known;
use crate::values::Name;
use crate::yaml::{Span, Spanned, Validation, require_known};

pub fn facets(_: &Spanned<Name>) -> Facets<'_> {
    Facets {
        deadline: Deadline::Hops(1),
        placement: Placement::StepOnly,
        reach: Reach::OwnNodes,
        takes_for: false,
        may_change_cluster: true,
        may_precede_checkpoint: false,
        nodes: &[],
        versions: &[],
        controller: None,
        manifests: &[],
        values: &[],
        chart: None,
        checks: &[],
    }
}

pub fn title_detail(name: &Spanned<Name>) -> String {
    name.0.clone()
}

pub fn validate(name: &Spanned<Name>, known: &mut Known<'_>, _: Span) -> Validation {
    require_known("snapshot", &name.0, name.span, &known.snapshots)
}
