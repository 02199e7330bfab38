//! `unchanged`: the same objects as at an earlier moment, with the same values in some fields.

use indexmap::IndexMap;
use serde_json::Value;

use super::select::{Selection, select};
use super::since::Baseline;
use crate::base::object::Object;
use crate::base::text::{clipped, some_of};
use crate::check::{Answer, Early, Outcome};
use crate::history::{State, Suspect};

/// The name of each field that must be unchanged, with its value in one object.
pub type ComparedFields = Vec<(String, String)>;

/// The fields that never get an earlier value back.
const IRREVERSIBLE: [&str; 4] = ["uid", "metadata.uid", "restarts", "containers"];

/// Adds to an answer that is met which fields `compare` has found unchanged, if any.
pub fn told(mut answer: Answer, fields: impl Iterator<Item = String>, baseline: Baseline<'_>) -> Answer {
    let fields: Vec<_> = fields.collect();
    if answer.is_met() && !fields.is_empty() {
        let bound = if baseline.before.is_some() { "start" } else { "end" };
        let step = baseline.step().map_or(String::new(), |name| format!(" since the {bound} of {}", name.value));
        answer.seen += &format!("\nunchanged{step}: {}", fields.join(", "));
    }
    answer
}

/// Answers early if the selected objects are not as they were at the baseline.
pub fn compare(
    state: &State,
    kind: &str,
    selection: Selection<'_>,
    baseline: Baseline<'_>,
    compared_fields: impl Fn(&Value) -> ComparedFields,
) -> Early<()> {
    let then = select(baseline.state(state)?, kind, selection, "default");
    let then = then.map_err(|unseen| Answer::new(Outcome::Void, format!("at the earlier step, {}", unseen.seen)))?;
    let now = select(state, kind, selection, "default")?;
    if then.is_empty() {
        return Err(Answer::impossible("nothing was selected at the earlier step"));
    }
    let mut unmatched: IndexMap<_, _> = now.into_iter().map(|object| (object.title(), object)).collect();
    let mut changes = Vec::new();
    let mut suspects = Vec::new();
    // A controller may yet put most fields back, or make an object again.
    let mut outcome = Outcome::Pending;
    let mut note = |field: &str| {
        if IRREVERSIBLE.contains(&field) {
            outcome = Outcome::Impossible;
        }
    };
    for before in &then {
        let Some(after) = unmatched.swap_remove(&before.title()) else {
            changes.push(format!("{} is gone", before.title()));
            compared_fields(before).iter().for_each(|(name, _)| note(name));
            continue;
        };
        let fields = compared_fields(before).into_iter().zip(compared_fields(after));
        for ((name, was), (_, is)) in fields.filter(|(was, is)| was != is) {
            changes.push(format!("{}: {name} was {}, and is {}", after.title(), clipped(&was, 200), clipped(&is, 200)));
            suspects.push(Suspect::object(after));
            note(&name);
        }
    }
    changes.extend(unmatched.keys().map(|title| format!("{title} is new")));
    if changes.is_empty() { Ok(()) } else { Err(Answer::new(outcome, some_of(changes, "\n")).suspecting(suspects)) }
}
