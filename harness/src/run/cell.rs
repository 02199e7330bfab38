//! One cluster's life as a result: its history, its deadline, its clean-up and its files.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, anyhow};
use tokio_util::sync::CancellationToken;

use super::life::{Life, Origin};
use super::steps::explained;
use super::{Checkpoints, Verdict, hosting};
use crate::diagnosis::Signatures;
use crate::environment::Environment;
use crate::history::History;
use crate::provider::{Lease, Owner};
use crate::report::{self, CellResult, Timeline};
use crate::scenario::Cell;
use crate::wait::{Stop, Waiter};

/// What becomes of the cluster.
#[derive(Clone, Default)]
pub struct Keep {
    pub cluster: bool,
    /// Stop after the step of this name; `Some("")` stops before the first.
    pub after_step: Option<String>,
}

/// What holds for every attempt at every cell of a run.
#[derive(Clone, Copy)]
pub struct Conditions<'a> {
    pub environment: &'a Environment,
    pub run: &'a str,
    pub folder: &'a Path,
    pub keep: &'a Keep,
    pub deadline: Option<Duration>,
    pub most_history: u64,
    pub checkpoints: Option<Checkpoints>,
    pub interrupt: &'a CancellationToken,
}

/// `result` is the cell's unfinished one, with the folder for this cluster.
pub async fn run_cluster(
    cell: &Cell,
    origin: Origin<'_>,
    mut result: CellResult,
    conditions: &Conditions<'_>,
) -> Result<CellResult> {
    let (Conditions { environment, run, keep, deadline, interrupt, .. }, began) = (*conditions, Instant::now());
    let folder = conditions.folder.join(&result.folder);
    std::fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
    let history = Arc::new(History::create(
        &folder.join(crate::history::FILE),
        environment.redactor.clone(),
        hosting::pace(cell, environment),
        conditions.most_history,
    )?);
    let signatures = Signatures::with_files(cell.scenario.signatures.iter().map(|path| cell.beside(path, path.span)))?;
    let waiter =
        Waiter::new(history.clone(), signatures, environment.terminal.cell(&cell.id), cell.scenario.early_verdict);
    let owner =
        Owner { run: run.to_owned(), cell: cell.id.clone(), cluster: format!("{:06x}", fastrand::u32(..1 << 24)) };

    let mut life = Life { cell, origin, environment, waiter: &waiter, owner: &owner, keep, result: &mut result };
    let lease = Lease::take(&owner.cluster, cell.scenario.cluster.provider)?;
    let overdue = async {
        let Some(deadline) = deadline else { return std::future::pending().await };
        tokio::time::sleep(deadline).await;
        anyhow!("the cell was still running at its deadline of {}", humantime::format_duration(deadline))
    };
    let lived = tokio::select! {
        lived = Box::pin(life.live()) => Some(lived),
        error = overdue => Some(Err(error.into())),
        error = history.until_broken() => Some(Err(error.into())),
        () = interrupt.cancelled() => None,
    };
    result.finished = lived.is_some();
    let lived = lived.unwrap_or_else(|| Err(anyhow!("interrupted").into()));
    waiter.progress.abandon_phase();
    let has_nodes = history.read(|state| !state.nodes.is_empty());
    if keep.cluster && has_nodes && !interrupt.is_cancelled() {
        result.kept = Some(owner.cluster.clone());
        lease.release();
    } else {
        hosting::tear_down(cell, environment, owner.cluster.clone(), lease);
    }

    result.denials = history.read(report::Denials::of);
    result.outages = history.read(report::outages);
    let stored = history.read(|state| report::write_logs(state, &folder)).and_then(|()| history.confirm_whole());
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
    if let Err(error) = stored
        && !result.message.as_ref().is_some_and(|said| said.contains(&error.to_string()))
    {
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
