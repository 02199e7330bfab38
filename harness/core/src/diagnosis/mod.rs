//! From a failure to its cause: a chain of evidence through owners, events and logs, read from the history alone.

mod chain;
mod events;
mod lines;
mod signatures;
mod supervised;
mod walk;

pub use signatures::Signatures;

use crate::history::{Diagnosis, Failure, State, Statement, Suspect};
use chain::Chain;
use walk::Walk;

/// The likeliest cause of a failure, if the history holds evidence of one.
pub fn diagnose(state: &State, failure: &Failure, signatures: &Signatures) -> Option<Diagnosis> {
    let walk = Walk { state, signatures };
    let from_error = failure.statements.iter().filter_map(evidence_in).find_map(|text| {
        signatures.find(text).map(|signature| Chain::known("The step", signature.line_in(text), signature))
    });
    let suspected = failure.suspects.iter().filter_map(|suspect| walk.suspect(suspect)).take(walk::MOST_SUSPECTS);
    let suspected: Vec<_> = suspected.collect();
    // A crashing unit may be behind any failure that nothing else explains, and is all there is to go on while the
    // API is down.
    let is_explained = suspected.iter().any(Chain::is_explained);
    let nodes = state.nodes.values().filter(|node| !is_explained && !node.is_removed());
    let crashing = nodes.filter_map(|node| walk.crashing_units(node));
    let chains = suspected.into_iter().chain(from_error).chain(crashing).chain(walk.known_denial());
    Chain::best(chains).map(Chain::into_diagnosis)
}

/// The part of a failure's message that tells what happened, without the scenario's own words.
fn evidence_in(statement: &Statement) -> Option<&str> {
    match statement {
        Statement::Seen(seen) => Some(seen),
        // Further lines quote what lay near, such as the last line of a log.
        Statement::Mismatch { seen, .. } => seen.lines().next(),
        _ => None,
    }
}

/// Whether none of the suspects will recover by itself.
pub fn are_hopeless(state: &State, suspects: &[Suspect], signatures: &Signatures) -> bool {
    let walk = Walk { state, signatures };
    !suspects.is_empty()
        && suspects
            .iter()
            .take(walk::MOST_SUSPECTS)
            .all(|suspect| walk.suspect(suspect).is_some_and(|chain| chain.is_hopeless))
}

#[cfg(test)]
mod tests;
#[cfg(test)]
mod wrong_causes;
