//! The rules that every selecting check shares: what is selected, how many, and all, any or none.

use serde_json::Value;

use super::keys::{Match, Selection};
use super::{Answer, Early, Outcome, visible};
use crate::base::object::Object;
use crate::base::text::{counted, some_of};
use crate::history::{State, Suspect, kinds};
use crate::values::Count;

/// One selected thing, and whether the check's other keys describe it.
pub struct Finding {
    pub holds: bool,
    pub seen: String,
    pub suspect: Option<Suspect>,
}

pub fn in_namespace(wanted: Option<&str>, default: &str, actual: &str) -> bool {
    actual.is_empty() || matches!(wanted.unwrap_or(default), wanted if wanted == "*" || wanted == actual)
}

fn is_on(state: &State, object: &Value, hostname: &str) -> bool {
    match object.text("/kind") {
        "Node" => object.name() == hostname,
        "Job" => {
            state.ever(kinds::POD).any(|pod| pod.object.is_owned_by(object) && is_on(state, &pod.object, hostname))
        }
        _ => object.text("/spec/nodeName") == hostname,
    }
}

pub fn select<'a>(
    state: &'a State,
    kind: &str,
    selection: Selection<'_>,
    default_namespace: &str,
) -> Early<Vec<&'a Value>> {
    visible(state, kind)?;
    Ok(state.objects(kind).filter(|object| is_selected(state, selection, default_namespace, object)).collect())
}

pub fn is_selected(state: &State, selection: Selection<'_>, default_namespace: &str, object: &Value) -> bool {
    let mut nodes = state.nodes.values().filter(|node| node.is_among(selection.nodes));
    in_namespace(selection.namespace, default_namespace, object.namespace())
        && selection.name.is_none_or(|name| name == object.name())
        && selection.selector.is_none_or(|selector| selector.matches(object.labels()))
        && !object.is_terminating()
        && object.label(crate::base::labels::OWN_LABEL).is_none()
        && (selection.nodes.is_empty() || nodes.any(|node| is_on(state, object, &node.hostname)))
}

pub fn conclude(noun: &str, count: Option<Count>, matching: Match, findings: Vec<Finding>) -> Answer {
    let describe = |findings: &[&Finding]| some_of(findings.iter().map(|finding| finding.seen.clone()), "\n");
    let all: Vec<_> = findings.iter().collect();
    if findings.is_empty() {
        let outcome = if count.is_some_and(Count::names_zero) { Outcome::Met } else { Outcome::Pending };
        return Answer::new(outcome, format!("no {noun} is selected"));
    }
    let (described, others): (Vec<_>, Vec<_>) = findings.iter().partition(|finding| finding.holds);
    let offenders = match matching {
        Match::Any if !described.is_empty() => Vec::new(),
        Match::All | Match::Any => others,
        Match::None => described,
    };
    let suspects = offenders.iter().filter_map(|finding| finding.suspect.clone()).collect();
    if !count.is_none_or(|count| count.holds(findings.len() as u64)) {
        return Answer::pending(format!("{} selected:\n{}", counted(findings.len(), noun), describe(&all)))
            .suspecting(suspects);
    }
    if offenders.is_empty() {
        Answer::met(describe(&all))
    } else {
        Answer::pending(describe(&offenders)).suspecting(suspects)
    }
}
