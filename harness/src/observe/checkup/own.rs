//! The names and labels of the objects of a round, and their removal.

use hopcheck_core::base::labels::OWN_LABEL;
use hopcheck_core::base::object::{Object, list};
use hopcheck_core::base::text::escaped;
use serde_json::{Value, json};

use crate::api::{Api, ApiError, Reply};
use crate::observe::OwnPlace;

/// The parts that the objects of a round play.
pub const CANARY: &str = "canary";
pub const ORDINARY: &str = "ordinary";

const ROUND_LABEL: &str = "hopcheck.local/round";

/// The objects of one round.
#[derive(Clone, Copy)]
pub struct Own<'a> {
    pub round: u64,
    pub place: &'a OwnPlace,
}

impl Own<'_> {
    /// The title of the object of this name.
    pub fn title(self, name: &str) -> String {
        format!("{}/{name}", self.place.namespace)
    }

    pub fn pod_spec(self, part: &str, command: &[&str]) -> Value {
        self.place.pod_spec(part, &self.place.busybox_image, command)
    }

    pub fn name(self, part: &str) -> String {
        format!("hopcheck-{part}-{}", self.round)
    }

    pub fn labels(self, part: &str) -> Value {
        json!({OWN_LABEL: part, ROUND_LABEL: self.round.to_string()})
    }

    pub async fn pods(self, api: &Api, part: &str) -> Reply<Vec<Value>> {
        let labels = escaped(&format!("{OWN_LABEL}={part},{ROUND_LABEL}={}", self.round));
        let listed = api.try_get(&format!("{}?labelSelector={labels}", self.place.pods())).await?;
        Ok(list(&listed["items"]).to_vec())
    }
}

/// Creates an object. The inner error is the API's reason to refuse it, which is a finding about the cluster.
pub async fn create(api: &Api, collection: &str, object: &Value) -> Reply<Result<Value, String>> {
    match api.try_post(collection, object).await {
        Err(ApiError::Refused { message, .. }) => Ok(Err(message)),
        reply => reply.map(Ok),
    }
}

pub async fn remove_all_but(api: &Api, place: &OwnPlace, kept: Option<u64>) -> Reply<()> {
    let other_rounds = kept.map_or(String::new(), |round| format!(",{ROUND_LABEL}!={round}"));
    let labels = format!("{OWN_LABEL} in ({CANARY},{ORDINARY}){other_rounds}");
    // A webhook may refuse one of these, and the others should go all the same.
    let sets = api.try_delete_all(&place.replica_sets(), &labels).await;
    let pods = api.try_delete_all(&place.pods(), &labels).await;
    // Before 1.23, Services can be deleted only one by one.
    let listed = api.try_get(&format!("{}?labelSelector={}", place.services(), escaped(&labels))).await?;
    for service in list(&listed["items"]) {
        api.delete(&format!("{}/{}", place.services(), service.name())).await?;
    }
    sets.and(pods).map(drop)
}
