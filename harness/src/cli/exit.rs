//! Exit codes.

use hopcheck_core::base::Verdict;
use hopcheck_core::report::RunResult;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Exit {
    Success = 0,
    /// A cell is `failed` or `not-reproduced`.
    Failed = 1,
    /// Bad usage, or an invalid scenario.
    Invalid = 2,
    /// The harness or its infrastructure broke.
    Error = 3,
    NothingRan = 4,
    Interrupted = 130,
}

impl Exit {
    pub fn of(run: &RunResult, no_skips: bool) -> Self {
        let verdicts = run.cells.iter().map(|cell| cell.verdict).chain(run.gaps().into_iter().map(|_| Verdict::Error));
        exit_for(&verdicts.collect::<Vec<_>>(), no_skips)
    }
}

fn exit_for(verdicts: &[Verdict], no_skips: bool) -> Exit {
    if verdicts.contains(&Verdict::Failed) || verdicts.contains(&Verdict::NotReproduced) {
        Exit::Failed
    } else if verdicts.contains(&Verdict::Error) {
        Exit::Error
    } else if (!verdicts.is_empty() && verdicts.iter().all(|verdict| *verdict == Verdict::Skipped))
        || (no_skips && verdicts.contains(&Verdict::Skipped))
    {
        Exit::NothingRan
    } else {
        Exit::Success
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Verdict::*;

    #[test]
    fn the_exit_code_follows_the_gravest_verdict() {
        assert_eq!(exit_for(&[Passed, Reproduced, Skipped], false), Exit::Success);
        assert_eq!(exit_for(&[Passed, Skipped], true), Exit::NothingRan);
        assert_eq!(exit_for(&[Skipped], false), Exit::NothingRan);
        assert_eq!(exit_for(&[Passed, Error, Skipped], true), Exit::Error);
        assert_eq!(exit_for(&[Error, Failed], false), Exit::Failed);
        assert_eq!(exit_for(&[], true), Exit::Success, "an empty shard");
        assert_eq!(exit_for(&[NotReproduced], false), Exit::Failed);
    }
}
