//! `expect`: waits for a moment at which all checks hold, and then watches that they go on holding.

use std::time::Duration;

use humantime::format_duration;

use super::overtime::Overtime;
use super::sightings::Sightings;
use super::throughout::{note_gaps, require_no_gap};
use super::{GiveUpTimer, Rules, never_recorded};
use crate::check::{self, Answer, Checks, Outcome, Running};
use crate::history::{CheckList, Done, Entry, Failure, Position, Record, Sighting, Source, Standing, State, Stop};

/// These outcomes cannot change, so they end a wait.
const FINAL: [Outcome; 2] = [Outcome::Impossible, Outcome::Void];
/// These outcomes say that a check was seen not to hold.
const BROKEN: [Outcome; 3] = [Outcome::Pending, Outcome::Stuck, Outcome::Impossible];
/// How long the faults of a step with `for` wait for its checks to hold.
const HEAD_START: Duration = Duration::from_secs(30);

/// The checks of one wait, and a state of their own that passes through every moment of the history.
pub struct Expect<'a> {
    written: &'a Checks,
    rules: &'a Rules,
    /// A wait with no deadline never gives up either.
    within: Option<Duration>,
    hold: Option<Duration>,
    sources: Vec<Source>,
    /// A source that must be asked counts only if it was asked at this time or later.
    polled_from: f64,
    began: f64,
    /// When its sources were first fresh.
    first_judged: f64,
    state: State,
    checks: Vec<Running<'a>>,
    timer: GiveUpTimer,
    stage: Stage<'a>,
    sightings: Sightings<'a>,
    /// Where the checks began to hold, if they must go on holding.
    held_from: Option<Position>,
}

enum Stage<'a> {
    /// Nothing is judged until every source is fresh, so that nothing can pass by being stale.
    Stale,
    Waiting,
    /// The checks held at `met_at`, but those of these indices by a state that may be a flicker.
    Settling {
        met_at: f64,
        until: f64,
        unsettled: Vec<usize>,
    },
    /// The checks held at this time. Entries from just before it may still be on their way, and one too many is final.
    Confirming {
        met_at: f64,
    },
    Holding {
        met_at: f64,
        from: Position,
    },
    Overtime(Overtime<'a>),
    Ended(Done),
}

impl<'a> Expect<'a> {
    /// The wait of a step, which begins at the moment of `state`. The time scale stretches `within` and not `hold`.
    pub fn new(
        checks: &'a Checks,
        within: Option<Duration>,
        hold: Option<Duration>,
        state: State,
        rules: &'a Rules,
    ) -> Self {
        Self {
            written: checks,
            rules,
            within: within.map(|within| rules.time_scale.of(within)),
            hold,
            sources: check::sources_of(checks.iter()),
            polled_from: state.now,
            began: state.now,
            first_judged: state.now,
            sightings: Sightings::of(checks, state.now),
            state,
            checks: Vec::new(),
            timer: GiveUpTimer::default(),
            stage: Stage::Stale,
            held_from: None,
        }
    }

    /// Lets the wait use what was asked since an earlier time, as a replay must, since it cannot ask again.
    pub(super) fn accept_polls_from(&mut self, time: f64) {
        self.polled_from = time;
    }

    pub fn sources(&self) -> &[Source] {
        &self.sources
    }

    /// Whether it cannot go on at `now` until the history has caught up with all its sources.
    pub fn needs_catch_up(&self, now: f64) -> bool {
        match self.stage {
            Stage::Stale | Stage::Confirming { .. } => true,
            Stage::Holding { met_at, .. } => now >= self.end_of_hold(met_at),
            Stage::Settling { until, .. } => now >= until,
            Stage::Waiting | Stage::Overtime(_) | Stage::Ended(_) => false,
        }
    }

    /// Whether faults should wait, so that they fall into the hold and not before it.
    ///
    /// Checks that stay unmet may be waiting for what those very faults do, so this ends well before the deadline.
    pub fn may_soon_hold(&self) -> bool {
        let patience = self.rules.time_scale.of(HEAD_START).min(self.within.unwrap_or_default() / 2);
        match self.stage {
            Stage::Stale => true,
            Stage::Waiting => self.state.now - self.began < patience.as_secs_f64() && !self.timer.is_running(),
            _ => false,
        }
    }

    /// How the wait ended, once it has.
    pub fn result(&self) -> Option<&Done> {
        match &self.stage {
            Stage::Ended(result) => Some(result),
            _ => None,
        }
    }

    /// What each check saw: when they all held, or else when the wait ended.
    pub(super) fn sightings(&mut self) -> Vec<Sighting> {
        let has_passed = matches!(self.result(), Some(Ok(())));
        if !has_passed {
            self.note_answers();
        }
        let has_failed = matches!(self.result(), Some(Err(Stop::Failed(_))));
        let mut sightings = self.sightings.told(CheckList::Expect, |_| has_failed);
        // The wait was cut short while all was well, so no check has been shown to hold as the step asks.
        if !has_passed && sightings.iter().all(|sighting| sighting.standing == Standing::Held) {
            sightings.iter_mut().for_each(|sighting| sighting.standing = Standing::Unknown);
        }
        sightings
    }

    fn note_answers(&mut self) {
        self.checks.iter().for_each(|check| self.sightings.note(check.written, &check.answer, self.state.now));
        if let Some(from) = self.held_from {
            note_gaps(&self.checks, &self.state, from, &mut self.sightings);
        }
    }

    /// What the wait is waiting for.
    pub fn status(&self) -> Option<Answer> {
        match (&self.stage, self.hold) {
            (Stage::Holding { .. }, Some(hold)) => {
                Some(Answer::pending(format!("holding for {}", format_duration(hold))))
            }
            (Stage::Overtime(overtime), _) => overtime.followed().next().map(|check| check.answer.clone()),
            _ => self.unmet().next().map(|check| check.answer.clone()),
        }
    }

    pub fn feed(&mut self, entry: &Entry) {
        if self.result().is_some() {
            return;
        }
        self.state.apply(entry);
        if matches!(entry.record, Record::Tick {}) {
            return self.tick(entry.at);
        }
        self.checks.iter_mut().for_each(|check| check.follow(entry, &self.state));
        match self.stage {
            Stage::Waiting if self.is_met() => {
                // The checks that count entries were last judged at a tick.
                self.judge_all();
                self.leave_waiting_if_met();
            }
            Stage::Settling { ref unsettled, .. } if !self.are_met(unsettled) => self.stage = Stage::Waiting,
            Stage::Holding { met_at, .. } if self.has(&BROKEN) || self.has_missed_a_sample() => {
                self.judge_all();
                self.end_if_broken(met_at);
            }
            _ => {}
        }
    }

    /// Judges all the checks as they stand at `now`, and lets deadlines pass.
    pub fn tick(&mut self, now: f64) {
        self.state.now = now;
        match self.stage {
            Stage::Stale if self.stale_sources().is_empty() => {
                self.checks = self.written.iter().map(|check| Running::new(check, &self.state)).collect();
                self.first_judged = now;
                self.stage = Stage::Waiting;
                self.wait();
            }
            Stage::Waiting => {
                self.judge_all();
                self.wait();
            }
            Stage::Settling { met_at, until, .. } if self.has_caught_up(until) => self.accept(met_at),
            Stage::Confirming { met_at } if self.has_caught_up(met_at) => self.confirm(),
            Stage::Overtime(ref mut overtime) => {
                overtime.look(&self.state, &mut self.sightings);
                if overtime.is_over() {
                    self.stage = Stage::Ended(overtime.result());
                }
            }
            Stage::Holding { met_at, from } => {
                self.judge_all();
                if self.has_caught_up(self.end_of_hold(met_at)) && self.unmet().all(|check| check.answer.is_undecided())
                {
                    match require_no_gap(&self.checks, &self.state, from) {
                        Ok(()) => self.pass_once_decided(),
                        gap => self.stage = Stage::Ended(gap),
                    }
                } else if self.has_caught_up(self.end_of_hold(met_at)) {
                    self.end_hold(met_at);
                } else {
                    self.end_if_broken(met_at);
                }
            }
            Stage::Stale | Stage::Settling { .. } | Stage::Confirming { .. } | Stage::Ended(_) => {}
        }
    }

    /// Judges the checks at a bound between two stored steps, where no entry is on its way.
    pub(super) fn look_once(&mut self, now: f64) {
        self.tick(now);
        // A stored run cannot be made to wait, and the state has lasted for as long as that run shows.
        if let Stage::Settling { met_at, .. } = self.stage {
            self.accept(met_at);
        }
        if matches!(self.stage, Stage::Confirming { .. }) {
            self.confirm();
        }
    }

    /// Ends a wait that the stored run holds no more of. It returns a warning if more time could have mattered.
    ///
    /// Such a wait fails, unless the scenario `expects_failure` of it. That would then pass on a guess.
    pub(super) fn cut_off(&mut self, now: f64, expects_failure: bool) -> Option<String> {
        self.look_once(now);
        let mut warning = None;
        let stop = match self.stage {
            Stage::Ended(_) | Stage::Settling { .. } | Stage::Confirming { .. } => return None,
            Stage::Overtime(ref overtime) => overtime.result().err()?,
            Stage::Stale => never_recorded(&self.stale_sources()),
            Stage::Holding { met_at, .. } => {
                let recorded = self.sources.iter().map(|source| self.state.caught_up_to(source)).fold(now, f64::min);
                Stop::broken(format!(
                    "the checks must hold for {}, and this run recorded only {:.1}s of that; run the scenario to record it",
                    format_duration(self.hold.unwrap_or_default()),
                    (recorded - met_at).max(0.0)
                ))
            }
            Stage::Waiting => {
                let recorded = now - self.first_judged;
                let within = format_duration(self.within.unwrap_or_default());
                let shortfall = format!("this run holds {recorded:.1}s of the {within} that a live run would wait");
                match self.stop(Some(format!("after the {recorded:.1}s that were recorded"))) {
                    Stop::Failed(failure) if expects_failure => Stop::Broken(failure.under(format!(
                        "it is unknown whether this would fail as the scenario expects, since {shortfall}; \
                         shorten `within`, or run the scenario"
                    ))),
                    stop => {
                        warning = Some(shortfall);
                        stop
                    }
                }
            }
        };
        self.stage = Stage::Ended(Err(stop));
        warning
    }

    fn stale_sources(&self) -> Vec<Source> {
        let is_fresh =
            |source: &Source| self.state.is_fresh(source, if source.is_polled() { self.polled_from } else { 0.0 });
        self.sources.iter().filter(|source| !is_fresh(source)).cloned().collect()
    }

    fn has_caught_up(&self, time: f64) -> bool {
        self.sources.iter().all(|source| self.state.has_caught_up(source, time))
    }

    fn end_of_hold(&self, met_at: f64) -> f64 {
        met_at + self.hold.unwrap_or_default().as_secs_f64()
    }

    fn unmet(&self) -> impl Iterator<Item = &Running<'a>> {
        self.checks.iter().filter(|check| !check.answer.is_met())
    }

    fn is_met(&self) -> bool {
        self.unmet().next().is_none()
    }

    fn has(&self, outcomes: &[Outcome]) -> bool {
        self.checks.iter().any(|check| outcomes.contains(&check.answer.outcome))
    }

    fn judge_all(&mut self) {
        self.checks.iter_mut().for_each(|check| check.judge(&self.state));
    }

    fn are_met(&self, indices: &[usize]) -> bool {
        indices.iter().all(|index| self.checks[*index].answer.is_met())
    }

    /// A watch or a log makes up for lost time, and a question that got no answer does not.
    fn has_missed_a_sample(&self) -> bool {
        let is_sampled = |check: &Running<'_>| check::sources(check.written.check()).iter().any(Source::is_sampled);
        self.checks.iter().any(|check| check.answer.outcome == Outcome::Unknown && is_sampled(check))
    }

    fn leave_waiting_if_met(&mut self) -> bool {
        if !self.is_met() {
            return false;
        }
        let met_at = self.state.now;
        self.note_answers();
        let settles_at = |index: usize| self.checks[index].answer.settles_at.filter(|time| *time > met_at);
        let unsettled: Vec<_> = (0..self.checks.len()).filter(|index| settles_at(*index).is_some()).collect();
        match unsettled.iter().filter_map(|index| settles_at(*index)).reduce(f64::max) {
            // A fault's `once` wants the very first moment, and a hold is its own proof that a state lasts.
            Some(until) if self.within.is_some() && self.hold.is_none() => {
                self.stage = Stage::Settling { met_at, until, unsettled }
            }
            _ => self.accept(met_at),
        }
        true
    }

    /// Goes on from the moment at which the checks held.
    fn accept(&mut self, met_at: f64) {
        self.stage = if self.hold.is_some() {
            self.state.checkups.purpose = crate::history::Purpose::Hold;
            (self.sightings.from, self.held_from) = (Some(met_at), Some(self.state.position));
            Stage::Holding { met_at, from: self.state.position }
        } else if self.within.is_some() && self.checks.iter().any(Running::is_cumulative) {
            Stage::Confirming { met_at }
        } else {
            Stage::Ended(Ok(()))
        };
    }

    /// Passes, unless a check is undecided. That is then followed.
    fn pass_once_decided(&mut self) {
        // A check that has lost its sight since it held passes by what it saw then.
        for check in self.checks.iter().filter(|check| check.answer.is_met() || check.answer.is_undecided()) {
            self.sightings.note(check.written, &check.answer, self.state.now);
        }
        let overtime = Overtime::new(std::mem::take(&mut self.checks), self.state.now, self.rules.time_scale);
        self.stage = if overtime.is_over() { Stage::Ended(Ok(())) } else { Stage::Overtime(overtime) };
    }

    fn wait(&mut self) {
        if self.leave_waiting_if_met() {
            return;
        }
        let Some(within) = self.within else { return };
        let heading = if self.has(&FINAL) {
            None
        } else if self.unmet().all(|check| check.answer.outcome == Outcome::Open) {
            // The outage's own budget is the deadline.
            return;
        } else if self.state.now - self.began >= within.as_secs_f64() {
            Some(format!("after {}", format_duration(within)))
        } else if self.timer.has_run_out(self.checks.iter().map(|check| &check.answer), &self.state, self.rules) {
            Some("this will not come right by itself".to_owned())
        } else {
            return;
        };
        self.stage = Stage::Ended(Err(self.stop(heading)));
    }

    fn confirm(&mut self) {
        self.checks.retain(Running::is_cumulative);
        self.judge_all();
        if self.has(&FINAL) {
            self.checks.retain(|check| FINAL.contains(&check.answer.outcome));
            self.stage = Stage::Ended(Err(self.stop(None)));
        } else {
            self.pass_once_decided();
        }
    }

    fn end_if_broken(&mut self, met_at: f64) {
        if self.has(&BROKEN) || self.has_missed_a_sample() {
            self.end_hold(met_at);
        }
    }

    fn end_hold(&mut self, met_at: f64) {
        let held = (self.state.now - met_at) as u64;
        let how = if self.has(&BROKEN) { "it held" } else { "it could be seen" };
        let heading = format!("{how} for only {held}s of {}", format_duration(self.hold.unwrap_or_default()));
        self.stage = Stage::Ended(Err(self.stop(Some(heading))));
    }

    /// A failure if any check was seen not to hold, and an error if some merely could not be seen.
    fn stop(&self, heading: Option<String>) -> Stop {
        let mut failure = Failure::of(self.unmet().map(|check| check::mismatch(check.written, &check.answer)));
        if let Some(heading) = heading {
            failure = failure.under(heading);
        }
        // A void answer ends the wait at once, so checks that were merely pending then have not failed.
        let is_void = self.has(&[Outcome::Void]) && !self.has(&[Outcome::Impossible]);
        if is_void || self.unmet().all(|check| matches!(check.answer.outcome, Outcome::Unknown | Outcome::Open)) {
            return Stop::Broken(failure);
        }
        Stop::Failed(failure.suspecting(self.unmet().flat_map(|check| check.answer.leads())))
    }
}
