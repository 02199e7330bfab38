//! Several runs as one: the shards of a selection, and later reruns of some of its cells.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use indexmap::IndexMap;

use super::compare::failure::told;
use super::compare::inputs::changed_inputs;
use super::{Attempt, CellResult, RunResult, Shards};
use crate::base::files::resolved;
use crate::yaml::Invalid;

pub(super) fn copy_folder(from: &Path, to: &Path) -> std::io::Result<()> {
    if resolved(to).starts_with(resolved(from)) {
        return Err(std::io::Error::other(format!("{} leads into it", to.display())));
    }
    std::fs::create_dir_all(to)?;
    for entry in from.read_dir()? {
        let entry = entry?;
        let kind = entry.file_type()?;
        let target = to.join(entry.file_name());
        // A link in a run that came from elsewhere could lead to any file of this host.
        if kind.is_dir() {
            copy_folder(&entry.path(), &target)?;
        } else if kind.is_file() {
            std::fs::copy(entry.path(), target)?;
        }
    }
    Ok(())
}

fn all_shards(runs: &[(PathBuf, RunResult)]) -> Result<Option<Shards>, Invalid> {
    let mut sharded = runs.iter().filter_map(|(folder, run)| Some((folder, run.shards.as_ref()?)));
    let Some((first_folder, first)) = sharded.next() else { return Ok(None) };
    let mut all = Shards { is_merged: true, ..first.clone() };
    for (folder, shards) in sharded {
        if (shards.count, &shards.digest) != (all.count, &all.digest) {
            let a = first_folder.display();
            let b = folder.display();
            return Err(Invalid(format!(
                "{a} and {b} are shards of different runs; give every shard the same scenarios, flags and count"
            )));
        }
        all.held.extend(&shards.held);
    }
    all.held.sort_unstable();
    all.held.dedup();
    Ok(Some(all))
}

/// Points the attempt, and the one that it confirms, at the folder to which they were copied.
fn relocate(attempt: &mut Attempt, from: &str, to: &str) {
    attempt.folder = attempt.folder.replacen(from, to, 1);
    attempt.confirms.iter_mut().for_each(|restored| relocate(restored, from, to));
}

impl RunResult {
    /// Its id without what `merge` and `judge` have added to it.
    pub(super) fn original_id(&self) -> &str {
        ["-merged", "-judged"].iter().fold(&self.id, |id: &str, suffix| id.split(suffix).next().unwrap_or(id))
    }

    /// The ids of the runs in which its cells ran.
    pub(super) fn sources(&self) -> Vec<String> {
        if self.merged_from.is_empty() { vec![self.original_id().to_owned()] } else { self.merged_from.clone() }
    }
}

/// Two results of one cell as one. They are attempts at one thing only if their versions and scenario are the same.
///
/// Otherwise the one that stands only gets a warning that tells of the other, and `warnings` gets it too.
fn join(earlier: CellResult, later: CellResult, warnings: &mut Vec<String>) -> CellResult {
    let changes = changed_inputs(&earlier, &later);
    let joined = earlier.clone().merged_with(later.clone());
    if changes.is_empty() {
        return joined;
    }
    let (mut stands, other, which) =
        if joined.folder == later.folder { (later, earlier, "an earlier") } else { (earlier, later, "a later") };
    let warning = format!(
        "{which} run is not counted as an attempt, since something changed between them ({}); its files are in {}, \
         and it ended {}",
        changes.join(", "),
        other.folder,
        told(&other)
    );
    warnings.push(format!("{}: {warning}", stands.id));
    stands.warnings.push(warning);
    CellResult { index: joined.index, ..stands }
}

/// A cell that was judged again by the same scenario is the same attempt once more, so only its copy counts.
fn leave_out_originals(runs: &mut [(PathBuf, RunResult)]) {
    let copies: Vec<_> = runs.iter().map(|(_, run)| run).filter(|run| run.id.ends_with("-judged")).cloned().collect();
    for copy in copies {
        let cells: HashMap<_, _> = copy.cells.iter().map(|cell| (&cell.id, cell)).collect();
        for (_, run) in runs.iter_mut().filter(|(_, run)| copy.id == format!("{}-judged", run.id)) {
            run.cells.retain(|cell| cells.get(&cell.id).is_none_or(|judged| !changed_inputs(cell, judged).is_empty()));
        }
    }
}

/// Copies the cells' folders into `out`. There must be at least one run. `warnings` gets the results that were set aside.
pub fn runs(mut runs: Vec<(PathBuf, RunResult)>, out: &Path, warnings: &mut Vec<String>) -> Result<RunResult> {
    // A run that was judged again has the start of the original, and comes after it.
    runs.sort_by_key(|(_, run)| (run.started, run.id.ends_with("-judged")));
    let mut seen = std::collections::HashSet::new();
    runs.retain(|(_, run)| seen.insert(run.id.clone()));
    leave_out_originals(&mut runs);
    let mut merged = RunResult {
        id: format!("{}-merged", runs[0].1.id),
        shards: all_shards(&runs)?,
        merged_from: Vec::from_iter(runs.iter().flat_map(|(_, run)| run.sources()).collect::<BTreeSet<_>>()),
        cells: Vec::new(),
        ..runs[0].1.clone()
    };
    let mut cells: IndexMap<String, CellResult> = IndexMap::new();
    for (number, (folder, run)) in runs.into_iter().enumerate() {
        for mut cell in run.cells {
            let home = cell.folder.split('/').take(2).collect::<Vec<_>>().join("/");
            let moved = if cells.contains_key(&cell.id) { format!("{home}/run-{}", number + 1) } else { home.clone() };
            if folder.join(&home).symlink_metadata().is_ok_and(|found| found.is_dir()) {
                copy_folder(&folder.join(&home), &out.join(&moved))
                    .with_context(|| format!("cannot copy {}", folder.join(&home).display()))?;
            }
            cell.attempts.iter_mut().chain(&mut cell.confirms).for_each(|attempt| relocate(attempt, &home, &moved));
            cell.folder = cell.folder.replacen(&home, &moved, 1);
            let cell = match cells.get(&cell.id) {
                Some(earlier) => join(earlier.clone(), cell, warnings),
                None => cell,
            };
            cells.insert(cell.id.clone(), cell);
        }
        merged.artifacts.extend(run.artifacts);
        merged.hosts.extend(run.hosts);
    }
    merged.hosts.sort();
    merged.hosts.dedup();
    merged.cells = cells.into_values().collect();
    if merged.shards.is_some() {
        merged.cells.sort_by_key(|cell| cell.index);
    }
    Ok(merged)
}
