//! How one cell came out on one night.

use crate::base::Verdict;
use crate::report::attempts::{is_as_expected, is_finding};
use crate::report::{Attempt, CellResult};

/// A verdict, or one of the three cases that a verdict alone would misstate.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Passed,
    Reproduced,
    Flaky,
    Failed,
    NotReproduced,
    Error,
    Unfinished,
    Skipped,
    NotRun,
}

/// The first attempt that had a finding, if another attempt came out as the scenario says.
///
/// An error says nothing of the upgrade, so a pass after one is no flake here.
pub fn flaky_attempt(cell: &CellResult) -> Option<Attempt> {
    let attempts = cell.all_attempts();
    let clusters = || attempts.iter().flat_map(|one| std::iter::successors(Some(one), |one| one.confirms.as_deref()));
    let finding = clusters().find(|one| is_finding(one.verdict))?;
    clusters().any(|one| is_as_expected(one.verdict)).then(|| finding.clone())
}

impl Outcome {
    pub fn of(cell: Option<&CellResult>) -> Self {
        let Some(cell) = cell else { return Self::NotRun };
        match cell.verdict {
            Verdict::Passed | Verdict::Reproduced if flaky_attempt(cell).is_some() => Self::Flaky,
            Verdict::Passed => Self::Passed,
            Verdict::Reproduced => Self::Reproduced,
            Verdict::Failed => Self::Failed,
            Verdict::NotReproduced => Self::NotReproduced,
            Verdict::Error if cell.finished => Self::Error,
            Verdict::Error => Self::Unfinished,
            Verdict::Skipped => Self::Skipped,
        }
    }

    pub fn name(self) -> &'static str {
        self.words().0
    }

    /// A colour alone would not tell everyone.
    pub fn mark(self) -> &'static str {
        self.words().1
    }

    /// How the legend explains it.
    pub fn meaning(self) -> &'static str {
        self.words().2
    }

    fn words(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Passed => ("passed", "\u{2713}", "passed"),
            Self::Reproduced => ("reproduced", "R", "reproduced its bug"),
            Self::Flaky => ("flaky", "~", "failed in only some attempts"),
            Self::Failed => ("failed", "\u{2717}", "failed"),
            Self::NotReproduced => ("not-reproduced", "N", "did not reproduce its bug"),
            Self::Error => ("error", "!", "error of the harness"),
            Self::Unfinished => ("unfinished", "?", "unfinished"),
            Self::Skipped => ("skipped", "\u{2013}", "skipped"),
            Self::NotRun => ("not-run", "\u{b7}", "not run"),
        }
    }
}
