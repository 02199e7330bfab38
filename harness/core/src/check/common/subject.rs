//! Proof that a check is about something. Any absence holds of a namespace or of nodes that do not exist.

use super::select::visible;
use crate::base::object::Object;
use crate::base::{Reach, Role};
use crate::check::{Answer, Early, Facets, Outcome};
use crate::history::{State, kinds};
use crate::yaml::Spanned;

/// Answers early unless these names or groups mean some node, present or removed.
pub fn has_nodes(state: &State, names: &[Spanned<String>]) -> Early<()> {
    // No validation could know the nodes of an external cluster, so here each name must mean some.
    let is_unknown = |name: &&Spanned<String>| {
        let is_group = [Role::Server, Role::Agent].iter().any(|role| role.is_in_group(name));
        state.external.is_some() && !is_group && !state.nodes.contains_key(name.as_str())
    };
    if let Some(name) = names.iter().find(is_unknown) {
        return Err(Answer::unproven(format!("the cluster has never had a node {}", name.value)));
    }
    if names.is_empty() || state.nodes.values().any(|node| node.is_among(names)) {
        return Ok(());
    }
    let names: Vec<_> = names.iter().map(|name| name.as_str()).collect();
    Err(Answer::unproven(format!("the cluster has no node among {}", names.join(", "))))
}

/// A check that reads machines cannot pass, or fail for a lack, while one of its nodes is not among `--hosts`.
pub fn unless_machine_is_unread(answer: Answer, state: &State, facets: &Facets<'_>) -> Answer {
    let Some(cluster) = state.external.as_ref().filter(|_| facets.reach == Reach::Hosts) else { return answer };
    let mut nodes = state.nodes.values().filter(|node| node.is_among(facets.nodes));
    match nodes.find(|node| !cluster.machines.contains(&node.name) && (facets.is_cumulative || !node.is_removed())) {
        Some(node) if answer.outcome != Outcome::Impossible => {
            Answer::unknown(format!("no machine of --hosts is the node {}", node.name))
        }
        _ => answer,
    }
}

/// Answers early unless the cluster has, or has had, this namespace.
pub fn has_namespace(state: &State, namespace: Option<&str>) -> Early<()> {
    let Some(name) = namespace.filter(|name| !matches!(*name, "*" | "" | "default")) else { return Ok(()) };
    if state.ever(kinds::NAMESPACE).any(|seen| seen.object.name() == name)
        || state.all_ever().any(|seen| seen.object.namespace() == name)
    {
        return Ok(());
    }
    visible(state, kinds::NAMESPACE)?;
    Err(Answer::unproven(format!("the cluster has never had a namespace {name}")))
}

/// Answers early if this is a pattern or a title, which no object is named by.
pub fn is_a_name(name: Option<&str>) -> Early<()> {
    match name.filter(|name| name.contains(['*', '/'])) {
        Some(name) => Err(Answer::unproven(format!("{name} is not a name; use `selector` or `namespace`"))),
        None => Ok(()),
    }
}
