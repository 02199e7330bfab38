//! From runs as they were given to nights: each result once, in the order of time, with shards side by side.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::PathBuf;

use indexmap::IndexMap;
use jiff::{SignedDuration, Timestamp};

use crate::base::text::counted;
use crate::report::{CellResult, RunResult};

/// The shards of a night may wait hours for a machine, and the next night's begin a day later.
const LONGEST_NIGHT: SignedDuration = SignedDuration::from_hours(12);

pub struct Run {
    /// Its folder or its run.json.
    pub path: PathBuf,
    pub result: RunResult,
}

/// Runs that began at about the same time, and have no cell in common.
pub struct Night {
    /// Its date in UTC, with the time if another night has that date too.
    pub name: String,
    pub started: Timestamp,
    pub runs: Vec<Run>,
    /// For each cell's id, the index of its run and its index in that run.
    places: IndexMap<String, (usize, usize)>,
}

fn is_same_night(first: Timestamp, later: Timestamp) -> bool {
    (SignedDuration::ZERO..LONGEST_NIGHT).contains(&later.duration_since(first))
}

/// Whether `other` is a copy of `run`, or `run` judged again, or one of the runs that were merged into it.
fn holds(run: &RunResult, other: &RunResult) -> bool {
    if run.started == other.started && run.original_id() == other.original_id() {
        return true;
    }
    if !run.merged_from.is_empty() {
        return other.sources().iter().all(|id| run.merged_from.contains(id));
    }
    // The first release does not say what it merged, but it does say which shards.
    run.shards.as_ref().zip(other.shards.as_ref()).is_some_and(|(all, part)| {
        let is_part = (all.count, &all.digest) == (part.count, &part.digest)
            && part.held.iter().all(|index| all.held.contains(index));
        all.is_merged && !part.is_merged && is_part && is_same_night(run.started, other.started)
    })
}

/// Leaves out each run whose results another one holds, and says which those are.
pub fn distinct(mut runs: Vec<Run>) -> (Vec<Run>, Vec<String>) {
    // The fullest telling of a run stands. A copy may have been taken while the run was going on.
    runs.sort_by_cached_key(|Run { path, result }| {
        let is_judged_again = result.id.contains("-judged");
        let finished = result.cells.iter().filter(|cell| cell.finished).count();
        (Reverse((result.sources().len(), !is_judged_again, finished, result.id.len())), path.clone())
    });
    let (mut kept, mut repeated) = (Vec::<Run>::new(), Vec::new());
    for run in runs {
        match kept.iter().find(|other| holds(&other.result, &run.result)) {
            Some(other) => repeated.push(format!(
                "{} is left out, since {} holds that run",
                run.path.display(),
                other.path.display()
            )),
            None => kept.push(run),
        }
    }
    (kept, repeated)
}

pub fn group(mut runs: Vec<Run>) -> Vec<Night> {
    runs.sort_by_cached_key(|run| (run.result.started, run.result.id.clone()));
    let mut nights: Vec<Night> = Vec::new();
    for run in runs {
        if !nights.last().is_some_and(|night| night.has_room_for(&run.result)) {
            let started = run.result.started;
            nights.push(Night { name: String::new(), started, runs: Vec::new(), places: IndexMap::new() });
        }
        nights.last_mut().expect("a night was added if there was none").add(run);
    }
    let starts: Vec<_> = nights.iter().map(|night| night.started).collect();
    nights.iter_mut().for_each(|night| night.name = name_among(night.started, &starts));
    nights
}

fn name_among(started: Timestamp, all: &[Timestamp]) -> String {
    let is_alone_in = |seconds: i64| {
        let period = |time: &Timestamp| time.as_second().div_euclid(seconds);
        all.iter().filter(|other| period(other) == period(&started)).count() == 1
    };
    let format = match (is_alone_in(24 * 60 * 60), is_alone_in(60)) {
        (true, _) => "%F",
        (_, true) => "%F %H:%M",
        _ => "%F %H:%M:%S",
    };
    started.strftime(format).to_string()
}

/// The name of one night, or those of the first and the last of several.
pub fn span(nights: &[Night], first: usize, last: usize) -> String {
    if first == last { nights[first].name.clone() } else { format!("{} to {}", nights[first].name, nights[last].name) }
}

impl Night {
    fn has_room_for(&self, run: &RunResult) -> bool {
        is_same_night(self.started, run.started) && run.cells.iter().all(|cell| !self.places.contains_key(&cell.id))
    }

    fn add(&mut self, run: Run) {
        let cells = &run.result.cells;
        for (index, cell) in cells.iter().enumerate() {
            let (_, held) = self.places.entry(cell.id.clone()).or_insert((self.runs.len(), index));
            // Only a run.json that was edited has an id twice, and even then no pass may hide a failure.
            if cell.verdict.gravity() > cells[*held].verdict.gravity() {
                *held = index;
            }
        }
        self.runs.push(run);
    }

    /// The ids of its cells, in the order that they would have in one run.
    pub fn ids(&self) -> impl Iterator<Item = &str> {
        let mut cells: Vec<_> = self.runs.iter().flat_map(|run| &run.result.cells).collect();
        if self.runs.iter().all(|run| run.result.shards.is_some()) {
            cells.sort_by_key(|cell| cell.index);
        }
        cells.into_iter().map(|cell| cell.id.as_str())
    }

    pub fn cell(&self, id: &str) -> Option<(&Run, &CellResult)> {
        let (run, index) = *self.places.get(id)?;
        Some((&self.runs[run], &self.runs[run].result.cells[index]))
    }

    /// A sentence for each sharded selection of which it has only a part.
    pub fn gaps(&self) -> Vec<String> {
        let mut selections: IndexMap<_, (BTreeSet<usize>, usize)> = IndexMap::new();
        for Run { result, .. } in &self.runs {
            let Some(shards) = &result.shards else { continue };
            let (held, cells) = selections.entry((&shards.digest, shards.count, shards.cells)).or_default();
            held.extend(&shards.held);
            *cells += result.cells.len();
        }
        let gap = |((_, count, all), (held, cells)): ((_, usize, usize), (BTreeSet<_>, usize))| {
            let (name, shards) = (&self.name, counted(count, "shard"));
            (cells < all).then(|| format!("{name} has {} of its {shards}, and {cells} of its {all} cells", held.len()))
        };
        selections.into_iter().filter_map(gap).collect()
    }
}
