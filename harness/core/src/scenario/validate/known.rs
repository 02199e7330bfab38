//! The names that exist by the time a step runs.

use std::collections::HashMap;

use super::MAX_NODES;
use crate::base::{DistroName, Role};
use crate::check::{Context, WrittenCheck};
use crate::scenario::Cell;
use crate::yaml::{Span, Spanned, Validation};

/// What the steps so far have made. Validation goes through a cell's steps in order and adds to it.
pub struct Known<'a> {
    pub(super) cell: &'a Cell,
    /// The names of nodes and of groups of nodes.
    pub(super) nodes: Vec<String>,
    /// The names of the steps that have started.
    pub(super) steps: Vec<String>,
    /// The name of the step that is being validated.
    pub(super) running_step: Option<&'a str>,
    has_etcd: bool,
    /// The names that steps have saved. One that cannot be counted on comes with why not, and with the fix.
    pub(super) saved: HashMap<String, Option<(&'static str, &'static str)>>,
    pub snapshots: Vec<String>,
    pub webhooks: Vec<String>,
}

impl<'a> Known<'a> {
    /// What exists before the first step.
    pub(super) fn at_start(cell: &'a Cell) -> Self {
        let groups = ["all", "servers", "agents"].map(str::to_owned);
        let nodes = cell.scenario.cluster.node_names().map(|(name, _)| name).chain(groups).collect();
        let has_etcd = cell.scenario.cluster.is_external() || super::etcd::is_run_in(cell);
        Self {
            cell,
            nodes,
            steps: Vec::new(),
            running_step: None,
            has_etcd,
            saved: HashMap::new(),
            snapshots: Vec::new(),
            webhooks: Vec::new(),
        }
    }

    pub fn distro(&self) -> DistroName {
        self.cell.scenario.cluster.distro
    }

    pub fn is_external(&self) -> bool {
        self.cell.scenario.cluster.is_external()
    }

    /// What a check at `span` is validated against, outside a bug's signature.
    pub fn context(&self, span: Span) -> Context<'_> {
        Context {
            span,
            nodes: &self.nodes,
            steps: &self.steps,
            running_step: self.running_step,
            webhooks: &self.webhooks,
            is_external: self.is_external(),
            has_selinux: self.is_external() || self.cell.scenario.cluster.selinux_mode().is_some(),
            has_etcd: self.has_etcd,
            is_in_signature: false,
        }
    }

    /// Validates checks that stand outside a bug's signature.
    pub fn validate_checks(&self, checks: &[WrittenCheck]) -> Validation {
        checks.iter().try_for_each(|written| written.check().validate(&self.context(written.span)))
    }

    /// Refuses a name that is neither a node nor a group of nodes.
    pub fn require_nodes(&self, nodes: &[Spanned<String>]) -> Validation {
        nodes.iter().try_for_each(|node| self.context(node.span).require_node(node))
    }

    /// Adds a node with the next free name of its role.
    pub fn add_node(&mut self, role: Role) {
        self.nodes.push(format!("{role}-{}", self.count_of(role) + 1));
    }

    /// Adds the names that new nodes would take if every node were replaced at each of these hops.
    pub fn add_replacements(&mut self, hops: usize) {
        for role in [Role::Server, Role::Agent] {
            for _ in 0..self.count_of(role).min(MAX_NODES) * hops {
                self.add_node(role);
            }
        }
    }

    fn count_of(&self, role: Role) -> usize {
        let prefix = format!("{role}-");
        self.nodes.iter().filter(|name| name.starts_with(&prefix)).count()
    }
}
