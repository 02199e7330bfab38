//! Where diagnosis starts, and what it finds.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Position;
use crate::base::object::Object;

/// Something that a failure points at.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Suspect {
    Object {
        kind: String,
        title: String,
    },
    Node(String),
    /// The SELinux denial at this position.
    Denial(Position),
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

/// A failure that counts towards the verdict, with its cause.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FailedStep {
    /// The step's title, or `start`.
    pub step: String,
    /// The step's number in its file. The cluster's own start has none.
    #[serde(default)]
    pub number: Option<usize>,
    pub name: Option<String>,
    pub message: String,
    pub diagnosis: Option<Diagnosis>,
}
