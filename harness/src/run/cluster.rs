//! One cluster's life as a result: its history, its deadline, its clean-up and its files.

use std::panic::AssertUnwindSafe;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use anyhow::{Context as _, Result};
use futures::FutureExt;
use hopcheck_core::history::{self, Done, Header, Record, State, Stop};
use hopcheck_core::judge::Rules;
use hopcheck_core::report::{self, Bundle, CellResult, Fold};
use hopcheck_core::scenario::Cell;

use super::inputs::Inputs;
use super::lifecycle::{Lifecycle, Origin};
use super::{RunSettings, external, hosting};
use crate::cluster::OwnNamespace;
use crate::environment::Environment;
use crate::live::{History, Waiter, panic_message};
use crate::provider::{Lease, Owner};

/// `unfinished` is the cell's result before it runs, with the folder for this cluster.
pub async fn run_cluster(
    cell: &Cell,
    origin: Origin<'_>,
    unfinished: CellResult,
    settings: &RunSettings,
) -> Result<CellResult> {
    let environment = &*settings.environment;
    let folder = settings.folder.join(&unfinished.folder);
    let turn = &*settings.turn;
    let is_ahead = !turn.has_come();
    let waiter = start_history(origin.steps_of(cell), &folder, is_ahead, settings)?;
    let history = &waiter.history;
    let inputs = Inputs::record(cell, history).await;
    let is_external = cell.scenario.cluster.is_external();
    let cluster = match origin {
        Origin::Kept(kept) => kept.id.clone(),
        _ => format!("{:06x}", fastrand::u32(..1 << 24)),
    };
    let owner = Owner { run: settings.run.clone(), cell: cell.id.clone(), cluster: cluster.clone() };
    let namespace = OwnNamespace::named_after(&cluster);

    let (lease, left) = (OnceLock::new(), OnceLock::new());
    let keep = &settings.keep;
    let lifecycle = Lifecycle {
        cell,
        origin,
        environment,
        waiter: &waiter,
        owner: &owner,
        keep,
        turn,
        is_ahead,
        lease: &lease,
        left: &left,
        turn_began: OnceLock::new(),
    };
    let life = if is_external {
        external::run(cell, environment, &waiter, &namespace, keep).boxed_local()
    } else {
        lifecycle.run().boxed_local()
    };
    let ended = history.scope(until_stopped(life, history, settings)).await;
    if let Some(Err(Stop::Failed(failure))) = &ended {
        let failed = history.read(|state| waiter.rules.failed_start(failure, state));
        history.record(Record::Failed(Arc::new(failed)));
    }
    inputs.warn_of_changes(history);
    let interrupted = ended.is_none();
    // A history that lacks entries must say so itself, or it could later be judged as whole.
    let stop = ended.and_then(|ended| ended.and_then(|()| Ok(history.confirm_whole()?)).err()).map(Arc::new);
    let entries = history.read(|state| state.position);
    let state = history.record_and_read(Record::Ended { stop, interrupted, entries }, State::clone);

    let is_kept = settings.keep.cluster && !state.nodes.is_empty() && !settings.interrupt.is_cancelled();
    let kept = match lease.into_inner() {
        _ if is_external => {
            environment.teardowns.add(namespace.remove());
            None
        }
        // The cell ended before anything of a cluster was made. One that was kept earlier stays, however this run ends.
        None if !matches!(origin, Origin::Kept(_)) => None,
        Some(lease) if !is_kept => {
            hosting::tear_down(cell, environment, cluster, lease);
            None
        }
        lease => {
            hosting::keep(cell, environment, &cluster).await;
            lease.into_iter().for_each(Lease::release);
            Some(cluster)
        }
    };
    let mut result = write_files(cell, CellResult { kept, ..unfinished }, history, &state, environment, &folder)?;
    if let (Some(cluster), Some(mut left)) = (&result.kept, left.into_inner()) {
        left.note_steps(cell, origin, &result);
        let stored = if let Origin::Kept(taken) = origin { taken.end(&left) } else { left.store(cluster) };
        result.warnings.extend(stored.err().map(|error| format!("`run --on` cannot use its cluster: {error:#}")));
    }
    Ok(result)
}

/// Makes the cell's folder and its history, which starts with the header.
fn start_history(cell: &Cell, folder: &Path, is_ahead: bool, settings: &RunSettings) -> Result<Waiter> {
    let environment = &settings.environment;
    let time_scale = hosting::time_scale(cell, environment);
    let rules = Rules::of(cell, &cell.signature_files()?, time_scale)?;
    let header = Header {
        format: history::FORMAT,
        hopcheck: env!("CARGO_PKG_VERSION").into(),
        time_scale,
        last_step: settings.keep.after_step.clone(),
        ran: cell.stored(&settings.set, &environment.redactor)?,
        edited: None,
    };
    std::fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    let progress = environment.console.cell_started(&cell.id, is_ahead);
    let redactor = environment.redactor.clone();
    let history = History::create(folder, &cell.id, redactor, time_scale, settings.most_history, progress)?;
    history.record(Record::Header(Arc::new(header)));
    Ok(Waiter { history, rules })
}

/// Runs the cluster's life until it ends or something ends it. It returns `None` if that was an interrupt.
async fn until_stopped(life: impl Future<Output = Done>, history: &History, settings: &RunSettings) -> Option<Done> {
    let overdue = async {
        let Some(deadline) = settings.deadline else { return std::future::pending().await };
        let _ = settings.turn.wait().await;
        tokio::time::sleep(deadline).await;
        Stop::broken(format!("the cell was still running at its deadline of {}", humantime::format_duration(deadline)))
    };
    tokio::select! {
        ended = AssertUnwindSafe(life).catch_unwind() => {
            Some(ended.unwrap_or_else(|panic| Err(Stop::broken(panic_message(&*panic)))))
        }
        stop = overdue => Some(Err(stop)),
        error = history.until_broken() => Some(Err(error.into())),
        () = settings.interrupt.cancelled() => None,
    }
}

/// Folds the history into the result, and writes the logs, the timeline and the bundle.
///
/// This takes long for a large history. It holds up no other cell, since each has a thread of its own.
fn write_files(
    cell: &Cell,
    unfinished: CellResult,
    history: &History,
    state: &State,
    environment: &Environment,
    folder: &Path,
) -> Result<CellResult> {
    let mut fold = Fold::new(unfinished);
    let state = &history.as_stored(state.position, |entry| fold.feed(entry));
    let configs = std::mem::take(&mut fold.configs);
    let (mut result, details) = fold.finish(state, true);
    if let Err(error) = report::write_logs(state, folder).and_then(|()| history.confirm_whole()) {
        result.add_error(&format!("{error:#}"));
    }
    let mut result = result.redacted(&environment.redactor)?;
    let mut extras = details.store(folder);
    if !state.nodes.is_empty() && result.needs_bundle() {
        let redactor = &environment.redactor;
        let bundle = Bundle { cell, redactor, host: environment.host(), artifacts: environment.store.used(), configs };
        extras = extras.and(bundle.write(&result, state, folder));
    }
    result.warnings.extend(extras.err().map(|error| format!("its evidence or its bundle is missing: {error:#}")));
    Ok(result)
}
