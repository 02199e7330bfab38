//! From a failure to its cause: a chain of evidence through owners, events and logs, read from the history alone.

mod signatures;
mod walk;

pub use signatures::Signatures;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::history::State;
use crate::object::Object;
use crate::wait::Failure;
use walk::{Chain, Walk};

/// Something that a failure points at.
#[derive(Clone, Debug, PartialEq)]
pub enum Suspect {
    Object {
        kind: String,
        title: String,
    },
    Node(String),
    /// The SELinux denial at this position.
    Denial(crate::history::Position),
    Unit {
        node: String,
        unit: String,
    },
    /// A Helm release's hooks, and perhaps its workloads too.
    Release {
        namespace: String,
        name: String,
        with_workloads: bool,
    },
}

impl Suspect {
    pub fn object(object: &Value) -> Self {
        Self::Object { kind: object.text("/kind").to_lowercase(), title: object.title() }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Link {
    pub subject: String,
    pub evidence: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Diagnosis {
    /// From the symptom to the cause.
    pub chain: Vec<Link>,
    /// A known signature's words, or else the chain's deepest evidence.
    pub cause: String,
    pub fix: Option<String>,
    pub signature: Option<String>,
}

pub fn diagnose(state: &State, failure: &Failure, signatures: &Signatures) -> Option<Diagnosis> {
    let walk = Walk { state, signatures };
    let from_error = signatures
        .find(&failure.message)
        .map(|signature| Chain::known("The step", signature.line_in(&failure.message), signature));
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
