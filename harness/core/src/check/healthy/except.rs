//! The names in `except`. One that is misspelt is refused, or else never lets the check pass.

use super::flaw::names_of_owners;
use crate::base::Role;
use crate::base::object::Object;
use crate::check::{Answer, Context, Early, release};
use crate::history::{State, Trouble, kinds};
use crate::yaml::{Spanned, Validation, require, require_known};

/// What is tried out. Each is named by one word.
pub const WORDS: [&str; 5] =
    [Trouble::CANARY, Trouble::CONTROLLERS, Trouble::DNS, Trouble::SCHEDULING, Trouble::SERVICE];

/// The kinds that are written `KIND/NAME`.
const OF_CLUSTER: [&str; 6] = ["apiservice", "namespace", "node", "persistentvolume", "unit", "webhook"];

/// The kinds that are written `KIND/NAMESPACE/NAME`.
const OF_NAMESPACE: [&str; 11] = [
    "cronjob",
    "daemonset",
    "deployment",
    "job",
    "persistentvolumeclaim",
    "pod",
    "release",
    "replicaset",
    "secret",
    "service",
    "statefulset",
];

pub fn validate(name: &Spanned<String>, context: &Context<'_>) -> Validation {
    let owned = |known: &[&str]| known.iter().map(|known| (*known).to_owned()).collect::<Vec<_>>();
    let lowercase = name.to_lowercase();
    let Some((kind, title)) = lowercase.split_once('/') else {
        return require_known("exception", &lowercase, name.span, &owned(&WORDS));
    };
    require_known("kind", kind, name.span, &[owned(&OF_CLUSTER), owned(&OF_NAMESPACE)].concat())?;
    let form = if OF_CLUSTER.contains(&kind) { "NAME" } else { "NAMESPACE/NAME" };
    let is_name = |part: &str| !part.is_empty() && !part.contains(['*', ' ']);
    require(
        title.split('/').count() == form.split('/').count() && title.split('/').all(is_name),
        name.span,
        &format!("`{}` does not name one {kind}", name.value),
        &format!("write {kind}/{form}"),
    )?;
    if kind != kinds::NODE || context.is_external {
        return Ok(());
    }
    let is_group = |name: &&String| Role::Server.is_in_group(name) || Role::Agent.is_in_group(name);
    let nodes: Vec<_> = context.nodes.iter().filter(|name| !is_group(name)).cloned().collect();
    require_known("node", title, name.span, &nodes)
}

/// Answers early unless the thing of this name has been seen at some time. It may since have healed or gone.
pub fn exists(name: &str, state: &State) -> Early<()> {
    let lowercase = name.to_lowercase();
    let Some((kind, title)) = lowercase.split_once('/') else { return Ok(()) };
    let was_seen = match kind {
        kinds::NODE => state.nodes.contains_key(title),
        "unit" => state.nodes.values().flat_map(|node| &node.own_units).any(|unit| unit == title),
        "release" => {
            state.ever(kinds::SECRET).any(|seen| release::title_in(&seen.object).is_some_and(|own| own == title))
        }
        "cronjob" => state.ever(kinds::JOB).any(|seen| names_of_owners(state, &seen.object).contains(&lowercase)),
        _ => state.checkups.surveyed.contains(&lowercase) || state.ever(kind).any(|seen| seen.object.title() == title),
    };
    if was_seen { Ok(()) } else { Err(Answer::unknown(format!("`except` names {name}, which was never seen"))) }
}
