//! Which sources must be observed during which of a cell's steps.

use std::ops::RangeInclusive;

use crate::check::{self, Checks, WrittenCheck};
use crate::history::{Probe, Source, Target};
use crate::scenario::Cell;
use crate::scenario::step::{Action, Step};
use crate::yaml::Spanned;

/// A step's index is its place among the steps that this cell runs, from 0. Its number is its place in the file.
pub struct Timetable<'a> {
    /// Each step, with its number.
    pub steps: Vec<(usize, &'a Step)>,
    /// The scenario's own `throughout`, and the steps that it covers.
    window: Option<(&'a Checks, RangeInclusive<usize>)>,
    /// Each check, and the steps in which its sources must be observed.
    checks: Vec<(&'a WrittenCheck, RangeInclusive<usize>)>,
}

impl<'a> Timetable<'a> {
    pub fn of(cell: &'a Cell) -> Self {
        let steps: Vec<_> = cell.steps().collect();
        let last = steps.len().saturating_sub(1);
        let index_of = |name: Option<&Spanned<String>>| {
            steps.iter().position(|(_, step)| name.is_some_and(|name| step.is_named(name)))
        };
        let timed = |check: &'a WrittenCheck, first: usize, last: usize| {
            (check, index_of(check.check().since()).unwrap_or(first)..=last)
        };
        let mut checks: Vec<_> = cell.signature_checks().map(|check| timed(check, 0, last)).collect();
        for (index, (_, step)) in steps.iter().enumerate() {
            for check in step.checks() {
                let is_throughout = step.throughout.iter().any(|own| std::ptr::eq(own, check));
                checks.push(timed(check, if is_throughout { index } else { 0 }, index));
            }
        }
        let window = cell.scenario.throughout.as_ref().map(|throughout| {
            let since = index_of(throughout.since.as_ref()).unwrap_or(0);
            let until = index_of(throughout.until.as_ref()).unwrap_or(last);
            checks.extend(throughout.checks.iter().map(|check| timed(check, since, until)));
            (&throughout.checks, since..=until)
        });
        Self { steps, window, checks }
    }

    /// The scenario's `throughout`, if this is the first step that it covers.
    pub fn opening_at(&self, index: usize) -> Option<&'a Checks> {
        self.window.as_ref().filter(|(_, steps)| *steps.start() == index).map(|(checks, _)| *checks)
    }

    /// Whether this is the last step that the scenario's `throughout` covers.
    pub fn closes_at(&self, index: usize) -> bool {
        self.window.as_ref().is_some_and(|(_, steps)| *steps.end() == index)
    }

    /// What the scenario's `throughout` still reads once this step is over.
    pub fn watched_after(&self, index: usize) -> Vec<Source> {
        let open = self.window.iter().filter(|(_, steps)| steps.contains(&index) && !self.closes_at(index));
        check::sources_of(open.flat_map(|(checks, _)| checks.iter()))
    }

    /// What the step's own `throughout` and the scenario's read during this step.
    pub fn watched_in(&self, index: usize) -> Vec<Source> {
        let open = self.window.iter().filter(|(_, steps)| steps.contains(&index));
        let of_scenario = open.flat_map(|(checks, _)| checks.iter());
        check::sources_of(self.steps[index].1.throughout.iter().chain(of_scenario))
    }

    /// The probes and the writer that must be kept running during this step.
    pub fn running_in(&self, index: usize) -> Vec<Source> {
        let current = self.checks.iter().filter(|(_, steps)| steps.contains(&index));
        let mut running = check::sources_of(current.map(|(check, _)| *check));
        running.retain(Source::must_run);
        // From a `watch` on, the API's outages are measured even if no check has a budget for them.
        let has_watch_begun = self.steps[..=index].iter().any(|(_, step)| matches!(step.action, Action::Watch(_)));
        let is_of_api = |source: &Source| matches!(source, Source::Probe(Probe { target: Target::Api, .. }));
        if has_watch_begun && !running.iter().any(is_of_api) {
            running.push(Source::Probe(Probe { target: Target::Api, timeout_ms: Probe::USUAL_TIMEOUT_MS }));
        }
        running
    }

    /// What `unchanged` will compare with the end of this step.
    pub fn baseline_of(&self, index: usize) -> Vec<Source> {
        self.compared_with(index, false)
    }

    /// What `unchanged` will compare with the start of this step.
    pub fn baseline_before(&self, index: usize) -> Vec<Source> {
        self.compared_with(index, true)
    }

    fn compared_with(&self, index: usize, has_before: bool) -> Vec<Source> {
        let later = self.checks.iter().filter(|(check, steps)| {
            check.check().has_unchanged() && check.check().has_before() == has_before && *steps.start() == index
        });
        check::sources_of(later.map(|(check, _)| *check))
    }
}

#[cfg(test)]
mod tests;
