//! `throughout`: checks that must hold at every moment of one or more steps.

use crate::check::{self, Answer, Checks, Outcome, Running, WrittenCheck};
use crate::history::{Done, Entry, Failure, Position, Source, State, Statement, Stop, kinds};

/// The checks, and a state of their own that passes through every moment since it was opened.
pub struct ThroughoutMonitor<'a> {
    /// The checks that have held so far. One that breaks is reported once.
    checks: Vec<Running<'a>>,
    state: State,
    from: Position,
    /// The checks that have broken since the last step ended, each as it stood then.
    broken: Vec<(&'a WrittenCheck, Answer)>,
    /// The first check that could not be judged since then.
    unseen: Option<Statement>,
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
        let checks = checks.iter().map(|check| Running::new(check, &state)).collect();
        let mut monitor = Self { checks, from: state.position, state, broken: Vec::new(), unseen: None };
        monitor.look(Moment::During);
        monitor
    }

    pub fn feed(&mut self, entry: &Entry) {
        self.state.apply(entry);
        if !entry.record.is_bookkeeping() {
            self.checks.iter_mut().for_each(|check| check.follow(entry, &self.state));
            self.look(Moment::During);
        }
    }

    /// Says how the checks have held since the last step ended. The history must have caught up with their sources.
    pub fn end_step(&mut self, is_last: bool) -> Done {
        self.checks.iter_mut().for_each(|check| check.judge(&self.state));
        self.look(if is_last { Moment::WindowClosed } else { Moment::StepEnded });
        let broken = std::mem::take(&mut self.broken);
        let unseen = self.unseen.take();
        if !broken.is_empty() {
            let failure = Failure::of(broken.iter().map(|(check, answer)| check::mismatch(check, answer)));
            let suspects = broken.into_iter().flat_map(|(_, answer)| answer.suspects);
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
            if check.answer.is_met() || (is_cumulative && moment == Moment::During) {
                return true;
            }
            let mut answer = check.answer.clone();
            match answer.outcome {
                // What must occur may still do so, until the last step ends.
                Outcome::Pending | Outcome::Unknown if is_cumulative && !is_over => return true,
                // A watch or a log makes up for lost time, and a question does not.
                Outcome::Unknown if !is_over && !is_only_polled(check.written) => return true,
                Outcome::Unknown | Outcome::Void => {
                    self.unseen.get_or_insert_with(|| check::mismatch(check.written, &answer));
                    return true;
                }
                _ if is_cumulative => {}
                _ => answer.seen = format!("at {:.1}s: {}", self.state.now, answer.seen),
            }
            self.broken.push((check.written, answer));
            false
        })
    }
}

fn is_only_polled(check: &WrittenCheck) -> bool {
    check::sources(check.check()).iter().all(Source::is_polled)
}

/// Events are still there after a gap in a watch. The states that objects passed through are not.
pub fn require_no_gap(checks: &[Running<'_>], state: &State, from: Position) -> Done {
    let of_moments = checks.iter().filter(|check| !check.is_cumulative());
    for source in check::sources_of(of_moments.map(|check| check.written)) {
        if let Source::Kind(kind) = source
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
