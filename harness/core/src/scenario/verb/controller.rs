//! `controller`: installs system-upgrade-controller.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Deadline, Facets, Placement};
use crate::base::Reach;
use crate::base::version::Version;
use crate::scenario::validate::Known;
use crate::values::{Documents, yes};
use crate::yaml::{Problem, Span, Spanned, Validation, require};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename = "Controller|version", deny_unknown_fields)]
pub struct Controller {
    /// The release to install: v0.6.2 or later. Give this or `manifests`.
    pub version: Option<Spanned<String>>,
    /// Whether the release's crd.yaml is applied too, where it has one.
    #[serde(default = "yes")]
    pub crd: bool,
    /// Your own manifests of the controller, in place of a release.
    #[serde(default)]
    pub manifests: Documents,
}

pub fn facets(controller: &Controller) -> Facets<'_> {
    Facets {
        deadline: Deadline::Minutes(5),
        placement: Placement::StepOrFault,
        reach: Reach::Api,
        takes_for: false,
        may_change_cluster: true,
        may_precede_checkpoint: true,
        nodes: &[],
        versions: &[],
        controller: Some(controller),
        manifests: &[],
        values: &[],
        chart: None,
        checks: &[],
    }
}

pub fn title_detail(controller: &Controller) -> String {
    controller.version.clone().unwrap_or_default().value
}

pub fn validate(_: &Controller, _: &mut Known<'_>, _: Span) -> Validation {
    // `validate_source` runs for every verb whose facets name a controller.
    Ok(())
}

/// Refuses a controller that does not come from exactly one release or set of manifests.
pub fn validate_source(controller: &Controller, span: Span) -> Validation {
    let one_source = controller.version.is_some() == controller.manifests.is_empty();
    require(one_source, span, "the controller needs one source", "give either `version` or `manifests`")?;
    match &controller.version {
        Some(version) if !version.parse::<Version>().is_ok_and(|version| version.build().is_none()) => {
            Err(Problem::at(version.span, "not a release of the controller").fix("write it like v0.13.4"))
        }
        _ => Ok(()),
    }
}
