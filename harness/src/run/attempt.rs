//! One attempt at a cell: on a fresh cluster, or from a checkpoint and then, if that went wrong, on a fresh one too.

use anyhow::Result;
use hopcheck_core::base::Verdict;
use hopcheck_core::report::CellResult;
use hopcheck_core::scenario::Cell;

use super::checkpoint::Checkpoint;
use super::cluster::run_cluster;
use super::lifecycle::Origin;
use super::{Checkpoints, Keep, RunSettings};

/// Runs a cell on a task of its own. `unfinished` is its result before it runs, with the folder for this attempt.
///
/// The task has its own thread, so a cell that judges or writes a large history holds up no other cell and no recorder.
pub async fn run_cell(cell: &Cell, unfinished: CellResult, settings: &RunSettings) -> CellResult {
    let task = tokio::task::spawn_blocking({
        let cell = cell.clone();
        let unfinished = unfinished.clone();
        let settings = settings.clone();
        move || tokio::runtime::Handle::current().block_on(Box::pin(attempt(&cell, unfinished, &settings)))
    });
    let error = match task.await {
        Ok(Ok(result)) => return result,
        Ok(Err(error)) => format!("{error:#}"),
        Err(died) => format!("{died}; this is a bug of hopcheck"),
    };
    ended_by(&error, unfinished, settings)
}

/// The result of a cluster that left no result of its own.
fn ended_by(error: &str, mut unfinished: CellResult, settings: &RunSettings) -> CellResult {
    unfinished.conclude(Verdict::Error, Some(settings.environment.redactor.clean(error).into_owned()));
    unfinished.finished = true;
    unfinished
}

async fn attempt(cell: &Cell, result: CellResult, settings: &RunSettings) -> Result<CellResult> {
    let RunSettings { environment, interrupt, .. } = settings;
    if let Some(kept) = &settings.on {
        return Box::pin(run_cluster(cell, Origin::Kept(kept), result, settings)).await;
    }
    let place = match settings.checkpoints {
        Some(Checkpoints::None) => None,
        _ if cell.scenario.cluster.is_external() => None,
        chosen => cell.checkpoint().or(chosen.map(|_| 0)),
    };
    let fresh = async |result| Box::pin(run_cluster(cell, Origin::Fresh, result, settings)).await;
    let inside = |name: &str| CellResult { folder: format!("{}/{name}", result.folder), ..result.clone() };
    // `up` may stop before the checkpoint, and a cell that cannot run says why by itself.
    let Some(place) = place
        .filter(|_| settings.keep.after_step.is_none() && super::skip_reason(cell, &environment.backends).is_none())
    else {
        return fresh(result).await;
    };
    let found = interrupt.run_until_cancelled(async {
        let checkpoint = Checkpoint::of(cell, place, environment).await?;
        anyhow::Ok((environment.store.cache.lock(&checkpoint.lock_name()).await?, checkpoint))
    });
    let (lock, checkpoint) = match found.await {
        Some(Ok(found)) => found,
        Some(Err(error)) => {
            let mut outcome = fresh(result).await?;
            outcome
                .warnings
                .extend((!outcome.verdict.is_bad()).then(|| format!("it ran without its checkpoint: {error:#}")));
            return Ok(outcome);
        }
        None => return Ok(result),
    };

    let mut built = None;
    if checkpoint.saved().is_none() {
        checkpoint.clear(environment).await?;
        let building = RunSettings { keep: Keep::default(), ..settings.clone() };
        let outcome = Box::pin(run_cluster(cell, Origin::ToSave(&checkpoint), inside("checkpoint"), &building)).await?;
        if outcome.verdict != Verdict::Passed {
            return Ok(outcome);
        }
        built = Some(outcome);
    }
    let saved =
        checkpoint.saved().ok_or_else(|| anyhow::anyhow!("the checkpoint {} is gone", checkpoint.location.name))?;
    drop(lock);

    let mut restored =
        Box::pin(run_cluster(cell, Origin::Restored(&checkpoint, &saved), result.clone(), settings)).await?;
    restored.restored_from = Some(checkpoint.location.name.clone());
    let mut outcome = if !restored.finished || matches!(restored.verdict, Verdict::Passed | Verdict::Skipped) {
        restored
    } else {
        let cause = restored.cause.as_deref().unwrap_or_default();
        environment.console.progress(&format!("from its checkpoint, {} ended {}: {cause}", cell.id, restored.verdict));
        if !restored
            .phases
            .iter()
            .any(|phase| phase.ok && phase.kind == Some(hopcheck_core::history::PhaseKind::Resume))
        {
            checkpoint.forget();
        }
        let confirming = fresh(inside("fresh")).await.unwrap_or_else(|error| {
            // What the restored cluster showed must not be lost with this one.
            ended_by(&format!("{error:#}"), inside("fresh"), settings)
        });
        restored.confirmed_by(confirming)
    };
    built.iter().for_each(|built| outcome.include_time_of(built, "checkpoint"));
    Ok(outcome)
}
