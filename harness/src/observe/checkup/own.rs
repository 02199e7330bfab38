//! The names and labels of the objects of a round, and their removal.

use hopcheck_core::base::labels::{BUSYBOX_IMAGE, OWN_LABEL};
use hopcheck_core::base::object::{Object, list};
use hopcheck_core::base::text::escaped;
use serde_json::{Value, json};

use crate::api::{Api, ApiError, Reply, Resource};

/// No CIS policy applies here, and RKE2's network policies let its pods reach each other.
pub const NAMESPACE: &str = "kube-system";

/// The parts that the objects of a round play.
pub const CANARY: &str = "canary";
pub const ORDINARY: &str = "ordinary";

const ROUND_LABEL: &str = "hopcheck.local/round";

/// The objects of one round.
#[derive(Clone, Copy)]
pub struct Own {
    round: u64,
}

impl Own {
    pub fn of_round(round: u64) -> Self {
        Self { round }
    }

    pub fn name(self, part: &str) -> String {
        format!("hopcheck-{part}-{}", self.round)
    }

    pub fn labels(self, part: &str) -> Value {
        json!({OWN_LABEL: part, ROUND_LABEL: self.round.to_string()})
    }

    pub async fn pods(self, api: &Api, part: &str) -> Reply<Vec<Value>> {
        let labels = escaped(&format!("{OWN_LABEL}={part},{ROUND_LABEL}={}", self.round));
        let listed = api.try_get(&format!("{}?labelSelector={labels}", pods())).await?;
        Ok(list(&listed["items"]).to_vec())
    }
}

pub fn pods() -> String {
    Resource::built_in("v1", "Pod").path(Some(NAMESPACE))
}

pub fn services() -> String {
    Resource::built_in("v1", "Service").path(Some(NAMESPACE))
}

pub fn replica_sets() -> String {
    Resource::built_in("apps/v1", "ReplicaSet").path(Some(NAMESPACE))
}

/// The spec of a pod that runs `command` and ends at once when it is deleted.
pub fn pod_spec(part: &str, command: &[&str]) -> Value {
    json!({
        "terminationGracePeriodSeconds": 0,
        "containers": [{"name": part, "image": BUSYBOX_IMAGE, "command": command}],
    })
}

/// Creates an object. The inner error is the API's reason to refuse it, which is a finding about the cluster.
pub async fn create(api: &Api, collection: &str, object: &Value) -> Reply<Result<Value, String>> {
    match api.try_post(collection, object).await {
        Err(ApiError::Refused { message, .. }) => Ok(Err(message)),
        reply => reply.map(Ok),
    }
}

pub async fn remove_all_but(api: &Api, kept: Option<Own>) -> Reply<()> {
    let other_rounds = kept.map_or(String::new(), |own| format!(",{ROUND_LABEL}!={}", own.round));
    let labels = format!("{OWN_LABEL} in ({CANARY},{ORDINARY}){other_rounds}");
    // A webhook may refuse one of these, and the others should go all the same.
    let sets = api.try_delete_all(&replica_sets(), &labels).await;
    let pods = api.try_delete_all(&pods(), &labels).await;
    // Before 1.23, Services can be deleted only one by one.
    let listed = api.try_get(&format!("{}?labelSelector={}", services(), escaped(&labels))).await?;
    for service in list(&listed["items"]) {
        api.delete(&format!("{}/{}", services(), service.name())).await?;
    }
    sets.and(pods).map(drop)
}
