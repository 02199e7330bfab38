//! Validating a check against the scenario around it.

use super::Check;
use crate::base::Role;
use crate::yaml::{Span, Spanned, Validation, require, require_known};

/// Where a check stands in its scenario, and the names that exist there.
pub struct Context<'a> {
    /// The position of the check, for problems that no one key causes.
    pub span: Span,
    /// The names of nodes and of groups of nodes.
    pub nodes: &'a [String],
    /// The names of the steps that have started.
    pub steps: &'a [String],
    /// The name of the step that the check belongs to, which has not ended.
    pub running_step: Option<&'a str>,
    pub webhooks: &'a [String],
    /// Whether the cluster exists already. Its nodes may then have any name.
    pub is_external: bool,
    pub has_selinux: bool,
    /// Whether the servers run etcd, at any step.
    pub has_etcd: bool,
    /// Whether the check is part of a bug's signature.
    pub is_in_signature: bool,
}

impl Context<'_> {
    /// Refuses the whole check unless `holds`.
    pub(super) fn require(&self, holds: bool, problem: &str, fix: &str) -> Validation {
        require(holds, self.span, problem, fix)
    }

    /// Refuses a name that is known to be neither a node nor a group of nodes.
    pub fn require_node(&self, name: &Spanned<String>) -> Validation {
        if self.is_external { Ok(()) } else { require_known("node", name, name.span, self.nodes) }
    }

    /// Refuses a group where one node belongs.
    pub(super) fn require_one_node(&self, name: &Spanned<String>) -> Validation {
        self.require_node(name)?;
        let is_group = [Role::Server, Role::Agent].iter().any(|role| role.is_in_group(name));
        require(!is_group, name.span, "this is a group of nodes", "name one node, such as `server-1`")
    }

    /// Refuses what stands here unless the cluster has SELinux.
    pub fn require_selinux(&self) -> Validation {
        let fix = "set `selinux: enforcing` in `cluster`, or leave such cells out with `when`";
        self.require(self.has_selinux, "this needs SELinux", fix)
    }
}

impl Check {
    /// Refuses a check that names what does not exist, or whose keys contradict each other.
    pub fn validate(&self, context: &Context<'_>) -> Validation {
        let facets = self.facets();
        for node in facets.nodes {
            context.require_node(node)?;
        }
        if let Some(since) = facets.since {
            require_known("step", since, since.span, context.steps)?;
            require(
                !facets.has_unchanged || self.has_before() || context.running_step != Some(since.as_str()),
                since.span,
                "`unchanged` compares with the end of a step, and this one has not ended",
                "name an earlier step, or write `before` to compare with its start",
            )?;
        }
        self.checker().validate(context)
    }
}
