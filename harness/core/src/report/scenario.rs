//! scenario.yaml: a cell as a scenario of its own, whose steps have the numbers that the reports give them.

use serde_json::{Value, json};

use crate::history::marker;
use crate::scenario::Cell;
use crate::scenario::step::Step;
use crate::yaml::to_yaml;

pub const FILE: &str = "scenario.yaml";

/// All the cell's steps, on both sides of a checkpoint. A step's number is its place in the file.
pub fn numbered_steps(cell: &Cell) -> impl Iterator<Item = (usize, &Step)> {
    (1..).zip(cell.scenario.steps.iter().map(|step| &step.value)).filter(|(_, step)| cell.is(step.when.as_ref()))
}

/// `resolved` is what [`Cell::resolved`] gives, with its secrets removed. That lacks the steps of other cells, so a
/// comment gives each step its number.
pub fn text(cell: &Cell, resolved: Value) -> String {
    let mut lines = Vec::new();
    for (key, value) in resolved.as_object().into_iter().flatten() {
        match value.as_array().filter(|steps| key == "steps" && !steps.is_empty()) {
            None => lines.push(yaml(&json!({key: value}))),
            Some(steps) => {
                lines.push("steps:".to_owned());
                let numbered = numbered_steps(cell).zip(steps);
                lines.extend(numbered.map(|((number, _), step)| format!("# Step {number}\n{}", yaml(&json!([step])))));
            }
        }
    }
    lines.join("\n") + "\n"
}

pub fn yaml(value: &Value) -> String {
    let text = to_yaml(value).unwrap_or_else(|_| value.to_string());
    marker::without_digests(text.strip_suffix('\n').unwrap_or(&text)).into_owned()
}
