//! `helm`: installs, upgrades, rolls back or uninstalls a Helm release.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Deadline, Facets, Placement};
use crate::base::Reach;
use crate::scenario::validate::Known;
use crate::values::{Argument, Documents, Name, yes};
use crate::yaml::{Span, Spanned, Validation, require};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Helm {
    /// The name of the release.
    pub release: Name,
    /// The release's namespace, which is made if it is missing. Default: `default`.
    pub namespace: Option<Name>,
    /// The chart to install or upgrade to: a path, a URL, an `oci://` reference, or a name in `repo`.
    pub chart: Option<Spanned<String>>,
    /// The URL of a chart repository, or a folder that holds an index.yaml.
    pub repo: Option<Spanned<String>>,
    /// The chart's exact version. A chart from `repo` or `oci://` needs it, and no other takes it.
    pub version: Option<String>,
    /// The chart's values. Later documents override earlier ones.
    #[serde(default)]
    pub values: Documents,
    /// The revision to roll back to, in place of `chart`. 0 is the previous one.
    pub rollback: Option<u32>,
    /// Whether the release is uninstalled, in place of `chart`.
    #[serde(default)]
    pub uninstall: bool,
    /// Whether Helm runs the chart's hooks.
    #[serde(default = "yes")]
    pub hooks: bool,
    /// Whether Helm waits for the release's workloads.
    #[serde(default = "yes")]
    pub wait: bool,
    /// Further arguments for Helm.
    #[serde(default)]
    pub args: Vec<Argument>,
}

pub fn facets(helm: &Helm) -> Facets<'_> {
    Facets {
        deadline: Deadline::Minutes(5),
        placement: Placement::StepOrFault,
        reach: Reach::Api,
        takes_for: false,
        may_change_cluster: true,
        may_precede_checkpoint: true,
        nodes: &[],
        versions: &[],
        controller: None,
        manifests: &[],
        values: &helm.values,
        chart: helm.repo.as_ref().or(helm.chart.as_ref()),
        checks: &[],
    }
}

pub fn title_detail(helm: &Helm) -> String {
    format!("{}{}", if helm.uninstall { "uninstall " } else { "" }, helm.release.0)
}

pub fn validate(helm: &Helm, _: &mut Known<'_>, span: Span) -> Validation {
    let aims = [helm.chart.is_some(), helm.rollback.is_some(), helm.uninstall];
    require(
        aims.into_iter().filter(|is_given| *is_given).count() == 1,
        span,
        "this step must install, roll back or uninstall",
        "give one of `chart`, `rollback` and `uninstall: true`",
    )?;
    require(
        !helm.uninstall || (helm.repo.is_none() && helm.version.is_none() && helm.values.is_empty()),
        span,
        "`uninstall` has no use for `repo`, `version` or `values`",
        "remove them",
    )?;
    let is_remote = helm.repo.is_some() || helm.chart.as_ref().is_some_and(|chart| chart.starts_with("oci://"));
    require(
        is_remote == helm.version.is_some(),
        span,
        "`version` goes with `repo` or an oci:// chart, and each of those needs it",
        "add or remove `version`",
    )
}
