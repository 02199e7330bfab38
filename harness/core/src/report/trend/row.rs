//! One cell over all the nights.

use super::nights::{Night, Run};
use super::onset::Onset;
use super::outcome::{Outcome, flaky_attempt};
use super::plot::Plots;
use crate::report::CellResult;
use crate::report::attempts::{is_as_expected, is_finding};
use crate::report::compare::failure::{is_same_failure, told};
use crate::report::compare::inputs::changed_inputs;

/// How a cell stands after the last night. It has the first of these that fits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Failing,
    Untested,
    Flaky,
    Slower,
    Recovered,
    Steady,
}

impl Standing {
    pub fn name(self) -> &'static str {
        match self {
            Self::Failing => "failing",
            Self::Untested => "untested",
            Self::Flaky => "flaky",
            Self::Slower => "slower",
            Self::Recovered => "recovered",
            Self::Steady => "steady",
        }
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Failing => "The last night that tested the cell was bad.",
            Self::Untested => "On the last night the cell had an error, was skipped, or did not run to its end.",
            Self::Flaky => "The cell has both failed and passed, with the same versions and scenario.",
            Self::Slower => "The last three upgrades or outages each took a fifth longer than was usual before.",
            Self::Recovered => "The cell had bad nights, and the last night was good.",
            Self::Steady => "Every night that tested the cell was good.",
        }
    }
}

/// A night on which the cell reached a verdict on the upgrade. Errors and skips say nothing of that.
#[derive(Clone, Copy)]
pub struct Tested<'a> {
    pub night: usize,
    pub run: &'a Run,
    pub cell: &'a CellResult,
}

impl Tested<'_> {
    pub fn is_bad(&self) -> bool {
        is_finding(self.cell.verdict)
    }
}

/// Nights in a row on which the cell was given the same, and came out the same.
pub struct Spell<'a> {
    pub first: usize,
    pub last: usize,
    pub outcome: Outcome,
    /// What changed on its first night.
    pub changes: Vec<String>,
    /// Its first night's run, and what went wrong there.
    pub run: Option<&'a Run>,
    pub cause: Option<String>,
}

pub struct Row<'a> {
    pub id: &'a str,
    pub standing: Standing,
    /// They cover every night, oldest first.
    pub spells: Vec<Spell<'a>>,
    /// How its latest bad nights began. A flake is no such beginning.
    pub onset: Option<Onset<'a>>,
    pub flaky_nights: usize,
    pub tested_nights: usize,
    pub plots: Plots,
}

impl<'a> Row<'a> {
    pub fn of(id: &'a str, nights: &'a [Night]) -> Self {
        let results: Vec<_> = nights.iter().map(|night| night.cell(id)).collect();
        let tested: Vec<_> = (results.iter().enumerate())
            .filter_map(|(night, result)| result.map(|(run, cell)| Tested { night, run, cell }))
            .filter(|one| one.is_bad() || is_as_expected(one.cell.verdict))
            .collect();
        let is_flaky = |place: &usize| flaky_attempt(tested[*place].cell).is_some() || is_lone_failure(&tested, *place);
        let flaky_nights = (0..tested.len()).filter(is_flaky).count();
        let last_bad = (0..tested.len()).rfind(|place| tested[*place].is_bad() && !is_lone_failure(&tested, *place));
        let onset = last_bad.map(|place| Onset::of(&tested, place, nights));
        let plots = Plots::of(&results.iter().map(|result| result.map(|(_, cell)| cell)).collect::<Vec<_>>());
        let standing = match tested.last() {
            Some(last) if last.is_bad() => Standing::Failing,
            last if last.is_none_or(|last| last.night + 1 < nights.len()) => Standing::Untested,
            _ if flaky_nights > 0 => Standing::Flaky,
            _ if plots.have_grown() => Standing::Slower,
            _ if onset.is_some() => Standing::Recovered,
            _ => Standing::Steady,
        };
        Self { id, standing, spells: spells(&results), onset, flaky_nights, tested_nights: tested.len(), plots }
    }

    /// Each night's outcome, and whether a version or the scenario changed then.
    pub fn nights(&self) -> impl Iterator<Item = (Outcome, bool)> {
        self.spells.iter().flat_map(|spell| {
            (spell.first..=spell.last).map(|night| (spell.outcome, night == spell.first && !spell.changes.is_empty()))
        })
    }

    /// Such as `7% (2/29)`. A cell that was never tested has none.
    pub fn flake_rate(&self) -> Option<String> {
        let (flaky, tested) = (self.flaky_nights, self.tested_nights);
        (tested > 0).then(|| format!("{:.0}% ({flaky}/{tested})", 100.0 * flaky as f64 / tested as f64))
    }
}

/// Whether this is one bad night between two good ones, of which one had the same versions and scenario.
fn is_lone_failure(tested: &[Tested<'_>], place: usize) -> bool {
    let Some([before, night, after]) = place.checked_sub(1).and_then(|first| tested.get(first..=place + 1)) else {
        return false;
    };
    night.is_bad()
        && !before.is_bad()
        && !after.is_bad()
        && [before, after].iter().any(|good| changed_inputs(good.cell, night.cell).is_empty())
}

fn spells<'a>(results: &[Option<(&'a Run, &'a CellResult)>]) -> Vec<Spell<'a>> {
    let mut spells: Vec<Spell<'a>> = Vec::new();
    // A cell that never started has no versions, so changes count from the last one that did.
    let mut last_started: Option<&CellResult> = None;
    for (night, result) in results.iter().enumerate() {
        let cell = result.map(|(_, cell)| cell);
        let outcome = Outcome::of(cell);
        let started = cell.filter(|cell| !cell.versions.is_empty() || is_as_expected(cell.verdict));
        let changes = last_started.zip(started).map(|(then, now)| changed_inputs(then, now)).unwrap_or_default();
        last_started = started.or(last_started);
        let cause = cell.and_then(cause);
        let goes_on = |spell: &&mut Spell<'_>| {
            let is_alike = || match results[spell.first].zip(cell) {
                Some(((_, first), cell)) if cell.verdict.is_bad() => is_same_failure(first, cell),
                _ => outcome == Outcome::Reproduced || spell.cause == cause,
            };
            spell.outcome == outcome && changes.is_empty() && is_alike()
        };
        match spells.last_mut().filter(goes_on) {
            Some(spell) => spell.last = night,
            None => {
                let run = result.map(|(run, _)| run);
                spells.push(Spell { first: night, last: night, outcome, changes, run, cause })
            }
        }
    }
    spells
}

/// What went wrong with the cell, or else with one of its attempts.
fn cause(cell: &CellResult) -> Option<String> {
    if !is_as_expected(cell.verdict) {
        return Some(told(cell));
    }
    let attempt = flaky_attempt(cell).or_else(|| cell.attempts.iter().find(|one| one.verdict.is_bad()).cloned());
    match attempt {
        Some(one) => Some(format!("an attempt ended {}: {}", one.verdict, one.cause.unwrap_or_default())),
        None => cell.cause.clone(),
    }
}
