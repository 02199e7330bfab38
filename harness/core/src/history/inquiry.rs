//! What hopcheck asks of a cluster at the moment of a failure, since no watch follows it. Only diagnosis reads it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::trim::trim;
use crate::base::object::Object;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Inquiry {
    /// All the objects of each kind that could be listed, by the kind's name in lower case.
    pub objects: BTreeMap<String, Vec<Value>>,
    /// What each node that answered says of itself.
    pub nodes: BTreeMap<String, NodeFacts>,
}

/// What node/inquire.py says.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct NodeFacts {
    /// The programs that a signal has stopped. Their units still read as active.
    pub frozen: Vec<String>,
    /// The firewall rules that have dropped packets, but for those of Kubernetes, its network plugin and hopcheck.
    pub dropping: Vec<String>,
}

impl Inquiry {
    /// Adds all the objects of one kind, each cut down to what diagnosis reads.
    pub fn add(&mut self, kind: &str, objects: impl IntoIterator<Item = Value>) {
        let kept = objects.into_iter().filter_map(essentials);
        self.objects.entry(kind.to_lowercase()).or_default().extend(kept);
    }
}

fn essentials(mut object: Value) -> Option<Value> {
    trim(&mut object);
    match object.text("/kind") {
        // The API server serves these itself.
        "APIService" if !object["spec"]["service"].is_object() => return None,
        "ConfigMap" | "ServiceAccount" => {
            object.as_object_mut()?.retain(|key, _| ["apiVersion", "kind", "metadata"].contains(&key.as_str()));
        }
        "CustomResourceDefinition" => {
            let versions = object["spec"]["versions"].as_array_mut().into_iter().flatten();
            versions.filter_map(Value::as_object_mut).for_each(|version| drop(version.shift_remove("schema")));
        }
        _ => {}
    }
    shorten_bundles(&mut object);
    Some(object)
}

/// It matters only whether there is a bundle of certificates.
fn shorten_bundles(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(shorten_bundles),
        Value::Object(fields) => {
            for (key, field) in fields {
                if key == "caBundle" { *field = true.into() } else { shorten_bundles(field) }
            }
        }
        _ => {}
    }
}
