//! One cell's life: fetch, provision, steps, verdict, clean-up.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, anyhow};
use tokio_util::sync::CancellationToken;

use super::steps::{self, explained};
use super::{Needs, Verdict, gather, hosting};
use crate::cluster::Cluster;
use crate::diagnosis::Signatures;
use crate::distro;
use crate::environment::Environment;
use crate::history::{History, Record};
use crate::provider::{Lease, Owner};
use crate::report::{self, CellResult, Timeline};
use crate::scenario::Cell;
use crate::step::Context;
use crate::wait::{Done, Stop, Waiter};

const START_DEADLINE_PER_NODE: Duration = Duration::from_secs(300);

/// What becomes of the cluster.
#[derive(Clone, Default)]
pub struct Keep {
    pub cluster: bool,
    /// Stop after the step of this name; `Some("")` stops before the first.
    pub after_step: Option<String>,
}

struct Life<'a> {
    cell: &'a Cell,
    environment: &'a Environment,
    waiter: &'a Waiter,
    owner: &'a Owner,
    keep: &'a Keep,
    result: &'a mut CellResult,
}

/// What holds for every attempt at every cell of a run.
#[derive(Clone, Copy)]
pub struct Conditions<'a> {
    pub environment: &'a Environment,
    pub run: &'a str,
    pub folder: &'a Path,
    pub keep: &'a Keep,
    pub deadline: Option<Duration>,
    pub interrupt: &'a CancellationToken,
}

/// One attempt. `result` is the cell's unfinished one, with the folder for this attempt.
pub async fn run_cell(cell: &Cell, mut result: CellResult, conditions: &Conditions<'_>) -> Result<CellResult> {
    let (Conditions { environment, run, keep, deadline, interrupt, .. }, began) = (*conditions, Instant::now());
    let folder = conditions.folder.join(&result.folder);
    std::fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
    let history = Arc::new(History::create(
        &folder.join(crate::history::FILE),
        environment.redactor.clone(),
        hosting::pace(cell, environment),
    )?);
    let signatures = Signatures::with_files(cell.scenario.signatures.iter().map(|path| cell.beside(path, path.span)))?;
    let waiter =
        Waiter::new(history.clone(), signatures, environment.terminal.cell(&cell.id), cell.scenario.early_verdict);
    let owner =
        Owner { run: run.to_owned(), cell: cell.id.clone(), cluster: format!("{:06x}", fastrand::u32(..1 << 24)) };

    let mut life = Life { cell, environment, waiter: &waiter, owner: &owner, keep, result: &mut result };
    let lease = Lease::take(&owner.cluster, cell.scenario.cluster.provider)?;
    let in_time = async {
        let Some(deadline) = deadline else { return life.live().await };
        let overdue =
            || anyhow!("the cell was still running at its deadline of {}", humantime::format_duration(deadline));
        tokio::time::timeout(deadline, life.live()).await.unwrap_or_else(|_| Err(overdue().into()))
    };
    let lived = interrupt.run_until_cancelled(in_time).await;
    result.finished = lived.is_some();
    let lived = lived.unwrap_or_else(|| Err(anyhow!("interrupted").into()));
    waiter.progress.abandon_phase();
    let has_nodes = history.read(|state| !state.nodes.is_empty());
    let cleaned = if keep.cluster && has_nodes && !interrupt.is_cancelled() {
        result.kept = Some(owner.cluster.clone());
        Ok(())
    } else if has_nodes {
        waiter.progress.phase("clean up", hosting::destroy(cell, environment, &owner.cluster)).await
    } else {
        hosting::destroy(cell, environment, &owner.cluster).await
    };
    if cleaned.is_ok() {
        lease.release();
    }
    result.denials = history.read(report::Denials::of);
    result.outages = history.read(report::outages);
    let stored = history.flush().and_then(|()| history.read(|state| report::write_logs(state, &folder)));
    match lived {
        Ok(()) => {}
        Err(Stop::Skipped(why)) => result.conclude(Verdict::Skipped, Some(why)),
        Err(Stop::Broken(error)) => result.conclude(Verdict::Error, Some(format!("{error:#}"))),
        // Only the cluster's own start ends like this, and that says nothing of an upgrade.
        Err(Stop::Failed(failure)) => {
            result.failures.push(explained(&waiter, "start", None, &failure));
            result.conclude(Verdict::Error, Some("the cluster did not start".into()));
        }
    }
    if let Err(error) = cleaned.and(stored) {
        let verdict = if result.verdict.is_bad() { result.verdict } else { Verdict::Error };
        result.conclude(
            verdict,
            Some(format!("{}\n{error:#}", result.message.as_deref().unwrap_or_default()).trim().to_owned()),
        );
    }
    (result.phases, result.warnings) = waiter.progress.finish();
    result.seconds = began.elapsed().as_millis() as f64 / 1000.0;
    let mut result = result.redacted(&environment.redactor)?;
    let mut extras = Timeline::store(&result, history.entries_from(0), &folder);
    if has_nodes && (result.verdict.is_bad() || result.verdict == Verdict::Reproduced) {
        extras = extras.and(history.read(|state| report::write_bundle(cell, &result, state, environment, &folder)));
    }
    result.warnings.extend(extras.err().map(|error| format!("its timeline or its bundle is missing: {error:#}")));
    Ok(result)
}

impl Life<'_> {
    async fn live(&mut self) -> Done {
        let Self { cell, environment, waiter, owner, .. } = *self;
        let (spec, progress) = (&cell.scenario.cluster, &waiter.progress);
        if let Some(why) = hosting::hindrance(cell) {
            return Err(Stop::Skipped(why));
        }
        let needs = progress.phase("fetch", gather(cell, environment, &|doing| progress.announce(doing))).await?;
        self.note_releases(&needs);
        if let Some(why) = needs.idle_hop(cell) {
            return Err(Stop::Skipped(why));
        }
        let Needs { mut site, node_image, supplies, releases, .. } = needs;
        let passwords = site.registries.configs.values().filter_map(|access| Some(&access.auth.as_ref()?.password));
        passwords.chain([&site.token]).for_each(|secret| environment.redactor.learn(secret));

        let provider = hosting::open(cell, environment, owner, node_image, &mut site).await?;
        let distro = distro::new(spec.distro, site)?;
        let cluster = Cluster::new(environment, spec, &*distro, waiter, provider, supplies);
        let (release, nodes) = (&releases[0].1, spec.node_names().count());
        let deadline = START_DEADLINE_PER_NODE * (1 + nodes as u32);
        progress
            .phase(
                &format!("create {}", crate::text::counted(nodes, "node")),
                waiter.within(deadline, cluster.create_nodes(release)),
            )
            .await?;
        let started = progress
            .phase(&format!("start {} {}", spec.distro, release.version), waiter.within(deadline, cluster.start()))
            .await;
        let done = match started {
            Ok(()) => steps::run(Context { cell, cluster: &cluster }, self.keep, self.result).await,
            not_started => not_started,
        };
        cluster.recorder.catch_up_nodes().await;
        done
    }

    fn note_releases(&mut self, needs: &Needs) {
        for (wanted, release) in &needs.releases {
            self.waiter
                .history
                .record(Record::Resolved { wanted: wanted.to_string(), version: release.version.clone() });
            self.result.versions.insert(wanted.to_string(), release.version.to_string());
            let Some(stand_ins) = &release.stand_ins else { continue };
            self.waiter.progress.warn(format!("{} runs with stand-ins: {}", release.version, stand_ins.about));
            if let Some(version) = &stand_ins.kubernetes {
                self.waiter.progress.warn(format!(
                    "its components report {version}, so a hop is proved by the distro's own version and its image tags"
                ));
            }
        }
    }
}
