//! A cell's history as bars on one axis: steps, nodes, faults, outages, denials, Jobs and pods.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::CellResult;
use super::logs::{self, NotableLog};
use super::moments::{self, Moment};
use crate::base::labels::OWN_LABEL;
use crate::base::object::Object;
use crate::base::text::{clipped, counted};
use crate::history::{Entry, PhaseKind, Record, kinds};

const TITLES: [&str; 7] = ["Steps", "Nodes", "Faults", "Outages", "Denials", "Jobs", "Pods"];
const MOST_LANES: usize = 24;
const MOST_BARS: usize = 80;

#[derive(Default, Serialize, Deserialize)]
pub struct Timeline {
    ticks: Vec<Tick>,
    groups: Vec<Group>,
    /// Earlier releases stored none of the rest.
    #[serde(default)]
    moments: Vec<Moment>,
    /// How many seconds the axis spans, from the first moment on.
    #[serde(default)]
    length: f64,
    #[serde(default)]
    logs: Vec<NotableLog>,
}

#[derive(Serialize, Deserialize)]
struct Tick {
    left: f64,
    text: String,
}

#[derive(Serialize, Deserialize)]
struct Group {
    title: String,
    lanes: Vec<Lane>,
    omitted: usize,
}

#[derive(Serialize, Deserialize)]
struct Lane {
    name: String,
    bars: Vec<Bar>,
}

/// `left` and `width` are in per cent.
#[derive(Serialize, Deserialize)]
struct Bar {
    left: f64,
    width: f64,
    tone: Tone,
    text: String,
    when: String,
    /// The time at which it begins.
    #[serde(default)]
    from: Option<f64>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Tone {
    Good,
    Note,
    Wait,
    Bad,
    Done,
    Unknown,
}

struct Stretch {
    from: f64,
    /// None while it lasts.
    to: Option<f64>,
    tone: Tone,
    text: String,
}

#[derive(Default)]
pub struct Builder {
    /// Stretches by group and lane.
    lanes: IndexMap<(&'static str, String), Vec<Stretch>>,
    moments: moments::Builder,
    logs: logs::Builder,
}

impl Builder {
    fn end(&mut self, group: &'static str, lane: &str, at: f64) -> Option<&mut Stretch> {
        let last = self.lanes.get_mut(&(group, lane.to_owned()))?.last_mut()?;
        last.to.get_or_insert(at);
        Some(last)
    }

    fn set(&mut self, group: &'static str, lane: &str, at: f64, (tone, text): (Tone, String)) {
        let stretches = self.lanes.entry((group, lane.to_owned())).or_default();
        match stretches.last_mut().filter(|last| last.to.is_none()) {
            Some(last) if last.tone == tone && last.text == text => return,
            Some(last) => last.to = Some(at),
            None => {}
        }
        stretches.push(Stretch { from: at, to: None, tone, text });
    }

    /// `cell` must already hold the phase of a step that starts.
    pub fn take(&mut self, Entry { at, record }: Entry, cell: &CellResult) {
        let group_of = |kind: &str| {
            [(kinds::NODE, "Nodes"), (kinds::JOB, "Jobs"), (kinds::POD, "Pods")]
                .into_iter()
                .find(|(key, _)| *key == kind)
        };
        match record {
            Record::StepStarted { number, name } => {
                self.logs.start_steps();
                let is_its_phase =
                    |kind: &PhaseKind| matches!(kind, PhaseKind::Step { number: own, .. } if *own == number);
                let phase = cell.phases.iter().find(|phase| phase.kind.as_ref().is_some_and(is_its_phase));
                let text =
                    phase.map_or_else(|| format!("{number}. {}", name.unwrap_or_default()), |phase| phase.name.clone());
                self.set("Steps", "", at, (Tone::Note, text));
            }
            Record::StepEnded { error, .. } => {
                self.end("Steps", "", at).into_iter().filter(|_| error.is_some()).for_each(|step| step.tone = Tone::Bad)
            }
            Record::Lines(lines) => self.logs.take(at, &lines, &mut self.moments.lines),
            Record::Object { kind, object } if kind == kinds::EVENT => self.moments.take_event(at, &object),
            Record::Object { kind, object } if object.label(OWN_LABEL).is_none() => group_of(&kind)
                .into_iter()
                .for_each(|(_, group)| self.set(group, &object.title(), at, describe(&object))),
            Record::Deleted { kind, object } => {
                if let Some((_, group)) = group_of(&kind) {
                    self.end(group, &object.title(), at);
                }
            }
            Record::Fault { node, what, undone: false, .. } => {
                self.set("Faults", &format!("{node}: {what}"), at, (Tone::Wait, what))
            }
            Record::Fault { node, what, .. } => drop(self.end("Faults", &format!("{node}: {what}"), at)),
            Record::External(fact) => {
                if let crate::history::External::ApiVersion(version) = &*fact {
                    self.set("Nodes", "the API server", at, (Tone::Good, version.clone()));
                }
            }
            Record::UnitRestarted { node, unit } => {
                self.mark("Nodes", &format!("{node}: {unit} restarts"), at, Tone::Bad, "it ended by itself".into())
            }
            Record::Denial(seen) if !seen.is_proof() && seen.step.is_some() => {
                self.mark("Denials", seen.pod.as_ref().unwrap_or(&seen.node), at, Tone::Bad, seen.denial.to_string())
            }
            _ => {}
        }
    }

    fn mark(&mut self, group: &'static str, lane: &str, at: f64, tone: Tone, text: String) {
        self.lanes.entry((group, lane.to_owned())).or_default().push(Stretch { from: at, to: Some(at), tone, text });
    }

    fn add_outages(&mut self, cell: &CellResult) {
        for outages in &cell.outages {
            let down =
                outages.spans.outages.iter().map(|span| (span, Tone::Bad, span.failure.as_deref().unwrap_or_default()));
            let all = down.chain(outages.spans.unknown.iter().map(|span| (span, Tone::Unknown, "not observed")));
            let stretches = all.map(|(span, tone, why)| Stretch {
                from: span.from,
                to: Some(span.to),
                tone,
                text: format!("{:.1}s: {why}", span.seconds()),
            });
            let name = if outages.spans.outages.is_empty() {
                format!("{}: none", outages.subject)
            } else {
                outages.subject.clone()
            };
            self.lanes.insert(("Outages", name), stretches.collect());
        }
    }

    /// `end` is the time of the last entry.
    pub fn finish(mut self, cell: &CellResult, end: f64) -> Timeline {
        self.add_outages(cell);
        // The time in which files were fetched and nodes were made shows nothing.
        let first = self.lanes.values().flatten().map(|stretch| stretch.from).reduce(f64::min);
        let start = first.or(self.moments.start()).unwrap_or(end).min(end).floor();
        for ((group, lane), stretches) in &self.lanes {
            let source = if lane.is_empty() { *group } else { lane };
            for Stretch { from, tone, text, .. } in stretches {
                self.moments.changes.add(*from, source, text, *tone == Tone::Bad);
            }
        }
        let length = (end - start).max(1.0);
        let share = |seconds: f64| (seconds / length * 10_000.0).round() / 100.0;
        let bar = |Stretch { from, to, tone, text }: &Stretch| {
            let when = to.filter(|to| to > from).map_or(format!("{from:.1}s"), |to| format!("{from:.1}s to {to:.1}s"));
            Bar {
                left: share(from - start),
                width: share(to.unwrap_or(end) - from),
                tone: *tone,
                text: clipped(text, 200),
                when,
                from: Some(*from),
            }
        };
        let groups = TITLES.into_iter().filter_map(|title| {
            let mut lanes: Vec<_> = self.lanes.iter().filter(|((group, _), _)| *group == title).collect();
            if lanes.len() > MOST_LANES {
                lanes.sort_by_key(|(_, stretches)| {
                    (stretches.iter().all(|stretch| stretch.tone != Tone::Bad), std::cmp::Reverse(stretches.len()))
                });
            }
            let omitted = lanes.len().saturating_sub(MOST_LANES);
            lanes.truncate(MOST_LANES);
            lanes.sort_by_key(|((_, name), _)| name);
            let lanes = lanes.into_iter().map(|((_, name), stretches)| Lane {
                name: name.clone(),
                bars: stretches.iter().rev().take(MOST_BARS).rev().map(bar).collect(),
            });
            Some(Group { title: title.into(), lanes: lanes.collect(), omitted }).filter(|group| !group.lanes.is_empty())
        });
        let steps = [1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1800, 3600].into_iter().map(f64::from);
        let step = steps.into_iter().find(|step| length / step <= 10.0).unwrap_or((length / 10.0).ceil());
        let times = (0..13)
            .map(|count| ((start / step).ceil() + f64::from(count)) * step)
            .filter(|time| share(time - start) < 92.0);
        Timeline {
            ticks: times.map(|time| Tick { left: share(time - start), text: format!("{time}s") }).collect(),
            groups: groups.collect(),
            moments: self.moments.finish(start, end),
            length,
            logs: self.logs.finish(cell),
        }
    }
}

fn describe(object: &Value) -> (Tone, String) {
    match object.text("/kind") {
        "Node" => {
            let version = object.text("/status/nodeInfo/kubeletVersion");
            match (object.has_condition("Ready"), object["spec"]["unschedulable"] == true) {
                (false, _) => (Tone::Wait, format!("{version}, not ready")),
                (_, true) => (Tone::Note, format!("{version}, cordoned")),
                _ => (Tone::Good, version.to_owned()),
            }
        }
        "Job" if object.has_condition("Complete") => (Tone::Done, "complete".into()),
        "Job" if object.has_condition("Failed") => (Tone::Bad, "failed".into()),
        "Job" => (Tone::Note, "active".into()),
        _ => {
            let restarts = object.containers().map(|container| container.number("/restartCount")).sum::<u64>();
            let mut reasons = object.containers().map(|container| container.text("/state/waiting/reason"));
            let (tone, text) = match (
                object.text("/status/phase"),
                reasons.find(|reason| !matches!(*reason, "" | "ContainerCreating" | "PodInitializing")),
            ) {
                ("Succeeded", _) => (Tone::Done, "succeeded"),
                _ if object.is_terminating() => (Tone::Done, "terminating"),
                ("Failed", _) => (Tone::Bad, "failed"),
                (_, Some(reason)) => (Tone::Bad, reason),
                _ if object.has_condition("Ready") => (Tone::Good, "ready"),
                ("Running", _) => (Tone::Wait, "not ready"),
                _ => (Tone::Wait, "pending"),
            };
            (
                tone,
                if restarts == 0 {
                    text.to_owned()
                } else {
                    format!("{text}, {}", counted(restarts as usize, "restart"))
                },
            )
        }
    }
}
