//! What has changed since the last step that passed. It is shown beside a cause, and is never taken for one.

use std::collections::{BTreeMap, HashSet};
use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::Regex;
use serde_json::Value;

use super::helm::{objects_of, revisions};
use super::lines::is_an_error;
use super::walk::{subject, told};
use crate::base::labels::OWN_LABEL;
use crate::base::object::{Object, list};
use crate::base::text::{clipped, counted, gist};
use crate::check::release;
use crate::history::{Changes, Lines, State};

/// How many changes of each sort are shown.
const SHOWN: usize = 5;
/// How many log lines are read on each side of the landmark.
const LINES_READ: usize = 20_000;

/// Such errors follow every removed container, restarted component and abandoned request, and hopcheck's own pods.
static ROUTINE: LazyLock<Regex> = LazyLock::new(|| {
    let signs = [
        "ContainerStatus .*NotFound",
        "checkpoint is not found",
        r#"Failed to watch.*(User \\"system:kube-|: unknown)"#,
        "Skipping pod synchronization",
        "finished without leader elect",
        "Missing actuated resource record",
        "http: Handler timeout|Post-timeout activity|context canceled",
        "hopcheck-(canary|ordinary)",
    ];
    Regex::new(&signs.join("|")).expect("a valid pattern")
});

pub fn changes(state: &State) -> Option<Changes> {
    let landmark = state.last_pass.landmark()?;
    let then = &landmark.state;
    let (before, after) = (by_subject(then), by_subject(state));
    let kept: Vec<_> = before.iter().filter_map(|(name, old)| Some((*old, *after.get(name)?))).collect();
    let changes = Changes {
        since: landmark.when.clone(),
        versions: first(kept.iter().filter_map(|(old, new)| version(old, new)).chain(releases(then, state))),
        objects: first(dropped_by_helm(then, state).into_iter().chain(gone(&before, &after))),
        conditions: first(units(then, state).chain(kept.iter().flat_map(|(old, new)| turned(old, new)))),
        errors: first(new_errors(state, then.position)),
    };
    Some(changes).filter(|changes| changes.lines().next().is_some())
}

fn first(all: impl Iterator<Item = String>) -> Vec<String> {
    let mut all: Vec<_> = all.map(|line| clipped(&line, 300)).collect();
    if all.len() > SHOWN + 1 {
        let more = all.split_off(SHOWN).len();
        all.push(format!("and {more} more"));
    }
    all
}

/// The objects that a person made, nodes first. What controllers make and remove all day is left out.
fn by_subject(state: &State) -> BTreeMap<(bool, String), &Value> {
    let is_routine = |object: &Value| {
        !list(&object["metadata"]["ownerReferences"]).is_empty()
            || object.label(OWN_LABEL).is_some()
            || release::title_in(object).is_some()
    };
    let made = state.all_live().filter(|object| !is_routine(object));
    made.map(|object| ((object["kind"] != "Node", subject(object)), object)).collect()
}

fn version(old: &Value, new: &Value) -> Option<String> {
    let of = |object: &Value| {
        let containers = list(&object["spec"]["template"]["spec"]["containers"]).iter();
        let images: Vec<_> = containers.map(|container| container.text("/image")).collect();
        format!("{}{}", object.text("/status/nodeInfo/kubeletVersion"), images.join(", "))
    };
    (of(old) != of(new)).then(|| format!("{} went from {} to {}", subject(new), of(old), of(new)))
}

fn releases<'a>(then: &'a State, state: &'a State) -> impl Iterator<Item = String> {
    release::newest(state).filter_map(|new| {
        let old = release::newest(then).find(|old| (old.namespace, old.name) == (new.namespace, new.name));
        let now = format!("revision {} (chart {}, {})", new.number, new.chart_version, new.status);
        let name = format!("Helm release {}/{}", new.namespace, new.name);
        match old {
            Some(old) if (old.number, old.status) == (new.number, new.status) => None,
            Some(old) => {
                Some(format!("{name} went from revision {} (chart {}) to {now}", old.number, old.chart_version))
            }
            None => Some(format!("{name} is new, at {now}")),
        }
    })
}

/// No watch follows most kinds, but each revision of a release lists its objects.
fn dropped_by_helm(then: &State, state: &State) -> Vec<String> {
    let deployed = |state, title: &str| {
        revisions(state, title).into_iter().rfind(|seen| seen.object.label("status") == Some("deployed"))
    };
    let mut dropped = Vec::new();
    for release in release::newest(then) {
        let title = format!("{}/{}", release.namespace, release.name);
        let (Some(old), Some(new)) = (deployed(then, &title), deployed(state, &title)) else { continue };
        let is_dropped = |object: &&str| {
            new.object["helm"]["objects"].is_array() && !objects_of(&new.object).any(|kept| kept == *object)
        };
        dropped.extend(
            objects_of(&old.object)
                .filter(is_dropped)
                .map(|object| format!("{object} is no longer in the Helm release {title}")),
        );
    }
    dropped
}

fn gone<Key: Ord>(before: &BTreeMap<Key, &Value>, after: &BTreeMap<Key, &Value>) -> impl Iterator<Item = String> {
    before.iter().filter_map(|(key, old)| {
        let what = match after.get(key) {
            None => "was removed",
            Some(new) if new.uid() != old.uid() => "was replaced",
            Some(new) if new.is_terminating() && !old.is_terminating() => "is being deleted",
            Some(_) => return None,
        };
        Some(format!("{} {what}", subject(old)))
    })
}

fn turned<'a>(old: &'a Value, new: &'a Value) -> impl Iterator<Item = String> {
    // A pod's other conditions turn with its readiness.
    let counts = |condition: &&Value| new["kind"] != "Pod" || condition["type"] == "Ready";
    list(&new["status"]["conditions"]).iter().filter(counts).filter_map(|condition| {
        let was = old.condition(condition.text("/type")).map_or("False", |was| was.text("/status"));
        (old.uid() == new.uid() && condition["status"] != was)
            .then(|| format!("{} now {}", subject(new), told(condition)))
    })
}

fn units<'a>(then: &'a State, state: &'a State) -> impl Iterator<Item = String> {
    state.nodes.values().flat_map(move |node| {
        node.units.iter().filter_map(move |(unit, new)| {
            let old = then.nodes.get(&node.name)?.units.get(unit)?;
            let restarts = new.restarts_since(then.position);
            let name = format!("Unit {unit} on {}", node.name);
            match restarts {
                0 if old.active == new.active => None,
                0 => Some(format!("{name} went from {} to {}", old.active, new.active)),
                _ => Some(format!("{name} has ended by itself {}", counted(restarts, "time"))),
            }
        })
    })
}

/// The latest come first, since a restart logs many errors that are over a moment later.
fn new_errors(state: &State, since: usize) -> impl Iterator<Item = String> {
    let errors = |batches: &mut dyn Iterator<Item = &Lines>| -> Vec<(String, String)> {
        let lines = batches.flat_map(|batch| {
            let log = format!("{} on {}", batch.source, batch.node);
            batch.each().into_iter().rev().map(move |line| (log.clone(), line))
        });
        lines.take(LINES_READ).filter(|(_, line)| is_an_error(line) && !ROUTINE.is_match(line)).collect()
    };
    let form = |log: &str, line: &str| gist(&format!("{log} {line}")).into_owned();
    let recent = state.logged_from(since).count();
    let earlier = errors(&mut state.logged_from(0).rev().skip(recent));
    let known: HashSet<_> = earlier.iter().map(|(log, line)| form(log, line)).collect();
    let mut new = IndexMap::new();
    for (log, line) in errors(&mut state.logged_from(since).rev()) {
        new.entry(form(&log, &line)).or_insert_with(|| format!("{log} logged: {line}"));
    }
    new.into_iter().filter(move |(form, _)| !known.contains(form)).map(|(_, line)| line)
}
