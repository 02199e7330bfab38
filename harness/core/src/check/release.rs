//! `release`: Helm releases, read from the Secrets in which Helm keeps them.

use std::collections::BTreeMap;

use super::keys::{Release, ReleaseState};
use super::select::{Finding, conclude, in_namespace};
use super::{Answer, Early, visible};
use crate::base::object::Object;
use crate::history::{State, Suspect, kinds};

pub struct Revision<'a> {
    pub namespace: &'a str,
    pub name: &'a str,
    pub number: u64,
    pub status: &'a str,
    pub chart_version: &'a str,
    pub description: &'a str,
}

impl Revision<'_> {
    pub fn suspect(&self) -> Suspect {
        Suspect::Release { namespace: self.namespace.to_owned(), name: self.name.to_owned(), with_workloads: true }
    }
}

impl std::fmt::Display for Revision<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { namespace, name, number, status, chart_version, description } = self;
        write!(
            f,
            "{namespace}/{name}: revision {number}, {status}, chart {chart_version} ({})",
            crate::base::text::clipped(description, 200)
        )
    }
}

/// The newest revision of each release.
pub fn newest(state: &State) -> impl Iterator<Item = Revision<'_>> {
    let mut revisions: Vec<_> = (state.objects(kinds::SECRET).filter(|secret| secret.label("owner") == Some("helm")))
        .map(|secret| Revision {
            namespace: secret.namespace(),
            name: secret.text("/metadata/labels/name"),
            number: secret.text("/metadata/labels/version").parse().unwrap_or_default(),
            status: secret.text("/metadata/labels/status"),
            chart_version: secret.text("/helm/version"),
            description: secret.text("/helm/description"),
        })
        .collect();
    revisions.sort_by_key(|revision| revision.number);
    revisions
        .into_iter()
        .map(|revision| ((revision.namespace, revision.name), revision))
        .collect::<BTreeMap<_, _>>()
        .into_values()
}

pub fn judge(check: &Release, state: &State) -> Early<Answer> {
    visible(state, kinds::SECRET)?;
    let selected = newest(state).filter(|release| {
        in_namespace(check.namespace.as_deref(), "default", release.namespace)
            && check.name.as_ref().is_none_or(|name| name == release.name)
    });
    let status_prefix = check.state.map_or("", |state| match state {
        ReleaseState::Deployed => "deployed",
        ReleaseState::Failed => "failed",
        ReleaseState::Pending => "pending",
        ReleaseState::PendingInstall => "pending-install",
        ReleaseState::PendingUpgrade => "pending-upgrade",
        ReleaseState::PendingRollback => "pending-rollback",
    });
    let findings = selected.map(|release| Finding {
        holds: release.status.starts_with(status_prefix)
            && check.revision.is_none_or(|count| count.holds(release.number))
            && check
                .version
                .as_ref()
                .is_none_or(|version| crate::base::version::is_same_chart_version(version, release.chart_version)),
        seen: release.to_string(),
        suspect: Some(release.suspect()),
    });
    Ok(conclude("release", check.count, check.matching, findings.collect()))
}
