//! What is known at one moment of a history.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::Value;

use super::{Access, AuditSight, Entry, Facts, Line, LogSource, NodeDenial, Record, Sight, Subject};
use crate::object::Object;
use crate::scenario::cluster::{Role, Selinux};
use crate::version::{Version, Wanted};

/// The keys of the kinds that hopcheck itself reads.
pub mod kinds {
    pub const NODE: &str = "node";
    pub const POD: &str = "pod";
    pub const JOB: &str = "job";
    pub const EVENT: &str = "event";
    pub const DEPLOYMENT: &str = "deployment";
    pub const REPLICA_SET: &str = "replicaset";
    pub const STATEFUL_SET: &str = "statefulset";
    pub const DAEMON_SET: &str = "daemonset";
    pub const SECRET: &str = "secret";
    pub const SERVICE_ACCOUNT: &str = "serviceaccount";
    pub const PLAN: &str = "plans.upgrade.cattle.io";
    pub const BUNDLE: &str = "bundles.fleet.cattle.io";
    /// The kinds that own pods, directly or not.
    pub const WORKLOADS: [&str; 5] = [JOB, DEPLOYMENT, STATEFUL_SET, DAEMON_SET, REPLICA_SET];
}

/// How many entries came before.
pub type Position = usize;

#[derive(Clone, Default)]
pub struct State {
    pub position: Position,
    pub now: f64,
    kinds: HashMap<String, Kind>,
    pub lines: Vec<(Position, Arc<Line>)>,
    pub nodes: IndexMap<String, NodeState>,
    pub denials: Vec<(Position, Arc<NodeDenial>)>,
    /// The number of the latest step.
    pub step_number: Option<usize>,
    steps: Vec<(Option<String>, Position)>,
    /// How things stood as the first step ended, and each named one.
    baselines: Vec<Arc<Baseline>>,
    /// The errors that steps have ended with.
    pub errors: Vec<String>,
    pub access: HashMap<Access, Option<bool>>,
    resolved: HashMap<String, Version>,
}

/// What `unchanged` compares with.
struct Baseline {
    step: Option<String>,
    /// Only its objects and its nodes.
    state: State,
}

#[derive(Clone, Default)]
struct Kind {
    sight: Sight,
    last_listed: Position,
    live: BTreeMap<String, Tracked>,
    gone: Vec<Tracked>,
}

#[derive(Clone)]
pub struct Tracked {
    pub object: Arc<Value>,
    pub created: Position,
    /// When its spec last changed.
    pub specified: Position,
    /// When it last occurred, for an event; when it last changed, otherwise.
    pub changed: Position,
    /// An event's `count` at each position where it rose.
    pub counts: Vec<(Position, u64)>,
}

#[derive(Clone)]
pub struct NodeState {
    pub name: String,
    pub hostname: String,
    pub role: Role,
    /// The units that its distro runs on it.
    pub own_units: Vec<String>,
    hosts: BTreeMap<String, String>,
    pub is_removed: bool,
    pub lost: Option<String>,
    /// The logs that have been read.
    pub logs: BTreeSet<LogSource>,
    pub units: BTreeMap<String, UnitRecord>,
    pub components: Option<Vec<(String, String)>>,
    pub selinux: Option<Selinux>,
    /// Each change in how well its audit log is read.
    pub audit: Vec<(Position, AuditSight)>,
    pub examined: HashMap<Subject, Option<Vec<Facts>>>,
}

#[derive(Clone, Default)]
pub struct UnitRecord {
    pub active: String,
    pub sub: String,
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

impl State {
    pub fn apply(&mut self, entry: &Entry) {
        let position = self.position;
        self.position += 1;
        self.now = entry.at;
        match entry.record.clone() {
            Record::Resolved { wanted, version } => drop(self.resolved.insert(wanted, version)),
            Record::StepStarted { name, number } => {
                self.steps.push((name, position));
                self.step_number = Some(number);
            }
            Record::StepEnded { error, .. } => {
                self.errors.extend(error);
                self.keep_baseline();
            }
            Record::NodeAdded { node, hostname, role, units: own_units, hosts } => {
                let (logs, units) = Default::default();
                let added = NodeState {
                    name: node.clone(),
                    hostname,
                    role,
                    own_units,
                    hosts,
                    is_removed: false,
                    lost: None,
                    logs,
                    units,
                    components: None,
                    selinux: None,
                    audit: Vec::new(),
                    examined: HashMap::new(),
                };
                self.nodes.insert(node, added);
            }
            Record::NodeRemoved { node } => self.on_node(&node, |node| node.is_removed = true),
            Record::NodeLost { node, why } => self.on_node(&node, |node| node.lost = Some(why)),
            Record::NodeFound { node } => self.on_node(&node, |node| node.lost = None),
            Record::Selinux { node, mode } => self.on_node(&node, |node| node.selinux = Some(mode)),
            Record::Audit { node, sight } => self.on_node(&node, |node| node.audit.push((position, sight))),
            Record::Denial(denial) => self.denials.push((position, denial)),
            Record::Examined { node, subject, found } => {
                self.on_node(&node, |node| node.examined.insert(subject, found))
            }
            Record::Sight { kind, sight } => {
                let kind = self.kinds.entry(kind).or_default();
                if sight == Sight::Listed {
                    kind.last_listed = position;
                }
                kind.sight = sight;
            }
            Record::Object { kind, object } => self.kinds.entry(kind).or_default().update(object, position),
            Record::Deleted { kind, object } => {
                let kind = self.kinds.entry(kind).or_default();
                let last = kind.live.remove(&object.title());
                kind.gone.extend(last.map(|last| Tracked { object, ..last }));
            }
            Record::LogOpened { node, source } => self.on_node(&node, |node| node.logs.insert(source)),
            Record::Line(line) => {
                self.on_node(&line.node, |node| node.logs.insert(line.source.clone()));
                self.lines.push((position, line));
            }
            Record::Unit { node, unit, active, sub } => self.on_node(&node, |node| {
                let unit = node.units.entry(unit).or_default();
                (unit.active, unit.sub) = (active, sub);
            }),
            Record::UnitRestarted { node, unit } => {
                self.on_node(&node, |node| node.units.entry(unit).or_default().restarts.push((position, entry.at)))
            }
            Record::Components { node, running } => self.on_node(&node, |node| node.components = Some(running)),
            Record::Access { question, allowed } => drop(self.access.insert(question, allowed)),
        }
    }

    fn keep_baseline(&mut self) {
        let step = self.steps.last().and_then(|(name, _)| name.clone());
        if step.is_some() || self.baselines.is_empty() {
            let kinds = self.kinds.iter().filter(|(key, _)| *key != kinds::EVENT);
            let kinds = kinds.map(|(key, kind)| (key.clone(), kind.clone())).collect();
            let state = State { kinds, nodes: self.nodes.clone(), ..State::default() };
            self.baselines.push(Arc::new(Baseline { step, state }));
        }
    }

    /// How things stood as a named step ended, or the first step if none is named.
    pub fn at_end_of(&self, step: Option<&str>) -> Option<&State> {
        Some(&self.baselines.iter().find(|baseline| step.is_none() || baseline.step.as_deref() == step)?.state)
    }

    fn on_node<T>(&mut self, name: &str, change: impl FnOnce(&mut NodeState) -> T) {
        self.nodes.get_mut(name).map(change);
    }

    pub fn sight(&self, kind: &str) -> &Sight {
        self.kinds.get(kind).map_or(&Sight::NotYet, |kind| &kind.sight)
    }

    pub fn can_see(&self, kind: &str) -> bool {
        matches!(self.sight(kind), Sight::Listed | Sight::Resumed)
    }

    /// Whether changes to this kind since `position` may have gone unseen.
    pub fn has_gap(&self, kind: &str, position: Position) -> bool {
        !self.can_see(kind) || self.kinds[kind].last_listed >= position
    }

    pub fn tracked(&self, kind: &str) -> impl Iterator<Item = &Tracked> + use<'_> {
        self.kinds.get(kind).into_iter().flat_map(|kind| kind.live.values())
    }

    /// The objects that exist, terminating ones included.
    pub fn objects(&self, kind: &str) -> impl Iterator<Item = &Value> + use<'_> {
        self.tracked(kind).map(|tracked| &*tracked.object)
    }

    /// `title` is `namespace/name`, or the name alone.
    pub fn object(&self, kind: &str, title: &str) -> Option<&Value> {
        Some(&self.kinds.get(kind)?.live.get(title)?.object)
    }

    /// Every object that was ever seen, deleted ones first.
    pub fn ever(&self, kind: &str) -> impl Iterator<Item = &Tracked> + use<'_> {
        self.kinds.get(kind).into_iter().flat_map(|kind| kind.gone.iter().chain(kind.live.values()))
    }

    pub fn all_ever(&self) -> impl Iterator<Item = &Tracked> {
        self.kinds.keys().flat_map(|kind| self.ever(kind))
    }

    /// Where a named step started, or the first step if none is named.
    pub fn start_of(&self, step: Option<&str>) -> Option<Position> {
        let found = self.steps.iter().find(|(name, _)| step.is_none() || name.as_deref() == step);
        found.map(|(_, position)| *position)
    }

    /// Where the latest step started; 0 before the first.
    pub fn current_step(&self) -> Position {
        self.steps.last().map_or(0, |(_, position)| *position)
    }

    pub fn version(&self, wanted: &Wanted) -> Option<Version> {
        match wanted {
            Wanted::Exact(version) => Some(version.clone()),
            other => self.resolved.get(&other.to_string()).cloned(),
        }
    }

    /// The nodes that these names or groups mean and that still exist.
    pub fn present_nodes<'a>(
        &'a self,
        names: &'a [impl std::ops::Deref<Target = String>],
    ) -> impl Iterator<Item = &'a NodeState> {
        self.nodes.values().filter(move |node| !node.is_removed && node.is_among(names))
    }

    /// The lines of one log from `position` on.
    pub fn lines_of<'a>(
        &'a self,
        position: Position,
        wanted: impl Fn(&Line) -> bool + 'a,
    ) -> impl DoubleEndedIterator<Item = &'a Line> {
        let start = self.lines.partition_point(|(at, _)| *at < position);
        self.lines[start..].iter().map(|(_, line)| &**line).filter(move |line| wanted(line))
    }
}

impl Kind {
    fn update(&mut self, object: Arc<Value>, position: Position) {
        let fresh = Tracked {
            object: object.clone(),
            created: position,
            specified: position,
            changed: position,
            counts: Vec::new(),
        };
        let tracked = self.live.entry(object.title()).or_insert_with(|| fresh.clone());
        if tracked.object.uid() != object.uid() {
            self.gone.push(std::mem::replace(tracked, fresh));
        }
        if object["kind"] == "Event" {
            let count = object.number("/count").max(object.number("/series/count")).max(1);
            if tracked.counts.last().is_some_and(|(_, last)| *last >= count) {
                tracked.object = object;
                return;
            }
            tracked.counts.push((position, count));
        }
        if tracked.object["metadata"]["generation"] != object["metadata"]["generation"] {
            tracked.specified = position;
        }
        (tracked.object, tracked.changed) = (object, position);
    }
}

impl Tracked {
    /// How often an event occurred from `position` on.
    pub fn occurrences_since(&self, position: Position) -> u64 {
        let before = self.counts.iter().rfind(|(at, _)| *at < position).map_or(0, |(_, count)| *count);
        self.counts.last().map_or(0, |(_, count)| count - before)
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
