//! `delete`: deletes objects.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Deadline, Facets, Placement, apply, require_one_target};
use crate::scenario::validate::Known;
use crate::values::{Document, Documents, Selector, yes};
use crate::yaml::{Span, Validation, require};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename = "Delete|manifests", deny_unknown_fields, rename_all = "kebab-case")]
pub struct Delete {
    /// Deletes the objects of these documents, in place of those of a `kind`.
    #[serde(default)]
    pub manifests: Documents,
    pub kind: Option<String>,
    pub api_version: Option<String>,
    pub name: Option<String>,
    pub selector: Option<Selector>,
    pub namespace: Option<String>,
    #[serde(default)]
    pub cascade: Cascade,
    /// Wait until the objects are gone.
    #[serde(default = "yes")]
    pub wait: bool,
}

/// What becomes of the objects that a deleted one owns, in kubectl's words.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Cascade {
    /// They go after it.
    #[default]
    Background,
    /// They go before it.
    Foreground,
    /// They stay.
    Orphan,
}

pub fn facets(delete: &Delete) -> Facets<'_> {
    Facets {
        deadline: Deadline::Minutes(2),
        placement: Placement::StepOrFault,
        takes_for: false,
        may_change_cluster: true,
        may_precede_checkpoint: true,
        nodes: &[],
        versions: &[],
        controller: None,
        manifests: &delete.manifests,
        values: &[],
        chart: None,
        checks: &[],
    }
}

pub fn title_detail(delete: &Delete) -> String {
    delete.kind.clone().unwrap_or_else(|| apply::title_detail(&delete.manifests))
}

pub fn validate(delete: &Delete, _: &mut Known<'_>, span: Span) -> Validation {
    let has_kind = delete.kind.is_some();
    require(
        has_kind == delete.manifests.is_empty(),
        span,
        "this step must say what it deletes",
        "give either `kind` or `manifests`",
    )?;
    if has_kind {
        return require_one_target(delete.name.is_some(), delete.selector.is_some(), span);
    }
    let selects = [&delete.api_version, &delete.name, &delete.namespace].iter().any(|key| key.is_some());
    require(
        !selects && delete.selector.is_none(),
        span,
        "`manifests` already say which objects are meant",
        "remove `api-version`, `name`, `selector` and `namespace`",
    )?;
    delete.manifests.iter().try_for_each(|document| {
        let is_nameless = matches!(&document.value, Document::Inline(object) if object["metadata"]["name"].is_null() && object["items"].is_null());
        require(!is_nameless, document.span, "an object with no name cannot be found", "give it `metadata.name`")
    })
}
