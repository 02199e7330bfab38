//! From a failure to its cause: a chain of evidence through owners, events and logs, read from the history alone.

mod signatures;
mod walk;

pub use signatures::Signatures;

use crate::history::{Diagnosis, Failure, State, Suspect};
use walk::{Chain, Walk};

/// The likeliest cause of a failure, if the history holds evidence of one.
pub fn diagnose(state: &State, failure: &Failure, signatures: &Signatures) -> Option<Diagnosis> {
    let walk = Walk { state, signatures };
    let happened = failure.happened();
    let from_error =
        signatures.find(&happened).map(|signature| Chain::known("The step", signature.line_in(&happened), signature));
    let suspected = failure.suspects.iter().filter_map(|suspect| walk.suspect(suspect)).take(walk::MOST_SUSPECTS);
    // A crashing unit may be behind any failure, and is all there is to go on while the API is down.
    let crashing = state.nodes.values().filter(|node| !node.is_removed()).filter_map(|node| walk.crashing_units(node));
    Chain::best(suspected.chain(from_error).chain(crashing).chain(walk.known_denial())).map(Chain::into_diagnosis)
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
