//! A step whose references have been given the values that the running cluster has for them.

use std::borrow::Cow;
use std::collections::HashMap;

use super::Cell;
use super::step::Step;
use crate::history::Redactor;
use crate::values::late::{self, Bindings};
use crate::yaml::{self, Content, Node, Problem};

/// The verbs that run a command.
const COMMAND_VERBS: [&str; 2] = ["exec", "local"];

impl Cell {
    /// The step, or the fault, with the references of its action replaced. Its checks replace their own.
    pub fn bind<'a>(&self, step: &'a Step, bindings: Bindings<'_>) -> Result<Cow<'a, Step>, Problem> {
        let verb = step.action.verb();
        let typed = self.tree_of(step).and_then(|tree| tree.get(&verb));
        let typed = typed.ok_or_else(|| Problem::new(format!("this `{verb}` is no step of the cell {}", self.id)))?;
        if !late::is_in(&typed.flow()) {
            return Ok(Cow::Borrowed(step));
        }
        let entry = (Node::scalar(&verb, true, typed.span), bind_action(&verb, typed, bindings)?);
        let bound: Step = yaml::read(&Node { span: typed.span, content: Content::Map(vec![entry]) })?;
        Ok(Cow::Owned(Step { action: bound.action, ..step.clone() }))
    }

    /// What was typed for a step or a fault of this very cell.
    pub(super) fn tree_of(&self, wanted: &Step) -> Option<&Node> {
        let steps = self.scenario.steps.iter().zip(self.tree.get("steps")?.items());
        let mut all = steps.flat_map(|(step, tree)| {
            let faults = step.faults.iter().zip(tree.get("faults").map_or(&[][..], Node::items));
            [(step, tree)].into_iter().chain(faults)
        });
        all.find(|(step, _)| std::ptr::eq(&step.value, wanted)).map(|(_, tree)| tree)
    }

    /// Whether the scenario puts this saved text where a secret belongs, as in a Secret or under `password`.
    pub fn uses_as_secret(&self, name: &str) -> bool {
        const SAMPLE: &str = "Sample0of0saved0text";
        let typed = self.resolved().to_string().replace(&format!("$({})", late::saved(name)), SAMPLE);
        let mut scenario = serde_json::from_str(&typed).unwrap_or_default();
        Redactor::default().clean_scenario(&mut scenario);
        scenario.to_string().matches(SAMPLE).count() < typed.matches(SAMPLE).count()
    }
}

fn bind_action(verb: &str, typed: &Node, bindings: Bindings<'_>) -> Result<Node, Problem> {
    if !COMMAND_VERBS.contains(&verb) {
        return bindings.tree(typed);
    }
    let Content::Map(entries) = &typed.content else { return bindings.command(typed) };
    let bind = |(key, value): &(Node, Node)| {
        let is_command = key.text() == Some("run");
        Ok((key.clone(), if is_command { bindings.command(value)? } else { bindings.tree_with_patterns(value)? }))
    };
    Ok(Node { span: typed.span, content: Content::Map(entries.iter().map(bind).collect::<Result<_, Problem>>()?) })
}

/// Refuses an action that could not be read again whatever its references come to stand for.
pub(super) fn try_out(cell: &Cell, step: &Step, typed: &Node) -> Result<(), Problem> {
    let text = typed.flow();
    let known: HashMap<_, _> =
        late::references(&text).map(|(_, name)| (name.to_owned(), "sample".to_owned())).collect();
    if known.is_empty() { Ok(()) } else { cell.bind(step, Bindings { known: &known, node: None }).map(drop) }
}
