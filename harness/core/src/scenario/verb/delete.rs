//! `delete`: deletes objects.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Deadline, Facets, Placement, require_one_target};
use crate::scenario::validate::Known;
use crate::values::{Selector, yes};
use crate::yaml::{Span, Validation};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Delete {
    pub kind: String,
    pub api_version: Option<String>,
    pub name: Option<String>,
    pub selector: Option<Selector>,
    pub namespace: Option<String>,
    /// Wait until the objects are gone.
    #[serde(default = "yes")]
    pub wait: bool,
}

pub fn facets(_: &Delete) -> Facets<'_> {
    Facets {
        deadline: Deadline::Minutes(2),
        placement: Placement::StepOrFault,
        takes_for: false,
        may_change_cluster: true,
        may_precede_checkpoint: true,
        nodes: &[],
        versions: &[],
        controller: None,
        manifests: &[],
        values: &[],
        chart: None,
        checks: &[],
    }
}

pub fn title_detail(delete: &Delete) -> String {
    delete.kind.clone()
}

pub fn validate(delete: &Delete, _: &mut Known<'_>, span: Span) -> Validation {
    require_one_target(delete.name.is_some(), delete.selector.is_some(), span)
}
