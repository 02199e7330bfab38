//! A way to catch up with many events, without listing them all at every step.
//!
//! A watch gives changes in their order. So once it has come to an event that was made just now, it has given all.

use hopcheck_core::base::object::Object;
use serde_json::json;

use crate::api::{Api, Reply};

const EVENTS: &str = "/api/v1/namespaces/kube-system/events";
const NAME_PREFIX: &str = "hopcheck-mark-";

/// Makes an event and deletes it again. It returns the revision at which that was made.
pub async fn make(api: &Api) -> Reply<u64> {
    let mark = json!({
        "metadata": {"generateName": NAME_PREFIX},
        "involvedObject": {"kind": "Mark", "namespace": "kube-system"},
    });
    let made = api.try_post(EVENTS, &mark).await?;
    api.delete(&format!("{EVENTS}/{}", made.name())).await?;
    Ok(made.version())
}

/// Such an event is kept out of the history, so that no check counts it.
pub fn is_one(kind: &str, generate_name: &str) -> bool {
    kind == "Event" && generate_name == NAME_PREFIX
}
