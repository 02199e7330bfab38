//! Several results of one cell as one: repeats, retries, merged runs, and a fresh cluster after a restored one.
//!
//! In all of them, a result that tested nothing never takes the place of one that went wrong.

use super::{Attempt, CellResult};
use crate::base::Verdict;

/// Whether the cluster was not as the scenario says.
pub(super) fn is_finding(verdict: Verdict) -> bool {
    matches!(verdict, Verdict::Failed | Verdict::NotReproduced)
}

pub(super) fn is_as_expected(verdict: Verdict) -> bool {
    matches!(verdict, Verdict::Passed | Verdict::Reproduced)
}

/// Whether `later` would hide `earlier` without showing that it was wrong.
fn would_hide(later: Verdict, earlier: Verdict) -> bool {
    match later {
        Verdict::Error => is_finding(earlier),
        Verdict::Skipped => earlier.is_bad(),
        _ => false,
    }
}

impl Attempt {
    /// Whether it had a finding from its checkpoint and none on a fresh cluster, or the reverse.
    fn is_flaky(&self) -> bool {
        let both = [self.first_verdict(), self.verdict];
        both.into_iter().any(is_finding) && both.into_iter().any(is_as_expected)
    }

    /// The verdict of the first of its clusters that tested something.
    ///
    /// Only some attempts get a second cluster, so the verdicts of those would understate how often a bug shows.
    fn first_verdict(&self) -> Verdict {
        let restored = self.confirms.as_ref().map(|restored| restored.verdict);
        restored.filter(|verdict| *verdict != Verdict::Error).unwrap_or(self.verdict)
    }
}

impl CellResult {
    /// One result for all attempts: the first of the gravest, or of retries the last unless that would hide it.
    pub fn of_attempts(mut all: Vec<Self>, are_retries: bool) -> Self {
        let attempts: Vec<_> = all.iter().map(Attempt::of).collect();
        let count =
            |verdicts: [Verdict; 2]| attempts.iter().filter(|one| verdicts.contains(&one.first_verdict())).count();
        let failed = count([Verdict::Failed, Verdict::Reproduced]);
        let clean = count([Verdict::Passed, Verdict::NotReproduced]);
        let is_mixed = all.iter().any(|attempt| is_as_expected(attempt.verdict))
            && all.iter().any(|attempt| attempt.finished && attempt.verdict.is_bad());
        let flaky = is_mixed || attempts.iter().any(Attempt::is_flaky);

        let last = all.len() - 1;
        let gravest = (0..all.len()).rev().max_by_key(|index| all[*index].verdict.gravity()).unwrap_or_default();
        let shows_last = are_retries && !would_hide(all[last].verdict, all[gravest].verdict);
        let shown = all.swap_remove(if shows_last { last } else { gravest });
        if attempts.len() == 1 {
            return Self { flaky, ..shown };
        }
        let failure_rate = (failed + clean > 0).then(|| failed as f64 / (failed + clean) as f64);
        Self { attempts, flaky, failure_rate, ..shown }
    }

    /// Both as attempts of one result, which tells of the first that had a finding.
    pub fn followed_by(self, later: Self) -> Self {
        let attempts = [self.all_attempts(), later.all_attempts()].concat();
        let has_finding = !self.failures.is_empty() && self.verdict != Verdict::Error;
        let flaky = self.flaky || later.flaky;
        Self { attempts, flaky, ..if has_finding || would_hide(later.verdict, self.verdict) { self } else { later } }
    }

    /// The result of a later run stands, unless it would hide this one. The other stays among the attempts.
    pub(super) fn merged_with(self, later: Self) -> Self {
        // A cell that was cut short counts only if a step of it had failed by then.
        let counts = |cell: &Self| cell.finished || is_finding(cell.verdict);
        let index = self.index;
        if !counts(&self) {
            return Self { index, ..later };
        }
        if !counts(&later) {
            return self;
        }
        let both = [self.verdict, later.verdict];
        let is_mixed = both.into_iter().any(Verdict::is_bad) && both.into_iter().any(is_as_expected);
        let flaky = self.flaky || later.flaky || is_mixed;
        let attempts = [self.all_attempts(), later.all_attempts()].concat();
        Self { index, flaky, attempts, ..if would_hide(later.verdict, self.verdict) { self } else { later } }
    }

    /// This result of a restored cluster, after the cell has run again on a fresh one.
    pub fn confirmed_by(mut self, mut fresh: Self) -> Self {
        let told = |cell: &Self| cell.cause.clone().unwrap_or_default();
        if is_finding(self.verdict) && would_hide(fresh.verdict, self.verdict) {
            let (verdict, cause) = (fresh.verdict, told(&fresh));
            self.warnings.push(format!("a restore may have caused this, and a fresh cluster ended {verdict}: {cause}"));
            self.warnings.extend(fresh.kept.iter().map(|cluster| format!("its fresh cluster {cluster} was kept too")));
            self.seconds += fresh.seconds;
            return self;
        }
        if fresh.verdict != self.verdict {
            let (verdict, cause) = (self.verdict, told(&self));
            fresh
                .warnings
                .push(format!("from its checkpoint it ended {verdict}, and a restore may cause that: {cause}"));
        }
        fresh.warnings.extend(self.kept.iter().map(|cluster| format!("its restored cluster {cluster} was kept too")));
        fresh.confirms = Some(Attempt::of(&self));
        fresh.flaky = Attempt::of(&fresh).is_flaky();
        fresh.include_time_of(&self, "restored");
        fresh
    }
}

#[cfg(test)]
mod tests;
