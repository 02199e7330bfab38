//! `process`: what nodes run.

use schemars::JsonSchema;
use serde::Deserialize;

use super::common::examined::{examined, fact, has_label};
use super::common::select::{Inspection, Match, conclude};
use super::{Answer, Checker, Context, Early, Facets, Rejudge};
use crate::base::Reach;
use crate::history::{Source, State, Subject};
use crate::values::NodeNames;
use crate::yaml::Validation;

/// The processes of a program, of which each of the nodes must run one.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename = "Process|name", deny_unknown_fields)]
pub struct Process {
    /// The name of the program.
    pub name: String,
    /// The nodes that must each run it. Default: all.
    #[serde(default)]
    #[schemars(title = "Nodes")]
    pub nodes: NodeNames,
    /// The SELinux type, or the whole context, that each of its processes must have.
    pub domain: Option<String>,
}

impl Checker for Process {
    fn facets(&self) -> Facets<'_> {
        Facets {
            since: None,
            nodes: &self.nodes,
            version: None,
            has_unchanged: false,
            is_cumulative: false,
            looks_back: false,
            is_positive: true,
            reach: Reach::Hosts,
            rejudge: Rejudge::Always,
        }
    }

    fn validate(&self, context: &Context<'_>) -> Validation {
        if self.domain.is_some() {
            context.require_selinux()?;
        }
        Ok(())
    }

    fn sources(&self) -> Vec<Source> {
        vec![Source::Examine(Subject::Process(self.name.clone()))]
    }

    fn judge(&self, state: &State) -> Early<Answer> {
        let name = &self.name;
        let mut inspections = Vec::new();
        for node in state.present_nodes(&self.nodes) {
            let running = examined(node, &Subject::Process(name.clone()))?;
            inspections.extend(running.iter().map(|facts| Inspection {
                holds: has_label(facts, self.domain.as_deref()),
                seen: format!("{name} ({}) on {} runs as {}", fact(facts, "pid"), node.name, fact(facts, "label")),
                suspect: None,
            }));
            if running.is_empty() {
                inspections.push(Inspection {
                    holds: false,
                    seen: format!("{} runs no {name}", node.name),
                    suspect: None,
                });
            }
        }
        Ok(conclude("node", None, Match::All, inspections))
    }
}
