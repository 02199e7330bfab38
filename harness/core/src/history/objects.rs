//! What is known of the objects of one kind.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::{Position, Sight};
use crate::base::object::{Object, list};

/// The keys of the kinds that hopcheck itself reads.
pub mod kinds {
    pub const NODE: &str = "node";
    pub const POD: &str = "pod";
    pub const JOB: &str = "job";
    pub const EVENT: &str = "event";
    pub const DEPLOYMENT: &str = "deployment";
    pub const REPLICA_SET: &str = "replicaset";
    pub const STATEFUL_SET: &str = "statefulset";
    pub const DAEMON_SET: &str = "daemonset";
    pub const SECRET: &str = "secret";
    pub const NAMESPACE: &str = "namespace";
    pub const SERVICE: &str = "service";
    pub const SERVICE_ACCOUNT: &str = "serviceaccount";
    pub const LEASE: &str = "lease";
    pub const INGRESS: &str = "ingresses.networking.k8s.io";
    pub const ROLE_BINDING: &str = "rolebinding";
    pub const CLUSTER_ROLE_BINDING: &str = "clusterrolebinding";
    pub const PLAN: &str = "plans.upgrade.cattle.io";
    pub const BUNDLE: &str = "bundles.fleet.cattle.io";
    /// The kinds that own pods, directly or not.
    pub const WORKLOADS: [&str; 5] = [JOB, DEPLOYMENT, STATEFUL_SET, DAEMON_SET, REPLICA_SET];
}

#[derive(Clone, Default)]
pub struct Kind {
    pub sight: Sight,
    pub last_listed: Position,
    pub live: BTreeMap<String, Tracked>,
    pub gone: Vec<Tracked>,
}

#[derive(Clone)]
pub struct Tracked {
    pub object: Arc<Value>,
    pub created: Position,
    /// When its spec last changed.
    pub specified: Position,
    /// When it last changed.
    pub changed_at: f64,
    /// When its `Ready` condition last changed.
    pub readiness_changed_at: f64,
    /// The ids of a pod's containers whose image was replaced in its spec. They still run the earlier image.
    pub outdated_containers: Vec<String>,
}

impl Kind {
    pub fn update(&mut self, object: Arc<Value>, position: Position, now: f64) {
        let fresh = Tracked {
            object: object.clone(),
            created: position,
            specified: position,
            changed_at: now,
            readiness_changed_at: now,
            outdated_containers: Vec::new(),
        };
        let tracked = self.live.entry(object.title()).or_insert_with(|| fresh.clone());
        if tracked.object.uid() != object.uid() {
            self.gone.push(std::mem::replace(tracked, fresh));
        }
        if tracked.object["metadata"]["generation"] != object["metadata"]["generation"] {
            tracked.specified = position;
        }
        if tracked.object.has_condition("Ready") != object.has_condition("Ready") {
            tracked.readiness_changed_at = now;
        }
        for container in tracked.object.containers() {
            let id = container.text("/containerID");
            let [before, after] = [&tracked.object, &object].map(|pod| asked_image(pod, container.text("/name")));
            if before != after && !id.is_empty() {
                tracked.outdated_containers.push(id.to_owned());
            }
        }
        (tracked.object, tracked.changed_at) = (object, now);
    }
}

/// The image that a pod's spec gives one of its containers.
pub fn asked_image<'a>(pod: &'a Value, container: &str) -> &'a str {
    let mut specs = list(&pod["spec"]["initContainers"]).iter().chain(list(&pod["spec"]["containers"]));
    specs.find(|spec| spec["name"] == container).map_or("", |spec| spec.text("/image"))
}
