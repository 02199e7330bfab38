//! `avc`: SELinux denials since a step.

use super::entries::{start, tally};
use super::node_keys::{Avc, Description};
use super::{Answer, Early, Outcome};
use crate::base::text::{counted, some_of};
use crate::history::{AuditSight, NodeDenial, NodeState, Position, State, Suspect};
use crate::values::Count;

/// Whether all but the permissions fit. What a record that was cut short lacks fits if `unknown_fits`.
fn fits(description: &Description<'_>, seen: &NodeDenial, unknown_fits: bool) -> bool {
    let denial = &seen.denial;
    let unknown_fits = unknown_fits && !denial.is_complete();
    let words = [denial.source_type(), denial.target_type(), denial.class.as_deref()];
    let texts = [denial.comm.as_deref(), denial.object(), seen.pod.as_deref()];
    let has_words = description.words.iter().zip(words).all(|(wanted, actual)| {
        wanted.is_empty() || actual.map_or(unknown_fits, |actual| wanted.iter().any(|word| word == actual))
    });
    let has_texts = description.patterns.iter().zip(texts).all(|(wanted, actual)| {
        wanted.is_none_or(|pattern| actual.map_or(unknown_fits, |actual| pattern.matches(actual)))
    });
    has_words && has_texts
}

/// One permission is enough to be described, but each of them must be allowed.
fn is_counted(check: &Avc, seen: &NodeDenial, count: Count) -> bool {
    let (wanted, asked) = (check.description(), &seen.denial.permissions);
    let is_allowed = check.allow.iter().map(|allowed| allowed.description()).any(|allowed| {
        let covers = !asked.is_empty() && asked.iter().all(|permission| allowed.permissions.contains(permission));
        seen.denial.is_complete() && fits(&allowed, seen, false) && (allowed.permissions.is_empty() || covers)
    });
    let has_permission =
        wanted.permissions.is_empty() || asked.iter().any(|permission| wanted.permissions.contains(permission));
    fits(&wanted, seen, count.max.is_some()) && has_permission && !is_allowed
}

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

pub fn judge(check: &Avc, state: &State) -> Early<Answer> {
    let since = start(state, &check.since)?;
    let count = if check.absent { Count::exactly(0) } else { check.count.unwrap_or(Count::AT_LEAST_ONE) };
    let in_scope = state.denials.iter().filter(|(position, seen)| {
        *position >= since && !seen.is_proof() && state.nodes[&seen.node].is_among(&check.nodes)
    });
    let (found, others): (Vec<_>, Vec<_>) = in_scope.partition(|(_, seen)| is_counted(check, seen, count));
    let described = |denials: &[&(Position, std::sync::Arc<NodeDenial>)]| {
        some_of(denials.iter().map(|(_, seen)| seen.to_string()).collect::<indexmap::IndexSet<_>>(), "\n")
    };
    let seen = match (found.len(), others.len()) {
        (0, 0) => "no denial".to_owned(),
        (0, count) => format!("no such denial among {count}:\n{}", described(&others)),
        (count, _) => format!("{}:\n{}", counted(count, "denial"), described(&found)),
    };
    let mut nodes = state.nodes.values().filter(|node| node.is_among(&check.nodes));
    let answer = tally(count, found.len() as u64, seen, nodes.try_for_each(|node| was_all_read(node, since)))?;
    Ok(answer.suspecting(found.iter().take(20).map(|(position, _)| Suspect::Denial(*position)).collect()))
}
