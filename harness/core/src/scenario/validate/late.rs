//! Refuses a `$(saved.NAME)`, `$(node.ip)` or `$(nodes.NAME.ip)` that would not be known when it is needed.

use super::Known;
use crate::base::Role;
use crate::check::{self, WrittenCheck};
use crate::scenario::bound::try_out;
use crate::scenario::references::LOOK_ALIKE;
use crate::scenario::step::{Action, OnFailure, Step};
use crate::values::Document;
use crate::values::late::{self, OWN_ADDRESS};
use crate::yaml::{Content, Node, Problem, Span, Spanned, Validation, require, require_known};

/// The keys of verbs that say what is fetched, which happens before any node exists.
const FETCHED_KEYS: [&str; 7] = ["to", "version", "chart", "repo", "images", "controller", "cert-manager"];
/// The keys that are settings of one node after another.
const SETTING_KEYS: [&str; 3] = ["config", "args", "prepare"];

/// Which references a part of a scenario may hold.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    /// None, since it is read before the cluster runs.
    Early,
    /// All but `$(node.ip)`.
    Running,
    /// All, since it is used on one node after another.
    OnNodes,
}

impl Known<'_> {
    /// It must be called before any step has been validated.
    pub(super) fn validate_references_of_cluster(&self) -> Validation {
        let Some(cluster) = self.cell.tree.get("cluster") else { return Ok(()) };
        let of_nodes = cluster.get("nodes").map_or(&[][..], Node::entries).iter().flat_map(|(_, node)| node.entries());
        let mut entries = cluster.entries().iter().filter(|(key, _)| key.text() != Some("nodes")).chain(of_nodes);
        entries.try_for_each(|(key, value)| {
            self.validate_tree(value, if is_among(key, &SETTING_KEYS) { Place::OnNodes } else { Place::Early })
        })
    }

    /// Validates the references of the step, and of the checks whose time starts with it. It must be called before the
    /// step has added to what is known.
    pub(super) fn validate_references(&self, step: &Step, is_first: bool) -> Validation {
        let scenario = &self.cell.scenario;
        for throughout in scenario.throughout.iter() {
            if throughout.since.as_ref().map_or(is_first, |since| step.is_named(since)) {
                self.validate_late_checks(&throughout.checks)?;
            }
        }
        for bug in scenario.bug.iter().filter(|bug| step.is_named(&bug.at)) {
            self.validate_late_checks(&bug.signature)?;
        }
        [step].into_iter().chain(self.cell.faults(step)).try_for_each(|step| self.validate_own_references(step))
    }

    /// Takes in what a step that has been validated saves, and forgets what a checkpoint after it would lose.
    pub(super) fn note_saved_by(&mut self, step: &Step) {
        let may_fail = !matches!(step.on_failure, OnFailure::Stop)
            || self.cell.faults(step).any(|fault| matches!(fault.action, Action::Interrupt(_)));
        let actions = [step].into_iter().chain(self.cell.faults(step)).map(|step| &step.action);
        for name in actions.filter_map(saved_by) {
            let doubt = may_fail.then_some(("is saved by a step that may fail", "save it in a step that must pass"));
            self.saved.insert(name.to_owned(), doubt);
        }
        if self.cell.scenario.checkpoint.as_ref().is_some_and(|name| step.is_named(name)) {
            let lost = ("is saved before the checkpoint, which a restored cell has not run", "save it in a later step");
            self.saved.values_mut().for_each(|doubt| *doubt = Some(lost));
        }
    }

    fn validate_own_references(&self, step: &Step) -> Validation {
        [&step.throughout[..], &step.once, step.action.checks()]
            .iter()
            .try_for_each(|checks| self.validate_late_checks(checks))?;
        let Some(tree) = self.cell.tree_of(step) else { return Ok(()) };
        for key in ["name", "fails", "may-fail"] {
            tree.get(key).into_iter().try_for_each(|value| self.validate_tree(value, Place::Early))?;
        }
        let Some(typed) = tree.get(&step.action.verb()).filter(|_| !matches!(step.action, Action::Expect(_))) else {
            return Ok(());
        };
        let place_of = |key: Option<&Node>| match &step.action {
            _ if key.is_some_and(|key| is_among(key, &FETCHED_KEYS)) => Place::Early,
            Action::Exec(exec) if !exec.is_in_pods() => Place::OnNodes,
            Action::Upgrade(_) | Action::Join(_) if key.is_some_and(|key| is_among(key, &SETTING_KEYS)) => {
                Place::OnNodes
            }
            Action::Upgrade(_) | Action::Controller(_) | Action::Rancher(_) if key.is_none() => Place::Early,
            Action::Controller(_) => Place::Early,
            _ => Place::Running,
        };
        match &typed.content {
            Content::Map(entries) => {
                entries.iter().try_for_each(|(key, value)| self.validate_tree(value, place_of(Some(key))))?
            }
            _ => self.validate_tree(typed, place_of(None))?,
        }
        for document in step.action.manifests().chain(step.action.values()) {
            if let Spanned { value: Document::Url(text) | Document::Path(text), span } = document {
                self.validate_text(text, *span, Place::Early)?;
            }
        }
        try_out(self.cell, step, typed)
    }

    fn validate_late_checks(&self, checks: &[WrittenCheck]) -> Validation {
        for written in checks.iter().filter(|written| written.text.contains('$')) {
            let is_on_nodes = matches!(written.check(), check::Check::File(_));
            self.validate_text(&written.text, written.span, if is_on_nodes { Place::OnNodes } else { Place::Running })?;
            written.template.iter().try_for_each(|template| refuse_in_keys(&template.placed_at(written.span)))?;
            if let Some((_, reference)) = late::references(&format!("{:?}", check::sources(written.check()))).next() {
                let problem =
                    format!("`$({reference})` says what to observe, and that is settled before the cluster runs");
                return Err(Problem::at(written.span, problem).fix("write the value out, or use a var"));
            }
        }
        Ok(())
    }

    fn validate_tree(&self, tree: &Node, place: Place) -> Validation {
        match &tree.content {
            Content::Scalar { text, .. } => self.validate_text(text, tree.span, place),
            Content::List(items) => items.iter().try_for_each(|item| self.validate_tree(item, place)),
            Content::Map(entries) => entries.iter().try_for_each(|(key, value)| {
                refuse_as_key(key)?;
                self.validate_tree(value, place)
            }),
        }
    }

    fn validate_text(&self, text: &str, span: Span, place: Place) -> Validation {
        if !text.contains('$') {
            return Ok(());
        }
        self.refuse_near_miss(text, span, place)?;
        for (_, reference) in late::references(text) {
            let refuse = |what: &str, fix: &str| Err(Problem::at(span, format!("`$({reference})` {what}")).fix(fix));
            let node = reference.strip_prefix("nodes.").and_then(|rest| rest.strip_suffix(".ip"));
            match (reference.strip_prefix("saved."), node) {
                _ if place == Place::Early => {
                    return refuse(
                        "is known only once the cluster runs, and this is read before",
                        "write the value out, or use a var",
                    );
                }
                (Some(name), _) => match self.saved.get(name) {
                    Some(None) => {}
                    Some(Some((doubt, fix))) => return refuse(doubt, fix),
                    None if self.all_saved().any(|saved| saved == name) => {
                        return refuse("is not saved yet", "use it after the step that saves it");
                    }
                    None => return Err(Problem::unknown("saved text", name, self.all_saved()).or_at(span)),
                },
                (_, Some(_)) if self.is_external() => {}
                (_, Some(node)) => {
                    let is_one =
                        |name: &&String| ![Role::Server, Role::Agent].iter().any(|role| role.is_in_group(name));
                    require_known("node", node, span, &self.nodes.iter().filter(is_one).cloned().collect::<Vec<_>>())?
                }
                _ if reference != OWN_ADDRESS => {
                    return refuse("is not a reference", "write it like `$(nodes.server-1.ip)`");
                }
                _ if place != Place::OnNodes => {
                    return refuse("means no one node here", "name one, as in `$(nodes.server-1.ip)`");
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// A mistyped reference would be absent from every text, and a shell would put nothing in its place.
    fn refuse_near_miss(&self, text: &str, span: Span, place: Place) -> Validation {
        for found in LOOK_ALIKE.captures_iter(text).filter(|found| !late::is_in(&found[0])) {
            let (whole, [bracket, word, path, name]) = found.extract();
            let is_like = |source: &str| strsim::damerau_levenshtein(&word.to_lowercase(), source) <= 1;
            let is_an_address = path.to_lowercase().starts_with("ip") || path.starts_with("addr");
            let meant = match () {
                () if is_like("saved") && self.all_saved().any(|saved| saved == name) => late::saved(name),
                () if is_like("nodes") && self.nodes.iter().any(|node| node == name) => late::address_of(name),
                // A manifest may have `${node.ip}` or `$(node.name)` for a program of its own.
                () if is_like("node") && bracket == "(" && (is_an_address || place == Place::OnNodes) => {
                    OWN_ADDRESS.to_owned()
                }
                () => continue,
            };
            return Err(Problem::at(span, format!("`{whole}` is not a reference")).fix(format!("write `$({meant})`")));
        }
        Ok(())
    }

    /// The names that any step of the cell saves.
    fn all_saved(&self) -> impl Iterator<Item = &str> {
        self.cell.actions().filter_map(saved_by)
    }
}

fn saved_by(action: &Action) -> Option<&str> {
    let Action::Exec(exec) = action else { return None };
    Some(exec.save.as_ref()?.as_str())
}

fn is_among(key: &Node, keys: &[&str]) -> bool {
    key.text().is_some_and(|key| keys.contains(&key))
}

fn refuse_as_key(key: &Node) -> Validation {
    let problem = "a reference that needs the cluster cannot stand in a key";
    require(!key.text().is_some_and(late::is_in), key.span, problem, "write the key out")
}

fn refuse_in_keys(tree: &Node) -> Validation {
    match &tree.content {
        Content::Scalar { .. } => Ok(()),
        Content::List(items) => items.iter().try_for_each(refuse_in_keys),
        Content::Map(entries) => {
            entries.iter().try_for_each(|(key, value)| refuse_as_key(key).and_then(|()| refuse_in_keys(value)))
        }
    }
}

#[cfg(test)]
mod tests;
