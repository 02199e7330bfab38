//! run.json: a whole run, as it is stored and read again.

use std::collections::BTreeMap;
use std::path::{Component, Path};

use serde::{Deserialize, Serialize};

use super::CellResult;
use crate::base::text::counted;
use crate::base::{Used, Verdict};
use crate::yaml::Invalid;

pub const FORMAT: u32 = 1;
pub const FILE: &str = "run.json";

#[derive(Clone, Serialize, Deserialize)]
pub struct RunResult {
    pub format: u32,
    pub id: String,
    pub started: jiff::Timestamp,
    pub hopcheck: String,
    /// The system and the engine of each host that it ran on.
    pub hosts: Vec<String>,
    pub shards: Option<Shards>,
    /// The ids of the runs that `merge` made it from.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub merged_from: Vec<String>,
    pub cells: Vec<CellResult>,
    /// Every file that was used, by its place in an artifact folder.
    pub artifacts: BTreeMap<String, Used>,
}

/// Which parts of a sharded selection a run holds.
#[derive(Clone, Serialize, Deserialize)]
pub struct Shards {
    /// From 1.
    pub held: Vec<usize>,
    pub count: usize,
    /// How many cells all shards have together, and a digest of their ids.
    pub cells: usize,
    pub digest: String,
    /// It came from `merge`, and so should hold them all.
    pub is_merged: bool,
}

impl RunResult {
    /// `path` is a run's folder, or its run.json.
    pub fn read(path: &Path) -> Result<Self, Invalid> {
        let file = if path.is_file() { path.to_owned() } else { path.join(FILE) };
        let refuse = |what: String| Invalid(format!("{}: {what}", file.display()));
        let text = std::fs::read(&file).map_err(|error| refuse(format!("{error}; give the folder of a run")))?;
        #[derive(Deserialize)]
        struct Start {
            format: u32,
        }
        let damaged = |error: serde_json::Error| {
            // serde's own words name the types of Rust.
            let place = format!("line {}, column {}", error.line(), error.column());
            refuse(format!("it is not a run of hopcheck, or is damaged at {place}"))
        };
        match serde_json::from_slice::<Start>(&text).map_err(damaged)?.format {
            FORMAT => {}
            other => return Err(refuse(format!("this hopcheck reads format {FORMAT}, not {other}; use a newer one"))),
        }
        let mut run: Self = serde_json::from_slice(&text).map_err(damaged)?;
        run.cells.iter_mut().flat_map(|cell| &mut cell.phases).for_each(super::Phase::infer_kind);
        let folders = run.cells.iter().flat_map(|cell| {
            cell.attempts.iter().chain(&cell.confirms).flat_map(super::Attempt::folders).chain([&cell.folder])
        });
        let is_inside = |folder: &str| {
            folder.starts_with("cells/")
                && Path::new(folder).components().all(|part| matches!(part, Component::Normal(_)))
        };
        let stray = folders.into_iter().find(|folder| !is_inside(folder)).cloned();
        match stray {
            Some(folder) => Err(refuse(format!("the folder {folder} is not inside the run"))),
            None => Ok(run),
        }
    }

    pub fn counts(&self) -> BTreeMap<Verdict, usize> {
        let mut counts = BTreeMap::new();
        self.cells.iter().for_each(|cell| *counts.entry(cell.verdict).or_default() += 1);
        counts
    }

    /// Such as `12 cells: 11 passed, 1 failed`.
    pub fn tally(&self) -> String {
        let flaky = Some(self.cells.iter().filter(|cell| cell.flaky).count()).filter(|count| *count > 0);
        let counts = self.counts().into_iter().map(|(verdict, count)| format!("{count} {verdict}"));
        let counts: Vec<_> = counts.chain(flaky.map(|count| format!("{count} of them flaky"))).collect();
        format!("{}: {}", counted(self.cells.len(), "cell"), counts.join(", ")).trim_end_matches([':', ' ']).to_owned()
    }

    /// What a merged run lacks.
    pub fn gaps(&self) -> Vec<String> {
        let Some(shards) = self.shards.as_ref().filter(|shards| shards.is_merged) else { return Vec::new() };
        let missing = (1..=shards.count).filter(|index| !shards.held.contains(index));
        let mut gaps: Vec<_> = missing.map(|index| format!("shard {index}/{} is missing", shards.count)).collect();
        if gaps.is_empty() && self.cells.len() < shards.cells {
            let lacking = counted(shards.cells - self.cells.len(), "cell");
            gaps.push(format!("no shard ran {lacking}; give every shard the same --times"));
        }
        gaps
    }

    pub fn environment(&self) -> String {
        let shard = self.shards.as_ref().filter(|shards| !shards.is_merged);
        let shard = shard.and_then(|shards| Some(format!("shard {}/{}", shards.held.first()?, shards.count)));
        let started = self.started.strftime("%Y-%m-%d %H:%M UTC").to_string();
        [started].into_iter().chain(shard).chain(self.hosts.clone()).collect::<Vec<_>>().join(" · ")
    }
}
