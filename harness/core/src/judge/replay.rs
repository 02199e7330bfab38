//! Judges a stored history again, by its own scenario or by an edited one.
//!
//! A replay passes on what was observed and done, and leaves out what was judged: the bounds of steps, their
//! failures and the verdict. It makes those anew, with the machines of a live run.

use std::collections::HashMap;

use indexmap::IndexSet;

use super::aliases::Aliases;
use super::pairing::{pair, require_same_checkpoint};
use super::{BugMonitor, Decision, Judge, Next, Rules, StepResult, Timetable, never_recorded};
use crate::base::Verdict;
use crate::check;
use crate::history::{Acted, Done, Entry, PhaseKind, Record, Source, State, Stop};
use crate::scenario::step::{OnFailure, Step};
use crate::scenario::{Bug, Cell};
use crate::yaml::{Invalid, Spanned};

pub struct Replay<'a, Sink> {
    cell: &'a Cell,
    judge: Judge<'a>,
    bugs: BugMonitor<'a>,
    /// The steps of the scenario that ran.
    stored: Timetable<'a>,
    /// For each step to judge, the index of the stored step in whose time it is judged.
    pairs: Vec<Option<usize>>,
    aliases: Aliases,
    state: State,
    /// It takes each entry of the history as it is judged now.
    sink: Sink,
    stage: Stage,
    /// When the latest stored step began to be prepared, while its phase lasts.
    stored_phase_began: Option<f64>,
    /// When the latest stored step started.
    stored_step_began: f64,
    /// The sources that were not observed for all the time that some check needs.
    incomplete: Vec<Source>,
}

enum Stage {
    /// The step of this index is next.
    Before(usize),
    /// `acted` is set once the stored step's action is over.
    InStep {
        index: usize,
        acted: Option<Acted>,
    },
    /// The step is judged, and ends where the stored one did.
    Judged {
        index: usize,
        result: Box<StepResult>,
    },
    /// The steps are over. The verdict is that of the latest tick.
    Deciding(Option<Decision>),
    Concluded,
    /// The rest of the history is of no concern.
    Ended,
}

impl<'a, Sink: FnMut(&Entry)> Replay<'a, Sink> {
    /// `ran` is the cell of the history's header, and `cell` is the one to judge by, which may be the same.
    pub fn new(
        ran: &'a Cell,
        cell: &'a Cell,
        last_step: Option<&'a str>,
        rules: &'a Rules,
        sink: Sink,
    ) -> Result<Self, Invalid> {
        let stored = Timetable::of(ran);
        let pairs = if std::ptr::eq(ran, cell) {
            (0..stored.steps.len()).map(Some).collect()
        } else {
            require_same_checkpoint(ran, cell)?;
            pair(ran, cell)?
        };
        let judge = Judge::new(cell, rules, last_step);
        Ok(Self {
            cell,
            stage: Stage::at(judge.first()),
            judge,
            bugs: BugMonitor::new(cell, rules.time_scale),
            stored,
            pairs,
            aliases: Aliases::between(ran, cell),
            state: State::default(),
            sink,
            stored_phase_began: None,
            stored_step_began: 0.0,
            incomplete: Vec::new(),
        })
    }

    /// For the number of each step, that of the stored step in whose time it is judged.
    pub fn stored_numbers(&self) -> HashMap<usize, usize> {
        let steps = self.judge.timetable.steps.iter().zip(&self.pairs);
        steps.filter_map(|((number, _), stored)| Some((*number, self.stored.steps[(*stored)?].0))).collect()
    }

    /// Judges the entries. It returns the state that they led to, and whether they went as far as the cell's end.
    pub fn run(mut self, entries: impl Iterator<Item = Entry>) -> (State, bool) {
        for entry in entries {
            let copies = self.aliases.copies_of(&entry);
            [entry].into_iter().chain(copies).for_each(|entry| self.take(entry));
            if matches!(self.stage, Stage::Ended) {
                return (self.state, true);
            }
        }
        (self.state, false)
    }

    fn take(&mut self, entry: Entry) {
        let at = entry.at;
        match &entry.record {
            Record::PhaseStarted { kind: PhaseKind::Step { .. }, .. } => self.stored_phase_began = Some(at),
            Record::PhaseEnded { .. } if self.stored_phase_began.take().is_some() => {}
            Record::Failed(failed) if failed.number.is_some() => {}
            Record::Checked(_) => {}
            Record::StepStarted { number, .. } => {
                if let Some(stored) = self.stored.steps.iter().position(|(own, _)| own == number) {
                    self.reach(Some(stored), at);
                    self.stored_step_began = at;
                }
            }
            Record::StepActed(stored) => {
                if let Stage::InStep { acted, .. } = &mut self.stage {
                    *acted = Some((**stored).clone());
                }
                self.emit(entry);
            }
            Record::Tick {} => {
                self.emit(entry);
                self.tick();
            }
            Record::StepEnded { .. } => self.end_step(at),
            Record::Concluded { .. } => self.reach(None, at),
            Record::Ended { .. } => {
                self.emit(entry);
                self.stage = Stage::Ended;
            }
            _ => self.emit(entry),
        }
    }

    fn emit(&mut self, entry: Entry) {
        self.state.apply(&entry);
        self.judge.feed(&entry);
        self.bugs.feed(&entry);
        (self.sink)(&entry);
    }

    fn emit_at(&mut self, at: f64, record: Record) {
        self.emit(Entry { at, record });
    }

    fn tick(&mut self) {
        let is_waiting = self.judge.expect().is_some_and(|expect| expect.result().is_none());
        match &mut self.stage {
            Stage::InStep { index, acted } => {
                let index = *index;
                let Some(mut acted) = acted.take() else { return };
                if (acted.acts || !is_waiting) && !self.judge.followed(&acted).is_empty() {
                    self.stage = Stage::InStep { index, acted: Some(acted) };
                    return;
                }
                acted.preparation = acted.preparation.map(|stop| self.unprepared(index, stop));
                // An edited wait may go on through the stored `expect` steps that follow.
                let may_go_on = sampled_while_holding(self.judge.step(index)).is_empty();
                if acted.acts || acted.preparation.is_some() || !is_waiting || !may_go_on {
                    self.close_step(index, &acted);
                }
            }
            Stage::Deciding(_) => self.stage = Stage::Deciding(Some(self.decide())),
            _ => {}
        }
    }

    /// The stored step never acted, since a probe of it could not start. That says nothing of a step without that probe.
    fn unprepared(&self, index: usize, stop: Stop) -> Stop {
        let running = self.judge.timetable.running_in(index);
        let has_every_probe = |stored| self.stored.running_in(stored).iter().all(|source| running.contains(source));
        match stop {
            Stop::Failed(failure) if !self.pairs[index].is_some_and(has_every_probe) => Stop::Broken(
                failure.under("the stored run never took this step, since a check of its own could not start:"),
            ),
            stop => stop,
        }
    }

    /// Goes as far as it can at a bound: the start of this stored step, or with `None` the end of them all.
    fn reach(&mut self, bound: Option<usize>, at: f64) {
        let is_quiet = bound.is_some_and(|stored| !self.stored.steps[stored].1.acts());
        loop {
            match &mut self.stage {
                Stage::InStep { .. } if is_quiet => return,
                Stage::InStep { index, .. } => {
                    let index = *index;
                    self.close_step(index, &Acted::default());
                }
                Stage::Judged { .. } => self.end_step(at),
                Stage::Before(index) => {
                    let index = *index;
                    match (self.pairs[index], bound) {
                        (Some(own), Some(stored)) if own > stored => return,
                        (Some(own), Some(stored)) if own == stored => {
                            if self.open_step(index, Some(stored), at) {
                                return;
                            }
                        }
                        _ if self.judge.step(index).acts() => {
                            self.abort(index, &Stop::broken("the stored run ended before this step"), at)
                        }
                        _ => self.judge_at_bound(index, at),
                    }
                }
                Stage::Deciding(_) | Stage::Concluded if is_quiet => return,
                Stage::Deciding(latest) => {
                    let latest = latest.take().filter(|_| bound.is_none());
                    let decision = latest.unwrap_or_else(|| self.decide());
                    decision.records().for_each(|record| self.emit_at(at, record));
                    self.stage = Stage::Concluded;
                }
                // A live run would have ended here, and not taken the step that the stored one takes now.
                Stage::Concluded if bound.is_some() => {
                    self.emit_at(at, Record::Ended { stop: None, interrupted: false, entries: 0 });
                    self.stage = Stage::Ended;
                }
                Stage::Concluded | Stage::Ended => return,
            }
        }
    }

    /// Judges an `expect` that has no stored step of its own. It stays open if its checks do not hold at once.
    fn judge_at_bound(&mut self, index: usize, at: f64) {
        if self.open_step(index, None, at)
            && let Some(expect) = self.judge.expect()
        {
            expect.look_once(at);
            if expect.result().is_some() {
                self.close_step(index, &Acted::default());
            }
        }
    }

    /// Returns whether the step can be judged. If not, the cell has ended with an error.
    fn open_step(&mut self, index: usize, stored: Option<usize>, at: f64) -> bool {
        if let Err(stop) = self.require_recorded(index, stored) {
            self.abort(index, &stop, at);
            return false;
        }
        let prepared_from = stored.and(self.stored_phase_began).unwrap_or(at);
        self.emit_at(prepared_from, self.judge.phase_started(index));
        self.emit_at(at, self.judge.step_started(index));
        self.judge.open_step(index, &self.state);
        if let Some(expect) = self.judge.expect().filter(|_| stored.is_none()) {
            expect.accept_polls_from(self.stored_step_began);
        }
        self.stage = Stage::InStep { index, acted: None };
        true
    }

    /// An `expect` finds out by itself what was not observed at its moment. This is about what had to be observed
    /// over time, in the stored step of this index.
    fn require_recorded(&mut self, index: usize, stored: Option<usize>) -> Done {
        let timetable = &self.judge.timetable;
        let step = timetable.steps[index].1;

        let baseline = timetable.baseline_before(index).into_iter();
        self.incomplete.extend(baseline.filter(|source| !self.state.is_fresh(source, 0.0)));

        let was_watched = stored.map_or(Vec::new(), |stored| self.stored.watched_in(stored));
        let was_checked = stored.map_or(Vec::new(), |stored| check::sources_of(self.stored.steps[stored].1.checks()));
        if let Some(stored) = stored {
            let was_running = self.stored.running_in(stored);
            self.incomplete
                .extend(timetable.running_in(index).into_iter().filter(|source| !was_running.contains(source)));
        }
        let is_missing = |source: &&Source| match stored {
            Some(_) if was_watched.contains(source) || source.must_run() => false,
            Some(_) if source.is_polled() => true,
            _ => !self.state.has_caught_up(source, 0.0),
        };
        let watched = timetable.watched_in(index);
        let mut missing: IndexSet<_> = watched.iter().filter(is_missing).cloned().collect();
        missing.extend(sampled_while_holding(step).into_iter().filter(|source| !was_checked.contains(source)));
        let read = [watched, check::sources_of(step.checks())].concat();
        missing.extend(read.into_iter().filter(|source| self.incomplete.contains(source)));
        if missing.is_empty() { Ok(()) } else { Err(never_recorded(&Vec::from_iter(missing))) }
    }

    fn abort(&mut self, index: usize, stop: &Stop, at: f64) {
        self.emit_at(at, self.judge.broken_at(index, stop));
        self.stage = Stage::Concluded;
    }

    fn close_step(&mut self, index: usize, acted: &Acted) {
        let now = self.state.now;
        let step = self.judge.step(index);
        let is_due = |bug: &Spanned<Bug>| step.is_named(&bug.at) && self.cell.is(bug.when.as_ref());
        let expects_failure = matches!(step.on_failure, OnFailure::MustFail(_) | OnFailure::MayFail(_))
            || self.cell.scenario.bug.iter().any(is_due);
        let was_waited_for = acted.preparation.is_none() && !acted.interrupted;
        let warning =
            self.judge.expect().filter(|_| was_waited_for).and_then(|expect| expect.cut_off(now, expects_failure));
        if let Some(warning) = warning {
            let number = self.judge.timetable.steps[index].0;
            self.emit_at(now, Record::Warning(format!("at step {number}, {warning}")));
        }
        self.stage = Stage::Judged { index, result: Box::new(self.judge.close_step(acted)) };
    }

    /// Ends the step that has been judged, if there is one.
    fn end_step(&mut self, at: f64) {
        // The stored step is over, so what is followed past its end cannot be followed any further.
        if let Stage::InStep { index, acted: Some(acted) } = &self.stage {
            self.close_step(*index, &acted.clone());
        }
        let (index, result) = match std::mem::replace(&mut self.stage, Stage::Concluded) {
            Stage::Judged { index, result } => (index, *result),
            other => return self.stage = other,
        };
        let baseline = self.judge.timetable.baseline_of(index).into_iter();
        let polled_from = self.stored_step_began;
        self.incomplete.extend(baseline.filter(|source| !self.state.is_fresh(source, polled_from)));
        self.emit_at(at, result.record);
        let (records, next) = self.judge.count(result.result, &self.state);
        records.into_iter().for_each(|record| self.emit_at(at, record));
        self.stage = Stage::at(next);
    }

    fn decide(&self) -> Decision {
        let of_signatures = check::sources_of(self.cell.signature_checks());
        let incomplete = of_signatures.into_iter().filter(|source| self.incomplete.contains(source));
        let missing: IndexSet<_> = self.bugs.stale_sources().into_iter().chain(incomplete).collect();
        if missing.is_empty() {
            return self.bugs.decide(&self.judge.failed_steps, &self.state);
        }
        Decision::new(
            Verdict::Error,
            Some(format!("in a bug's signature, {}", never_recorded(&Vec::from_iter(missing)))),
        )
    }
}

/// What the `for` of an `expect` must ask again and again. Only a stored step with such a check has done that.
fn sampled_while_holding(step: &Step) -> Vec<Source> {
    let checks = step.action.checks().iter().filter(|_| step.hold.is_some());
    check::sources_of(checks).into_iter().filter(Source::is_sampled).collect()
}

impl Stage {
    fn at(next: Next) -> Self {
        match next {
            Next::Step(index) => Self::Before(index),
            Next::Conclude => Self::Deciding(None),
            Next::Concluded(_) => Self::Concluded,
        }
    }
}
