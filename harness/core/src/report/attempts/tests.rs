//! No later error, skip, retry or merge hides a failure.

use std::sync::Arc;

use Verdict::*;

use super::*;
use crate::history::{AuditSight, Entry, FailedStep, PhaseKind, Record, State, Stop};
use crate::report::{Fold, RunResult, junit};
use crate::scenario::ScenarioFile;
use crate::yaml::Source;

fn unfinished() -> CellResult {
    let source = Source::new("x.yaml", "{hopcheck: 1, name: x, cluster: {version: 1.33.4}, steps: [exec: a]}");
    let cells = ScenarioFile::parse(source).unwrap().cells(&Default::default()).unwrap();
    CellResult::unfinished(&cells[0], 0, String::new())
}

fn ended(verdict: Verdict) -> CellResult {
    CellResult { verdict, finished: true, folder: format!("cells/{verdict}"), ..unfinished() }
}

fn step(number: usize) -> Record {
    Record::PhaseStarted { kind: PhaseKind::Step { number, is_upgrade: false }, title: format!("{number}. exec") }
}

fn concluded(verdict: Verdict) -> Record {
    Record::Concluded { verdict, message: (verdict != Reproduced).then(|| "later".into()) }
}

fn end(stop: Option<Stop>, interrupted: bool) -> Record {
    Record::Ended { stop: stop.map(Arc::new), interrupted, entries: 0 }
}

/// The result of a cell whose first step failed, and whose history went on with these records.
fn after_a_failure(later: Vec<Record>) -> CellResult {
    let failed = FailedStep {
        step: "1. exec".into(),
        number: Some(1),
        name: None,
        message: "boom".into(),
        diagnosis: None,
        changes: None,
    };
    let has_ended = matches!(later.last(), Some(Record::Ended { .. }));
    let mut fold = Fold::new(unfinished());
    let first = [step(1), Record::PhaseEnded { ok: false }, Record::Failed(failed.into())];
    first.into_iter().chain(later).for_each(|record| fold.feed(&Entry { at: 0.0, record }));
    fold.finish(&State::default(), has_ended).0
}

fn junit_of(cell: CellResult) -> String {
    let sample = concat!(env!("CARGO_MANIFEST_DIR"), "/../../reports/sample");
    junit::render(&RunResult { cells: vec![cell], ..RunResult::read(sample.as_ref()).unwrap() }).unwrap()
}

#[test]
fn a_failed_step_outweighs_whatever_ends_the_cell_after_it() {
    for (later, told) in [
        (vec![concluded(Error), end(None, false)], "an error ended the cell: later"),
        (vec![concluded(Skipped), end(None, false)], "the rest was skipped: later"),
        (vec![concluded(Failed), end(Some(Stop::broken("no engine")), false)], "later\nafter the failure"),
        (vec![end(Some(Stop::broken("its deadline")), false)], "its deadline"),
        (vec![end(None, true)], "interrupted"),
        (vec![], "the run ended before this cell did"),
    ] {
        let cell = after_a_failure(later);
        assert_eq!((cell.verdict, cell.cause.as_deref()), (Failed, Some("boom")), "{told}");
        assert!(cell.explanation().contains(told), "{}", cell.explanation());
        assert!(junit_of(cell).contains(r#"failures="1" errors="0""#));
    }
}

#[test]
fn an_error_after_the_expected_failure_is_an_error() {
    let mut cell = after_a_failure(vec![concluded(Reproduced), end(Some(Stop::broken("no engine")), false)]);
    assert_eq!((cell.verdict, cell.cause.as_deref()), (Error, Some("no engine")));
    cell.add_error("no disk");
    assert_eq!(cell.verdict, Error);

    let unenforced = || Record::Audit { node: "server-1".into(), sight: AuditSight::Unenforced };
    assert_eq!(after_a_failure(vec![unenforced(), concluded(Error), end(None, false)]).verdict, Error);
    let broken_step = vec![unenforced(), step(2), Record::PhaseEnded { ok: false }, concluded(Error), end(None, false)];
    assert_eq!(after_a_failure(broken_step).verdict, Failed);
}

#[test]
fn only_a_result_that_tested_something_replaces_a_failure() {
    for (first, second, stands, flaky) in [
        (Failed, Error, Failed, false),
        (Failed, Skipped, Failed, false),
        (NotReproduced, Error, NotReproduced, false),
        (Error, Skipped, Error, false),
        (Error, Failed, Failed, false),
        (Failed, Passed, Passed, true),
        (Error, Passed, Passed, true),
    ] {
        let retried = CellResult::of_attempts(vec![ended(first), ended(second)], true);
        for cell in [retried, ended(first).merged_with(ended(second))] {
            assert_eq!((cell.verdict, cell.flaky, cell.attempts.len()), (stands, flaky, 2), "{first}, then {second}");
            assert_eq!(cell.folder, format!("cells/{stands}"));
        }
        assert_eq!(ended(first).followed_by(ended(second)).verdict, stands);
    }
}

#[test]
fn a_cell_that_was_cut_short_is_merged_only_with_its_failure() {
    let cut_short = || after_a_failure(Vec::new());
    assert_eq!(ended(Passed).merged_with(unfinished()).verdict, Passed);
    assert_eq!(unfinished().merged_with(ended(Skipped)).verdict, Skipped);
    assert_eq!(ended(Passed).merged_with(cut_short()).verdict, Failed);
    assert_eq!(cut_short().merged_with(ended(Error)).verdict, Failed);
}

#[test]
fn a_failure_from_a_checkpoint_is_flaky_unless_a_fresh_cluster_has_it_too() {
    for (restored, fresh, stands, flaky) in [
        (Failed, Passed, Passed, true),
        (Failed, Failed, Failed, false),
        (Failed, Error, Failed, false),
        (Failed, Skipped, Failed, false),
        (Error, Passed, Passed, false),
        (Reproduced, Passed, Passed, false),
    ] {
        let cell = ended(restored).confirmed_by(ended(fresh));
        assert_eq!((cell.verdict, cell.flaky), (stands, flaky), "{restored}, then {fresh}");
        assert_eq!(CellResult::of_attempts(vec![cell], false).flaky, flaky);
    }
    assert!(junit_of(ended(Failed).confirmed_by(ended(Passed))).contains("<flakyFailure"));
}

#[test]
fn a_failure_rate_counts_what_the_restored_cluster_showed() {
    let once = |restored| ended(restored).confirmed_by(ended(Passed));
    let cell = CellResult::of_attempts(vec![ended(Passed), once(Failed), once(Reproduced), once(Error)], false);
    assert_eq!((cell.verdict, cell.flaky, cell.failure_rate), (Passed, true, Some(0.5)));
}
