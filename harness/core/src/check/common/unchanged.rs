//! `unchanged`: the same objects as at the end of a step, with the same values in some fields.

use indexmap::IndexMap;
use serde_json::Value;

use super::select::{Selection, select};
use super::since::baseline;
use crate::base::object::Object;
use crate::base::text::{clipped, some_of};
use crate::check::{Answer, Early, Outcome, Since};
use crate::history::{State, Suspect};
use crate::yaml::{Span, Validation, require};

/// The name of each field that must be unchanged, with its value in one object.
pub type ComparedFields = Vec<(String, String)>;

/// Refuses a `since` that has nothing to compare, in a check that has no other use for it.
pub fn validate_since(since: &Since, has_unchanged: bool, span: Span) -> Validation {
    require(has_unchanged || since.is_none(), span, "here `since` goes with `unchanged`", "list what must be unchanged")
}

/// Answers early, with `outcome`, if the selected objects are not as they were at the end of the step `since`.
pub fn compare(
    state: &State,
    kind: &str,
    selection: Selection<'_>,
    since: &Since,
    outcome: Outcome,
    compared_fields: impl Fn(&Value) -> ComparedFields,
) -> Early<()> {
    let then = select(baseline(state, since)?, kind, selection, "default");
    let then = then.map_err(|unseen| Answer::new(Outcome::Void, format!("at the earlier step, {}", unseen.seen)))?;
    let now = select(state, kind, selection, "default")?;
    if then.is_empty() {
        return Err(Answer::impossible("nothing was selected at the earlier step"));
    }
    let mut unmatched: IndexMap<_, _> = now.into_iter().map(|object| (object.title(), object)).collect();
    let mut changes = Vec::new();
    let mut suspects = Vec::new();
    for before in &then {
        let Some(after) = unmatched.swap_remove(&before.title()) else {
            changes.push(format!("{} is gone", before.title()));
            continue;
        };
        let fields = compared_fields(before).into_iter().zip(compared_fields(after));
        for ((name, was), (_, is)) in fields.filter(|(was, is)| was != is) {
            changes.push(format!("{}: {name} was {}, and is {}", after.title(), clipped(&was, 200), clipped(&is, 200)));
            suspects.push(Suspect::object(after));
        }
    }
    changes.extend(unmatched.keys().map(|title| format!("{title} is new")));
    if changes.is_empty() { Ok(()) } else { Err(Answer::new(outcome, some_of(changes, "\n")).suspecting(suspects)) }
}
