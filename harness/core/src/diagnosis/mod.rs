//! From a failure to its cause: a walk over what waits for what, read from the history alone.
//!
//! `walk` has the walk's footing, and each file with an `impl Walk` follows one sort of thing to what it waits for.

mod chain;
mod changes;
mod control_plane;
mod deletions;
mod denials;
mod events;
mod extensions;
mod helm;
mod lines;
mod listing;
mod mentions;
mod needs;
mod nodes;
mod operators;
mod plans;
mod pods;
mod services;
mod signatures;
mod storage;
mod supervised;
mod units;
mod walk;
mod workloads;

pub use changes::changes;
pub use lines::is_an_error;
pub use listing::kinds_to_list;
pub use signatures::Signatures;

use crate::history::{Diagnosis, Ending, Failure, State, Statement, Suspect, kinds};
use chain::Chain;
use walk::{MOST_SUSPECTS, Walk};

/// The likeliest cause of a failure, if the history holds evidence of one.
pub fn diagnose(state: &State, failure: &Failure, signatures: &Signatures) -> Option<Diagnosis> {
    diagnose_past(None, state, failure, signatures)
}

/// As `diagnose`, for a failure that was seen at an earlier moment and may be over.
pub fn diagnose_past(
    moment: Option<&State>,
    state: &State,
    failure: &Failure,
    signatures: &Signatures,
) -> Option<Diagnosis> {
    let walk = Walk::of_failure(state, failure, signatures);
    let mut chains = of_suspects(&walk, failure);
    if let Some(moment) = moment.filter(|_| !chains.iter().any(Chain::is_explained)) {
        chains.extend(of_suspects(&Walk::of_failure(moment, failure, signatures), failure));
    }
    let of_error = failure.statements.iter().find_map(|statement| walk.error(&evidence_in(statement, failure)?));
    // Helm stops at a refusal, so what it would have waited for next had no part in that.
    let is_of_helm = failure.suspects.iter().all(|suspect| matches!(suspect, Suspect::Release { .. }));
    let is_refusal = is_of_helm && !failure.statements.iter().any(is_of_a_check);
    let place = if is_refusal { 0 } else { chains.len() };
    chains.splice(place..place, of_error);
    if !chains.iter().any(Chain::is_explained) {
        chains.extend(beneath_everything(&walk, failure));
    }
    Chain::best(chains.into_iter().chain(walk.known_denial())).map(Chain::into_diagnosis)
}

fn of_suspects<'a>(walk: &Walk<'a>, failure: &Failure) -> Vec<Chain<'a>> {
    failure.suspects.iter().filter_map(|suspect| walk.suspect(suspect)).take(MOST_SUSPECTS).collect()
}

/// What is wrong with the API or the nodes, for a failure that can be tied to nothing nearer.
fn beneath_everything<'a>(walk: &Walk<'a>, failure: &Failure) -> Option<Chain<'a>> {
    // A check or a command says what it saw. Any other step waits for the cluster as a whole.
    let has_said_why = failure.command.is_some() || failure.statements.iter().any(is_of_a_check);
    let is_of_the_cluster = failure.suspects.is_empty() && !has_said_why;
    if walk.state.can_see(kinds::POD) && !is_of_the_cluster {
        return None;
    }
    let nodes = walk.state.nodes.values().filter(|node| !node.is_removed());
    Chain::best(walk.api().into_iter().chain(nodes.filter_map(|node| walk.crashing_under_pods(node))))
}

fn is_of_a_check(statement: &Statement) -> bool {
    matches!(statement, Statement::Mismatch { .. })
}

/// The part of a failure's message that tells what went wrong. The scenario's own words do not, and nor does whatever
/// text a check or a command happened to read, which may quote any error.
fn evidence_in(statement: &Statement, failure: &Failure) -> Option<String> {
    match (statement, failure.command.as_ref().map(|command| &command.ending)) {
        (Statement::Seen(_), Some(Ending::Exited { code: 0, .. })) => None,
        (Statement::Seen(output), Some(Ending::Exited { .. })) => Some(lines::errors_and_end(output)),
        (Statement::Seen(seen), _) => Some(seen.clone()),
        (Statement::Mismatch { expected, seen }, _) => {
            // Further lines quote what lay near, such as the last line of a log.
            let seen = seen.lines().next()?;
            match expected.split(':').next()? {
                "object" | "file" => None,
                "http" => Some(seen.split_once("no answer: ")?.1.to_owned()),
                _ => Some(seen.to_owned()),
            }
        }
        (Statement::Expected(_), _) => None,
    }
}

/// Whether none of the suspects will recover by itself.
pub fn are_hopeless(state: &State, suspects: &[Suspect], signatures: &Signatures) -> bool {
    let walk = Walk::of_wait(state, signatures);
    !suspects.is_empty()
        && suspects
            .iter()
            .take(MOST_SUSPECTS)
            .all(|suspect| walk.suspect(suspect).is_some_and(|chain| chain.is_hopeless))
}

#[cfg(test)]
mod real_causes;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod wrong_causes;
