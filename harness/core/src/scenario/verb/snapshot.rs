//! `snapshot`: saves the datastore under a name.

use super::{Deadline, Facets, Placement};
use crate::base::Reach;
use crate::scenario::validate::Known;
use crate::values::Name;
use crate::yaml::{Span, Spanned, Validation};

pub fn facets(_: &Spanned<Name>) -> Facets<'_> {
    Facets {
        deadline: Deadline::Minutes(2),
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
    known.snapshots.push(name.0.clone());
    Ok(())
}
