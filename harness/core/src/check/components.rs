//! `components`: the version that each running program reports of itself.

use schemars::JsonSchema;
use serde::Deserialize;

use super::common::select::{Inspection, Match, conclude};
use super::{Answer, Checker, Context, Early, Facets, Rejudge};
use crate::base::version::{Version, Wanted};
use crate::base::{DistroName, Reach};
use crate::history::{Source, State, Suspect};
use crate::values::NodeNames;
use crate::yaml::{Spanned, Validation};

/// The version that each running component reports of itself.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Components {
    /// One component, such as `kube-apiserver`. Default: all.
    pub name: Option<String>,
    /// The nodes whose components are asked. Default: all.
    #[serde(default)]
    #[schemars(title = "Nodes")]
    pub nodes: NodeNames,
    /// The version that each must report.
    pub version: Spanned<Wanted>,
}

impl Checker for Components {
    fn facets(&self) -> Facets<'_> {
        Facets {
            since: None,
            nodes: &self.nodes,
            version: Some(&self.version),
            has_unchanged: false,
            is_cumulative: false,
            looks_back: false,
            is_positive: true,
            reach: Reach::Hosts,
            rejudge: Rejudge::Always,
        }
    }

    fn validate(&self, _: &Context<'_>) -> Validation {
        Ok(())
    }

    fn sources(&self) -> Vec<Source> {
        vec![Source::Components]
    }

    fn judge(&self, state: &State) -> Early<Answer> {
        let wanted = resolved(state, &self.version)?;
        let mut inspections = Vec::new();
        let mut unasked = None;
        for node in state.present_nodes(&self.nodes) {
            let Some(running) = &node.components else {
                unasked.get_or_insert(&node.name);
                continue;
            };
            // On k3s, one program is all the components.
            let is_wanted = |program: &str| {
                let is_every_component =
                    DistroName::of_program(program).is_some_and(|facts| facts.program_is_every_component);
                self.name
                    .as_ref()
                    .is_none_or(|name| name == program || (is_every_component && node.unit_for(name) != name))
            };
            let selected = running.iter().filter(|(program, _)| is_wanted(program));
            let before = inspections.len();
            inspections.extend(selected.map(|(program, reported)| Inspection {
                holds: reports(program, reported, &wanted),
                seen: format!("{program} on {} runs {reported}", node.name),
                suspect: None,
            }));
            let should_run_one =
                self.name.as_ref().is_none_or(|name| node.own_units.iter().any(|unit| unit == node.unit_for(name)));
            let is_absent =
                |program: &&String| is_wanted(program) && !running.iter().any(|(found, _)| found == *program);
            let absent = node.programs.iter().find(is_absent).map(String::as_str);
            let runs_none = should_run_one && inspections.len() == before;
            if let Some(absent) = runs_none.then(|| self.name.as_deref().unwrap_or("component")).or(absent) {
                let seen = format!("{} runs no {absent}", node.name);
                inspections.push(Inspection { holds: false, seen, suspect: Some(Suspect::Node(node.name.clone())) });
            }
        }
        // A wrong version that was seen outweighs a node that did not answer.
        if let Some(name) = unasked.filter(|_| inspections.iter().all(|inspection| inspection.holds)) {
            return Err(Answer::unknown(format!("{name} could not be asked for its versions")));
        }
        Ok(conclude("running component", None, Match::All, inspections))
    }
}

/// The version that `wanted` stood for in this run.
pub fn resolved(state: &State, wanted: &Wanted) -> Early<Version> {
    state.version(wanted).ok_or_else(|| Answer::unknown(format!("{wanted} was not resolved in this run")))
}

/// Whether a program that reports this version belongs to the `wanted` release.
pub fn reports(program: &str, reported: &str, wanted: &Version) -> bool {
    let is_distro = DistroName::of_program(program).is_some();
    reported
        .parse::<Version>()
        .is_ok_and(|reported| if is_distro { reported.satisfies(wanted) } else { reported.is_component_of(wanted) })
}

#[cfg(test)]
mod tests;
