//! What an edited scenario can still be sure of, when a step's error has lost a secret.

use serde_json::json;

use super::{PIN, Planted};
use crate::base::Verdict;

#[test]
fn what_a_failed_check_expects_of_a_secret_is_not_quoted() {
    for expected in [json!("Guessed-pin-1"), json!({"contains": "Guessed-pin-1"}), json!({"regex": "Guessed-pin-1"})] {
        let check = json!({"object": {"kind": "Secret", "name": "planted", "fields": {"data.pin": expected}}});
        let run = Planted::run(PIN, &check);
        assert_eq!(run.result.verdict, Verdict::Failed);
        assert!(!run.output().contains("Guessed"), "{expected}");
    }
}

#[test]
fn plain_text_that_is_found_beside_a_removed_value_was_there() {
    let run = Planted::run(PIN, &json!({"logs": {"unit": "app", "absent": "pin "}}));
    let last = run.scenario["steps"].as_array().unwrap().len() - 1;
    for (pattern, verdict) in [
        (json!("app: pin"), Verdict::Passed),
        (json!({"regex": "app: pin"}), Verdict::Error),
        (json!("removed"), Verdict::Error),
    ] {
        let mut excused = run.scenario.clone();
        excused["steps"][last]["may-fail"] = pattern.clone();
        let result = run.judged(Some(&excused));
        assert_eq!(result.verdict, verdict, "{pattern}: {}", result.explanation());
    }
}
