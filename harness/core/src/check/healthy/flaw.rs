//! One thing that is wrong with a cluster, or not yet right.

use serde_json::Value;

use crate::base::labels::OWN_LABEL;
use crate::base::object::{Object, list};
use crate::history::{Purpose, State, Suspect, Trouble, kinds};

pub struct Flaw {
    pub what: String,
    /// Any of these in `except` excuses it.
    pub names: Vec<String>,
    /// What it is about. It stays the same when the words change, or a pod takes the place of another.
    pub subject: String,
    /// For a workload: how many of its pods are not ready or do not exist.
    pub missing_pods: Option<u64>,
    /// Where diagnosis would start.
    pub suspect: Option<Suspect>,
    /// Whether a wait may give up once diagnosis finds the suspect hopeless.
    pub may_be_hopeless: bool,
    /// When it last made progress, if a healthy cluster passes through it too.
    progressed_at: Option<f64>,
}

impl Flaw {
    pub fn new(what: String, names: Vec<String>, suspect: Suspect) -> Self {
        let subject = names.join(" ");
        Self {
            what,
            names,
            subject,
            missing_pods: None,
            suspect: Some(suspect),
            may_be_hopeless: true,
            progressed_at: None,
        }
    }

    /// `what` follows the object's kind and title. Its owners and its node excuse it too.
    pub fn of(state: &State, object: &Value, what: &str) -> Self {
        let (kind, title) = (object.text("/kind"), object.title());
        let mut names = Trouble::names_of(kind, &title);
        let owners = names_of_owners(state, object);
        // The furthest owner comes first. A static pod's is its Node, which would join it with the others there.
        let subject = owners.first().filter(|owner| !owner.starts_with("node/")).unwrap_or(&names[0]).clone();
        names.extend(owners);
        let node = state.nodes.values().find(|node| node.hostname == object.text("/spec/nodeName"));
        names.extend(node.map(|node| node_name(&node.name)));
        Self { subject, ..Self::new(format!("the {kind} {title} {what}"), names, Suspect::object(object)) }
    }

    /// The observer has timed the trouble, and records when it is no longer underway.
    pub fn observed(state: &State, trouble: &Trouble) -> Self {
        let Trouble { what, names, suspect, is_underway } = trouble.clone();
        let (subject, progressed_at) = (names.join(" "), is_underway.then_some(state.now));
        Self { what, names, subject, missing_pods: None, suspect, may_be_hopeless: false, progressed_at }
    }

    /// Marks it as something that a healthy cluster passes through, and that last made progress at this time.
    pub fn underway_since(self, time: f64) -> Self {
        Self { progressed_at: Some(time), ..self }
    }

    pub fn is_underway(&self) -> bool {
        self.progressed_at.is_some()
    }

    /// A wait goes on until nothing is underway, since nobody knows yet how that will end. A watch over time has to
    /// let it pass for a while, or no Job could ever start.
    pub fn is_routine(&self, state: &State) -> bool {
        state.checkups.purpose != Purpose::Wait
            && self.progressed_at.is_some_and(|time| state.now - time < state.checkups.patience())
    }
}

/// The name that `except` gives a node.
pub fn node_name(node: &str) -> String {
    format!("node/{node}")
}

pub fn owners(object: &Value) -> &[Value] {
    list(&object["metadata"]["ownerReferences"])
}

/// The names of an object's owners, and of theirs: a pod's Deployment or CronJob.
pub fn names_of_owners(state: &State, object: &Value) -> Vec<String> {
    let mut names = Vec::new();
    for owner in owners(object) {
        let kind = owner.text("/kind").to_lowercase();
        let title = format!("{}/{}", object.namespace(), owner.text("/name"));
        if object["kind"] == "Pod" && kinds::WORKLOADS.contains(&kind.as_str()) {
            names.extend(state.object(&kind, &title).into_iter().flat_map(|owner| names_of_owners(state, owner)));
        }
        names.push(format!("{kind}/{title}"));
    }
    names
}

/// Whether the object is the cluster's, and not one with which hopcheck tries the cluster out.
pub fn is_judged(object: &Value) -> bool {
    object.label(OWN_LABEL).is_none()
}
