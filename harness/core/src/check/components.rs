//! `components`: the version that each running program reports of itself.

use super::keys::{Components, Match};
use super::select::{Finding, conclude};
use super::{Answer, Early};
use crate::base::DistroName;
use crate::base::version::{Version, Wanted};
use crate::history::State;

pub fn resolved(state: &State, wanted: &Wanted) -> Early<Version> {
    state.version(wanted).ok_or_else(|| Answer::unknown(format!("{wanted} was not resolved in this run")))
}

pub fn reports(program: &str, reported: &str, wanted: &Version) -> bool {
    let is_distro = DistroName::of_program(program).is_some();
    reported
        .parse::<Version>()
        .is_ok_and(|reported| if is_distro { reported.satisfies(wanted) } else { reported.is_component_of(wanted) })
}

pub fn judge(check: &Components, state: &State) -> Early<Answer> {
    let wanted = resolved(state, &check.version)?;
    let mut findings = Vec::new();
    for node in state.present_nodes(&check.nodes) {
        let running =
            node.components.as_ref().ok_or_else(|| Answer::unknown(format!("{} has not been asked", node.name)))?;
        // On k3s, one program is all the components.
        let is_wanted = |program: &str| {
            let is_every_component =
                DistroName::of_program(program).is_some_and(|facts| facts.program_is_every_component);
            check
                .name
                .as_ref()
                .is_none_or(|name| name == program || (is_every_component && node.unit_for(name) != name))
        };
        let selected = running.iter().filter(|(program, _)| is_wanted(program));
        let before = findings.len();
        findings.extend(selected.map(|(program, reported)| Finding {
            holds: reports(program, reported, &wanted),
            seen: format!("{program} on {} runs {reported}", node.name),
            suspect: None,
        }));
        let should_run_one =
            check.name.as_ref().is_none_or(|name| node.own_units.iter().any(|unit| unit == node.unit_for(name)));
        if should_run_one && findings.len() == before {
            let seen = format!("{} runs no {}", node.name, check.name.as_deref().unwrap_or("component"));
            findings.push(Finding {
                holds: false,
                seen,
                suspect: Some(crate::history::Suspect::Node(node.name.clone())),
            });
        }
    }
    Ok(conclude("running component", None, Match::All, findings))
}
