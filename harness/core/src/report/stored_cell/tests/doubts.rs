//! What an edited scenario can still be sure of, when a step's error has lost a secret.

use serde_json::json;

use super::{PIN, Planted};
use crate::base::Verdict;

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
