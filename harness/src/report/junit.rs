//! junit.xml: a suite for each scenario, and a case for each cell.

use std::time::Duration;

use anyhow::Result;
use indexmap::IndexMap;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::{CellResult, RunResult};
use crate::run::Verdict;
use crate::text::printable;

pub fn render(run: &RunResult) -> Result<String> {
    let mut suites: IndexMap<&str, TestSuite> = IndexMap::new();
    for cell in &run.cells {
        suites.entry(&cell.scenario).or_insert_with(|| TestSuite::new(&cell.scenario)).add_test_case(case(cell));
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
    let mut case = TestCase::new(printable(&cell.id), status);
    case.set_classname(&cell.scenario).set_time(Duration::from_secs_f64(cell.seconds));
    let mut notes: Vec<_> = cell.warnings.iter().map(|warning| printable(&format!("warning: {warning}"))).collect();
    if cell.verdict == Verdict::Reproduced {
        notes.push(format!("reproduced\n{explanation}"));
    }
    if !notes.is_empty() {
        case.set_system_out(notes.join("\n"));
    }
    case
}
