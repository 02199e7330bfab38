//! The recent crashes of each container. A pod's status has only the last one, and not what went on around it.

use std::collections::HashMap;

use serde_json::Value;

use super::{Entry, Record, kinds};
use crate::base::object::Object;

/// A container may end this many seconds after the API or a unit went away, and for that reason. A controller does so
/// when it cannot renew its lease.
const AFTERMATH: f64 = 60.0;

#[derive(Clone, Default)]
pub struct Crashes {
    /// When the API, a node or a unit last went away or came back.
    disturbed_at: Option<f64>,
    /// By the pod's uid, and then by the container's name. It has only containers that have ended before.
    pods: HashMap<String, HashMap<String, Runs>>,
}

#[derive(Clone, Default)]
pub struct Runs {
    /// How many seconds each of its latest runs lasted, oldest first, as far back as each ended in a crash of its own.
    pub crashed_after: Vec<f64>,
    /// When the present run was first seen, if there is one.
    pub running_since: Option<f64>,
    /// When the latest run that ended had started, by its node's clock. This tells one run from another.
    last_start: String,
}

impl Crashes {
    pub(super) fn apply(&mut self, entry: &Entry) {
        match &entry.record {
            Record::Object { kind, object } if kind == kinds::POD => {
                object.containers().for_each(|container| self.follow(object, container, entry.at))
            }
            Record::Deleted { kind, object } if kind == kinds::POD => drop(self.pods.remove(object.uid())),
            Record::Sight { kind, .. } if kind == kinds::POD => self.disturbed_at = Some(entry.at),
            Record::Unit { .. } | Record::UnitRestarted { .. } | Record::Fault { .. } => {
                self.disturbed_at = Some(entry.at)
            }
            _ => {}
        }
    }

    pub fn of(&self, pod: &Value, container: &Value) -> Option<&Runs> {
        self.pods.get(pod.uid())?.get(container.text("/name"))
    }

    fn follow(&mut self, pod: &Value, container: &Value, now: f64) {
        let ends = [&container["state"]["terminated"], &container["lastState"]["terminated"]];
        let Some(end) = ends.into_iter().find(|end| end.is_object()) else { return };
        let of_pod = self.pods.entry(pod.uid().to_owned()).or_default();
        let runs = of_pod.entry(container.text("/name").to_owned()).or_default();
        if runs.last_start != end.text("/startedAt") {
            runs.last_start = end.text("/startedAt").to_owned();
            runs.running_since = None;
            let was_left_alone = |seconds: f64| self.disturbed_at.is_none_or(|at| at < now - seconds.min(AFTERMATH));
            // One that was crashing at this pace before needs no other reason.
            let keeps_pace = |seconds: f64| runs.crashed_after.last().is_some_and(|last| (seconds - last).abs() <= 2.0);
            let is_own = |seconds: &f64| was_left_alone(*seconds) || keeps_pace(*seconds);
            // The runtime gives this reason to the containers that it finds dead after a reboot.
            match seconds_run(end).filter(is_own).filter(|_| end["reason"] != "Unknown") {
                Some(seconds) => runs.crashed_after.push(seconds),
                None => runs.crashed_after.clear(),
            }
        }
        runs.running_since = container["state"]["running"].is_object().then(|| runs.running_since.unwrap_or(now));
    }
}

/// How long the run of a container lasted, from the `terminated` part of its status.
pub fn seconds_run(end: &Value) -> Option<f64> {
    let [began, ended] = ["/startedAt", "/finishedAt"].map(|time| end.text(time).parse::<jiff::Timestamp>().ok());
    Some((ended?.as_second() - began?.as_second()) as f64)
}
