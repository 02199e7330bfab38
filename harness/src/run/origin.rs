//! One attempt at a cell: on a fresh cluster, or from a checkpoint and then, if that went wrong, on a fresh one too.

use anyhow::Result;

use super::cell::run_cluster;
use super::checkpoint::Checkpoint;
use super::life::Origin;
use super::{Conditions, Keep, Verdict};
use crate::report::{Attempt, CellResult};
use crate::scenario::Cell;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Checkpoints {
    /// Also in scenarios that name none, as their clusters start
    All,
    /// Every cell gets a fresh cluster
    None,
}

/// `result` is the cell's unfinished one, with the folder for this attempt.
pub async fn run_cell(cell: &Cell, result: CellResult, conditions: &Conditions<'_>) -> Result<CellResult> {
    let Conditions { environment, interrupt, .. } = *conditions;
    let place = match conditions.checkpoints {
        Some(Checkpoints::None) => None,
        chosen => cell.checkpoint().or(chosen.map(|_| 0)),
    };
    let fresh = async |result| Box::pin(run_cluster(cell, Origin::Fresh, result, conditions)).await;
    let inside = |name: &str| CellResult { folder: format!("{}/{name}", result.folder), ..result.clone() };
    // `up` may stop before the checkpoint, and a cell that cannot run says why by itself.
    let Some(place) = place.filter(|_| conditions.keep.after_step.is_none() && super::hindrance(cell).is_none()) else {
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

    let (unkept, mut built) = (Keep::default(), None);
    if checkpoint.saved().is_none() {
        checkpoint.clear(environment).await?;
        let building = Conditions { keep: &unkept, ..*conditions };
        let outcome = Box::pin(run_cluster(cell, Origin::ToSave(&checkpoint), inside("checkpoint"), &building)).await?;
        if outcome.verdict != Verdict::Passed {
            return Ok(outcome);
        }
        built = Some(outcome);
    }
    let saved =
        checkpoint.saved().ok_or_else(|| anyhow::anyhow!("the checkpoint {} is gone", checkpoint.shelf.name))?;
    drop(lock);

    let mut restored =
        Box::pin(run_cluster(cell, Origin::Restored(&checkpoint, &saved), result.clone(), conditions)).await?;
    restored.restored_from = Some(checkpoint.shelf.name.clone());
    let mut outcome = if !restored.finished || matches!(restored.verdict, Verdict::Passed | Verdict::Skipped) {
        restored
    } else {
        let cause = restored.cause.as_deref().unwrap_or_default();
        environment.terminal.progress(&format!("from its checkpoint, {} ended {}: {cause}", cell.id, restored.verdict));
        if !restored.phases.iter().any(|phase| phase.ok && phase.name.starts_with("resume")) {
            checkpoint.forget();
        }
        let mut confirmed = fresh(inside("fresh")).await?;
        if confirmed.verdict != restored.verdict {
            confirmed.warnings.push(format!(
                "from its checkpoint it ended {}, and a restore may cause that: {cause}",
                restored.verdict
            ));
        }
        confirmed
            .warnings
            .extend(restored.kept.iter().map(|cluster| format!("its restored cluster {cluster} was kept too")));
        confirmed.confirms = Some(Attempt::of(&restored));
        confirmed.include_time_of(&restored, "restored");
        confirmed
    };
    built.iter().for_each(|built| outcome.include_time_of(built, "checkpoint"));
    Ok(outcome)
}
