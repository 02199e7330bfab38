//! Whether controllers act and an ordinary pod can be scheduled: a ReplicaSet of one pod that tolerates nothing.

use std::time::{Duration, Instant};

use hopcheck_core::base::object::Object;
use hopcheck_core::base::text::clipped;
use hopcheck_core::history::{Suspect, Trouble, kinds};
use serde_json::{Value, json};

use super::own::{self, ORDINARY, Own};
use crate::api::{Api, Reply};
use crate::live::History;

/// A pod that was scheduled is deleted after this long, so that a watch over time sees both happen again.
const RENEWAL: Duration = Duration::from_secs(10);
/// How long both may take. Another server takes over a lost lease well within it.
const PATIENCE: Duration = Duration::from_secs(30);
/// Both usually take a few milliseconds, so a look that has asked for a pod waits this many pauses for it.
const GLANCES: usize = 10;
const PAUSE: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct OrdinaryPod {
    /// When a pod was last asked for.
    asked: Option<Instant>,
}

impl OrdinaryPod {
    pub async fn look(&mut self, api: &Api, history: &History, own: Own<'_>) -> Reply<Vec<Trouble>> {
        let mut pod = find(api, own).await?;
        let is_due = self.asked.is_none_or(|asked| asked.elapsed() >= history.time_scale.of(RENEWAL));
        let has_asked = match &pod {
            Some(pod) if is_scheduled(pod) && is_due && has_counted_its_pod(api, own).await? => {
                api.delete(&format!("{}/{}", own.place.pods(), pod.name())).await.is_ok()
            }
            Some(_) => false,
            None => match create_set(api, own).await? {
                Ok(is_new) => is_new,
                Err(why) => return Ok(vec![untried(format!("a new ReplicaSet was refused: {why}"), None, false)]),
            },
        };
        if has_asked || self.asked.is_none() {
            self.asked = Some(Instant::now());
            for _ in 0..GLANCES {
                tokio::time::sleep(PAUSE).await;
                pod = find(api, own).await?;
                if pod.as_ref().is_some_and(is_scheduled) {
                    break;
                }
            }
        }
        let is_underway = self.asked.is_some_and(|asked| asked.elapsed() < history.time_scale.of(PATIENCE));
        Ok(troubles(own, pod.as_ref(), is_underway))
    }
}

async fn find(api: &Api, own: Own<'_>) -> Reply<Option<Value>> {
    Ok(own.pods(api, ORDINARY).await?.into_iter().find(|pod| !pod.is_terminating()))
}

/// After an outage of the API, the controller may make a pod before it watches pods again. If that pod went before the
/// controller had seen it, the controller would wait five minutes for it and make no other.
async fn has_counted_its_pod(api: &Api, own: Own<'_>) -> Reply<bool> {
    match api.try_get(&format!("{}/{}", own.place.replica_sets(), own.name(ORDINARY))).await {
        Err(error) if error.code() == Some(404) => Ok(true),
        set => Ok(set?.number("/status/replicas") > 0),
    }
}

fn is_scheduled(pod: &Value) -> bool {
    !pod.text("/spec/nodeName").is_empty()
}

/// Creates the ReplicaSet unless it exists, and says whether it did.
async fn create_set(api: &Api, own: Own<'_>) -> Reply<Result<bool, String>> {
    let name = own.name(ORDINARY);
    match api.try_get(&format!("{}/{name}", own.place.replica_sets())).await {
        Err(error) if error.code() == Some(404) => {}
        found => return found.map(|_| Ok(false)),
    }
    let labels = own.labels(ORDINARY);
    let mut pod = own.pod_spec(ORDINARY, &["sleep", "86400"]);
    // The pod is short-lived, and a volume that is set up as it goes would leave a warning.
    pod["automountServiceAccountToken"] = false.into();
    let spec = json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}});
    let set = json!({"metadata": {"name": name, "labels": labels}, "spec": spec});
    Ok(own::create(api, &own.place.replica_sets(), &set).await?.map(|_| true))
}

fn troubles(own: Own<'_>, pod: Option<&Value>, is_underway: bool) -> Vec<Trouble> {
    let suspect = |kind: &str, name: &str| Some(Suspect::Object { kind: kind.into(), title: own.title(name) });
    let Some(pod) = pod else {
        let what = "no controller has made the pod of a new ReplicaSet".to_owned();
        return vec![untried(what, suspect(kinds::REPLICA_SET, &own.name(ORDINARY)), is_underway)];
    };
    if is_scheduled(pod) {
        return Vec::new();
    }
    let (what, is_underway) = match pod.condition("PodScheduled") {
        Some(refusal) => (format!("no node takes an ordinary pod: {}", clipped(refusal.text("/message"), 200)), false),
        None => ("no scheduler has looked at an ordinary pod".to_owned(), is_underway),
    };
    vec![Trouble {
        what,
        names: vec![Trouble::SCHEDULING.into()],
        suspect: suspect(kinds::POD, pod.name()),
        is_underway,
    }]
}

/// There is no pod, so the scheduler is not tried either.
fn untried(what: String, suspect: Option<Suspect>, is_underway: bool) -> Trouble {
    Trouble { what, names: vec![Trouble::CONTROLLERS.into()], suspect, is_underway }
}
