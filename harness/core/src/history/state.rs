//! What is known at one moment of a history.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::Value;

use super::objects::{Kind, Tracked};
use super::{
    Access, Authorization, Entry, Events, HttpRequest, HttpResult, Lines, NodeDenial, NodeState, Observations, Probe,
    Record, Shape, Sight, Source, Target, kinds,
};
use crate::base::object::Object;
use crate::base::version::{Version, Wanted};
use crate::values::late::{self, Bindings};

/// How many entries came before.
pub type Position = usize;

#[derive(Clone, Default)]
pub struct State {
    pub position: Position,
    pub now: f64,
    kinds: HashMap<String, Kind>,
    pub events: Events,
    /// It is for checks that read no event, and saves their memory.
    pub ignores_events: bool,
    lines: Vec<(Position, Arc<Lines>)>,
    pub nodes: IndexMap<String, NodeState>,
    pub denials: Vec<(Position, Arc<NodeDenial>)>,
    /// The number of the latest step.
    pub step_number: Option<usize>,
    steps: Vec<StepStart>,
    /// Which of them `since` means when it names none.
    default_step: usize,
    pub probes: IndexMap<Probe, Observations>,
    /// Each acknowledged write's number, and the server that took it.
    pub writes: Vec<(Position, u64, String)>,
    pub lost_writes: Option<Vec<u64>>,
    /// How things stood as the first step ended, and each named one.
    baselines: Vec<Arc<Baseline>>,
    pub last_pass: super::last_pass::LastPass,
    /// What was asked of the cluster when the latest step failed.
    pub inquiry: Option<Arc<super::Inquiry>>,
    /// The errors that steps have ended with.
    pub errors: Vec<String>,
    pub checkups: super::checkup::Checkups,
    /// There is none for a cluster that hopcheck made.
    pub external: Option<Box<super::ExternalCluster>>,
    pub access: HashMap<Access, Authorization>,
    /// Every schema that each kind has had, since a hop may add a field or drop one.
    pub schemas: HashMap<String, Vec<Arc<Shape>>>,
    /// What came of each request when it was last made.
    pub http: HashMap<Arc<HttpRequest>, Arc<HttpResult>>,
    /// What each reference that needs a running cluster stands for.
    pub bound: HashMap<String, String>,
    /// The references in `bound` whose text is a secret.
    pub secret_references: std::collections::HashSet<String>,
    resolved: HashMap<String, Version>,
    /// The time up to which the history is known to hold each source.
    caught_up: HashMap<Source, f64>,
    /// When a step last finished changing the cluster.
    acted_at: f64,
}

#[derive(Clone)]
pub struct StepStart {
    name: Option<String>,
    pub position: Position,
    pub at: f64,
    /// How things stood then, if the step has a name.
    baseline: Option<Arc<Baseline>>,
}

/// What `unchanged` compares with.
struct Baseline {
    step: Option<String>,
    /// Only its objects and its nodes.
    state: State,
}

impl State {
    pub fn apply(&mut self, entry: &Entry) {
        let position = self.position;
        self.position += 1;
        self.now = entry.at;
        self.checkups.apply(entry);
        if self.external.is_some() || matches!(entry.record, Record::External(_)) {
            self.external.get_or_insert_default().apply(entry, position);
        }
        if let Some(last_pass) = self.last_pass.after(&entry.record, self) {
            self.last_pass = last_pass;
        }
        match entry.record.clone() {
            Record::Header(_)
            | Record::PhaseStarted { .. }
            | Record::PhaseEnded { .. }
            | Record::Warning(_)
            | Record::Command(_)
            | Record::Upload(_)
            | Record::Inputs(_)
            | Record::Changed(_)
            | Record::NextHop {}
            | Record::Checked(_)
            | Record::Tick {}
            | Record::Failed(_)
            | Record::Concluded { .. }
            | Record::Ended { .. } => {}
            Record::CaughtUp { sources, asked } => {
                for source in sources {
                    let latest = self.caught_up.entry(source.key()).or_default();
                    *latest = latest.max(asked);
                }
            }
            Record::StepActed(acted) if acted.acts => self.acted_at = entry.at,
            Record::StepActed(_) => {}
            Record::Inquiry(inquiry) => self.inquiry = Some(inquiry),
            Record::Resolved { wanted, version, .. } => drop(self.resolved.insert(wanted, version)),
            Record::Bound { reference, text, is_secret } => {
                self.secret_references.extend(is_secret.then(|| reference.clone()));
                self.bound.insert(reference, text);
            }
            Record::Http { request, result } => drop(self.http.insert(request, result)),
            Record::StepStarted { name, number } => {
                let baseline = name.is_some().then(|| self.baseline(None));
                self.steps.push(StepStart { name, position, at: entry.at, baseline });
                self.step_number = Some(number);
                self.inquiry = None;
            }
            Record::StepEnded { error, failure, .. } => {
                self.errors.extend(failure.map(|failure| failure.happened()).or(error));
                let step = self.steps.last().and_then(|step| step.name.clone());
                if step.is_some() || self.baselines.is_empty() {
                    self.baselines.push(self.baseline(step));
                }
            }
            Record::NodeAdded { node, hostname, role, units: own_units, hosts } => {
                // A node of an external cluster is added again when its role or its units become known.
                let known = std::mem::take(self.nodes.entry(node.clone()).or_default());
                let added = NodeState { name: node.clone(), hostname, role, own_units, hosts, removed: None, ..known };
                self.nodes.insert(node, added);
            }
            Record::NodeRemoved { node } => self.on_node(&node, |node| node.removed = Some(entry.at)),
            Record::NodeLost { node, why } => self.on_node(&node, |node| node.lost = Some(why)),
            Record::NodeFound { node } => self.on_node(&node, |node| node.lost = None),
            Record::Selinux { node, mode } => self.on_node(&node, |node| node.selinux = Some(mode)),
            Record::Audit { node, sight } => self.on_node(&node, |node| node.audit.push((position, sight))),
            Record::Denial(denial) => self.denials.push((position, denial)),
            Record::Examined { node, subject, found } => {
                self.on_node(&node, |node| node.examined.insert(subject, found))
            }
            Record::Etcd { node, answer } => self.on_node(&node, |node| node.etcd.take(answer, entry.at)),
            Record::Sight { kind, sight } => {
                let kind = self.kinds.entry(kind).or_default();
                if sight == Sight::Listed {
                    kind.last_listed = position;
                }
                kind.sight = sight;
            }
            Record::Object { kind, .. } if kind == kinds::EVENT && self.ignores_events => {}
            Record::Object { kind, object } if kind == kinds::EVENT => self.events.update(&object, position, entry.at),
            Record::Object { kind, object } => self.kinds.entry(kind).or_default().update(object, position, entry.at),
            Record::Deleted { kind, object } => {
                let kind = self.kinds.entry(kind).or_default();
                let last = kind.live.remove(&object.title());
                kind.gone.extend(last.map(|last| Tracked { object, ..last }));
            }
            Record::LogOpened { node, source } => self.on_node(&node, |node| node.logs.insert(source)),
            Record::Lines(lines) => {
                self.on_node(&lines.node, |node| {
                    node.logs.insert(lines.source.clone());
                    node.note_crashes_in(&lines, position, entry.at);
                });
                self.lines.push((position, lines));
            }
            Record::Unit { node, unit, active, sub } => self.on_node(&node, |node| {
                let unit = node.units.entry(unit).or_default();
                if active == "active" && !unit.is_running() {
                    unit.started = Some(position);
                }
                (unit.active, unit.sub) = (active, sub);
            }),
            Record::UnitRestarted { node, unit } => {
                self.on_node(&node, |node| node.units.entry(unit).or_default().restarts.push((position, entry.at)))
            }
            Record::Components { node, running } => self.on_node(&node, |node| node.components = running),
            Record::Installed { node, version, programs } => {
                self.on_node(&node, |node| (node.installed, node.programs) = (Some(version), programs))
            }
            Record::Fault { node, is_outage: true, undone: false, .. } => {
                self.on_node(&node, |node| node.switched_off.push(entry.at))
            }
            Record::Fault { .. } => {}
            Record::Probed { probe, node, connections, span } => {
                self.probes.entry(probe).or_default().add(&node, connections, span)
            }
            Record::Measured { probe, from, to } => {
                let windows = &mut self.probes.entry(probe).or_default().windows;
                let earlier = windows.pop_if(|(began, _)| *began == from);
                windows.push((from, earlier.map_or(to, |(_, ended)| to.max(ended))));
            }
            Record::Written { number, server } => self.writes.push((position, number, server)),
            Record::WritesLost(lost) => self.lost_writes = lost,
            Record::Canary { .. } | Record::Checkup(_) | Record::External(_) => {}
            Record::Access { question, answer } => drop(self.access.insert(question, answer)),
            Record::Schema { kind, shape } => self.schemas.entry(kind).or_default().push(shape),
        }
    }

    fn baseline(&self, step: Option<String>) -> Arc<Baseline> {
        Arc::new(Baseline { step, state: self.objects_and_nodes() })
    }

    pub(super) fn objects_and_nodes(&self) -> State {
        State { position: self.position, kinds: self.kinds.clone(), nodes: self.nodes.clone(), ..State::default() }
    }

    /// Makes the step that has just started what `since` means when it names none.
    pub fn open_window(&mut self) {
        self.checkups.purpose = super::Purpose::Throughout;
        self.default_step = self.steps.len().saturating_sub(1);
        self.baselines.insert(0, self.baseline(None));
    }

    /// Makes an earlier step what `since` means for entries when it names none. With 0 that is the latest step.
    pub fn count_from(&mut self, steps_back: usize) {
        self.default_step = self.steps.len().saturating_sub(1 + steps_back);
    }

    /// How things stood as a named step started.
    pub fn at_start_of(&self, step: &str) -> Option<&State> {
        Some(&self.start_of(Some(step))?.baseline.as_ref()?.state)
    }

    /// When the first step that started at `time` or later did so.
    pub fn first_step_from(&self, time: f64) -> Option<f64> {
        self.steps.iter().map(|step| step.at).find(|at| *at >= time)
    }

    /// How things stood as a named step ended, or the first step if none is named.
    pub fn at_end_of(&self, step: Option<&str>) -> Option<&State> {
        Some(&self.baselines.iter().find(|baseline| step.is_none() || baseline.step.as_deref() == step)?.state)
    }

    fn on_node<T>(&mut self, name: &str, change: impl FnOnce(&mut NodeState) -> T) {
        self.nodes.get_mut(name).map(change);
    }

    /// Whether the history holds what this source had at `time`, and after the last step that changed the cluster.
    /// A check that is judged on anything older could pass by being stale.
    pub fn is_fresh(&self, source: &Source, time: f64) -> bool {
        self.has_caught_up(source, time.max(self.acted_at))
    }

    /// Whether the history holds what this source had at `time`, whatever has changed the cluster since.
    pub fn has_caught_up(&self, source: &Source, time: f64) -> bool {
        self.caught_up_to(source) >= time
    }

    /// The time up to which the history is known to hold this source. It is negative if there is none.
    pub fn caught_up_to(&self, source: &Source) -> f64 {
        self.caught_up.get(&source.key()).copied().unwrap_or(-1.0)
    }

    pub fn sight(&self, kind: &str) -> &Sight {
        self.kinds.get(kind).map_or(&Sight::NotYet, |kind| &kind.sight)
    }

    pub fn can_see(&self, kind: &str) -> bool {
        matches!(self.sight(kind), Sight::Listed | Sight::Resumed)
    }

    /// Whether the credential of an external cluster may not list this kind. That was settled before the first step.
    pub fn is_forbidden(&self, kind: &str) -> bool {
        self.external.as_ref().is_some_and(|cluster| cluster.forbidden.contains(kind))
    }

    /// Whether hopcheck may try the cluster out with pods of its own.
    pub fn has_probes(&self) -> bool {
        self.external.as_ref().is_none_or(|cluster| cluster.has_probes)
    }

    /// The places from which a probe of this target may have asked.
    pub fn vantages_of(&self, target: &Target) -> Vec<&NodeState> {
        match &self.external {
            Some(cluster) if *target == Target::Api => vec![&cluster.host],
            _ => self.nodes.values().collect(),
        }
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
        Some(&self.tracked_object(kind, title)?.object)
    }

    pub fn tracked_object(&self, kind: &str, title: &str) -> Option<&Tracked> {
        self.kinds.get(kind)?.live.get(title)
    }

    /// Every object that was ever seen, deleted ones first.
    pub fn ever(&self, kind: &str) -> impl Iterator<Item = &Tracked> + use<'_> {
        self.kinds.get(kind).into_iter().flat_map(|kind| kind.gone.iter().chain(kind.live.values()))
    }

    pub fn all_live(&self) -> impl Iterator<Item = &Value> {
        self.kinds.keys().flat_map(|kind| self.objects(kind))
    }

    pub fn all_ever(&self) -> impl Iterator<Item = &Tracked> {
        self.kinds.keys().flat_map(|kind| self.ever(kind))
    }

    /// Where a named step started, or the first step if none is named.
    pub fn start_of(&self, step: Option<&str>) -> Option<&StepStart> {
        match step {
            Some(_) => self.steps.iter().find(|start| start.name.as_deref() == step),
            None => self.steps.get(self.default_step),
        }
    }

    /// Where the latest step started; 0 before the first.
    pub fn current_step(&self) -> Position {
        self.steps.last().map_or(0, |step| step.position)
    }

    pub fn version(&self, wanted: &Wanted) -> Option<Version> {
        match wanted {
            Wanted::Exact(version) => Some(version.clone()),
            other => self.resolved.get(&other.to_string()).cloned(),
        }
    }

    /// What references stand for now. `node` is the one that `$(node.ip)` means.
    pub fn bindings<'a>(&'a self, node: Option<&'a str>) -> Bindings<'a> {
        Bindings { known: &self.bound, node }
    }

    /// The address at which other nodes reach this one.
    pub fn address_of(&self, node: &str) -> Option<&str> {
        self.bound.get(&late::address_of(node)).map(String::as_str)
    }

    /// The nodes that these names or groups mean and that still exist.
    pub fn present_nodes<'a>(
        &'a self,
        names: &'a [impl std::ops::Deref<Target = String>],
    ) -> impl Iterator<Item = &'a NodeState> {
        self.nodes.values().filter(move |node| !node.is_removed() && node.is_among(names))
    }

    /// What all logs have gained from `position` on.
    pub fn logged_from(&self, position: Position) -> impl DoubleEndedIterator<Item = &Lines> {
        let start = self.lines.partition_point(|(at, _)| *at < position);
        self.lines[start..].iter().map(|(_, lines)| &**lines)
    }

    /// The lines of some logs from `position` on.
    pub fn lines_of<'a>(
        &'a self,
        position: Position,
        wanted: impl Fn(&Lines) -> bool + 'a,
    ) -> impl DoubleEndedIterator<Item = String> {
        self.logged_from(position).filter(move |lines| wanted(lines)).flat_map(Lines::each)
    }
}
