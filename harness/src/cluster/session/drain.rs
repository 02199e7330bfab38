//! Cordoning and draining, as `kubectl drain --force --ignore-daemonsets --delete-emptydir-data` does.

use std::time::Duration;

use futures::future::try_join_all;
use hopcheck_core::base::object::{Object, list};
use hopcheck_core::check::Answer;
use hopcheck_core::history::{Done, Source, State, Stop, Suspect, kinds};
use hopcheck_core::judge::GiveUpTimer;
use serde_json::{Value, json};

use super::Session;
use crate::api::{MERGE_PATCH, Resource};

const EVICTION_PAUSE: Duration = Duration::from_secs(1);
const CORDON_TAINT: &str = "node.kubernetes.io/unschedulable";

impl Session<'_> {
    pub async fn set_schedulable(&self, hostname: &str, schedulable: bool) -> Done {
        let path = Resource::built_in("v1", "Node").object_path(None, hostname);
        self.api().patch(&path, MERGE_PATCH, &json!({"spec": {"unschedulable": !schedulable}})).await?;
        Ok(())
    }

    /// Waits until the Node says so. A cordon holds at once, but pods come back only when its taint has gone too.
    pub async fn await_schedulable(&self, hostname: &str, schedulable: bool) -> Done {
        let is_as_asked = |node: &Value| {
            let is_tainted = list(&node["spec"]["taints"]).iter().any(|taint| taint["key"] == CORDON_TAINT);
            let is_cordoned = node["spec"]["unschedulable"] == true;
            if schedulable { !is_cordoned && !is_tainted } else { is_cordoned }
        };
        let judge = |state: &State| match state.object(kinds::NODE, hostname).filter(|_| state.can_see(kinds::NODE)) {
            Some(node) if is_as_asked(node) => Answer::met(""),
            _ if schedulable => Answer::pending(format!("the Node {hostname} still kept pods off")),
            _ => Answer::pending(format!("the Node {hostname} did not yet keep pods off")),
        };
        self.until(&[Source::kind(kinds::NODE)], judge).await
    }

    /// Drains the Node called `hostname`. Messages call it `name`.
    pub async fn drain(&self, hostname: &str, name: &str) -> Done {
        self.set_schedulable(hostname, false).await?;
        let listed = self.api().get(&format!("/api/v1/pods?fieldSelector=spec.nodeName%3D{hostname}")).await?;
        let belongs_to_node = |pod: &&Value| {
            list(&pod["metadata"]["ownerReferences"])
                .iter()
                .any(|owner| owner["kind"] == "DaemonSet" || owner["kind"] == "Node")
        };
        let pods: Vec<_> = list(&listed["items"]).iter().filter(|pod| !belongs_to_node(pod)).collect();
        try_join_all(pods.iter().map(|pod| self.evict(pod))).await?;
        let are_gone = |state: &State| {
            let was_evicted = |pod: &&Value| pods.iter().any(|evicted| evicted.uid() == pod.uid());
            match state.objects(kinds::POD).find(was_evicted) {
                Some(pod) => Answer::pending(format!("the evicted pod {} was still on {name}", pod.title()))
                    .suspecting(vec![Suspect::object(pod)]),
                None => Answer::met(""),
            }
        };
        self.until(&[Source::kind(kinds::POD)], are_gone).await
    }

    async fn evict(&self, pod: &Value) -> Done {
        let path = format!("{}/eviction", Resource::built_in("v1", "Pod").path_of(pod));
        // With no apiVersion, each server reads it as the version of Eviction that it has.
        let eviction = json!({"metadata": {"name": pod.name(), "namespace": pod.namespace()}});
        let mut timer = GiveUpTimer::default();
        loop {
            let Err(error) = self.api().post(&path, &eviction).await else { return Ok(()) };
            let refusal = format!("{} could not be evicted: {error}", pod.title());
            match error.code() {
                Some(404) => return Ok(()),
                // A disruption budget allows none just now.
                Some(429) => {
                    let is_in_motion = |other: &Value| {
                        let is_settled = other.has_condition("Ready") || other.text("/status/phase") == "Succeeded";
                        other.namespace() == pod.namespace() && (other.is_terminating() || !is_settled)
                    };
                    // With every pod of its namespace ready, the budget has nothing to wait for.
                    let may_change = self
                        .history()
                        .read(|state| !state.can_see(kinds::POD) || state.objects(kinds::POD).any(is_in_motion));
                    let answer = if may_change { Answer::pending(refusal) } else { Answer::stuck(refusal) };
                    self.waiter.consider(answer, &mut timer)?;
                }
                _ => return Err(Stop::failed(refusal)),
            }
            tokio::time::sleep(EVICTION_PAUSE).await;
        }
    }
}
