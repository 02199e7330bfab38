//! `delete`: deletes objects.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Deadline, Facets, Placement, apply, require_one_target};
use crate::base::Reach;
use crate::scenario::validate::Known;
use crate::values::{Document, Documents, Selector, yes};
use crate::yaml::{Span, Validation, require};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename = "Delete|manifests", deny_unknown_fields, rename_all = "kebab-case")]
pub struct Delete {
    /// The documents whose objects are deleted. Give this or `kind`.
    #[serde(default)]
    pub manifests: Documents,
    /// The kind of the objects, as kubectl takes it.
    pub kind: Option<String>,
    /// The kind's API version, such as `apps/v1`. Default: the one that the cluster prefers.
    pub api_version: Option<String>,
    /// The object's name. With `kind`, give this or `selector`.
    pub name: Option<String>,
    /// The labels of the objects.
    pub selector: Option<Selector>,
    /// The namespace of the objects, or `'*'` for all. Default: `default`.
    pub namespace: Option<String>,
    /// Whether the objects that they own go after them, go before them, or stay.
    #[serde(default)]
    pub cascade: Cascade,
    /// Whether the step waits until the objects are gone.
    #[serde(default = "yes")]
    pub wait: bool,
}

/// What becomes of the objects that a deleted one owns, in kubectl's words.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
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
        reach: Reach::Api,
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
