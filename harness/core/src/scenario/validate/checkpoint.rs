//! A cell must mean the same whether it starts from its checkpoint or runs the steps before that.

use crate::check::{Since, WrittenCheck};
use crate::scenario::step::OnFailure;
use crate::scenario::{Bug, Cell};
use crate::yaml::{Span, Spanned, Validation, require, require_known};

/// Refuses a checkpoint that cannot hold the steps before it, or that a later check looks back past.
pub fn verify(cell: &Cell, steps: &[String]) -> Validation {
    let Some(name) = cell.scenario.checkpoint.as_ref().filter(|name| crate::yaml::boolean(name).is_none()) else {
        return Ok(());
    };
    require_known("step", name, name.span, steps)?;
    let (before, after) = cell.divided_at(cell.checkpoint().unwrap_or_default());
    require(after.steps().next().is_some(), name.span, "no step follows this checkpoint", "name an earlier step")?;
    for (number, step) in before.steps() {
        require(
            step.action.facets().may_precede_checkpoint
                && step.faults.is_empty()
                && !matches!(step.on_failure, OnFailure::Continue),
            cell.scenario.steps[number - 1].span,
            "a checkpoint cannot hold a change of nodes or versions, a `local`, a fault or a failure",
            "name an earlier step in `checkpoint`",
        )?;
    }

    refuse_looking_back(
        &after,
        cell.scenario.bug.iter().filter(|bug| steps.contains(&bug.at)),
        "this looks back past the checkpoint, where a restored cell has seen nothing",
        "name a step after the checkpoint here, or with `since`",
    )
}

/// Refuses the checks and the `bugs` that are about the time before the first step that `after` runs.
pub fn refuse_looking_back<'a>(
    after: &Cell,
    bugs: impl Iterator<Item = &'a Spanned<Bug>>,
    problem: &str,
    fix: &str,
) -> Validation {
    let is_later = |since: &Since, span: Span| {
        require(
            since.as_ref().is_some_and(|since| after.steps().any(|(_, step)| step.is_named(since))),
            since.as_ref().map_or(span, |since| since.span),
            problem,
            fix,
        )
    };
    let verify_check = |written: &WrittenCheck, has_own_window: bool| {
        let facets = written.check().facets();
        match facets.since {
            None if has_own_window || !facets.looks_back => Ok(()),
            since => is_later(&since.cloned(), written.span),
        }
    };
    for (_, step) in after.steps() {
        let is_throughout = |check| step.throughout.iter().any(|own| std::ptr::eq(own, check));
        step.checks().try_for_each(|check| verify_check(check, is_throughout(check)))?;
    }
    if let Some(throughout) = &after.scenario.throughout {
        is_later(&throughout.since, throughout.span)?;
        throughout.checks.iter().try_for_each(|check| verify_check(check, true))?;
    }
    for bug in bugs {
        is_later(&Some(bug.at.clone()), bug.span)?;
        bug.signature.iter().try_for_each(|check| verify_check(check, false))?;
    }
    Ok(())
}
