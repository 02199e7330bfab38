//! The judge of a cell's steps. It says how each step came out, and whether the next one runs.

use std::sync::Arc;

use super::throughout::ThroughoutMonitor;
use super::{Expect, Rules, Timetable, together};
use crate::base::Verdict;
use crate::diagnosis::{changes, diagnose_past};
use crate::history::{
    Acted, CheckList, Checked, Done, Entry, FailedStep, Failure, PhaseKind, Record, Sighting, Source, State, Stop,
};
use crate::scenario::Cell;
use crate::scenario::step::{Action, OnFailure, Step};

/// For each step, call `open_step`, then `feed` with every entry, then `followed` until that gives nothing, then
/// `close_step`, and then `count`.
pub struct Judge<'a> {
    pub timetable: Timetable<'a>,
    rules: &'a Rules,
    /// The name of the step after which `up` stops. An empty name stops it before the first.
    last_step: Option<&'a str>,
    /// The step that is open, or was last.
    index: usize,
    expect: Option<Expect<'a>>,
    step_monitor: Option<ThroughoutMonitor<'a>>,
    scenario_monitor: Option<ThroughoutMonitor<'a>>,
    /// A fault of the step that was closed last has failed.
    has_fault_failed: bool,
    /// The moment at which a `throughout` broke in that step, if one did.
    broke_in: Option<State>,
    /// What the checks of that step saw.
    sightings: Vec<Sighting>,
    /// The name of each step whose failure counts, or `None` for a failure that no bug can account for.
    pub failed_steps: Vec<Option<&'a str>>,
}

pub struct StepResult {
    /// The record that ends the step. It tells what went wrong, whether or not the scenario allows it.
    pub record: Record,
    /// What is left of that after `fails` and `may-fail`.
    pub result: Done,
}

/// What follows a step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Next {
    Step(usize),
    /// The steps are over, and the verdict must be found.
    Conclude,
    /// The step has settled the verdict.
    Concluded(Verdict),
}

impl<'a> Judge<'a> {
    pub fn new(cell: &'a Cell, rules: &'a Rules, last_step: Option<&'a str>) -> Self {
        Self {
            timetable: Timetable::of(cell),
            rules,
            last_step,
            index: 0,
            expect: None,
            step_monitor: None,
            scenario_monitor: None,
            has_fault_failed: false,
            broke_in: None,
            sightings: Vec::new(),
            failed_steps: Vec::new(),
        }
    }

    /// What comes first.
    pub fn first(&self) -> Next {
        if self.last_step == Some("") || self.timetable.steps.is_empty() { Next::Conclude } else { Next::Step(0) }
    }

    pub fn step(&self, index: usize) -> &'a Step {
        self.timetable.steps[index].1
    }

    fn title(&self, index: usize) -> String {
        let (number, step) = self.timetable.steps[index];
        format!("{number}. {}", step.title())
    }

    /// The record that starts a step's phase, which includes the time to prepare its checks.
    pub fn phase_started(&self, index: usize) -> Record {
        let (number, step) = self.timetable.steps[index];
        let kind = PhaseKind::Step { number, is_upgrade: matches!(step.action, Action::Upgrade(_) | Action::Watch(_)) };
        Record::PhaseStarted { kind, title: self.title(index) }
    }

    pub fn step_started(&self, index: usize) -> Record {
        let (number, step) = self.timetable.steps[index];
        Record::StepStarted { number, name: step.name.as_ref().map(|name| name.value.clone()) }
    }

    /// `state` is the one that the step's `StepStarted` led to.
    pub fn open_step(&mut self, index: usize, state: &State) {
        let step = self.step(index);
        self.index = index;
        if !step.throughout.is_empty() {
            self.step_monitor = Some(ThroughoutMonitor::open(&step.throughout, state.clone()));
        }
        if let Some(checks) = self.timetable.opening_at(index) {
            self.scenario_monitor = Some(ThroughoutMonitor::open(checks, state.clone()));
        }
        if let Action::Expect(checks) = &step.action {
            let within = step.deadline(state.nodes.len());
            self.expect = Some(Expect::new(checks, Some(within), step.hold, state.clone(), self.rules));
        }
    }

    /// The wait of the open step, if that is an `expect`.
    pub fn expect(&mut self) -> Option<&mut Expect<'a>> {
        self.expect.as_mut()
    }

    /// Whether it needs the entries of this time. If not, they need not be read back for it.
    pub fn is_watching(&self) -> bool {
        self.expect.is_some() || self.step_monitor.is_some() || self.scenario_monitor.is_some()
    }

    pub fn feed(&mut self, entry: &Entry) {
        self.expect.iter_mut().for_each(|expect| expect.feed(entry));
        self.step_monitor.iter_mut().chain(&mut self.scenario_monitor).for_each(|monitor| monitor.feed(entry));
    }

    /// Closes the windows that end with the open step, once the history has caught up with all that its checks read.
    /// It returns what must still be observed, for as long as one of their checks is followed past that end.
    pub fn followed(&mut self, acted: &Acted) -> Vec<Source> {
        if acted.preparation.is_some() {
            return Vec::new();
        }
        // Nothing is gained by waiting out a budget in a cell that ends here anyway.
        let is_lost = acted.action.is_some() && matches!(self.step(self.index).on_failure, OnFailure::Stop);
        let of_scenario = self.scenario_monitor.as_mut().filter(|_| self.timetable.closes_at(self.index));
        let mut sources = Vec::new();
        for monitor in self.step_monitor.iter_mut().chain(of_scenario) {
            monitor.close(self.rules.time_scale);
            sources.extend(monitor.overtime().into_iter().flat_map(|overtime| overtime.sources()));
        }
        if is_lost { Vec::new() } else { sources }
    }

    /// Judges the open step.
    pub fn close_step(&mut self, acted: &Acted) -> StepResult {
        self.followed(acted);
        let mut expect = self.expect.take();
        let mut step_monitor = self.step_monitor.take();
        let parts = match &acted.preparation {
            Some(stop) => Parts { action: Ok(()), faults: Ok(()), throughout: Err(stop.clone()), of_scenario: Ok(()) },
            None => {
                let expected = match expect.as_ref().filter(|_| !acted.interrupted) {
                    Some(expect) => {
                        expect.result().cloned().unwrap_or_else(|| Err(Stop::broken("its wait never ended")))
                    }
                    None => Ok(()),
                };
                Parts {
                    action: stopped(&acted.action).and(expected),
                    faults: stopped(&acted.faults),
                    throughout: step_monitor.as_mut().map_or(Ok(()), ThroughoutMonitor::end_step),
                    of_scenario: self.scenario_monitor.as_mut().map_or(Ok(()), ThroughoutMonitor::end_step),
                }
            }
        };
        if acted.preparation.is_none() {
            self.sightings.extend(expect.iter_mut().flat_map(Expect::sightings));
            self.sightings.extend(step_monitor.iter().flat_map(|monitor| monitor.sightings(CheckList::Throughout)));
            let of_scenario = self.scenario_monitor.iter().flat_map(|monitor| monitor.sightings(CheckList::Scenario));
            self.sightings.extend(of_scenario);
        }
        let moments = step_monitor.iter_mut().chain(&mut self.scenario_monitor);
        self.broke_in = moments.filter_map(|monitor| monitor.broke_in.take()).min_by_key(|moment| moment.position);
        self.scenario_monitor.take_if(|_| self.timetable.closes_at(self.index));
        self.has_fault_failed = parts.faults.is_err();
        let (number, step) = self.timetable.steps[self.index];
        StepResult { record: parts.step_ended(number), result: parts.left_after(&step.on_failure) }
    }

    /// Counts the result of the step that has just ended. It returns the records that follow from it, and what is next.
    pub fn count(&mut self, result: Done, state: &State) -> (Vec<Record>, Next) {
        let (number, step) = self.timetable.steps[self.index];
        let checked = Checked { step: number, checks: std::mem::take(&mut self.sightings) };
        let mut records = vec![Record::Checked(Arc::new(checked)), Record::PhaseEnded { ok: result.is_ok() }];
        let may_go_on = match result {
            Ok(()) => true,
            Err(Stop::Failed(failure)) => {
                let name = step.name.as_ref().map(|name| name.as_str());
                // A step whose fault failed has not tested what it says.
                self.failed_steps.push(name.filter(|_| !self.has_fault_failed));
                records.push(Record::Failed(Arc::new(FailedStep {
                    step: self.title(self.index),
                    number: Some(number),
                    name: name.map(str::to_owned),
                    message: failure.to_string(),
                    diagnosis: diagnose_past(self.broke_in.as_ref(), state, &failure, &self.rules.signatures),
                    changes: changes(state),
                })));
                matches!(step.on_failure, OnFailure::Continue)
            }
            Err(Stop::Broken(error)) => {
                records.push(self.broken_at(self.index, &error));
                return (records, Next::Concluded(Verdict::Error));
            }
            Err(Stop::Skipped(why)) => {
                records.push(Record::Concluded { verdict: Verdict::Skipped, message: Some(why) });
                return (records, Next::Concluded(Verdict::Skipped));
            }
        };
        let is_last =
            self.index + 1 == self.timetable.steps.len() || self.last_step.is_some_and(|last| step.is_named(last));
        (records, if may_go_on && !is_last { Next::Step(self.index + 1) } else { Next::Conclude })
    }

    /// The record that ends the cell with an error at this step.
    pub(super) fn broken_at(&self, index: usize, error: &dyn std::fmt::Display) -> Record {
        Record::Concluded { verdict: Verdict::Error, message: Some(format!("at step {}: {error}", self.title(index))) }
    }
}

fn stopped(stop: &Option<Stop>) -> Done {
    stop.clone().map_or(Ok(()), Err)
}

/// How each part of a step came out.
struct Parts {
    /// The step's action, or the wait of an `expect`.
    action: Done,
    faults: Done,
    throughout: Done,
    /// The scenario's own `throughout`.
    of_scenario: Done,
}

impl Parts {
    fn step_ended(&self, number: usize) -> Record {
        let own = together(together(self.action.clone(), self.faults.clone()), self.throughout.clone());
        let (error, failure) = match (&own, &self.of_scenario) {
            (Err(Stop::Failed(failure)), _) | (Ok(()), Err(Stop::Failed(failure))) => {
                (Some(failure.to_string()), Some(Arc::new(failure.clone())))
            }
            (Err(Stop::Broken(error)), _) => (Some(error.to_string()), None),
            _ => (None, None),
        };
        Record::StepEnded { number, error, failure }
    }

    /// `fails` and `may-fail` are about the action, and excuse nothing that goes wrong beside it.
    fn left_after(self, rule: &OnFailure) -> Done {
        let own = match (rule, &self.action, &self.throughout) {
            // A step whose action succeeds can fail only by its `throughout`, so that is what `fails` asks for.
            (OnFailure::MustFail(_), Ok(()), Err(_)) => as_the_step_allows(rule, self.throughout),
            _ => together(as_the_step_allows(rule, self.action), self.throughout),
        };
        together(together(own, self.faults), self.of_scenario)
    }
}

fn as_the_step_allows(rule: &OnFailure, result: Done) -> Done {
    match (rule, result) {
        (OnFailure::MustFail(text), Ok(())) => {
            Err(Stop::Failed(Failure::new(format!("it passed, and should have failed with '{text}'"))))
        }
        (OnFailure::MustFail(text) | OnFailure::MayFail(text), Err(Stop::Failed(failure))) => {
            if text.matches(&failure.happened()) {
                return Ok(());
            }
            Err(Stop::Failed(failure.under(format!("it failed, but not with '{text}':"))))
        }
        (_, result) => result,
    }
}

#[cfg(test)]
mod tests;
