//! `avc`: SELinux denials since a step.

use schemars::JsonSchema;
use serde::Deserialize;

use super::common::since::start;
use super::common::tally::{needs_one, tally};
use super::{Answer, Checker, Context, Early, Facets, Outcome, Rejudge, Since};
use crate::base::Reach;
use crate::base::text::{counted, some_of};
use crate::history::{AuditSight, NodeDenial, NodeState, Position, Source, State, Suspect};
use crate::values::{Count, NodeNames, Pattern};
use crate::yaml::{OneOrMany, Spanned, Validation, require};

/// Declares the keys that describe a denial. Flattening would lose the positions of errors.
macro_rules! describing {
    ($(#[$doc:meta])* $name:ident { $($own:tt)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            /// The type of the process, such as `container_t`. A list means any of them.
            #[serde(default)]
            pub source: OneOrMany<String>,
            /// The type of what the process wanted to use.
            #[serde(default)]
            pub target: OneOrMany<String>,
            /// The class of what it wanted to use, such as `file` or `dir`.
            #[serde(default)]
            pub class: OneOrMany<String>,
            /// A permission that was denied, such as `write`.
            #[serde(default)]
            pub permission: OneOrMany<String>,
            /// The process's name, which the kernel cuts to 15 bytes.
            pub command: Option<Pattern>,
            /// The file's name or path.
            pub name: Option<Pattern>,
            /// The pod that was denied, as `NAMESPACE/NAME`.
            pub pod: Option<Pattern>,
            $($own)*
        }

        impl $name {
            pub fn description(&self) -> Description<'_> {
                Description {
                    names: [&self.source, &self.target, &self.class],
                    permissions: &self.permission,
                    patterns: [self.command.as_ref(), self.name.as_ref(), self.pod.as_ref()],
                }
            }
        }
    };
}

/// The keys that describe a denial, whether in the check itself or in its `allow`.
pub struct Description<'a> {
    /// The source, the target and the class, which must match exactly.
    pub names: [&'a [String]; 3],
    pub permissions: &'a [String],
    /// The command, the name and the pod.
    pub patterns: [Option<&'a Pattern>; 3],
}

impl Description<'_> {
    pub fn is_empty(&self) -> bool {
        self.names.iter().all(|names| names.is_empty())
            && self.permissions.is_empty()
            && self.patterns.iter().all(Option::is_none)
    }
}

describing!(
    /// An SELinux denial that must exist, or be `absent`.
    Avc {
        /// The nodes whose denials are read. Default: all.
        #[serde(default)]
        #[schemars(title = "Nodes")]
        pub nodes: NodeNames,
        /// Whether there must be no such denial.
        #[serde(default)]
        pub absent: bool,
        /// How many such denials there are. Default: at least one.
        pub count: Option<Count>,
        /// Descriptions of denials that do not count.
        #[serde(default)]
        pub allow: OneOrMany<Spanned<Allowed>>,
        /// The step at whose start the search begins. Default: the first step.
        pub since: Since,
    }
);

describing!(Allowed {});

impl Checker for Avc {
    fn facets(&self) -> Facets<'_> {
        Facets {
            since: self.since.as_ref(),
            nodes: &self.nodes,
            version: None,
            has_unchanged: false,
            is_cumulative: true,
            looks_back: true,
            is_positive: !self.absent && needs_one(self.count),
            reach: Reach::Hosts,
            rejudge: Rejudge::Always,
        }
    }

    fn validate(&self, context: &Context<'_>) -> Validation {
        context.require_selinux()?;
        context.require(!self.absent || self.count.is_none(), "`absent` and `count` exclude each other", "keep one")?;
        for allowed in self.allow.iter() {
            let is_narrow = !allowed.description().is_empty();
            require(is_narrow, allowed.span, "this would allow every denial", "give it a key, such as `source`")?;
        }
        Ok(())
    }

    fn sources(&self) -> Vec<Source> {
        vec![Source::Nodes]
    }

    fn judge(&self, state: &State) -> Early<Answer> {
        let since = start(state, &self.since)?;
        let count = if self.absent { Count::exactly(0) } else { self.count.unwrap_or(Count::AT_LEAST_ONE) };
        let in_scope = state.denials.iter().filter(|(position, seen)| {
            *position >= since && !seen.is_proof() && state.nodes[&seen.node].is_among(&self.nodes)
        });
        let (found, others): (Vec<_>, Vec<_>) = in_scope.partition(|(_, seen)| is_counted(self, seen, count));
        let described = |denials: &[&(Position, std::sync::Arc<NodeDenial>)]| {
            some_of(denials.iter().map(|(_, seen)| seen.to_string()).collect::<indexmap::IndexSet<_>>(), "\n")
        };
        let seen = match (found.len(), others.len()) {
            (0, 0) => "no denial".to_owned(),
            (0, count) => format!("no such denial among {count}:\n{}", described(&others)),
            (count, _) => format!("{}:\n{}", counted(count, "denial"), described(&found)),
        };
        let mut nodes = state.nodes.values().filter(|node| node.is_among(&self.nodes));
        let answer = tally(count, found.len() as u64, seen, nodes.try_for_each(|node| was_all_read(node, since)))?;
        Ok(answer.suspecting(found.iter().take(20).map(|(position, _)| Suspect::Denial(*position)).collect()))
    }
}

/// Whether a denial fits a description in all but its permissions.
///
/// What a record that was cut short lacks fits if `unknown_fits`.
fn fits(description: &Description<'_>, seen: &NodeDenial, unknown_fits: bool) -> bool {
    let denial = &seen.denial;
    let unknown_fits = unknown_fits && !denial.is_complete();
    let names = [denial.source_type(), denial.target_type(), denial.class.as_deref()];
    let texts = [denial.comm.as_deref(), denial.object(), seen.pod.as_deref()];
    let has_names = description.names.iter().zip(names).all(|(wanted, actual)| {
        wanted.is_empty() || actual.map_or(unknown_fits, |actual| wanted.iter().any(|name| name == actual))
    });
    let has_texts = description.patterns.iter().zip(texts).all(|(wanted, actual)| {
        wanted.is_none_or(|pattern| actual.map_or(unknown_fits, |actual| pattern.matches(actual)))
    });
    has_names && has_texts
}

/// Whether a denial counts for the check. One permission is enough to be described, but each of them must be allowed.
fn is_counted(check: &Avc, seen: &NodeDenial, count: Count) -> bool {
    let wanted = check.description();
    let asked = &seen.denial.permissions;
    let is_allowed = check.allow.iter().map(|allowed| allowed.description()).any(|allowed| {
        let covers = !asked.is_empty() && asked.iter().all(|permission| allowed.permissions.contains(permission));
        seen.denial.is_complete() && fits(&allowed, seen, false) && (allowed.permissions.is_empty() || covers)
    });
    let has_permission =
        wanted.permissions.is_empty() || asked.iter().any(|permission| wanted.permissions.contains(permission));
    fits(&wanted, seen, count.max.is_some()) && has_permission && !is_allowed
}

/// Answers early unless every denial on this node since that position has been read.
fn was_all_read(node: &NodeState, since: Position) -> Early<()> {
    let name = &node.name;
    for (_, sight) in node.audit.iter().filter(|(position, _)| *position >= since) {
        match sight {
            AuditSight::Gap(why) => {
                return Err(Answer::new(Outcome::Void, format!("denials on {name} may be missing: {why}")));
            }
            AuditSight::Unenforced => {
                return Err(Answer::new(Outcome::Void, format!("enforcement was switched off on {name}")));
            }
            _ => {}
        }
    }
    match node
        .audit
        .iter()
        .map(|(_, sight)| sight)
        .rfind(|sight| matches!(sight, AuditSight::Reading | AuditSight::Blind(_)))
    {
        Some(AuditSight::Blind(why)) => Err(Answer::unknown(format!("the audit log of {name} cannot be read: {why}"))),
        Some(_) => Ok(()),
        None => Err(Answer::unknown(format!("the audit log of {name} has not been read"))),
    }
}
