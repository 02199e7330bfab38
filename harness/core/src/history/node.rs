//! What is known of one node.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::Value;

use super::{AuditSight, Facts, LogSource, Position, Subject, Vantage};
use crate::base::object::Object;
use crate::base::version::Version;
use crate::base::{Role, Selinux};

#[derive(Clone, Default)]
pub struct NodeState {
    pub name: String,
    pub hostname: String,
    pub role: Role,
    /// The units that its distro runs on it.
    pub own_units: Vec<String>,
    /// The unit that each component runs inside, if it has none of its own.
    pub hosts: BTreeMap<String, String>,
    /// When it was removed.
    pub removed: Option<f64>,
    /// When its power was taken away, each time.
    pub switched_off: Vec<f64>,
    pub installed: Option<Version>,
    /// The programs that must run on it.
    pub programs: Vec<String>,
    pub lost: Option<String>,
    /// The logs that have been read.
    pub logs: BTreeSet<LogSource>,
    pub units: BTreeMap<String, UnitRecord>,
    pub supervised: super::supervised::Supervised,
    /// Each running program and its version, if the node answered when it was last asked.
    pub components: Option<Vec<(String, String)>>,
    pub selinux: Option<Selinux>,
    /// Each change in how well its audit log is read.
    pub audit: Vec<(Position, AuditSight)>,
    pub examined: HashMap<Subject, Option<Vec<Facts>>>,
    pub etcd: super::EtcdRecord,
}

#[derive(Clone, Default)]
pub struct UnitRecord {
    pub active: String,
    pub sub: String,
    /// Where it last became active.
    pub started: Option<Position>,
    /// The position and time of each automatic restart.
    pub restarts: Vec<(Position, f64)>,
}

impl UnitRecord {
    pub fn restarts_since(&self, position: Position) -> usize {
        self.restarts.iter().filter(|(at, _)| *at >= position).count()
    }

    pub fn is_running(&self) -> bool {
        self.active == "active"
    }

    /// It has restarted again and again, and has not yet lasted much longer than it did then.
    pub fn is_crash_looping(&self, since: Position, now: f64) -> bool {
        // How many restarts it takes, and how many seconds apart at most. Slow ones take more: k3s and RKE2
        // servers exit each time that another's restart costs them their lease, and that is no loop.
        const LOOPS: [(usize, f64); 2] = [(3, 30.0), (6, 120.0)];
        const SHORTEST_PROOF: f64 = 5.0;
        self.active != "inactive"
            && LOOPS.into_iter().any(|(count, longest_lap)| {
                let Some(latest) = self.restarts.len().checked_sub(count).map(|start| &self.restarts[start..]) else {
                    return false;
                };
                let lap = latest.windows(2).map(|pair| pair[1].1 - pair[0].1).fold(0.0, f64::max);
                latest[0].0 >= since && lap < longest_lap && now - latest[count - 1].1 < (2.0 * lap).max(SHORTEST_PROOF)
            })
    }
}

impl NodeState {
    pub fn is_removed(&self) -> bool {
        self.removed.is_some()
    }

    pub fn vantage(&self) -> Vantage<'_> {
        Vantage { node: &self.name, switched_off: &self.switched_off, removed: self.removed }
    }

    /// Whether any of these names or groups means this node. No names mean every node.
    pub fn is_among(&self, names: &[impl std::ops::Deref<Target = String>]) -> bool {
        names.is_empty() || names.iter().any(|name| **name == self.name || self.role.is_in_group(name))
    }

    /// The unit that holds this unit's or component's work here.
    pub fn unit_for<'a>(&'a self, name: &'a str) -> &'a str {
        let name = name.strip_suffix(".service").unwrap_or(name);
        self.hosts.get(name).map_or(name, String::as_str)
    }
}

impl LogSource {
    /// The container whose log this is, unless it is a unit's.
    pub fn container(&self) -> Option<&str> {
        match self {
            Self::Pod { container, .. } => Some(container),
            Self::Unit(_) => None,
        }
    }

    /// Whether this is a log of this very pod, and not of another that had its name.
    pub fn is_of(&self, pod: &Value) -> bool {
        let Self::Pod { namespace, name, uid, .. } = self else { return false };
        // A static pod runs under a uid of the kubelet's own, and the API may never have mirrored it.
        let is_static = || pod.annotation("kubernetes.io/config.mirror").is_some();
        name == pod.name()
            && namespace == pod.namespace()
            && uid.as_ref().is_none_or(|uid| uid == pod.uid() || is_static())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crash_loop_ends_when_the_unit_outlives_its_earlier_runs() {
        let unit = |times: &[f64]| UnitRecord {
            active: "active".into(),
            sub: "running".into(),
            started: None,
            restarts: times.iter().map(|t| (5, *t)).collect(),
        };
        assert!(!unit(&[10.0, 20.0]).is_crash_looping(0, 21.0));
        assert!(unit(&[10.0, 20.0, 30.0]).is_crash_looping(0, 45.0));
        assert!(!unit(&[10.0, 20.0, 30.0]).is_crash_looping(0, 55.0));
        assert!(!unit(&[10.0, 20.0, 30.0]).is_crash_looping(6, 31.0));
        assert!(!unit(&[10.0, 90.0, 170.0, 250.0]).is_crash_looping(0, 251.0));
        assert!(unit(&[10.0, 90.0, 170.0, 250.0, 330.0, 410.0]).is_crash_looping(0, 411.0));
    }
}
