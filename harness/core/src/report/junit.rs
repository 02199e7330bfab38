//! junit.xml: a suite for each scenario, and a case for each cell.

use std::time::Duration;

use anyhow::Result;
use indexmap::IndexMap;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestRerun, TestSuite};

use super::{CellResult, RunResult};
use crate::base::Verdict;
use crate::base::text::printable;

pub fn render(run: &RunResult) -> Result<String> {
    let mut suites: IndexMap<&str, TestSuite> = IndexMap::new();
    for cell in &run.cells {
        suites
            .entry(&cell.scenario)
            .or_insert_with(|| TestSuite::new(printable(&cell.scenario)))
            .add_test_case(case(cell));
    }
    for gap in run.gaps() {
        let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
        status.set_message(&gap);
        suites.entry("shards").or_insert_with(|| TestSuite::new("shards")).add_test_case(TestCase::new(gap, status));
    }
    let mut report = Report::new("hopcheck");
    report.add_test_suites(suites.into_values());
    Ok(report.to_string()?)
}

fn case(cell: &CellResult) -> TestCase {
    let mut status = match cell.verdict {
        Verdict::Passed | Verdict::Reproduced => TestCaseStatus::success(),
        Verdict::Skipped => TestCaseStatus::skipped(),
        Verdict::Failed | Verdict::NotReproduced => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Verdict::Error => TestCaseStatus::non_success(NonSuccessKind::Error),
    };
    let explanation = printable(&cell.explanation());
    status
        .set_type(cell.verdict.to_string())
        .set_message(printable(cell.cause.as_deref().unwrap_or_default()))
        .set_description(&explanation);
    // Each attempt that went wrong is a rerun, but for the one that the case itself tells of.
    let attempts = cell.all_attempts();
    let clusters = attempts.iter().flat_map(|attempt| attempt.confirms.as_deref().into_iter().chain([attempt]));
    for attempt in clusters.filter(|attempt| attempt.verdict.is_bad() && attempt.folder != cell.folder) {
        let mut rerun = TestRerun::new(if attempt.verdict == Verdict::Error {
            NonSuccessKind::Error
        } else {
            NonSuccessKind::Failure
        });
        rerun
            .set_type(attempt.verdict.to_string())
            .set_message(printable(attempt.cause.as_deref().unwrap_or_default()));
        status.add_rerun(rerun);
    }
    let mut case = TestCase::new(printable(&cell.id), status);
    case.set_classname(printable(&cell.scenario))
        .set_time(Duration::try_from_secs_f64(cell.seconds).unwrap_or_default());
    let mut notes: Vec<_> = cell.warnings.iter().map(|warning| printable(&format!("warning: {warning}"))).collect();
    notes.extend(cell.origin().filter(|_| cell.verdict == Verdict::Passed));
    notes.extend(
        cell.external
            .iter()
            .filter(|_| cell.verdict == Verdict::Passed)
            .flat_map(|it| it.told())
            .map(|it| printable(&it)),
    );
    if cell.verdict == Verdict::Reproduced {
        notes.push(format!("reproduced\n{explanation}"));
    }
    if !notes.is_empty() {
        case.set_system_out(notes.join("\n"));
    }
    case
}
