//! Keeps the logs of pods in the history through the API: those that a check reads, and those that explain a failure.
//!
//! Each log takes a connection to the API and one to a kubelet, so the others are left alone.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use hopcheck_core::base::object::Object;
use hopcheck_core::check::Check;
use hopcheck_core::history::{External, Failure, Lines, LogSight, LogSource, Record, State, Suspect, Tracked, kinds};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::container_log::{ContainerLog, Line, Sink};
use super::note;
use crate::api::Api;
use crate::live::{self, History};

const MOST_FOLLOWED: usize = 200;
const MOST_INQUIRED: usize = 30;
/// How many lines are read of a log that has a past.
const BACKLOG: usize = 200;
const PATIENCE: Duration = Duration::from_secs(10);
const BLIND_PAUSE: Duration = Duration::from_secs(1);
/// Each look goes through all the pods.
const LOOK_PAUSE: Duration = Duration::from_millis(200);

pub struct PodLogs {
    api: Api,
    history: Arc<History>,
    checks: Vec<Check>,
    /// Each log that a check reads. One that is beyond the limit has no reader.
    followed: Mutex<HashMap<LogSource, Option<Followed>>>,
}

type Followed = (Arc<ContainerLog>, AbortOnDropHandle<()>);

impl PodLogs {
    pub fn new(api: Api, history: Arc<History>, mut checks: Vec<Check>) -> Self {
        checks.retain(|check| matches!(check, Check::Logs(_)));
        Self { api, history, checks, followed: Mutex::default() }
    }

    pub async fn keep_following(self: Arc<Self>) {
        let mut changes = self.history.changes();
        while !self.checks.is_empty() {
            self.follow_new_logs();
            tokio::join!(changes.next(), tokio::time::sleep(LOOK_PAUSE));
        }
    }

    fn follow_new_logs(&self) {
        let mut followed = self.followed.lock();
        let is_new = |pod: &Value, container: &str| {
            self.checks.iter().any(|check| check.reads_log_of(pod, container))
                && !followed.contains_key(&source_of(pod, container))
        };
        let (new, has_begun) = self
            .history
            .read(|state| (containers(state, state.tracked(kinds::POD), is_new), state.step_number.is_some()));
        for (pod, container) in new {
            let mut sink = self.sink(&pod, &container);
            let source = sink.source.clone();
            let open = followed.values().flatten().filter(|(_, task)| !task.is_finished()).count();
            if open >= MOST_FOLLOWED {
                sink.see(LogSight::Blind(format!("hopcheck follows {MOST_FOLLOWED} logs at most; select fewer pods")));
                followed.insert(source, None);
                continue;
            }
            sink.see(LogSight::Blind("nothing of it has been read yet".into()));
            // No check counts what was logged before the first step.
            let log =
                ContainerLog::new(&self.api, &self.history, pod, &container, (!has_begun).then_some(BACKLOG), sink);
            let following = follow(log.clone(), self.history.clone(), source.clone());
            let task = live::spawn(format!("the follower of {source}"), following);
            followed.insert(source, Some((log, task)));
        }
    }

    pub async fn catch_up(&self) {
        self.follow_new_logs();
        let logs: Vec<_> = self.followed.lock().values().flatten().map(|(log, _)| log.clone()).collect();
        join_all(logs.iter().map(|log| log.catch_up(self.history.time_scale.of(PATIENCE)))).await;
    }

    /// Reads the ends of the logs of the pods that are in trouble, for diagnosis.
    pub async fn inquire(&self, failure: &Failure) {
        let is_troubled = |seen: &&Tracked| {
            let pod = &*seen.object;
            let is_well = pod.has_condition("Ready") || pod.text("/status/phase") == "Succeeded";
            !is_well || pod.containers().any(|container| container.number("/restartCount") > 0)
        };
        let unread = {
            let followed = self.followed.lock();
            self.history.read(|state| {
                let mut pods: Vec<_> = state.tracked(kinds::POD).filter(is_troubled).collect();
                let is_suspect = |pod: &Value| failure.suspects.contains(&Suspect::object(pod));
                pods.sort_by_key(|seen| (!is_suspect(&seen.object), std::cmp::Reverse(seen.changed_at as u64)));
                containers(state, pods, |pod, container| !followed.contains_key(&source_of(pod, container)))
            })
        };
        let each = unread.into_iter().take(MOST_INQUIRED).map(async |(pod, container)| {
            let has_restarted =
                pod.containers().any(|own| own["name"] == *container && own.number("/restartCount") > 0);
            let mut sink = self.sink(&pod, &container);
            // A check that is tried on the stored run must not take this for the whole log.
            sink.see(LogSight::Blind("only its end was read, to explain a failure".into()));
            let log = ContainerLog::new(&self.api, &self.history, pod, &container, Some(BACKLOG), sink);
            for parameters in ["previous=true", "follow=false"].into_iter().skip(usize::from(!has_restarted)) {
                let _ = timeout(self.history.time_scale.of(PATIENCE), log.read(parameters)).await;
            }
        });
        join_all(each).await;
    }

    fn sink(&self, pod: &Value, container: &str) -> ToHistory {
        let (node, source) = (pod.text("/spec/nodeName").to_owned(), source_of(pod, container));
        self.history.record(Record::LogOpened { node: node.clone(), source: source.clone() });
        ToHistory { history: self.history.clone(), node, source, sight: LogSight::Reading }
    }
}

/// Follows a log until its pod is gone. Only a catch-up shows that all of it is read, so a blind log gets one each time.
async fn follow(log: Arc<ContainerLog>, history: Arc<History>, source: LogSource) {
    let regaining_sight = async {
        loop {
            if history.read(|state| state.external.iter().any(|cluster| cluster.blind_logs.contains_key(&source))) {
                log.catch_up(history.time_scale.of(PATIENCE)).await;
            }
            tokio::time::sleep(BLIND_PAUSE).await;
        }
    };
    tokio::select! {
        () = log.clone().follow() => {}
        () = regaining_sight => {}
    }
}

fn source_of(pod: &Value, container: &str) -> LogSource {
    LogSource::Pod {
        namespace: pod.namespace().to_owned(),
        name: pod.name().to_owned(),
        container: container.to_owned(),
        uid: Some(pod.uid().to_owned()),
    }
}

/// The containers of these pods that have a log and are wanted. A machine that is read gives its pods' logs itself.
fn containers<'a>(
    state: &State,
    pods: impl IntoIterator<Item = &'a Tracked>,
    is_wanted: impl Fn(&Value, &str) -> bool,
) -> Vec<(Arc<Value>, String)> {
    let mut found = Vec::new();
    for pod in pods.into_iter().map(|seen| &seen.object) {
        let node = pod.text("/spec/nodeName");
        if state.nodes.contains_key(node) && state.external.iter().all(|cluster| !cluster.machines.contains(node)) {
            let started = pod.containers().filter(|container| !container.text("/containerID").is_empty());
            let names = started.map(|container| container.text("/name")).filter(|name| is_wanted(pod, name));
            found.extend(names.map(|name| (pod.clone(), name.to_owned())));
        }
    }
    found
}

struct ToHistory {
    history: Arc<History>,
    node: String,
    source: LogSource,
    sight: LogSight,
}

impl Sink for ToHistory {
    fn take(&mut self, lines: Vec<Line>) {
        let text = lines.into_iter().map(|(_, text)| text).collect::<Vec<_>>().join("\n");
        self.history.record(Record::Lines(Lines::new(self.node.clone(), self.source.clone(), text)));
    }

    fn see(&mut self, sight: LogSight) {
        if std::mem::replace(&mut self.sight, sight.clone()) != sight || matches!(sight, LogSight::Gap(_)) {
            note(&self.history, External::Log { source: self.source.clone(), sight });
        }
    }
}
