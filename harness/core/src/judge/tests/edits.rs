//! How the steps of an edited scenario are laid over those of the run.

use super::{Trial, yaml};
use crate::base::Verdict;
use crate::history::{Entry, FailedStep, PhaseKind, Record, Stop};
use crate::testing::recorded;
use crate::yaml::Invalid;

#[test]
fn a_refusal_quotes_what_the_run_did() {
    let mut trial = Trial::of("quickstart");
    trial.named("hop")["upgrade"]["to"] = "1.34.3".into();
    let Invalid(told) = trial.try_edited().err().unwrap().downcast().unwrap();
    assert!(told.contains(r#"{"to":"1.33.4"}"#), "{told}");
}

#[test]
fn an_added_wait_goes_on_through_the_stored_wait_that_follows_it() {
    let mut trial = Trial::of("quickstart");
    trial.steps().insert(1, yaml("expect: {pods: {selector: app=web, count: 2, state: running}}"));
    trial.assert_edited(Verdict::Passed, "");
}

#[test]
fn a_cluster_that_did_not_start_keeps_its_failure() {
    let mut entries = recorded("quickstart");
    entries.truncate(entries.iter().rposition(begins_the_start).unwrap() + 1);
    let (at, message) = (entries.last().unwrap().at, "the kubelet never came up".to_owned());
    let failed = FailedStep { step: "start".into(), number: None, name: None, message, diagnosis: None, changes: None };
    let ending = [
        Record::PhaseEnded { ok: false },
        Record::Failed(failed.into()),
        Record::Ended { stop: Some(Stop::failed("timed out").into()), interrupted: false, entries: entries.len() + 2 },
    ];
    entries.extend(ending.map(|record| Entry { at, record }));
    let lines: Vec<_> = entries.iter().map(|entry| serde_json::to_string(entry).unwrap()).collect();
    let result = Trial::of_text(&lines.join("\n")).by_its_own_checks();
    assert_eq!(result.verdict, Verdict::Error);
    assert!(result.explanation().contains("never came up"), "{}", result.explanation());
}

fn begins_the_start(entry: &Entry) -> bool {
    matches!(entry.record, Record::PhaseStarted { kind: PhaseKind::Start, .. })
}
