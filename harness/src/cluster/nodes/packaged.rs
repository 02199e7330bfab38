//! Waiting until the add-ons that come with a release are that release's, and have rolled out.

use std::time::{Duration, Instant};

use hopcheck_core::base::object::list;
use hopcheck_core::base::text::clipped;
use hopcheck_core::check::Answer;
use hopcheck_core::check::packaged::{Before, Manifests, Packaged, WORKLOADS, addon_name};
use hopcheck_core::history::{Done, Lines, LogSource, Position, Source, State, kinds};
use hopcheck_core::judge::GiveUpTimer;
use serde_json::Value;

use super::Nodes;
use crate::api::Reply;
use crate::cluster::Session;
use crate::distro::Member;
use crate::machine::script;

const ADDONS: &str = "/apis/k3s.cattle.io/v1/namespaces/kube-system/addons";
const CHARTS: &str = "/apis/helm.cattle.io/v1/helmcharts";
/// A server logs this once it holds the lease of helm-controller.
const HELM_CONTROLLER_STARTS: &str = "Starting helm.cattle.io/v1, Kind=HelmChart controller";
/// Releases from the second half of 2021 write no checksum into their Addons.
const LAST_LINE_WITHOUT_CHECKSUMS: (u32, u32) = (1, 22);
/// How long to wait for what a release may never do: write a manifest, or log that line.
const PATIENCE: Duration = Duration::from_secs(90);
/// The time that helm-controller gets to replace a Job whose chart is unchanged, as it does for a new Helm image.
const QUIET: Duration = Duration::from_secs(3);
const PAUSE: Duration = Duration::from_secs(1);

/// The add-ons as they were when a hop, a rollback or the cluster's start began.
pub struct Baseline {
    began: Instant,
    position: Position,
    before: Before,
}

impl Baseline {
    /// For a cluster whose datastore is about to be made or replaced.
    pub(super) fn of_nothing(session: &Session<'_>) -> Self {
        let position = session.history().read(|state| state.position);
        Self { began: Instant::now(), position, before: Before::default() }
    }
}

impl Nodes<'_> {
    /// Notes how the add-ons stand before a hop. If the API is down, as after a hop that failed, nothing is known.
    pub async fn baseline(&self) -> Baseline {
        let mut baseline = Baseline::of_nothing(self.session);
        if self.distro.manifest_folder().is_some()
            && let Ok(Ok(charts)) = tokio::time::timeout(self.scaled(10 * PAUSE), self.list(CHARTS)).await
        {
            baseline.before = self.session.history().read(|state| Before::new(state, &charts));
        }
        baseline
    }

    /// Waits for the add-ons of those among `started` that serve the API, since only they bring any.
    pub async fn await_packaged(&self, baseline: &Baseline, started: &[Member]) -> Done {
        let servers: Vec<_> = started.iter().filter(|member| member.role.serves_api()).collect();
        let Some(folder) = self.distro.manifest_folder().filter(|_| !servers.is_empty()) else { return Ok(()) };
        let sources: Vec<_> = [kinds::JOB, kinds::POD].into_iter().chain(WORKLOADS).map(Source::kind).collect();
        let began = Instant::now();
        let mut timer = GiveUpTimer::default();
        let runs_helm = !servers.iter().any(|server| server.settings.is_on("disable-helm-controller"));
        let mut helm_started = None;
        let mut packaged = Packaged::default();
        // Whether the servers have finished writing and deleting manifests.
        let mut is_final = false;
        loop {
            let is_patient = began.elapsed() < self.scaled(PATIENCE);
            if !is_patient || self.session.history().read(|state| has_helm_started(state, baseline.position)) {
                helm_started.get_or_insert_with(Instant::now);
            }
            let is_quiet = helm_started.is_some_and(|at| at.elapsed() >= self.scaled(QUIET));
            if !is_final {
                let running: Vec<_> = servers.iter().copied().filter(|server| self.is_left_running(server)).collect();
                packaged.manifests = list_manifests(&folder, baseline, &running).await?;
                self.session.history().read(|state| read_logs(state, baseline.position, &servers, &mut packaged));
            }
            let answer = match self.read_objects(&mut packaged).await {
                Err(error) => Answer::pending(format!("the add-ons could not be read: {error}")),
                Ok(()) if packaged.manifests.is_empty() && is_patient => {
                    Answer::pending("no server had written its packaged manifests")
                }
                Ok(()) => {
                    is_final = is_quiet && packaged.unapplied().is_none();
                    let is_whole = self.members().iter().all(|member| self.is_left_running(member));
                    let progress = Progress { packaged: &packaged, baseline, runs_helm, is_quiet, is_whole };
                    let answer = self.session.look(&sources, |state| progress.judge(state)).await;
                    if answer.is_met() && !is_whole {
                        self.session.history().warn("a node is down, so the add-ons' rollout was not awaited".into());
                    }
                    answer
                }
            };
            if self.session.waiter.consider(answer, &mut timer)? {
                return Ok(());
            }
            tokio::time::sleep(self.scaled(PAUSE)).await;
        }
    }

    fn scaled(&self, time: Duration) -> Duration {
        self.session.history().time_scale.of(time)
    }

    /// These kinds are asked for and not watched, since a chart's values may hold secrets and its content is large.
    async fn list(&self, path: &str) -> Reply<Vec<Value>> {
        match self.session.api().try_get(path).await {
            Err(error) if error.code() == Some(404) => Ok(Vec::new()),
            listed => Ok(list(&listed?["items"]).to_vec()),
        }
    }

    /// An Addon gets its checksum after its objects, so the charts that are read next are at least as new.
    async fn read_objects(&self, packaged: &mut Packaged) -> Reply<()> {
        packaged.addons = self.list(ADDONS).await?;
        packaged.charts = self.list(CHARTS).await?;
        Ok(())
    }
}

/// The checksums of the manifests that these servers have written since the baseline, by the names of their Addons.
async fn list_manifests(folder: &str, baseline: &Baseline, servers: &[&Member]) -> Done<Manifests> {
    let mut manifests = Manifests::new();
    for server in servers {
        let seconds = (baseline.began.elapsed().as_secs() + 1).to_string();
        let listed = server.node.script(script!("list-manifests.sh"), &[folder, &seconds]).await?;
        for (checksum, path) in listed.lines().filter_map(|line| line.split_once("  ")) {
            manifests.entry(addon_name(path).to_owned()).or_default().insert(checksum.to_owned());
        }
    }
    Ok(manifests)
}

/// One look at the add-ons.
struct Progress<'a> {
    packaged: &'a Packaged,
    baseline: &'a Baseline,
    runs_helm: bool,
    /// helm-controller has had its time to look at every chart.
    is_quiet: bool,
    /// Every node runs, so that a rollout can finish.
    is_whole: bool,
}

impl Progress<'_> {
    fn judge(&self, state: &State) -> Answer {
        let Self { packaged, baseline, .. } = self;
        if let Some(name) = packaged.unapplied() {
            let why = complaint_about(state, baseline.position, name).map_or(String::new(), |line| format!(": {line}"));
            return Answer::pending(format!("the packaged manifest {name} was not applied{why}"));
        }
        if !WORKLOADS.iter().chain(&[kinds::JOB]).all(|kind| state.can_see(kind)) {
            return Answer::pending("the add-ons could not be seen");
        }
        let has_charts = self.runs_helm && packaged.own_charts().next().is_some();
        let installed = if has_charts { packaged.are_installed(state, &baseline.before) } else { Answer::met("") };
        installed.and_then(|| match () {
            () if has_charts && !self.is_quiet => Answer::pending("helm-controller had not looked at the charts"),
            () if self.is_whole => packaged.are_rolled_out(state, &baseline.before),
            () => Answer::met(""),
        })
    }
}

fn is_of_a_unit(lines: &Lines) -> bool {
    matches!(&lines.source, LogSource::Unit(unit) if unit != "kubelet" && unit != "containerd")
}

fn read_logs(state: &State, since: Position, servers: &[&Member], packaged: &mut Packaged) {
    for server in servers.iter().filter(|server| server.release.version.line() <= LAST_LINE_WITHOUT_CHECKSUMS) {
        let is_its_own = |lines: &Lines| lines.node == server.name() && is_of_a_unit(lines);
        state.lines_of(since, is_its_own).for_each(|line| packaged.take_log_line(&line));
    }
}

fn has_helm_started(state: &State, since: Position) -> bool {
    let question = u64::from_le_bytes(*b"helmctrl");
    let mut logs = state.logged_from(since).filter(|lines| is_of_a_unit(lines));
    logs.any(|lines| lines.count(question, |line| line.contains(HELM_CONTROLLER_STARTS)).matching > 0)
}

/// What a server last logged when it could not apply this manifest.
fn complaint_about(state: &State, since: Position, name: &str) -> Option<String> {
    let file = format!("/{name}.");
    let mut recent = state.lines_of(since, is_of_a_unit).rev().take(2000);
    recent.find(|line| line.contains("ailed to process") && line.contains(&file)).map(|line| clipped(&line, 400))
}
