//! Judging: state machines that are fed a history's entries, and read no clock and no cluster.
//!
//! A live run and `hopcheck judge` feed the same machines, so the same history gives the same verdict.

mod aliases;
mod bug;
mod expect;
mod give_up;
mod pairing;
mod replay;
mod steps;
#[cfg(test)]
mod tests;
mod throughout;
mod timetable;

pub use bug::{BugMonitor, Decision};
pub use expect::Expect;
pub use give_up::GiveUpTimer;
pub use replay::Replay;
pub use steps::{Judge, Next, StepResult};
pub use timetable::Timetable;

use crate::base::TimeScale;
use crate::check::WrittenCheck;
use crate::diagnosis::{Signatures, diagnose};
use crate::history::{Done, FailedStep, Failure, Redactor, State, Stop};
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
        FailedStep { step: "start".into(), number: None, name: None, message: failure.to_string(), diagnosis }
    }
}

/// A secret is removed from all that is recorded, so its absence there would prove nothing.
pub fn refuse_secrets<'a>(checks: impl IntoIterator<Item = &'a WrittenCheck>, redactor: &Redactor) -> Done {
    let reads_text = |check: &WrittenCheck| check.check().facets().searches_text;
    match checks.into_iter().find(|check| reads_text(check) && redactor.clean(&check.text) != check.text) {
        Some(check) => Err(Stop::broken(format!(
            "{} looks for a secret, and secrets are removed before anything is judged; use `exec` with grep",
            check.text
        ))),
        None => Ok(()),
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
