//! `watch`: waits while something else upgrades the cluster.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Deadline, Facets, Placement};
use crate::base::Reach;
use crate::scenario::validate::Known;
use crate::values::yes;
use crate::yaml::{Span, Validation, require};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Watch {
    /// A cell that would pass is `skipped` if no version has changed, unless this is `false`.
    #[serde(default = "yes")]
    pub needs_hop: bool,
}

pub fn facets(_: &Watch) -> Facets<'_> {
    Facets {
        deadline: Deadline::Minutes(365 * 24 * 60),
        placement: Placement::StepOnly,
        reach: Reach::Api,
        takes_for: true,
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

pub fn title_detail(_: &Watch) -> String {
    String::new()
}

pub fn validate(_: &Watch, known: &mut Known<'_>, span: Span) -> Validation {
    let problem = "`watch` is for a cluster that hopcheck did not make";
    require(known.is_external(), span, problem, "give `kubeconfig` in `cluster`, or use `upgrade`")
}
