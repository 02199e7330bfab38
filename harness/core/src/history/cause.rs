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
    /// The API servers, and the datastore beneath them.
    Api,
    /// Cluster DNS, as this node reaches it.
    Dns(String),
    /// What carries this node's traffic to Services and to the pods of other nodes.
    Routing(String),
    /// The operator that looks after this object, if one does.
    Operator {
        kind: String,
        title: String,
    },
    /// The admission webhook of this name.
    Webhook(String),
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
    /// The words of the signatures along the chain, or else its deepest evidence.
    pub cause: String,
    pub fix: Option<String>,
    pub signature: Option<String>,
    /// The chain only restates the symptom more closely, so `cause` is where the evidence ends and no cause.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub inconclusive: bool,
}

/// What has changed since the last step that passed. Any of it may be harmless.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Changes {
    /// It completes "since", as in "step 3 began".
    pub since: String,
    pub versions: Vec<String>,
    /// The objects that were removed or replaced.
    pub objects: Vec<String>,
    /// The conditions of objects and the states of units.
    pub conditions: Vec<String>,
    /// The error lines of a form that their log had not had before.
    pub errors: Vec<String>,
}

impl Changes {
    pub fn lines(&self) -> impl Iterator<Item = &String> {
        [&self.versions, &self.objects, &self.conditions, &self.errors].into_iter().flatten()
    }

    pub(super) fn texts(&mut self) -> impl Iterator<Item = &mut String> {
        [&mut self.versions, &mut self.objects, &mut self.conditions, &mut self.errors].into_iter().flatten()
    }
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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changes: Option<Changes>,
}
