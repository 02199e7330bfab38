//! Whether the manifests and charts that k3s and RKE2 bring with them are those of the release, and have rolled out.
//!
//! A server writes its manifests to a folder as it starts. Its deploy controller applies each file and notes the
//! file's checksum in an Addon. For each HelmChart among them, helm-controller then makes a Job that runs Helm.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::Value;

use super::Answer;
use crate::base::labels::CHART_JOB_PREFIX;
use crate::base::object::Object;
use crate::history::{State, Suspect, kinds};

pub const WORKLOADS: [&str; 3] = [kinds::DEPLOYMENT, kinds::DAEMON_SET, kinds::STATEFUL_SET];
/// This annotation names the Addon that an object came from.
const ADDON_NAME: &str = "objectset.rio.cattle.io/owner-name";
/// A chart's Job that waits for another chart's, as for its CRDs, is restarted fewer times than this.
const HOPELESS_RESTARTS: u64 = 5;

/// How things stood before a hop. Nothing is known of the time before a start or a rollback.
#[derive(Default)]
pub struct Before {
    /// The spec of each HelmChart and the uid of its Job, by the chart's title.
    charts: HashMap<String, (Value, String)>,
    /// The generation of each workload and Job that was not well, by its uid.
    unwell: HashMap<String, u64>,
}

impl Before {
    pub fn new(state: &State, charts: &[Value]) -> Self {
        let with_job =
            |chart: &Value| Some((chart.title(), (chart["spec"].clone(), job_of(state, chart)?.uid().to_owned())));
        let jobs = state.objects(kinds::JOB).filter(|job| !job.has_condition("Complete"));
        let unwell = workloads(state).filter(|workload| !workload.is_rolled_out()).chain(jobs);
        Self {
            charts: charts.iter().filter_map(with_job).collect(),
            unwell: unwell.map(|object| (object.uid().to_owned(), object.number("/metadata/generation"))).collect(),
        }
    }

    /// Whether the object was unwell before the hop, which has not touched it.
    fn excuses(&self, object: &Value) -> bool {
        self.unwell.get(object.uid()) == Some(&object.number("/metadata/generation"))
    }
}

/// The checksums of each manifest that a server has written since the hop began, by its Addon's name.
pub type Manifests = BTreeMap<String, BTreeSet<String>>;

/// The name of the Addon of the manifest at this path.
pub fn addon_name(path: &str) -> &str {
    path.rsplit('/').next().and_then(|file| file.split('.').next()).unwrap_or_default()
}

/// What the servers have on their disks, and what the API holds of that.
#[derive(Default)]
pub struct Packaged {
    pub manifests: Manifests,
    pub addons: Vec<Value>,
    /// The manifests that a server which keeps no checksums has logged as applied.
    logged: BTreeSet<String>,
    /// Every HelmChart, the user's too.
    pub charts: Vec<Value>,
}

impl Packaged {
    /// The release's own charts that helm-controller makes a Job for.
    pub fn own_charts(&self) -> impl Iterator<Item = &Value> {
        self.charts.iter().filter(|chart| {
            let names_a_chart = !chart.text("/spec/chart").is_empty() || !chart.text("/spec/chartContent").is_empty();
            let is_managed = chart.annotation("helmcharts.helm.cattle.io/unmanaged").is_none();
            self.is_from_a_manifest(chart) && names_a_chart && is_managed && !chart.is_terminating()
        })
    }

    fn is_from_a_manifest(&self, object: &Value) -> bool {
        object.annotation(ADDON_NAME).is_some_and(|name| self.manifests.contains_key(name))
    }

    /// Takes a new server's word that it applied a manifest. This is only for releases that may keep no checksums.
    pub fn take_log_line(&mut self, line: &str) {
        if let Some((_, path)) = line.split_once("Applied manifest at ") {
            self.logged.insert(addon_name(path).to_owned());
        }
    }

    /// The name of a manifest that the cluster does not hold as any server has it.
    pub fn unapplied(&self) -> Option<&str> {
        let is_applied = |name: &str, checksums: &BTreeSet<String>| {
            let has_it = |addon: &Value| addon.name() == name && checksums.contains(addon.text("/spec/checksum"));
            self.addons.iter().any(has_it) || self.logged.contains(name)
        };
        self.manifests.iter().find(|(name, checksums)| !is_applied(name, checksums)).map(|(name, _)| name.as_str())
    }

    /// Whether each chart's Job is the one for its present spec, and is complete.
    pub fn are_installed(&self, state: &State, before: &Before) -> Answer {
        let mut unfinished = Vec::new();
        for chart in self.own_charts() {
            let is_outdated = |job: &Value| {
                before.charts.get(&chart.title()).is_some_and(|(spec, uid)| *spec != chart["spec"] && uid == job.uid())
            };
            match job_of(state, chart).filter(|job| !is_outdated(job) && !job.is_terminating()) {
                None => return Answer::pending(format!("the packaged chart {} had no Job yet", chart.name())),
                Some(job) if job.has_condition("Complete") || before.excuses(job) => {}
                Some(job) => unfinished.push((chart, job)),
            }
        }
        if unfinished.is_empty() {
            return Answer::met("");
        }
        let names: Vec<_> = unfinished.iter().map(|(chart, _)| chart.name()).collect();
        let suspects = unfinished.iter().map(|(_, job)| Suspect::object(job)).collect();
        if unfinished.iter().all(|(_, job)| restarts_of(state, job) >= HOPELESS_RESTARTS) {
            Answer::stuck(format!("Helm kept failing on the packaged chart {}", names.join(", "))).suspecting(suspects)
        } else {
            Answer::pending(format!("the packaged chart {} was not installed", names.join(", "))).waiting_on(suspects)
        }
    }

    /// Whether the workloads of the manifests and of the charts have rolled out.
    pub fn are_rolled_out(&self, state: &State, before: &Before) -> Answer {
        let is_of_a_chart = |workload: &Value| {
            self.own_charts().any(|chart| workload.annotation("meta.helm.sh/release-name") == Some(chart.name()))
        };
        let is_awaited = |workload: &&Value| {
            (self.is_from_a_manifest(workload) || is_of_a_chart(workload)) && !before.excuses(workload)
        };
        let mut rolling: Vec<_> = workloads(state).filter(|found| !found.is_rolled_out()).filter(is_awaited).collect();
        rolling.sort_by_key(|workload| workload.title());
        match rolling.first() {
            Some(first) => Answer::pending(format!("the add-on {} had not rolled out", first.name()))
                .waiting_on(rolling.iter().map(|workload| Suspect::object(workload)).collect()),
            None => Answer::met(""),
        }
    }
}

fn workloads(state: &State) -> impl Iterator<Item = &Value> {
    WORKLOADS.into_iter().flat_map(|kind| state.objects(kind)).filter(|workload| !workload.is_terminating())
}

fn job_of<'a>(state: &'a State, chart: &Value) -> Option<&'a Value> {
    state.object(kinds::JOB, &format!("{}/{CHART_JOB_PREFIX}{}", chart.namespace(), chart.name()))
}

fn restarts_of(state: &State, job: &Value) -> u64 {
    let pods = state.objects(kinds::POD).filter(|pod| pod.is_owned_by(job));
    pods.flat_map(Object::containers).map(|container| container.number("/restartCount")).sum()
}

#[cfg(test)]
mod tests;
