//! Waiting until the cluster can run pods: for the default account, for add-ons such as DNS, and for the canary.

use std::time::{Duration, Instant};

use hopcheck_core::base::labels::CHART_JOB_PREFIX;
use hopcheck_core::base::object::Object;
use hopcheck_core::check::{self, Answer};
use hopcheck_core::history::{Done, Pods, Source, State, Suspect, Trouble, kinds};
use serde_json::{Value, json};

use super::Session;
use crate::api::{MERGE_PATCH, Resource};
use crate::cluster::POLL;

const NAMESPACE: &str = "kube-system";
const NETWORK_PATIENCE: Duration = Duration::from_secs(30);
const NUDGES: u32 = 5;
const NUDGE_PAUSE: Duration = Duration::from_secs(1);

impl Session<'_> {
    /// A node is Ready before this account exists, and no pod can be created without it.
    pub async fn await_default_account(&self) -> Done {
        self.waiter.doing("the default service account did not exist");
        while self.api().get("/api/v1/namespaces/default/serviceaccounts/default").await.is_err() {
            tokio::time::sleep(POLL).await;
        }
        Ok(())
    }

    /// Waits until a new pod has run on each node, and with `tries_network` has reached a Service and DNS.
    ///
    /// Steps may have broken either before a checkpoint, so those two are not awaited for long.
    pub async fn await_new_pods(&self, tries_network: bool) -> Done {
        let began = Instant::now();
        loop {
            let is_patient = tries_network && began.elapsed() < self.history().time_scale.of(NETWORK_PATIENCE);
            let judge = |state: &State| {
                check::canary(state).and_then(|| if is_patient { network_works(state) } else { Answer::met("") })
            };
            let sources: Vec<_> = [Source::Canary].into_iter().chain(is_patient.then_some(Source::Health)).collect();
            let answer = self.look(&sources, judge).await;
            if answer.is_met() {
                self.recorder.remove_canary(self.api()).await;
                return Ok(());
            }
            self.waiter.note(answer);
            tokio::time::sleep(self.history().time_scale.of(3 * POLL)).await;
        }
    }

    /// Waits for the add-ons in kube-system. `early_event` is how a pod says that it came before the network did.
    pub async fn await_addons(&self, early_event: Option<&str>) -> Done {
        let sources = [kinds::DEPLOYMENT, kinds::DAEMON_SET, kinds::JOB].map(Source::kind);
        let Some(early_event) = early_event else { return self.until(&sources, addons_are_up).await };
        tokio::select! {
            up = self.until(&sources, addons_are_up) => up,
            () = self.nudge_early_pods(early_event) => self.until(&sources, addons_are_up).await,
        }
    }

    /// The kubelet tries a pod that came too early again after 10 to 15 s, or as soon as the pod changes.
    async fn nudge_early_pods(&self, early_event: &str) {
        for nudge in 1..=NUDGES {
            let find = |state: &State| Some(early_pods(state, early_event)).filter(|pods| !pods.is_empty());
            let pods = self.history().until(find).await;
            tokio::time::sleep(self.history().time_scale.of(NUDGE_PAUSE)).await;
            let change = json!({"metadata": {"annotations": {"hopcheck.local/nudge": nudge.to_string()}}});
            for pod in pods {
                // It only saves time, and the pod may be gone.
                self.api().patch(&pod, MERGE_PATCH, &change).await.ok();
            }
        }
    }
}

fn network_works(state: &State) -> Answer {
    let round = state.checkups.round(Pods::New).and_then(|round| round.as_ref().ok());
    let Some(troubles) = round.and_then(|round| round.troubles.as_ref()) else {
        return Answer::pending("DNS and Services had not been tried");
    };
    let is_of_network = |name: &String| name == Trouble::DNS || name == Trouble::SERVICE;
    let trouble = troubles.iter().find(|trouble| trouble.names.iter().any(is_of_network));
    trouble.map_or(Answer::met(""), |trouble| Answer::pending(&trouble.what))
}

fn of_system<'a>(state: &'a State, kind: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    state.objects(kind).filter(|object| object.namespace() == NAMESPACE)
}

/// The API paths of the add-ons' pods that still wait after such an event.
fn early_pods(state: &State, early_event: &str) -> Vec<String> {
    let was_early = |pod: &Value| {
        state.events.iter().any(|event| event.about().uid == pod.uid() && event.message().contains(early_event))
    };
    let waiting = of_system(state, kinds::POD).filter(|pod| pod.text("/status/phase") == "Pending" && was_early(pod));
    waiting.map(|pod| Resource::built_in("v1", "Pod").path_of(pod)).collect()
}

pub fn addons_are_up(state: &State) -> Answer {
    let installing = of_system(state, kinds::JOB)
        .filter(|job| job.name().starts_with(CHART_JOB_PREFIX) && !job.has_condition("Complete"));
    let workloads = of_system(state, kinds::DEPLOYMENT).chain(of_system(state, kinds::DAEMON_SET));
    let rolling = workloads.filter(|workload| !workload.is_rolled_out());
    match installing.chain(rolling).next() {
        Some(addon) => {
            Answer::pending(format!("the add-on {} was not up", addon.name())).waiting_on(vec![Suspect::object(addon)])
        }
        None => Answer::met("the add-ons are up"),
    }
}
