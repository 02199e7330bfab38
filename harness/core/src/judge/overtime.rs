//! Follows checks that were undecided when their time ended, so that none passes by being cut short.
//!
//! An open outage is followed until it closes or breaks its budget. What is unproven gets a little more time, since a
//! controller may be about to catch up.

use std::time::Duration;

use super::sightings::Sightings;
use crate::base::TimeScale;
use crate::check::{self, Outcome, Running, WrittenCheck};
use crate::history::{Done, Failure, Source, State, Stop};

const TIME_FOR_PROOF: Duration = Duration::from_secs(10);

pub struct Overtime<'a> {
    /// The checks that are not yet met.
    checks: Vec<Running<'a>>,
    proof_due_at: f64,
    now: f64,
}

impl<'a> Overtime<'a> {
    pub fn new(mut checks: Vec<Running<'a>>, now: f64, time_scale: TimeScale) -> Self {
        checks.retain(|check| check.answer.is_undecided());
        Self { checks, proof_due_at: now + time_scale.of(TIME_FOR_PROOF).as_secs_f64(), now }
    }

    /// Judges the checks that are still followed.
    pub fn look(&mut self, state: &State, sightings: &mut Sightings<'_>) {
        let is_proof_due = self.now >= self.proof_due_at;
        for check in self.checks.iter_mut().filter(|check| is_followed(check, is_proof_due)) {
            check.judge(state);
            sightings.note(check.written, &check.answer, state.now);
        }
        self.checks.retain(|check| !check.answer.is_met());
        self.now = state.now;
    }

    /// Whether this check has been followed, and has failed.
    pub fn has_failed(&self, check: &WrittenCheck) -> bool {
        self.checks.iter().any(|own| std::ptr::eq(own.written, check)) && matches!(self.result(), Err(Stop::Failed(_)))
    }

    /// The checks that more time may yet decide.
    pub fn followed(&self) -> impl Iterator<Item = &Running<'a>> {
        self.checks.iter().filter(|check| is_followed(check, self.now >= self.proof_due_at))
    }

    /// What those read.
    pub fn sources(&self) -> Vec<Source> {
        check::sources_of(self.followed().map(|check| check.written))
    }

    pub fn is_over(&self) -> bool {
        self.followed().next().is_none()
    }

    /// How the checks have come out. One that is still open is unknown, as in a stored run that holds no more.
    pub fn result(&self) -> Done {
        if self.checks.is_empty() {
            return Ok(());
        }
        let failure = Failure::of(self.checks.iter().map(|check| check::mismatch(check.written, &check.answer)));
        let is_unknown =
            |check: &Running<'_>| matches!(check.answer.outcome, Outcome::Open | Outcome::Unknown | Outcome::Void);
        if self.checks.iter().all(is_unknown) {
            return Err(Stop::Broken(failure.under("it is unknown how this ended")));
        }
        let suspects = self.checks.iter().flat_map(|check| check.answer.leads());
        Err(Stop::Failed(
            failure.under("this was followed past the end of its time, and did not hold").suspecting(suspects),
        ))
    }
}

fn is_followed(check: &Running<'_>, is_proof_due: bool) -> bool {
    match check.answer.outcome {
        Outcome::Open => true,
        Outcome::Unproven => !is_proof_due,
        _ => false,
    }
}
