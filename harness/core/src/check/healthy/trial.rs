//! The replay of ci/healthy-trial, in which a real cluster was broken in many ways and repaired after each.

use crate::base::Verdict;
use crate::history::{Entry, Record};
use crate::judge::{Replay, Rules};
use crate::scenario::Cell;
use crate::testing::recorded;

#[test]
fn healthy_fails_on_each_way_to_break_a_cluster_and_passes_after_each_repair() {
    let entries = recorded("healthy-trial");
    let Record::Header(header) = &entries[0].record else { panic!("the trial has no header") };
    let cell = Cell::from_stored(&header.ran).unwrap();
    let rules = Rules::of(&cell, &[], header.time_scale).unwrap();

    let (mut failures, mut verdict) = (0, None);
    let note = |entry: &Entry| match &entry.record {
        Record::StepEnded { error: Some(error), .. } if error.contains("expected healthy") => failures += 1,
        Record::Failed(failed) => panic!("{}: {}", failed.step, failed.message),
        Record::Concluded { verdict: given, message } => verdict = Some((*given, message.clone())),
        _ => {}
    };
    Replay::new(&cell, &cell, None, &rules, note).unwrap().run(entries.iter().cloned());

    // Each way has a `fails` with the words that it must be told in, so a pass means that all were.
    assert_eq!(verdict, Some((Verdict::Passed, None)));
    assert_eq!(failures, 36);
}
