//! The flaws of nodes and of their units.

use super::flaw::{Flaw, node_name};
use crate::base::object::Object;
use crate::check::{Answer, Early, components, unit};
use crate::history::{NodeState, State, Suspect, kinds};

fn present(state: &State) -> impl Iterator<Item = &NodeState> {
    state.nodes.values().filter(|node| !node.is_removed())
}

fn flaw(node: &str, what: String) -> Flaw {
    let mut flaw = Flaw::new(what, vec![node_name(node)], Suspect::Node(node.to_owned()));
    // A node that was cordoned and is now not Ready has another defect.
    flaw.subject.clone_from(&flaw.what);
    flaw
}

/// The units that do not run, or are in a crash loop.
pub fn of_units(state: &State) -> Vec<Flaw> {
    let mut flaws = Vec::new();
    for node in present(state).filter(|node| node.lost.is_none()) {
        for unit in &node.own_units {
            let answer = unit::all_running(state, &node.name, &[unit], 0);
            if !answer.is_met() {
                let names = vec![format!("unit/{unit}"), node_name(&node.name)];
                flaws.push(Flaw::new(
                    answer.seen,
                    names,
                    Suspect::Unit { node: node.name.clone(), unit: unit.clone() },
                ));
            }
        }
    }
    let lost = present(state).filter(|node| node.lost.is_some());
    flaws.extend(lost.flat_map(|node| faults_of(state, node)));
    flaws
}

/// The units of an external cluster may be out of sight, so an API that gives no answer is a flaw by itself.
pub fn of_external_api(state: &State) -> Option<Flaw> {
    let cluster = state.external.as_ref()?;
    let what = format!("the API at {} does not answer: {}", cluster.address, cluster.api_down.as_ref()?);
    let mut flaw = Flaw::new(what, Vec::new(), Suspect::Api);
    flaw.may_be_hopeless = false;
    Some(flaw)
}

/// The faults that stand on servers. They explain an API that is silent while its unit seems to run.
pub fn of_faults(state: &State) -> impl Iterator<Item = Flaw> {
    present(state).filter(|node| node.role.serves_api() && node.lost.is_none()).flat_map(|node| faults_of(state, node))
}

fn faults_of<'a>(state: &'a State, node: &'a NodeState) -> impl Iterator<Item = Flaw> + use<'a> {
    let own = state.checkups.faults.iter().filter(|(on, _)| *on == node.name);
    own.map(|(on, what)| flaw(on, format!("{on} does not answer, and has a fault: {what}")))
}

pub fn of_node_objects(state: &State) -> impl Iterator<Item = Flaw> {
    present(state).filter_map(|node| Some(flaw(&node.name, what_the_api_says(state, node)?)))
}

fn what_the_api_says(state: &State, node: &NodeState) -> Option<String> {
    let name = &node.name;
    let Some(object) = state.object(kinds::NODE, &node.hostname) else {
        return Some(format!("the API has no Node for {name}"));
    };
    let reported = object.text("/status/nodeInfo/kubeletVersion");
    Some(match &node.installed {
        _ if !object.has_condition("Ready") => format!("{name} is not Ready"),
        _ if object["spec"]["unschedulable"] == true => format!("{name} is cordoned"),
        Some(wanted) if !components::reports("kubelet", reported, wanted) => {
            format!("{name} runs {reported}, not {wanted}")
        }
        _ => return None,
    })
}

/// Answers early unless there are nodes, and the units of each that is not excused can be seen.
pub fn are_followed(state: &State, is_excused: impl Fn(&str) -> bool) -> Early<()> {
    let judged: Vec<_> = present(state).filter(|node| !is_excused(&node_name(&node.name))).collect();
    if judged.is_empty() {
        return Err(Answer::pending("there is no node to judge"));
    }
    match judged.iter().find_map(|node| Some((&node.name, node.lost.as_ref()?))) {
        Some((name, why)) => Err(Answer::unknown(format!("the units of {name} cannot be seen: {why}"))),
        None => Ok(()),
    }
}
