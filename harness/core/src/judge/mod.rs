//! Judging: state machines that are fed a history's entries, and read no clock and no cluster.
//!
//! A live run and `hopcheck judge` feed the same machines, so the same history gives the same verdict.

mod aliases;
mod bug;
mod doubts;
mod expect;
#[cfg(test)]
mod false_verdicts;
mod give_up;
mod overtime;
mod pairing;
mod replay;
mod sightings;
mod signature;
mod steps;
#[cfg(test)]
mod tests;
mod throughout;
mod timetable;
#[cfg(test)]
mod waits;

pub use bug::{BugMonitor, Decision};
pub use doubts::{Doubts, Outcomes, Undecided};
pub use expect::Expect;
pub use give_up::GiveUpTimer;
pub use pairing::learn_what_was_removed;
pub use replay::Replay;
pub use steps::{Judge, Next, StepResult};
pub use timetable::Timetable;

use crate::base::TimeScale;
use crate::diagnosis::{Signatures, diagnose};
use crate::history::{Done, FailedStep, Failure, State, Stop};
use crate::scenario::Cell;
use crate::yaml::Source;

/// What holds for every wait of a cell.
pub struct Rules {
    pub signatures: Signatures,
    pub time_scale: TimeScale,
    /// A wait ends before its deadline once it is hopeless.
    pub gives_up_early: bool,
}

impl Rules {
    /// `signature_files` are the files that the cell's scenario names.
    pub fn of(cell: &Cell, signature_files: &[Source], time_scale: TimeScale) -> anyhow::Result<Self> {
        let signatures = Signatures::with_sources(signature_files)?;
        Ok(Self { signatures, time_scale, gives_up_early: cell.scenario.early_verdict })
    }

    /// The failure of a cluster to start, with its cause.
    pub fn failed_start(&self, failure: &Failure, state: &State) -> FailedStep {
        let diagnosis = diagnose(state, failure, &self.signatures);
        FailedStep {
            step: "start".into(),
            number: None,
            name: None,
            message: failure.to_string(),
            diagnosis,
            changes: None,
        }
    }
}

/// Two failures are both told. A failure that was seen outweighs what could not be observed beside it.
fn together(first: Done, second: Done) -> Done {
    match (first, second) {
        (Err(Stop::Failed(first)), Err(Stop::Failed(second))) => Err(Stop::Failed(first.and(second))),
        (Err(Stop::Broken(_)), failed @ Err(Stop::Failed(_))) => failed,
        (first, second) => first.and(second),
    }
}

/// The error for checks that read what a stored run does not hold.
fn never_recorded(sources: &[crate::history::Source]) -> Stop {
    let sources: Vec<_> = sources.iter().map(ToString::to_string).collect();
    Stop::broken(format!(
        "a check reads what this run never recorded at that point: {}; run the scenario to record it",
        sources.join(", and ")
    ))
}
