//! Pairs the steps of an edited scenario with those that a stored run took.

use serde_json::Value;

use super::Timetable;
use crate::base::text::clipped;
use crate::history::{Redactor, marker};
use crate::scenario::Cell;
use crate::yaml::{Invalid, Problem, plain};

const ONLY_CHECKS: &str = "only checks and `expect` steps may differ from the run's; run the scenario to try this";

/// For each step of `edited`, the index of the step of `ran` in whose time it is judged.
///
/// The steps that act must be the same, in the same order. Between two of them, an `expect` step is paired with one
/// of the same name or text, and otherwise with the next that is free. One that was added has none.
pub fn pair(ran: &Cell, edited: &Cell) -> Result<Vec<Option<usize>>, Invalid> {
    if !is_same(&ran.cluster_as_typed(), &edited.cluster_as_typed()) {
        let problem = format!("the run's cluster was {}", shown(&ran.cluster_as_typed()));
        return Err(edited.file.explain(Problem::at(edited.scenario.cluster.span, problem).fix(ONLY_CHECKS)));
    }
    if ran.scenario.early_verdict != edited.scenario.early_verdict {
        let problem = format!("the run's steps waited with `early-verdict: {}`", ran.scenario.early_verdict);
        return Err(edited.file.explain(Problem::at(edited.scenario.name.span, problem).fix(ONLY_CHECKS)));
    }
    let stored_steps = Timetable::of(ran).steps;
    let steps = Timetable::of(edited).steps;
    let place_of = |number: usize| edited.scenario.steps[number - 1].span;
    let mut stored_acting = (0..stored_steps.len()).filter(|index| stored_steps[*index].1.acts());
    let mut pairs = vec![None; steps.len()];
    for (index, &(number, step)) in steps.iter().enumerate().filter(|(_, (_, step))| step.acts()) {
        let Some(stored) = stored_acting.next() else {
            let problem = format!("the run had no such `{}` step", step.action.verb());
            return Err(edited.file.explain(Problem::at(place_of(number), problem).fix(ONLY_CHECKS)));
        };
        let stored_action = ran.action_as_typed(stored_steps[stored].0);
        if !is_same(&stored_action, &edited.action_as_typed(number)) {
            let problem = format!("the step that acted here in the run was {}", shown(&stored_action));
            return Err(edited.file.explain(Problem::at(place_of(number), problem).fix(ONLY_CHECKS)));
        }
        pairs[index] = Some(stored);
    }
    if let Some(missing) = stored_acting.next() {
        let problem = format!("the run also had the step {}", shown(&ran.action_as_typed(stored_steps[missing].0)));
        return Err(edited.file.explain(Problem::at(edited.scenario.steps.span, problem).fix(ONLY_CHECKS)));
    }

    let is_alike = |index: usize, stored: usize| {
        let ((number, step), (stored_number, stored_step)) = (steps[index], stored_steps[stored]);
        step.name.as_ref().is_some_and(|name| stored_step.is_named(name))
            || is_same(&ran.step_as_typed(stored_number), &edited.step_as_typed(number))
    };
    pair_the_rest(&mut pairs, stored_steps.len(), is_alike);
    pair_the_rest(&mut pairs, stored_steps.len(), |_, _| true);
    Ok(pairs)
}

/// Gives each step that has no pair the first stored step that `fits` and keeps the pairs in order.
fn pair_the_rest(pairs: &mut [Option<usize>], stored_count: usize, fits: impl Fn(usize, usize) -> bool) {
    for index in 0..pairs.len() {
        if pairs[index].is_none() {
            let first = pairs[..index].iter().flatten().last().map_or(0, |before| before + 1);
            let end = pairs[index..].iter().flatten().next().copied().unwrap_or(stored_count);
            pairs[index] = (first..end).find(|stored| fits(index, *stored));
        }
    }
}

/// The steps before a checkpoint ran on another cluster, so nothing of them can be judged from a restored one.
pub fn require_same_checkpoint(ran: &Cell, edited: &Cell) -> Result<(), Invalid> {
    let [stored_steps, steps] = [ran, edited].map(|cell| Value::from(cell.steps_before_its_part()));
    if is_same(&stored_steps, &steps) {
        return Ok(());
    }
    let problem = "this run started from a checkpoint or on a kept cluster, and holds nothing of the steps before it";
    let fix = "leave those steps as they were, or run the scenario";
    Err(edited.file.explain(Problem::at(edited.scenario.steps.span, problem).fix(fix)))
}

fn shown(value: &Value) -> String {
    clipped(&value.to_string(), 300)
}

/// Teaches the redactor what the edited scenario has where the stored one has a marker.
///
/// The run may have known a secret from a file that is not at hand now.
pub fn learn_what_was_removed(ran: &Cell, edited: &Cell, redactor: &Redactor) {
    let [stored, edited] = [ran, edited].map(|cell| {
        let actions = cell.steps().filter(|(_, step)| step.acts()).map(|(number, _)| cell.action_as_typed(number));
        actions.chain([cell.cluster_as_typed()]).collect::<Value>()
    });
    compare(&stored, &edited, &|secret| redactor.learn(secret));
}

fn is_same(stored: &Value, edited: &Value) -> bool {
    compare(stored, edited, &|_| ())
}

/// Whether two values say the same. A marker in the stored one stands for any text, and `take_secret` is given that.
fn compare(stored: &Value, edited: &Value, take_secret: &impl Fn(&str)) -> bool {
    match (stored, edited) {
        (Value::Array(stored), Value::Array(edited)) => {
            stored.len() == edited.len()
                && stored.iter().zip(edited).all(|(stored, edited)| compare(stored, edited, take_secret))
        }
        (Value::Object(stored), Value::Object(edited)) => {
            stored.len() == edited.len()
                && (stored.iter())
                    .all(|(key, stored)| edited.get(key).is_some_and(|edited| compare(stored, edited, take_secret)))
        }
        (Value::String(stored), Value::String(_) | Value::Number(_)) if marker::is_in(stored) => {
            let parts: Vec<_> = marker::around(stored).map(regex::escape).collect();
            let pattern = regex::Regex::new(&format!("(?s)^{}$", parts.join("(.*)")));
            let edited = plain(edited);
            let Some(found) = pattern.ok().and_then(|pattern| pattern.captures(&edited)) else { return false };
            found.iter().skip(1).flatten().for_each(|secret| take_secret(secret.as_str()));
            true
        }
        // A scenario means the same by `1` and by `'1'`.
        _ => plain(stored) == plain(edited),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_marker_in_a_list_stands_for_the_text_in_its_place() {
        let stored = json!(["login", marker::PLAIN]);
        let secrets = std::cell::RefCell::new(Vec::new());
        let take_secret = |secret: &str| secrets.borrow_mut().push(secret.to_owned());
        assert!(compare(&stored, &json!(["login", "hunter22"]), &take_secret));
        assert_eq!(secrets.into_inner(), ["hunter22"]);
        assert!(!is_same(&stored, &json!(["logout", "hunter22"])));
        assert!(!is_same(&stored, &json!(["login", "hunter22", "again"])));
    }
}
