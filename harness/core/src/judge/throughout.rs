//! `throughout`: checks that must hold at every moment of one or more steps.

use super::overtime::Overtime;
use super::sightings::Sightings;
use super::together;
use crate::base::TimeScale;
use crate::check::{self, Answer, Checks, Outcome, Running, WrittenCheck};
use crate::history::{
    CheckList, Done, Entry, Failure, Position, Record, Sighting, Source, State, Statement, Stop, kinds,
};

/// The checks, and a state of their own that passes through every moment since it was opened.
pub struct ThroughoutMonitor<'a> {
    /// The checks that have held so far. One that breaks is reported once.
    checks: Vec<Running<'a>>,
    state: State,
    from: Position,
    /// The checks that have broken since the last step ended, each as it stood then.
    broken: Vec<(&'a WrittenCheck, Answer)>,
    /// The moment at which the first of them broke. What broke it may be over when the step ends.
    pub broke_in: Option<State>,
    /// The first check that could not be judged since then.
    unseen: Option<Statement>,
    /// Once the window has closed: how the checks held in it, and those that are still followed.
    closed: Option<(Done, Overtime<'a>)>,
    sightings: Sightings<'a>,
    /// Every check that has broken.
    failed: Vec<&'a WrittenCheck>,
}

/// When the checks are looked at.
#[derive(Clone, Copy, PartialEq)]
enum Moment {
    During,
    StepEnded,
    WindowClosed,
}

impl<'a> ThroughoutMonitor<'a> {
    /// `state` is that of the moment at which the first step started.
    pub fn open(checks: &'a Checks, mut state: State) -> Self {
        state.ignores_events = !check::sources_of(checks.iter()).contains(&Source::kind(kinds::EVENT));
        state.open_window();
        let mut sightings = Sightings::of(checks, state.now);
        sightings.from = Some(state.now);
        let checks = checks.iter().map(|check| Running::new(check, &state)).collect();
        let mut monitor = Self {
            checks,
            from: state.position,
            state,
            broken: Vec::new(),
            broke_in: None,
            unseen: None,
            closed: None,
            sightings,
            failed: Vec::new(),
        };
        monitor.look(Moment::During);
        monitor
    }

    pub fn feed(&mut self, entry: &Entry) {
        self.state.apply(entry);
        if let Some((_, overtime)) = &mut self.closed {
            if matches!(entry.record, Record::Tick {}) {
                overtime.look(&self.state, &mut self.sightings);
            }
        } else if !entry.record.is_bookkeeping() {
            self.checks.iter_mut().for_each(|check| check.follow(entry, &self.state));
            self.look(Moment::During);
        }
    }

    /// Closes the window, unless it is closed. The history must have caught up with the checks' sources.
    pub fn close(&mut self, time_scale: TimeScale) {
        if self.closed.is_none() {
            let result = self.report(true);
            self.closed = Some((result, Overtime::new(std::mem::take(&mut self.checks), self.state.now, time_scale)));
        }
    }

    /// The checks that are followed past the window's end.
    pub fn overtime(&self) -> Option<&Overtime<'a>> {
        self.closed.as_ref().map(|(_, overtime)| overtime)
    }

    /// Says how the checks have held since the last step ended. The history must have caught up with their sources.
    pub fn end_step(&mut self) -> Done {
        match &self.closed {
            Some((result, overtime)) => together(result.clone(), overtime.result()),
            None => self.report(false),
        }
    }

    /// How each check has held so far. `end_step` must have come first.
    pub fn sightings(&self, list: CheckList) -> Vec<Sighting> {
        self.sightings.told(list, |check| {
            self.failed.iter().any(|failed| std::ptr::eq(*failed, check))
                || self.overtime().is_some_and(|overtime| overtime.has_failed(check))
        })
    }

    fn report(&mut self, is_last: bool) -> Done {
        self.checks.iter_mut().for_each(|check| check.judge(&self.state));
        self.look(if is_last { Moment::WindowClosed } else { Moment::StepEnded });
        self.checks.iter().for_each(|check| self.sightings.note(check.written, &check.answer, self.state.now));
        note_gaps(&self.checks, &self.state, self.from, &mut self.sightings);
        let broken = std::mem::take(&mut self.broken);
        let unseen = self.unseen.take();
        if !broken.is_empty() {
            let failure = Failure::of(broken.iter().map(|(check, answer)| check::mismatch(check, answer)));
            let suspects = broken.iter().flat_map(|(_, answer)| answer.leads());
            return Err(Stop::Failed(failure.under("this did not hold throughout").suspecting(suspects)));
        }
        match unseen {
            Some(unseen) => {
                Err(Stop::Broken(Failure::of([unseen]).under("it is unknown whether this held throughout")))
            }
            None if is_last => require_no_gap(&self.checks, &self.state, self.from),
            None => Ok(()),
        }
    }

    fn look(&mut self, moment: Moment) {
        let is_over = moment == Moment::WindowClosed;
        self.checks.retain(|check| {
            let is_cumulative = check.is_cumulative();
            if check.answer.is_met() || check.answer.is_undecided() || (is_cumulative && moment == Moment::During) {
                return true;
            }
            let mut answer = check.answer.clone();
            match answer.outcome {
                // What must occur may still do so, until the last step ends.
                Outcome::Pending | Outcome::Unknown if is_cumulative && !is_over => return true,
                // A watch or a log makes up for lost time, and a question does not.
                Outcome::Unknown if !is_over && !is_only_polled(check.written) => return true,
                Outcome::Unknown | Outcome::Void => {
                    self.sightings.note_gap(check.written, &answer.seen, self.state.now);
                    self.unseen.get_or_insert_with(|| check::mismatch(check.written, &answer));
                    return true;
                }
                _ if is_cumulative => {}
                _ => answer.seen = format!("at {:.1}s: {}", self.state.now, answer.seen),
            }
            self.broke_in.get_or_insert_with(|| self.state.clone());
            self.sightings.note(check.written, &check.answer, self.state.now);
            self.failed.push(check.written);
            self.broken.push((check.written, answer));
            false
        })
    }
}

fn is_only_polled(check: &WrittenCheck) -> bool {
    check::sources(check.check()).iter().all(Source::is_polled)
}

/// Notes the checks that are met now, and were not watched for all their time.
pub fn note_gaps(checks: &[Running<'_>], state: &State, from: Position, sightings: &mut Sightings<'_>) {
    for check in checks.iter().filter(|check| check.answer.is_met() || check.answer.is_undecided()) {
        if let Err(gap) = require_no_gap(std::slice::from_ref(check), state, from) {
            sightings.note_gap(check.written, &gap.to_string(), state.now);
        }
    }
}

/// Events are still there after a gap in a watch. The states that objects passed through are not.
pub fn require_no_gap(checks: &[Running<'_>], state: &State, from: Position) -> Done {
    let of_moments = checks.iter().filter(|check| !check.is_cumulative());
    for source in check::sources_of(of_moments.map(|check| check.written)) {
        if let Source::Kind(kind) = source
            && !state.is_forbidden(&kind.key())
            && state.has_gap(&kind.key(), from)
        {
            return Err(Stop::broken(format!(
                "the watch of {} had a gap, so it is unknown whether the checks held throughout",
                kind.kind
            )));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests;
