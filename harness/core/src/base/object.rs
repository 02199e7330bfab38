//! Reading Kubernetes objects, which stay plain JSON throughout.

use serde_json::Value;

/// The items of a list; none for anything else.
pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// `Value::pointer` allocates twice for each key, to undo escapes that none of our pointers has.
fn reach<'a>(value: &'a Value, pointer: &str) -> Option<&'a Value> {
    pointer.split('/').skip(1).try_fold(value, |value, key| match value {
        Value::Array(items) => items.get(key.parse::<usize>().ok()?),
        _ => value.get(key),
    })
}

pub trait Object {
    fn json(&self) -> &Value;

    /// The text at a JSON pointer; empty if there is none.
    fn text(&self, pointer: &str) -> &str {
        reach(self.json(), pointer).and_then(Value::as_str).unwrap_or_default()
    }

    fn number(&self, pointer: &str) -> u64 {
        reach(self.json(), pointer).and_then(Value::as_u64).unwrap_or_default()
    }

    fn name(&self) -> &str {
        self.text("/metadata/name")
    }

    fn namespace(&self) -> &str {
        self.text("/metadata/namespace")
    }

    fn uid(&self) -> &str {
        self.text("/metadata/uid")
    }

    /// Its resource version, which is the datastore's revision.
    fn version(&self) -> u64 {
        self.text("/metadata/resourceVersion").parse().unwrap_or_default()
    }

    fn labels(&self) -> &Value {
        &self.json()["metadata"]["labels"]
    }

    fn label(&self, key: &str) -> Option<&str> {
        self.labels()[key].as_str()
    }

    fn annotation(&self, key: &str) -> Option<&str> {
        self.json()["metadata"]["annotations"][key].as_str()
    }

    /// `namespace/name`, or the name alone where there is no namespace.
    fn title(&self) -> String {
        match self.namespace() {
            "" => self.name().to_owned(),
            namespace => format!("{namespace}/{}", self.name()),
        }
    }

    fn is_terminating(&self) -> bool {
        !self.text("/metadata/deletionTimestamp").is_empty()
    }

    fn is_owned_by(&self, owner: &Value) -> bool {
        list(&self.json()["metadata"]["ownerReferences"]).iter().any(|reference| reference["uid"] == owner.uid())
    }

    fn condition(&self, kind: &str) -> Option<&Value> {
        list(&self.json()["status"]["conditions"])
            .iter()
            .find(|condition| condition.text("/type").eq_ignore_ascii_case(kind))
    }

    fn has_condition(&self, kind: &str) -> bool {
        self.condition(kind).is_some_and(|condition| condition["status"] == "True")
    }

    /// A pod's container statuses, init containers first.
    fn containers(&self) -> impl Iterator<Item = &Value> {
        let status = &self.json()["status"];
        list(&status["initContainerStatuses"]).iter().chain(list(&status["containerStatuses"]))
    }

    /// Whether a Deployment, StatefulSet, ReplicaSet or DaemonSet runs all its pods, ready and as now specified.
    fn is_rolled_out(&self) -> bool {
        let count = |field: &str| self.number(&format!("/status/{field}"));
        let is_observed = count("observedGeneration") >= self.number("/metadata/generation");
        let (wanted, fields): (_, &[_]) = match self.text("/kind") {
            "DaemonSet" => (count("desiredNumberScheduled"), &["updatedNumberScheduled", "numberReady"]),
            "ReplicaSet" => (self.number("/spec/replicas"), &["readyReplicas"]),
            _ => (self.number("/spec/replicas"), &["replicas", "updatedReplicas", "readyReplicas"]),
        };
        is_observed && fields.iter().all(|field| count(field) == wanted)
    }
}

impl Object for Value {
    fn json(&self) -> &Value {
        self
    }
}
