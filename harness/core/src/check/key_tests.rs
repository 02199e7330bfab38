//! Each key of each check can make that check fail by itself. The moments are from histories of real clusters.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Value, json};

use super::{Check, Outcome, judge};
use crate::history::{Entry, Record, State};
use crate::testing::{recorded, state_of};
use crate::yaml::{Source, read};

/// A check that holds at the end of a step, and for each of some keys a value with which it does not.
#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    history: String,
    /// The step's name or number. Without it the moment is the history's end.
    after: Option<String>,
    holds: Value,
    but: serde_json::Map<String, Value>,
}

fn parse<T: serde::de::DeserializeOwned>(text: &str) -> T {
    read(&Source::new("keys.yaml", text).documents().unwrap()[0]).unwrap()
}

fn cases() -> Vec<Case> {
    parse(include_str!("../../tests/keys.yaml"))
}

fn moment(history: &[Entry], after: Option<&str>) -> State {
    let Some(step) = after else { return state_of(history) };
    let starts = |entry: &Entry| matches!(&entry.record, Record::StepStarted { number, name } if name.as_deref() == Some(step) || number.to_string() == step);
    let start = history.iter().position(starts).unwrap();
    let length = history[start..].iter().position(|entry| matches!(entry.record, Record::StepEnded { .. })).unwrap();
    state_of(&history[..=start + length])
}

fn name_of(check: &Value) -> &str {
    check.as_object().unwrap().keys().next().unwrap()
}

#[test]
fn each_key_alone_makes_its_check_fail() {
    let mut histories = HashMap::new();
    let mut wrong = Vec::new();
    for case in cases() {
        let history = histories.entry(case.history.clone()).or_insert_with(|| recorded(&case.history));
        let state = moment(history, case.after.as_deref());
        let mut try_check = |check: &Value, wanted: &[Outcome]| {
            let answer = judge(&parse::<Check>(&check.to_string()), &state);
            if !wanted.contains(&answer.outcome) {
                wrong.push(format!("{check} is {:?}: {}", answer.outcome, answer.seen));
            }
        };
        try_check(&case.holds, &[Outcome::Met]);
        for (key, value) in &case.but {
            let mut changed = case.holds.clone();
            changed[name_of(&case.holds)][key] = value.clone();
            try_check(&changed, &[Outcome::Pending, Outcome::Impossible, Outcome::Unproven]);
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn no_key_lacks_a_case() {
    let tried: BTreeSet<_> =
        cases().iter().flat_map(|case| case.but.keys().map(|key| format!("{}.{key}", name_of(&case.holds)))).collect();
    let schema = schemars::schema_for!(Check).to_value();
    let mut untried = Vec::new();
    for form in schema["oneOf"].as_array().unwrap() {
        let name = name_of(&form["properties"]);
        let definition = form["properties"][name]["$ref"].as_str().unwrap().rsplit('/').next().unwrap();
        let definition = schema["$defs"].get(definition.replace("%7C", "|")).unwrap();
        let keys = definition.get("properties").cloned().unwrap_or(json!({}));
        let is_tried = |key: &&String| {
            let is_shared = matches!(name, "service" | "dns") && tried.contains(&format!("api.{key}"));
            is_shared || tried.contains(&format!("{name}.{key}"))
        };
        let keys = keys.as_object().unwrap().keys().filter(|key| !is_tried(key));
        untried.extend(keys.map(|key| format!("{name}.{key}")));
    }
    // Nodes have no namespace, and refuse one. healthy/tests.rs has `except`, and judge/bug.rs the pattern of `error`.
    untried.sort();
    assert_eq!(untried, ["error.regex", "error.text", "healthy.except", "nodes.namespace"]);
}
