//! `file` and `process`: what nodes have on their disks and run.

use super::entries::baseline;
use super::keys::Match;
use super::node_keys::{File, Process};
use super::select::{Finding, conclude};
use super::{Answer, Early, Outcome};
use crate::audit::Context;
use crate::history::{Facts, NodeState, State, Subject};

fn examined<'a>(node: &'a NodeState, subject: &Subject) -> Early<&'a [Facts]> {
    let found = node.examined.get(subject).and_then(Option::as_deref);
    found.ok_or_else(|| Answer::unknown(format!("{} could not be asked", node.name)))
}

fn fact<'a>(facts: &'a Facts, name: &str) -> &'a str {
    facts.get(name).map(String::as_str).filter(|value| !value.is_empty()).unwrap_or("none")
}

/// `wanted` is a type, or a whole context.
fn has_label(facts: &Facts, wanted: Option<&str>) -> bool {
    let label = fact(facts, "label");
    wanted.is_none_or(|wanted| label == wanted || Context::parse(label).is_some_and(|context| context.kind == wanted))
}

pub fn file(check: &File, state: &State) -> Early<Answer> {
    let (path, mut findings) = (&check.path.value, Vec::new());
    let subject = Subject::File(path.clone());
    for node in state.present_nodes(&check.nodes) {
        let (holds, seen) = match examined(node, &subject)?.first() {
            None => (!check.exists, "does not exist".to_owned()),
            Some(now) if !has_label(now, check.label.as_deref()) => {
                (false, format!("has the label {}", fact(now, "label")))
            }
            Some(now) if !check.unchanged.is_empty() => {
                let unseen =
                    || Answer::new(Outcome::Void, format!("{path} on {} was not seen at the earlier step", node.name));
                let then = baseline(state, &check.since)?.nodes.get(&node.name).ok_or_else(unseen)?;
                compare(check, examined(then, &subject).map_err(|_| unseen())?.first(), now)
            }
            Some(_) => (check.exists, "exists".to_owned()),
        };
        findings.push(Finding { holds, seen: format!("{path} on {} {seen}", node.name), suspect: None });
    }
    Ok(conclude("node", None, Match::All, findings))
}

fn compare(check: &File, then: Option<&Facts>, now: &Facts) -> (bool, String) {
    let Some(then) = then else { return (false, "did not exist before".into()) };
    let mut names = check.unchanged.iter().map(|name| format!("{name:?}").to_lowercase());
    match names.find(|name| fact(then, name) != fact(now, name)) {
        Some(name) => (false, format!("has another {name}: it was {}, and is {}", fact(then, &name), fact(now, &name))),
        None => (true, "is unchanged".into()),
    }
}

pub fn process(check: &Process, state: &State) -> Early<Answer> {
    let (name, mut findings) = (&check.name, Vec::new());
    for node in state.present_nodes(&check.nodes) {
        let running = examined(node, &Subject::Process(name.clone()))?;
        findings.extend(running.iter().map(|facts| Finding {
            holds: has_label(facts, check.domain.as_deref()),
            seen: format!("{name} ({}) on {} runs as {}", fact(facts, "pid"), node.name, fact(facts, "label")),
            suspect: None,
        }));
        if running.is_empty() {
            findings.push(Finding { holds: false, seen: format!("{} runs no {name}", node.name), suspect: None });
        }
    }
    Ok(conclude("node", None, Match::All, findings))
}
