//! Which programs a cell's nodes get for the user's own commands.
//!
//! Only those that a command names are fetched, so that no other cell waits for them. One that cannot be had stops
//! nothing, since the scenario may bring its own, and an artifact folder need not hold it.

use hopcheck_core::base::Used;
use hopcheck_core::scenario::Cell;
use serde_json::Value;

use crate::distro::Tool;
use crate::fetch::{Missing, Store};

/// The keys of a scenario under which a command for nodes may be written.
const KEYS_OF_COMMANDS: [&str; 3] = ["exec", "prepare", "put"];

/// Whether a command of the cell, or a file that it writes out, has this word in it.
pub fn is_named(cell: &Cell, tool: &Tool) -> bool {
    has_word(&cell.resolved(), tool.name, false)
}

fn has_word(value: &Value, word: &str, is_in_command: bool) -> bool {
    match value {
        Value::String(text) => {
            let mut words = text.split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c));
            is_in_command && words.any(|each| each == word)
        }
        Value::Array(items) => items.iter().any(|item| has_word(item, word, is_in_command)),
        Value::Object(fields) => fields
            .iter()
            .any(|(key, field)| has_word(field, word, is_in_command || KEYS_OF_COMMANDS.contains(&key.as_str()))),
        _ => false,
    }
}

/// Chooses the tools for a cluster that is kept, where nothing tells what a person will type.
///
/// A tool that nobody has asked for is not worth a visit to another site, which many hosts cannot reach.
pub async fn for_a_kept_cluster(cell: &Cell, tools: Vec<Tool>, store: &Store) -> Vec<Tool> {
    let mut chosen = Vec::new();
    for tool in tools {
        let is_at_hand = tool.program.conda.is_some() || store.holds(&tool.program).await.unwrap_or_default();
        chosen.extend((is_at_hand || is_named(cell, &tool)).then_some(tool));
    }
    chosen
}

/// Returns the tools that can be had, each with its program, and a warning for each of the others.
pub async fn fetch(tools: Vec<Tool>, store: &Store) -> (Vec<(Tool, Used)>, Vec<String>) {
    let (mut found, mut warnings) = (Vec::new(), Vec::new());
    for tool in tools {
        match store.fetch_with_digest(&tool.program).await {
            Ok(program) => found.push((tool, program)),
            Err(error) => {
                let lack = if error.is::<Missing>() { "--offline lacks " } else { "" };
                warnings.push(format!("the nodes get no {}: {lack}{error:#}", tool.name));
            }
        }
    }
    (found, warnings)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_tool_is_named_by_a_whole_word_in_a_command() {
        let names_helm = |step: Value| has_word(&json!({"steps": [step]}), "helm", false);
        assert!(names_helm(json!({"exec": "set -e\nhelm list"})));
        assert!(names_helm(json!({"faults": [{"exec": {"run": ["helm", "list"]}}]})));
        assert!(!names_helm(json!({"exec": "kubectl logs job/helm-install-traefik"})));
        assert!(!names_helm(json!({"name": "helm", "local": "helm list"})));
    }
}
