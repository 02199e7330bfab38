//! Proof that a check is about something. Any absence holds of a namespace or of nodes that do not exist.

use super::select::visible;
use crate::base::object::Object;
use crate::check::{Answer, Early};
use crate::history::{State, kinds};
use crate::yaml::Spanned;

/// Answers early unless these names or groups mean some node, present or removed.
pub fn has_nodes(state: &State, names: &[Spanned<String>]) -> Early<()> {
    if names.is_empty() || state.nodes.values().any(|node| node.is_among(names)) {
        return Ok(());
    }
    let names: Vec<_> = names.iter().map(|name| name.as_str()).collect();
    Err(Answer::unproven(format!("the cluster has no node among {}", names.join(", "))))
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
