//! `patch`: changes objects.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Deadline, Facets, Placement, require_one_target};
use crate::base::Reach;
use crate::scenario::validate::Known;
use crate::values::Selector;
use crate::yaml::{Manifest, Span, Spanned, Validation, require};

/// Changes objects by one of `merge`, `strategic` and `json`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Patch {
    /// The kind of the objects, as kubectl takes it.
    pub kind: String,
    /// The kind's API version, such as `apps/v1`. Default: the one that the cluster prefers.
    pub api_version: Option<String>,
    /// The object's name. Give this or `selector`.
    pub name: Option<String>,
    /// The labels of the objects.
    pub selector: Option<Selector>,
    /// The namespace of the objects, or `'*'` for all. Default: `default`.
    pub namespace: Option<String>,
    /// The subresource to patch, such as `status`, `scale` or `resize`.
    pub subresource: Option<Spanned<String>>,
    /// A JSON merge patch. Give exactly one of `merge`, `strategic` and `json`.
    pub merge: Option<Manifest>,
    /// A strategic merge patch, which merges lists such as `containers` by name.
    pub strategic: Option<Manifest>,
    /// A list of JSON Patch operations.
    pub json: Option<Manifest>,
}

pub fn facets(_: &Patch) -> Facets<'_> {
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
        manifests: &[],
        values: &[],
        chart: None,
        checks: &[],
    }
}

pub fn title_detail(patch: &Patch) -> String {
    patch.subresource.as_ref().map_or(patch.kind.clone(), |subresource| format!("{}/{}", patch.kind, subresource.value))
}

pub fn validate(patch: &Patch, _: &mut Known<'_>, span: Span) -> Validation {
    require_one_target(patch.name.is_some(), patch.selector.is_some(), span)?;
    if let Some(name) = &patch.subresource {
        let is_word = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_lowercase());
        require(is_word, name.span, "this is not the name of a subresource", "write one such as status or scale")?;
    }
    let given = [&patch.merge, &patch.strategic, &patch.json].into_iter().flatten().count();
    require(given == 1, span, "this step needs exactly one patch", "give `merge`, `strategic` or `json`")
}
