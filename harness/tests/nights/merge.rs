//! `hopcheck merge`.

use serde_json::{Value, json};

use crate::runs::{Runs, columns, with};

#[test]
fn merge_calls_a_cell_flaky_only_if_it_was_given_the_same_twice() {
    let runs = Runs::new();
    let edited = |letter| with(runs.cell(letter), json!({"scenario_digest": "second"}));
    runs.write("first", "01T02:00", json!({"cells": [runs.cell('f')]}));
    for (number, (later, exit, verdict, change)) in [
        (runs.cell('p'), 0, "passed", None),
        (edited('p'), 0, "passed", Some("(the scenario)")),
        (runs.cell('P'), 0, "passed", Some("(v1.33.4 → v1.33.5)")),
        (edited('e'), 1, "failed", Some("(the scenario)")),
    ]
    .into_iter()
    .enumerate()
    {
        runs.write("second", "01T03:00", json!({"cells": [later]}));
        let (code, printed) = runs.hopcheck(&format!("merge second first --out merged-{number}"));
        let cell =
            &serde_json::from_str::<Value>(&runs.read(&format!("merged-{number}/run.json"))).unwrap()["cells"][0];
        assert_eq!((code, &cell["verdict"], &cell["flaky"]), (exit, &json!(verdict), &json!(change.is_none())));
        assert_eq!(runs.read(&format!("merged-{number}/junit.xml")).contains("<flakyFailure"), change.is_none());
        assert!(change.is_none_or(|change| printed.contains(change) && cell["warnings"].to_string().contains(change)));
        let rate = &columns(&runs.trend(&format!("merged-{number} first second")), "it")[4];
        assert_eq!(rate, if change.is_none() { "100% (1/1)" } else { "0% (0/1)" });
    }
}
