//! junit.xml: a suite for each scenario, and a case for each cell; or a suite for each cell, with its steps.

use std::time::Duration;

use anyhow::Result;
use indexmap::IndexMap;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestRerun, TestSuite};
use serde::{Deserialize, Serialize};

use super::evidence::{Evidence, Kind, Status, Step};
use super::{CellResult, RunResult};
use crate::base::Verdict;
use crate::base::text::{clipped, excerpt, printable};

/// How many lines a step's case has of each output.
const MOST_LINES: usize = 20;

/// What junit.xml has a case for.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Cases {
    /// A case for each cell
    #[default]
    Cells,
    /// A case for each cell, and one for each of its steps
    Steps,
}

/// The file as it can be made from run.json alone.
pub fn render(run: &RunResult) -> Result<String> {
    let cells = run.cells.iter().filter(|_| run.junit == Cases::Steps);
    render_with(run, &cells.map(Evidence::of_result).collect::<Vec<_>>())
}

/// `evidence` is that of each cell. Only the cases of steps need it.
pub fn render_with(run: &RunResult, evidence: &[Evidence]) -> Result<String> {
    let mut suites: IndexMap<&str, TestSuite> = IndexMap::new();
    for (index, cell) in run.cells.iter().enumerate() {
        let (name, steps) = match run.junit {
            Cases::Cells => (&cell.scenario, &[][..]),
            Cases::Steps => (&cell.id, &evidence[index].steps[..]),
        };
        let suite = suites.entry(name).or_insert_with(|| TestSuite::new(printable(name)));
        // The cell keeps its own case, since a verdict such as `not-reproduced` is no step's.
        suite.add_test_case(case(cell));
        suite.add_test_cases(steps.iter().filter(|step| step.number.is_some()).map(|step| case_of_step(cell, step)));
        // The cell's time includes that of its steps.
        if run.junit == Cases::Steps {
            suite.set_time(Duration::try_from_secs_f64(cell.seconds).unwrap_or_default());
        }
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

fn case_of_step(cell: &CellResult, step: &Step) -> TestCase {
    let mut status = match step.status {
        Status::Passed | Status::Allowed | Status::Reproduced => TestCaseStatus::success(),
        Status::Skipped | Status::NotRun | Status::Earlier => TestCaseStatus::skipped(),
        Status::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Status::Error | Status::Unfinished | Status::Undecided => TestCaseStatus::non_success(NonSuccessKind::Error),
    };
    let failure =
        step.parts.iter().find(|part| part.kind == Kind::Failure).map(|part| excerpt(&part.body, 3 * MOST_LINES));
    let counted = cell.failures.iter().find(|counted| counted.step == step.title);
    let cause = counted.and_then(|counted| counted.diagnosis.as_ref()).filter(|diagnosis| !diagnosis.inconclusive);
    let message = cause.map(|diagnosis| diagnosis.cause.as_str()).or(failure.as_deref()).unwrap_or(step.status.words());
    status.set_message(printable(&clipped(&message.split_whitespace().collect::<Vec<_>>().join(" "), 400)));
    let told = failure.into_iter().chain(counted.into_iter().flat_map(super::causes::told)).collect::<Vec<_>>();
    status.set_description(printable(&told.join("\n")));
    let mut case = TestCase::new(printable(&step.title), status);
    case.set_classname(printable(&cell.id));
    case.set_time(Duration::try_from_secs_f64(step.seconds.unwrap_or_default()).unwrap_or_default());
    let parts = step.parts.iter().filter(|part| part.kind != Kind::Plumbing);
    let texts = [step.outcome()].into_iter().chain(parts.map(|part| part.text(|text| excerpt(text, MOST_LINES))));
    case.set_system_out(printable(&texts.collect::<Vec<_>>().join("\n")));
    case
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
