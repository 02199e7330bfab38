//! Follows the signature of one bug through the time of its step.
//!
//! That time begins with the step. It ends 30 seconds after the step, or as soon as another step acts, since what
//! follows an action may be that action's doing.

use std::time::Duration;

use super::sightings::Sightings;
use crate::base::TimeScale;
use crate::base::text::indented;
use crate::check::{self, Answer, Check, Running, WrittenCheck};
use crate::history::{CheckList, Entry, Record, Sighting, Source, State};
use crate::scenario::Bug;

/// How long evidence may trail the step's failure.
const GRACE: Duration = Duration::from_secs(30);
/// How long a control must show the whole signature. A sound cluster passes through many states of a broken one.
const LASTING: Duration = Duration::from_secs(5);
const IN_THE_ERROR: &str = "the step's error says that";
const NOT_IN_THE_ERROR: &str = "the step's error does not say that";

pub struct Signature<'a> {
    pub bug: &'a Bug,
    /// It stands still once the signature's time has ended.
    state: State,
    time_scale: TimeScale,
    began: f64,
    of_cluster: Vec<Evidence<'a>>,
    /// The `error` checks that the step's own failure has not met.
    of_error: Vec<&'a WrittenCheck>,
    step_end: Option<StepEnd>,
    is_closed: bool,
    /// Since when all the checks have held together, after the step. Once that has lasted, it stays.
    pub whole_since: Option<f64>,
}

#[derive(Clone, Copy)]
struct StepEnd {
    at: f64,
    has_failed: bool,
}

struct Evidence<'a> {
    check: Running<'a>,
    /// What it reads that must be asked. An answer from before the step is no evidence.
    polled: Vec<Source>,
    /// What it saw when it first held, and when that was.
    first_held: Option<(Answer, f64)>,
}

impl Evidence<'_> {
    fn is_fresh(&self, state: &State, began: f64) -> bool {
        self.polled.iter().all(|source| state.has_caught_up(source, began))
    }

    fn holds(&self, state: &State, began: f64) -> bool {
        self.is_fresh(state, began) && self.check.answer.is_met()
    }
}

impl<'a> Signature<'a> {
    /// `state` is that of the moment at which the bug's step started.
    pub fn new(bug: &'a Bug, state: State, time_scale: TimeScale) -> Self {
        let (of_error, of_cluster): (Vec<_>, Vec<_>) =
            bug.signature.iter().partition(|check| matches!(check.check(), Check::Error(_)));
        let evidence = |check: &'a WrittenCheck| Evidence {
            check: Running::new(check, &state),
            polled: check::sources(check.check()).into_iter().filter(Source::is_polled).collect(),
            first_held: None,
        };
        let of_cluster = of_cluster.into_iter().map(evidence).collect();
        let began = state.now;
        let mut signature = Self {
            bug,
            state,
            time_scale,
            began,
            of_cluster,
            of_error,
            step_end: None,
            is_closed: false,
            whole_since: None,
        };
        signature.note_what_holds();
        signature
    }

    pub fn feed(&mut self, entry: &Entry) {
        if self.step_end.is_some_and(|end| entry.at - end.at > self.time_scale.of(GRACE).as_secs_f64()) {
            self.close();
        }
        if self.is_closed {
            return;
        }
        self.state.apply(entry);
        self.of_cluster.iter_mut().for_each(|evidence| evidence.check.follow(entry, &self.state));
        if let (Record::StepEnded { error, .. }, None) = (&entry.record, self.step_end) {
            self.step_end = Some(StepEnd { at: entry.at, has_failed: error.is_some() });
            self.of_error.retain(|check| error.is_none() || !check.judge(&self.state).is_met());
        }
        match entry.record {
            Record::StepEnded { .. } | Record::Tick {} if self.step_end.is_some() => self.judge_all(),
            _ => self.note_what_holds(),
        }
    }

    /// Ends the signature's time.
    pub fn close(&mut self) {
        if !self.is_closed {
            self.judge_all();
            self.is_closed = true;
        }
    }

    fn judge_all(&mut self) {
        self.of_cluster.iter_mut().for_each(|evidence| evidence.check.judge(&self.state));
        self.note_what_holds();
    }

    fn note_what_holds(&mut self) {
        let mut is_whole = self.step_end.is_some() && self.of_error.is_empty();
        for evidence in &mut self.of_cluster {
            let holds = evidence.holds(&self.state, self.began);
            if holds && evidence.first_held.is_none() {
                evidence.first_held = Some((evidence.check.answer.clone(), self.state.now));
            }
            is_whole &= holds;
        }
        if !self.has_lasted() {
            self.whole_since = is_whole.then(|| self.whole_since.unwrap_or(self.state.now));
        }
    }

    fn has_lasted(&self) -> bool {
        self.whole_since.is_some_and(|since| self.state.now - since >= self.time_scale.of(LASTING).as_secs_f64())
    }

    /// Whether its step has ended, and what is recorded now still counts.
    pub fn is_trailing(&self) -> bool {
        self.step_end.is_some() && !self.is_closed
    }

    /// Whether more time could change the verdict of a cell that must show the bug, or of a control.
    pub fn awaits_evidence(&self, is_due: bool) -> bool {
        let has_failed = self.step_end.is_some_and(|end| end.has_failed);
        let is_undecided = match is_due {
            true => has_failed && self.of_error.is_empty() && !self.unmet().is_empty(),
            false => self.whole_since.is_some() && !self.has_lasted(),
        };
        self.is_trailing() && is_undecided
    }

    /// What the signature reads that the history has not caught up with since its step started.
    pub fn stale_sources(&self) -> Vec<Source> {
        let mut sources = check::sources_of(self.bug.signature.iter());
        // A step that was added where the run had none takes no time, and what was fresh before it still is.
        let is_still_fresh = |source: &Source| !source.is_polled() && self.state.is_fresh(source, 0.0);
        sources.retain(|source| !self.state.has_caught_up(source, self.began) && !is_still_fresh(source));
        sources
    }

    /// An answer that shows the check to have held, or else its latest, with the time of that.
    fn best_answer(&self, evidence: &Evidence<'_>) -> (Answer, f64) {
        let latest = match evidence.is_fresh(&self.state, self.began) {
            true => evidence.check.written.judge(&self.state),
            false => Answer::unknown("it was not asked in the step's time"),
        };
        // At the step's start any absence would hold, so a check that counts entries must hold in the end.
        let earlier = evidence.first_held.clone().filter(|_| !latest.is_met() && !evidence.check.is_cumulative());
        earlier.unwrap_or((latest, self.state.now))
    }

    /// The checks that have held at no moment, each with what was seen last.
    pub fn unmet(&self) -> Vec<String> {
        let of_cluster = self.of_cluster.iter().filter_map(|evidence| {
            let (answer, _) = self.best_answer(evidence);
            (!answer.is_met()).then(|| told(evidence.check.written, &answer.seen))
        });
        of_cluster.chain(self.of_error.iter().map(|check| told(check, NOT_IN_THE_ERROR))).collect()
    }

    /// What each check saw. `place` is the bug's among the scenario's.
    pub fn sightings(&self, place: usize) -> Vec<Sighting> {
        let mut sightings = Sightings::of(&self.bug.signature, self.state.now);
        let ended = self.step_end.map_or(self.state.now, |end| end.at);
        // What is left of these, once the others are noted, are the `error` checks that held.
        self.bug.signature.iter().for_each(|check| sightings.note(check, &Answer::met(IN_THE_ERROR), ended));
        self.of_error.iter().for_each(|check| sightings.note(check, &Answer::pending(NOT_IN_THE_ERROR), ended));
        for evidence in &self.of_cluster {
            let (answer, at) = self.best_answer(evidence);
            sightings.note(evidence.check.written, &answer, at);
        }
        sightings.told(CheckList::Signature(place), |_| true)
    }

    /// Each check of the cluster, with what was seen last.
    pub fn seen(&self) -> Vec<String> {
        self.of_cluster.iter().map(|evidence| told(evidence.check.written, &evidence.check.answer.seen)).collect()
    }
}

fn told(check: &WrittenCheck, seen: &str) -> String {
    format!("{}\n{}", check.text, indented(seen, "  ")).trim_end().to_owned()
}

#[cfg(test)]
mod tests;
