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
    pub version: String,
    /// `latest`, `stable`, `alpha`, or a repository as for `helm`.
    pub repo: Option<Spanned<String>>,
    #[serde(default)]
    pub values: Documents,
    #[serde(default = "yes")]
    pub hooks: bool,
    /// A version of cert-manager, or `false` to install none.
    pub cert_manager: Option<CertManager>,
    /// Chart versions that system releases must reach, such as `{fleet: 102.1.1+up0.7.1}`.
    #[serde(default)]
    pub releases: IndexMap<String, String>,
    /// How long all must stay settled: Rancher starts on its charts some time after it is ready.
    pub quiet: Option<Time>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename = "CertManager|version", deny_unknown_fields)]
pub struct CertManager {
    pub version: String,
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
