//! `release`: Helm releases, read from the Secrets in which Helm keeps them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::common::select::{Inspection, Match, conclude, in_namespace, visible};
use super::common::subject::has_namespace;
use super::common::tally::needs_one;
use super::{Answer, Checker, Context, Early, Facets, Rejudge};
use crate::base::Reach;
use crate::base::object::Object;
use crate::base::text::clipped;
use crate::base::version::is_same_chart_version;
use crate::history::{Source, State, Suspect, kinds};
use crate::values::Count;
use crate::yaml::Validation;

/// The newest revision of a Helm release.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Release {
    /// The name of the release. Default: any.
    pub name: Option<String>,
    /// The namespace of the releases, or `'*'` for all. Default: `default`.
    pub namespace: Option<String>,
    /// How many releases are selected. Default: at least one.
    pub count: Option<Count>,
    /// How many of the selected releases the other keys must describe.
    #[serde(default, rename = "match")]
    pub matching: Match,
    /// The status of the newest revision. `pending` means any of the states that start with that word.
    pub state: Option<ReleaseState>,
    /// The number of the newest revision.
    pub revision: Option<Count>,
    /// The version of its chart.
    pub version: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ReleaseState {
    Deployed,
    Failed,
    /// Any of the three below.
    Pending,
    PendingInstall,
    PendingUpgrade,
    PendingRollback,
}

impl Checker for Release {
    fn facets(&self) -> Facets<'_> {
        Facets {
            since: None,
            nodes: &[],
            version: None,
            has_unchanged: false,
            is_cumulative: false,
            looks_back: false,
            is_positive: self.matching != Match::None && needs_one(self.count),
            reach: Reach::Api,
            rejudge: Rejudge::Always,
        }
    }

    fn validate(&self, _: &Context<'_>) -> Validation {
        Ok(())
    }

    fn sources(&self) -> Vec<Source> {
        vec![Source::kind(kinds::SECRET)]
    }

    fn judge(&self, state: &State) -> Early<Answer> {
        visible(state, kinds::SECRET)?;
        let selected = newest(state).filter(|release| {
            in_namespace(self.namespace.as_deref(), "default", release.namespace)
                && self.name.as_ref().is_none_or(|name| name == release.name)
        });
        let status_prefix = self.state.map_or("", |state| match state {
            ReleaseState::Deployed => "deployed",
            ReleaseState::Failed => "failed",
            ReleaseState::Pending => "pending",
            ReleaseState::PendingInstall => "pending-install",
            ReleaseState::PendingUpgrade => "pending-upgrade",
            ReleaseState::PendingRollback => "pending-rollback",
        });
        let inspections = selected.map(|release| Inspection {
            holds: release.status.starts_with(status_prefix)
                && self.revision.is_none_or(|count| count.holds(release.number))
                && self.version.as_ref().is_none_or(|version| is_same_chart_version(version, release.chart_version)),
            seen: release.to_string(),
            // A release that is unwell explains its state, and not its version.
            suspect: (self.state.is_some()
                && release.status.starts_with(status_prefix) == (self.matching == Match::None))
                .then(|| release.suspect()),
        });
        let inspections: Vec<_> = inspections.collect();
        let is_empty = inspections.is_empty();
        let answer = conclude("release", self.count, self.matching, inspections);
        Ok(answer.proven_by(|| if is_empty { has_namespace(state, self.namespace.as_deref()) } else { Ok(()) }))
    }
}

/// One revision of a Helm release.
pub struct Revision<'a> {
    pub namespace: &'a str,
    pub name: &'a str,
    pub number: u64,
    pub status: &'a str,
    pub chart_version: &'a str,
    pub description: &'a str,
    /// When its Secret last changed.
    pub changed_at: f64,
}

impl Revision<'_> {
    pub fn suspect(&self) -> Suspect {
        Suspect::Release { namespace: self.namespace.to_owned(), name: self.name.to_owned(), with_workloads: true }
    }
}

impl std::fmt::Display for Revision<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { namespace, name, number, status, chart_version, description, .. } = self;
        write!(
            f,
            "{namespace}/{name}: revision {number}, {status}, chart {chart_version} ({})",
            clipped(description, 200)
        )
    }
}

fn is_of_helm(secret: &Value) -> bool {
    secret.label("owner") == Some("helm")
}

/// The `namespace/name` of the release that this Secret holds a revision of, if it does.
pub fn title_in(secret: &Value) -> Option<String> {
    is_of_helm(secret).then(|| format!("{}/{}", secret.namespace(), secret.text("/metadata/labels/name")))
}

/// The newest revision of each release.
pub fn newest(state: &State) -> impl Iterator<Item = Revision<'_>> {
    let mut revisions: Vec<_> = (state.tracked(kinds::SECRET).map(|seen| (&*seen.object, seen.changed_at)))
        .filter(|(secret, _)| is_of_helm(secret))
        .map(|(secret, changed_at)| Revision {
            namespace: secret.namespace(),
            name: secret.text("/metadata/labels/name"),
            number: secret.text("/metadata/labels/version").parse().unwrap_or_default(),
            status: secret.text("/metadata/labels/status"),
            chart_version: secret.text("/helm/version"),
            description: secret.text("/helm/description"),
            changed_at,
        })
        .collect();
    revisions.sort_by_key(|revision| revision.number);
    revisions
        .into_iter()
        .map(|revision| ((revision.namespace, revision.name), revision))
        .collect::<BTreeMap<_, _>>()
        .into_values()
}
