//! Waiting for the add-ons in kube-system, such as cluster DNS.

use std::time::Duration;

use hopcheck_core::base::object::Object;
use hopcheck_core::check::Answer;
use hopcheck_core::history::{Done, Source, State, Suspect, kinds};
use serde_json::{Value, json};

use super::Cluster;
use crate::api::{MERGE_PATCH, Resource};

const NAMESPACE: &str = "kube-system";
const NUDGES: u32 = 5;
const NUDGE_PAUSE: Duration = Duration::from_secs(1);

impl Cluster<'_> {
    pub(super) async fn await_addons(&self) -> Done {
        self.recorder.catch_up(self.api(), &[kinds::DEPLOYMENT, kinds::JOB].map(Source::kind)).await;
        tokio::select! {
            up = self.waiter.until(addons_are_up) => up,
            () = self.nudge_early_pods() => self.waiter.until(addons_are_up).await,
        }
    }

    /// A node is Ready a second before flannel is. The kubelet tries such a pod again after 10 to 15 s, or when it changes.
    async fn nudge_early_pods(&self) {
        for nudge in 1..=NUDGES {
            let pods =
                self.history().until(|state| Some(came_before_flannel(state)).filter(|pods| !pods.is_empty())).await;
            tokio::time::sleep(self.history().time_scale.of(NUDGE_PAUSE)).await;
            let change = json!({"metadata": {"annotations": {"hopcheck.local/nudge": nudge.to_string()}}});
            for pod in pods {
                // It only saves time, and the pod may be gone.
                self.api().patch(&pod, MERGE_PATCH, &change).await.ok();
            }
        }
    }
}

fn of_system<'a>(state: &'a State, kind: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    state.objects(kind).filter(|object| object.namespace() == NAMESPACE)
}

/// The API paths of the add-ons' pods that still wait after finding no flannel.
fn came_before_flannel(state: &State) -> Vec<String> {
    let found_none = |pod: &Value| {
        state
            .events
            .iter()
            .any(|event| event.about().uid == pod.uid() && event.message().contains("flannel/subnet.env"))
    };
    let waiting = of_system(state, kinds::POD).filter(|pod| pod.text("/status/phase") == "Pending" && found_none(pod));
    waiting.map(|pod| Resource::built_in("v1", "Pod").path_of(pod)).collect()
}

pub(super) fn addons_are_up(state: &State) -> Answer {
    let installing = of_system(state, kinds::JOB)
        .filter(|job| job.name().starts_with("helm-install-") && !job.has_condition("Complete"));
    let rolling = of_system(state, kinds::DEPLOYMENT).filter(|deployment| !deployment.is_rolled_out());
    match installing.chain(rolling).next() {
        Some(addon) => {
            Answer::pending(format!("the add-on {} was not up", addon.name())).waiting_on(vec![Suspect::object(addon)])
        }
        None => Answer::met("the add-ons are up"),
    }
}
