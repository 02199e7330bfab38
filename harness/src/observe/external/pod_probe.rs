//! Probes a Service or cluster DNS from a pod on each node. The pods run node/probe.py, and print what they see.
//!
//! They need no API for that, so what they saw while it was down is read from their logs afterwards.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use hopcheck_core::base::labels::OWN_LABEL;
use hopcheck_core::base::object::Object;
use hopcheck_core::base::text::sha256_of_text;
use hopcheck_core::history::{Done, LogSight, Probe, Record, Span, State, Stop, kinds};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::container_log::{ContainerLog, Line, Sink};
use crate::api::{Api, Reply, Resource};
use crate::live::{self, History};
use crate::machine::helper;
use crate::observe::OwnPlace;
use crate::observe::probes::{Message, address_of, moved_address, service_of};

const CONTAINER: &str = "probe";
const START_DEADLINE: Duration = Duration::from_secs(120);
/// How long a catch-up waits for a pod that may be gone with its node, and for an API that may come back.
const PATIENCE: Duration = Duration::from_secs(5);
const PATIENCE_WITH_API: Duration = Duration::from_secs(60);

pub struct PodProbe {
    pub began: f64,
    pods: Arc<Pods>,
    _tasks: [AbortOnDropHandle<()>; 2],
}

/// The pods of one probe. A DaemonSet keeps them, so that no drain waits for them and each new node gets one.
struct Pods {
    probe: Probe,
    api: Api,
    history: Arc<History>,
    place: OwnPlace,
    name: String,
}

impl PodProbe {
    /// Returns once the pod of each node that is Ready has reported.
    pub async fn start(probe: &Probe, api: &Api, history: &Arc<History>, place: &OwnPlace) -> Done<Self> {
        let service = service_of(&probe.target, api).await?.unwrap_or_default();
        let address = address_of(&probe.target, Some(&service))
            .ok_or_else(|| Stop::failed(format!("{} has no cluster IP to probe", probe.target)))?;
        let pods = Arc::new(Pods {
            probe: probe.clone(),
            api: api.clone(),
            history: history.clone(),
            place: place.clone(),
            name: format!("hopcheck-probe-{}", &sha256_of_text(format!("{probe:?} {}", history.now()))[..8]),
        });
        let cannot = |why: String| Stop::broken(format!("the probe of {} cannot start: {why}", probe.target));
        pods.ask_at(&address).await.map_err(|error| cannot(error.to_string()))?;
        let what = format!("the probe of {}", probe.target);
        let tasks = [
            live::spawn(what.clone(), pods.clone().read_logs()),
            live::spawn(what, pods.clone().follow(service, address)),
        ];

        let asked = history.now();
        let all_report = history.until(|state| pods.lagging(state, asked).is_none().then_some(()));
        if timeout(history.time_scale.of(START_DEADLINE), all_report).await.is_err() {
            return Err(cannot(history.read(|state| pods.why_silent(state, asked))));
        }
        Ok(Self { began: history.now(), pods, _tasks: tasks })
    }

    /// The time of a pod that has not reported by the end of this is in no span, and so unknown.
    pub async fn catch_up(&self, to: f64) {
        let history = &self.pods.history;
        let reported = || history.until(|state| self.pods.lagging(state, to).is_none().then_some(()));
        let api_is_up =
            history.until(|state| state.external.iter().all(|cluster| cluster.api_down.is_none()).then_some(()));
        if timeout(history.time_scale.of(PATIENCE), reported()).await.is_err() {
            let _ = timeout(history.time_scale.of(PATIENCE_WITH_API), api_is_up).await;
            let _ = timeout(history.time_scale.of(PATIENCE), reported()).await;
        }
    }

    /// What cannot be removed now goes with the namespace.
    pub async fn remove_pods(&self) {
        let path = daemon_sets().object_path(Some(&self.pods.place.namespace), &self.pods.name);
        let _ = timeout(self.pods.history.time_scale.of(PATIENCE), self.pods.api.delete(&path)).await;
    }
}

fn daemon_sets() -> Resource {
    Resource::built_in("apps/v1", "DaemonSet")
}

impl Pods {
    /// Makes the DaemonSet, or gives all its pods another address at once.
    async fn ask_at(&self, address: &Value) -> Reply {
        let time_scale = self.history.time_scale.0;
        let mut address = address.clone();
        address["timeout"] = (self.probe.timeout_ms as f64 / 1000.0 * time_scale).into();
        let (time_scale, address) = (time_scale.to_string(), address.to_string());
        let script = include_str!("probe-in-pod.sh");
        let command = ["sh", "-c", script, CONTAINER, helper::source("probe"), "{}", &time_scale, &address];
        let mut pod = self.place.pod_spec(CONTAINER, &self.place.python_image, &command);
        pod["tolerations"] = json!([{"operator": "Exists"}]);
        let labels = json!({OWN_LABEL: self.name});
        let set = json!({
            "apiVersion": "apps/v1",
            "kind": "DaemonSet",
            "metadata": {"name": self.name, "namespace": self.place.namespace, "labels": labels},
            "spec": {
                "selector": {"matchLabels": labels},
                "updateStrategy": {"rollingUpdate": {"maxUnavailable": "100%"}},
                "template": {"metadata": {"labels": labels}, "spec": pod},
            },
        });
        self.api.apply(&daemon_sets(), &set).await
    }

    /// A Service that is made again has another address.
    async fn follow(self: Arc<Self>, first: Value, mut address: Value) {
        loop {
            address = self.history.until(|state| moved_address(state, &self.probe.target, &first, &address)).await;
            if let Err(error) = self.ask_at(&address).await {
                self.history.warn(format!("the probe of {} still asks its old address: {error}", self.probe.target));
            }
        }
    }

    fn is_own(&self, pod: &Value) -> bool {
        pod.namespace() == self.place.namespace && pod.label(OWN_LABEL) == Some(&self.name)
    }

    async fn read_logs(self: Arc<Self>) {
        let mut readers = HashMap::new();
        loop {
            let find_new = |state: &State| {
                let mut pods = state.tracked(kinds::POD).map(|seen| &seen.object).filter(|pod| self.is_own(pod));
                pods.find(|pod| pod.text("/status/phase") == "Running" && !readers.contains_key(pod.uid())).cloned()
            };
            let pod = self.history.until(find_new).await;
            let sink = Spans { pods: self.clone(), node: pod.text("/spec/nodeName").to_owned(), offset: f64::MAX };
            let log = ContainerLog::new(&self.api, &self.history, pod.clone(), CONTAINER, None, sink);
            readers.insert(pod.uid().to_owned(), live::spawn(format!("the reader of {}", pod.title()), log.follow()));
        }
    }

    /// A node that is Ready and whose pod has not reported up to this time.
    fn lagging<'a>(&self, state: &'a State, time: f64) -> Option<&'a str> {
        let reported = |node: &str| state.probes.get(&self.probe)?.end_on(node);
        let ready = state.objects(kinds::NODE).filter(|node| node.has_condition("Ready") && OwnPlace::can_run_on(node));
        ready.map(Object::name).find(|node| reported(node).is_none_or(|reached| reached < time))
    }

    fn why_silent(&self, state: &State, asked: f64) -> String {
        let node = self.lagging(state, asked).unwrap_or_default();
        let Some(pod) = state.objects(kinds::POD).find(|pod| self.is_own(pod) && pod["spec"]["nodeName"] == node)
        else {
            let refusal = state.events.iter().filter(|event| event.about().name.starts_with(&self.name)).last();
            return format!(
                "{node} has no pod of it: {}",
                refusal.map_or("no event says why", |event| event.message())
            );
        };
        let state = match pod.text("/status/containerStatuses/0/state/waiting/reason") {
            "" => "has logged nothing that can be read",
            reason => reason,
        };
        format!("its pod on {node}, of the image {}: {state}", self.place.python_image)
    }
}

/// Turns the lines of one pod into records.
struct Spans {
    pods: Arc<Pods>,
    node: String,
    /// From the node's time of day to the history's clock. The line that came the fastest tells it best.
    offset: f64,
}

#[derive(Deserialize)]
struct Printed {
    own: Message,
}

impl Sink for Spans {
    fn take(&mut self, lines: Vec<Line>) {
        let Pods { probe, history, .. } = &*self.pods;
        let seconds = |time: jiff::Timestamp| time.as_duration().as_secs_f64();
        self.offset = lines.iter().map(|(logged, _)| history.now() - seconds(*logged)).fold(self.offset, f64::min);
        for (logged, text) in lines {
            let Ok(Printed { own: Message { connections, now, span } }) = serde_json::from_str(&text) else { continue };
            let logged = seconds(logged) + self.offset;
            let [from, to] = [span.from, span.to].map(|time| ((time - now + logged) * 1000.0).round() / 1000.0);
            let span = Span { from, to, ..span };
            history.record(Record::Probed { probe: probe.clone(), node: self.node.clone(), connections, span });
        }
    }

    /// A time whose lines are missing is in no span.
    fn see(&mut self, _: LogSight) {}
}
