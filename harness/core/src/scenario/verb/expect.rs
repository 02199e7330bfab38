//! `expect`: waits for checks to hold.

use super::{Deadline, Facets, Placement};
use crate::base::Reach;
use crate::check::Checks;
use crate::scenario::validate::Known;
use crate::yaml::{Span, Validation, require};

pub fn facets(checks: &Checks) -> Facets<'_> {
    Facets {
        deadline: Deadline::Minutes(2),
        placement: Placement::StepOnly,
        reach: Reach::Api,
        takes_for: true,
        may_change_cluster: false,
        may_precede_checkpoint: true,
        nodes: &[],
        versions: &[],
        controller: None,
        manifests: &[],
        values: &[],
        chart: None,
        checks,
    }
}

pub fn title_detail(checks: &Checks) -> String {
    checks.iter().map(|check| check.name()).collect::<Vec<_>>().join(", ")
}

pub fn validate(checks: &Checks, known: &mut Known<'_>, span: Span) -> Validation {
    require(!checks.is_empty(), span, "this `expect` checks nothing", "list at least one check")?;
    known.validate_checks(checks)
}
