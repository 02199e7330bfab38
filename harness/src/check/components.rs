//! `components`: the version that each running program reports of itself.

use super::select::{Finding, conclude};
use super::{Answer, Early};
use crate::history::State;
use crate::scenario::check::{Components, Match};
use crate::version::{Version, Wanted};

pub fn resolved(state: &State, wanted: &Wanted) -> Early<Version> {
    state.version(wanted).ok_or_else(|| Answer::unknown(format!("{wanted} was not resolved in this run")))
}

pub fn reports(program: &str, reported: &str, wanted: &Version) -> bool {
    let is_distro = matches!(program, "k3s" | "rke2");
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
            check.name.as_ref().is_none_or(|name| name == program || (program == "k3s" && node.unit_for(name) != name))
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
                suspect: Some(crate::diagnosis::Suspect::Node(node.name.clone())),
            });
        }
    }
    Ok(conclude("running component", None, Match::All, findings))
}
