//! Cordoning and draining, as `kubectl drain --force --ignore-daemonsets --delete-emptydir-data` does.

use std::time::Duration;

use futures::future::try_join_all;
use hopcheck_core::base::object::{Object, list};
use hopcheck_core::check::Answer;
use hopcheck_core::history::{Done, Stop, Suspect, kinds};
use hopcheck_core::judge::GiveUpTimer;
use serde_json::{Value, json};

use super::Cluster;
use crate::api::{MERGE_PATCH, Resource};
use crate::distro::Member;

const EVICTION_PAUSE: Duration = Duration::from_secs(1);

impl Cluster<'_> {
    pub async fn set_schedulable(&self, member: &Member, schedulable: bool) -> Done {
        let path = Resource::built_in("v1", "Node").object_path(None, &member.hostname);
        self.api().patch(&path, MERGE_PATCH, &json!({"spec": {"unschedulable": !schedulable}})).await?;
        Ok(())
    }

    pub async fn drain(&self, member: &Member) -> Done {
        self.set_schedulable(member, false).await?;
        let listed = self.api().get(&format!("/api/v1/pods?fieldSelector=spec.nodeName%3D{}", member.hostname)).await?;
        let belongs_to_node = |pod: &&Value| {
            list(&pod["metadata"]["ownerReferences"])
                .iter()
                .any(|owner| owner["kind"] == "DaemonSet" || owner["kind"] == "Node")
        };
        let pods: Vec<_> = list(&listed["items"]).iter().filter(|pod| !belongs_to_node(pod)).collect();
        try_join_all(pods.iter().map(|pod| self.evict(pod))).await?;
        self.recorder.catch_up(self.api(), &[hopcheck_core::history::Source::kind(kinds::POD)]).await;
        self.waiter
            .until(|state| {
                match state.objects(kinds::POD).find(|pod| pods.iter().any(|evicted| evicted.uid() == pod.uid())) {
                    Some(pod) => {
                        Answer::pending(format!("the evicted pod {} was still on {}", pod.title(), member.name()))
                            .suspecting(vec![Suspect::object(pod)])
                    }
                    None => Answer::met(""),
                }
            })
            .await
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
                    self.waiter.consider(
                        if may_change { Answer::pending(refusal) } else { Answer::stuck(refusal) },
                        &mut timer,
                    )?;
                }
                _ => return Err(Stop::failed(refusal)),
            }
            tokio::time::sleep(EVICTION_PAUSE).await;
        }
    }
}
