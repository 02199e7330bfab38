//! Checks with references that are known only once the cluster runs.

use super::{Answer, Check, Early, WrittenCheck, judge};
use crate::history::State;
use crate::values::late::{self, OWN_ADDRESS};
use crate::yaml::{self, Node, OneOrMany};

impl WrittenCheck {
    /// What was typed, if it has such a reference.
    pub(super) fn late_template(&self) -> Option<&Node> {
        self.template.as_ref().filter(|_| late::is_in(&self.text))
    }

    /// Judges the check at the moment of `state`, with what its references stand for then.
    pub fn judge(&self, state: &State) -> Answer {
        match self.late_template() {
            Some(template) => self.judge_bound(template, state).unwrap_or_else(|early| early),
            None => judge(self.check(), state),
        }
    }

    fn judge_bound(&self, template: &Node, state: &State) -> Early<Answer> {
        let bound = |node: Option<&str>| -> Early<Check> {
            let read = state.bindings(node).tree_with_patterns(template).and_then(|tree| yaml::read(&tree));
            read.map_err(|problem| Answer::unknown(problem.message))
        };
        if !late::references(&self.text).any(|(_, reference)| reference == OWN_ADDRESS) {
            return Ok(judge(&bound(None)?, state));
        }
        // Only `file` may have `$(node.ip)`. It holds if it holds on each of its nodes alone.
        let mut answer = Answer::pending("no node is selected");
        for node in state.present_nodes(self.check().facets().nodes) {
            let mut check = bound(Some(&node.name))?;
            if let Check::File(file) = &mut check {
                file.nodes = OneOrMany(vec![node.name.clone().into()]);
            }
            answer = judge(&check, state);
            if !answer.is_met() {
                break;
            }
        }
        Ok(answer)
    }
}
