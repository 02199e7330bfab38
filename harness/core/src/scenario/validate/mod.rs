//! What the types alone cannot refuse: names that lead nowhere, keys that contradict, files that are wrong.
//!
//! The rules of one verb or one check are in its own file. These are the rules of the scenario around them.

pub(super) mod checkpoint;
mod config;
mod etcd;
mod files;
mod known;
mod late;
mod layout;
mod machines;
#[cfg(test)]
mod step_tests;
#[cfg(test)]
mod tests;

pub use config::doubtful_settings;
pub use files::SeenFiles;
pub use known::Known;

use std::collections::HashSet;

use super::matrix::Matrix;
use super::step::{Action, OnFailure, Step};
use super::verb::{Placement, controller};
use super::{Bug, Cell, Throughout};
use crate::base::version::{Version, Wanted};
use crate::base::{DistroFacts, DistroName};
use crate::check::Context;
use crate::yaml::{Problem, Span, Spanned, Validation, require, require_known};

const MAX_NODES: usize = 200;

/// Finds the first problem of a cell.
///
/// `whens` holds the start and the number of keys of each `when` that was found sound in another cell.
pub fn cell(cell: &Cell, matrix: &Matrix, whens: &mut HashSet<(usize, usize)>) -> Validation {
    let scenario = &cell.scenario;
    let name = &scenario.name;
    let cluster = &scenario.cluster;
    let is_word = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    require(is_word, name.span, "a scenario's name is one word", "use letters, digits, `-`, `_` and `.`")?;
    require(cluster.servers > 0, cluster.span, "a cluster needs a server", "set `servers` to 1 or more")?;
    require(cluster.node_names().count() <= MAX_NODES, cluster.span, "a cluster has at most 200 nodes", "use fewer")?;
    require(
        !scenario.steps.is_empty(),
        scenario.steps.span,
        "there are no steps",
        "add one, such as `- upgrade: VERSION`",
    )?;
    if let Some(name) = &cluster.box_name {
        require(cluster.provider.has_boxes(), name.span, "only VMs have a box", "add `provider: vagrant`")?;
    }
    if let Some(url) = &cluster.box_url {
        require(
            cluster.box_name.is_some(),
            url.span,
            "the box has no name",
            "add `box`, with the name to keep it under",
        )?;
        let is_address = crate::values::is_url(url) || url.starts_with("file:///");
        require(is_address, url.span, "this is not an address", "start it with https://, http:// or file:///")?;
    }
    let with_faults = scenario.steps.iter().flat_map(|step| [step].into_iter().chain(step.faults.iter()));
    let matchers = with_faults.map(|step| &step.when).chain(scenario.bug.iter().map(|bug| &bug.when));
    for when in matchers.flatten().filter(|when| whens.insert((when.span.start, when.len()))) {
        matrix.verify(when).map_err(|problem| problem.or_at(when.span))?;
    }

    let mut known = Known::at_start(cell);
    cluster.versions().try_for_each(|version| require_installable(version, cluster.distro))?;
    known.validate_references_of_cluster()?;
    for (index, step) in scenario.steps.iter().filter(|step| cell.is(step.when.as_ref())).enumerate() {
        if let Some(name) = &step.name {
            require(!known.steps.contains(name), name.span, "another step has this name", "rename one")?;
            known.steps.push(name.value.clone());
        }
        known.running_step = step.name.as_ref().map(|name| name.as_str());
        known.validate_references(step, index == 0)?;
        known.validate_step(step)?;
        known.note_saved_by(step);
    }
    known.running_step = None;
    scenario.throughout.iter().try_for_each(|throughout| known.validate_throughout(throughout))?;
    for (name, node) in cluster.nodes.iter() {
        require_known("node", name, cluster.nodes.span, &known.nodes)?;
        let is_single = name.ends_with(|c: char| c.is_ascii_digit());
        require(
            is_single || node.hostname.is_none(),
            cluster.nodes.span,
            "a group cannot share a hostname",
            "name one node",
        )?;
    }
    layout::verify(cell)?;
    machines::verify(cluster)?;
    config::verify(cell)?;
    scenario.bug.iter().try_for_each(|bug| known.validate_bug(bug))?;
    checkpoint::verify(cell, &known.steps)
}

impl Known<'_> {
    fn validate_step(&mut self, step: &Spanned<Step>) -> Validation {
        let is_alone = step.once.is_empty() && step.action.facets().placement != Placement::FaultOnly;
        require(
            is_alone,
            step.span,
            "`once` and `interrupt` act in the middle of another step",
            "move this under that step's `faults`",
        )?;
        self.validate_action(&step.action, step.span)?;
        self.validate_checks(&step.throughout)?;
        for fault in step.faults.iter().filter(|fault| self.cell.is(fault.when.as_ref())) {
            let is_plain = fault.name.is_none()
                && fault.throughout.is_empty()
                && fault.faults.is_empty()
                && matches!(fault.on_failure, OnFailure::Stop);
            require(
                is_plain,
                fault.span,
                "a fault takes only `once`, `for`, `within` and `when`",
                "move its other keys to the step",
            )?;
            require(
                fault.action.facets().placement != Placement::StepOnly,
                fault.span,
                "this cannot run in the middle of another step",
                "make it a step of its own",
            )?;
            self.validate_checks(&fault.once)?;
            self.validate_action(&fault.action, fault.span)?;
        }
        Ok(())
    }

    fn validate_throughout(&self, throughout: &Spanned<Throughout>) -> Validation {
        let Throughout { checks, since, until } = &throughout.value;
        require(!checks.is_empty(), throughout.span, "this `throughout` checks nothing", "list at least one check")?;
        [since, until]
            .into_iter()
            .flatten()
            .try_for_each(|name| require_known("step", name, name.span, &self.steps))?;
        if let (Some(since), Some(until)) = (since, until) {
            let index = |name: &Spanned<String>| self.steps.iter().position(|step| *step == name.value);
            require(index(since) <= index(until), until.span, "this step comes before `since`", "swap the two")?;
        }
        self.validate_checks(checks)
    }

    fn validate_action(&mut self, action: &Action, span: Span) -> Validation {
        let facets = action.facets();
        self.require_nodes(facets.nodes)?;
        for version in facets.versions {
            require_installable(version, self.distro())?;
        }
        if let Some(controller) = facets.controller {
            controller::validate_source(controller, span)?;
        }
        action.validate_keys(self, span)
    }

    fn validate_bug(&self, bug: &Spanned<Bug>) -> Validation {
        if !self.cell.is(bug.when.as_ref()) && !self.steps.contains(&bug.at) {
            let named: Vec<_> =
                self.cell.scenario.steps.iter().filter_map(|step| Some(step.name.as_ref()?.value.clone())).collect();
            return require_known("step", &bug.at, bug.at.span, &named);
        }
        require_known("step", &bug.at, bug.at.span, &self.steps)?;
        let at = self.cell.steps().find(|(_, step)| step.name.as_deref() == Some(&bug.at.value));
        let can_fail = at.is_some_and(|(_, step)| matches!(step.on_failure, OnFailure::Stop | OnFailure::Continue));
        require(can_fail, bug.at.span, "this step's failure is already expected", "remove its `fails` or `may-fail`")?;
        for written in bug.signature.iter() {
            written.check().validate(&Context { is_in_signature: true, ..self.context(written.span) })?;
        }
        let is_positive = bug.signature.iter().any(|check| check.check().facets().is_positive);
        require(
            is_positive,
            bug.signature.span,
            "any failure could have this signature",
            "add a check of something that must be there",
        )
    }
}

/// Refuses a version that this distro has not released, or that hopcheck cannot run.
fn require_installable(wanted: &Spanned<Wanted>, distro: DistroName) -> Validation {
    let facts = distro.facts();
    let refuse = |what: String, fix: String| Err(Problem::at(wanted.span, what).fix(fix));
    match (&wanted.value, &facts.lines) {
        (Wanted::Exact(version), _) if !built_as(version, facts.revision) => {
            let build = facts.revision.map_or(String::new(), |revision| format!("+{revision}1"));
            refuse(
                format!("{version} is not a release of {distro}"),
                format!("write v{}{build}, or change `distro`", version.upstream()),
            )
        }
        (Wanted::Exact(version), Some(lines)) if !lines.contains(&version.line()) => {
            let (major, minor) = lines.start;
            refuse(format!("the {} distro cannot run {version}", facts.name), format!("use {major}.{minor} or later"))
        }
        (Wanted::File(_) | Wanted::Image(_), _) if !facts.has_commit_builds => {
            let others = distros_with(|facts| facts.has_commit_builds).join(" and ");
            refuse(format!("only {others} come in one file or image"), "put the programs in an artifact folder".into())
        }
        (Wanted::Commit(_), _) if !facts.has_commit_builds => {
            let others = distros_with(|facts| facts.has_commit_builds).join(" and ");
            refuse(format!("only {others} offer builds by commit"), "give a version".into())
        }
        _ => Ok(()),
    }
}

/// The names of the distros that have some property, for a refusal to suggest.
pub fn distros_with(has_it: fn(&DistroFacts) -> bool) -> Vec<&'static str> {
    DistroName::ALL.into_iter().map(DistroName::facts).filter(|facts| has_it(facts)).map(|facts| facts.name).collect()
}

/// Whether what follows the version's `+` is this distro's revision.
fn built_as(version: &Version, revision: Option<&str>) -> bool {
    match (version.build(), revision) {
        (Some(build), Some(revision)) => build.starts_with(revision),
        (build, revision) => build.is_none() && revision.is_none(),
    }
}
