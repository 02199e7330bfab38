//! The components that have no unit, since RKE2 and its kubelet start them again. Only logs tell of their crashes.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::{Lines, LogSource, NodeState, Position, UnitRecord};

/// RKE2 logs this each time, and starts the kubelet again five seconds later.
const KUBELET_EXITED: &str = "Kubelet exited";
/// The kubelet waits this long before a container's fifth start. A control plane that is coming up needs fewer.
const HOPELESS_BACK_OFF: u64 = 80;
/// The kubelet repeats its line at least this often for as long as it waits.
const SECONDS_BETWEEN_REPEATS: f64 = 20.0;

static BACK_OFF: LazyLock<Regex> = LazyLock::new(|| {
    let components = "etcd|kube-apiserver|kube-controller-manager|kube-scheduler|kube-proxy";
    Regex::new(&format!(r"back-off (\w+) restarting failed container=({components}) pod=([^_ ]+)_kube-system"))
        .expect("a valid pattern")
});

#[derive(Clone, Default)]
pub struct Supervised {
    /// It has only the kubelet's restarts.
    pub kubelet: UnitRecord,
    /// The last time that the kubelet put off the start of each component's static pod.
    back_offs: BTreeMap<String, BackOff>,
}

#[derive(Clone)]
struct BackOff {
    seconds: u64,
    position: Position,
    at: f64,
}

impl Supervised {
    /// The components whose static pods are waiting to be started again, and for each whether that is hopeless.
    pub fn crashing_static_pods(&self, since: Position, now: f64) -> impl Iterator<Item = (&str, bool)> {
        let is_current = move |wait: &BackOff| wait.position >= since && now - wait.at < SECONDS_BETWEEN_REPEATS;
        let current = self.back_offs.iter().filter(move |(_, wait)| is_current(wait));
        current.map(|(component, wait)| (component.as_str(), wait.seconds >= HOPELESS_BACK_OFF))
    }
}

impl NodeState {
    pub(super) fn note_crashes_in(&mut self, lines: &Lines, position: Position, at: f64) {
        let LogSource::Unit(unit) = &lines.source else { return };
        let kubelet = self.unit_for("kubelet");
        if self.own_units.iter().any(|own| own == kubelet) {
            return;
        }
        if self.own_units.contains(unit) {
            let exits = lines.text().matches(KUBELET_EXITED).count();
            self.supervised.kubelet.restarts.extend(std::iter::repeat_n((position, at), exits));
        } else if unit == "kubelet" {
            for found in BACK_OFF.captures_iter(&lines.text()) {
                let (_, [time, component, pod]) = found.extract();
                let seconds = humantime::parse_duration(time).unwrap_or_default().as_secs();
                if pod == format!("{component}-{}", self.hostname) {
                    self.supervised.back_offs.insert(component.to_owned(), BackOff { seconds, position, at });
                }
            }
        }
    }
}
