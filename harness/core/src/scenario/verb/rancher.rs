//! `rancher`: installs or upgrades Rancher.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Deadline, Facets, Placement};
use crate::base::Reach;
use crate::scenario::validate::Known;
use crate::values::{Documents, Time, yes};
use crate::yaml::{Span, Spanned, Validation};

/// The chart repositories of Rancher that `repo` can name by one word.
pub const RANCHER_CHANNELS: [&str; 3] = ["latest", "stable", "alpha"];

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename = "Rancher|version", deny_unknown_fields, rename_all = "kebab-case")]
pub struct Rancher {
    /// The version of Rancher's chart.
    pub version: String,
    /// `latest`, `stable`, `alpha`, or a repository as for `helm`. Default: `latest`.
    pub repo: Option<Spanned<String>>,
    /// Values for Rancher's chart, on top of hopcheck's own.
    #[serde(default)]
    pub values: Documents,
    /// Whether Helm runs the hooks of Rancher's chart.
    #[serde(default = "yes")]
    pub hooks: bool,
    /// The cert-manager to install first, or `false` for none. Default: v1.14.7, or v1.9.2 on a cluster that began on
    /// 1.24 or earlier, unless one is installed.
    pub cert_manager: Option<CertManager>,
    /// The chart version that each of these system releases must reach.
    #[serde(default)]
    pub releases: IndexMap<String, String>,
    /// How long all must stay settled before the step ends. Default: 60s.
    pub quiet: Option<Time>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename = "CertManager|version", deny_unknown_fields)]
pub struct CertManager {
    /// The version of cert-manager's chart.
    pub version: String,
    /// The chart's repository, as for `helm`. Default: `https://charts.jetstack.io`.
    pub repo: Option<Spanned<String>>,
}

pub fn facets(rancher: &Rancher) -> Facets<'_> {
    Facets {
        deadline: Deadline::Minutes(20),
        placement: Placement::StepOrFault,
        reach: Reach::Api,
        takes_for: false,
        may_change_cluster: true,
        may_precede_checkpoint: true,
        nodes: &[],
        versions: &[],
        controller: None,
        manifests: &[],
        values: &rancher.values,
        chart: rancher.repo.as_ref().filter(|repo| !RANCHER_CHANNELS.contains(&repo.as_str())),
        checks: &[],
    }
}

pub fn title_detail(rancher: &Rancher) -> String {
    rancher.version.clone()
}

pub fn validate(_: &Rancher, _: &mut Known<'_>, _: Span) -> Validation {
    Ok(())
}
