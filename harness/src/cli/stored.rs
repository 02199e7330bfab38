//! `report`, `merge` and `compare`: runs that have ended.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use hopcheck_core::report::compare::{Change, Changes};
use hopcheck_core::report::{self, RUN_FILE, RunResult};
use hopcheck_core::yaml::Invalid;
use indexmap::IndexSet;

use super::{Exit, complain, print};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write a stored run's index.html, summary.md and junit.xml again
    Report {
        /// The run's folder
        run: PathBuf,
    },
    /// Join shards, and reruns of their cells, into one run. It exits as that run would have
    Merge {
        /// Their folders, or a folder that holds them
        #[arg(required = true, value_name = "RUN")]
        runs: Vec<PathBuf>,
        /// The merged run's folder [default: reports/RUN-ID]
        #[arg(long, env = "HOPCHECK_OUT", value_name = "DIR")]
        out: Option<PathBuf>,
    },
    /// Show what changed in verdicts, causes, versions and times. It exits 1 if there is a new failure
    Compare {
        /// The earlier run's folder, or its run.json
        before: PathBuf,
        /// The later run's
        after: PathBuf,
        /// Also exit 1 for these kinds of change, such as error,cause
        #[arg(long, env = "HOPCHECK_FAIL_ON", value_name = "CHANGE", value_delimiter = ',')]
        fail_on: Vec<Change>,
    },
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|_| path.is_file()).unwrap_or(path)
}

/// What a run writes beside its run.json. Users have files of these names too.
const WRITTEN_BY_A_RUN: [&str; 5] = ["index.html", "summary.md", "junit.xml", "bisect.json", "cells"];

/// A new folder for a run, which must hold nothing that the run would overwrite.
pub fn fresh_folder(out: Option<&Path>, id: &str) -> Result<PathBuf> {
    let folder = out.map_or_else(|| Path::new("reports").join(id), Path::to_owned);
    let real = hopcheck_core::base::files::resolved(&folder);
    let is_cells_of_a_run = |above: &Path| above.ends_with("cells") && above.with_file_name(RUN_FILE).exists();
    if real.ancestors().any(is_cells_of_a_run) {
        return Err(
            Invalid(format!("--out: {} is among the cells of a run; choose another folder", folder.display())).into()
        );
    }
    if real.join(RUN_FILE).exists() {
        return Err(Invalid(format!(
            "--out: {} already holds a run; choose another folder, or remove it",
            folder.display()
        ))
        .into());
    }
    if let Some(name) = WRITTEN_BY_A_RUN.iter().find(|name| real.join(name).symlink_metadata().is_ok()) {
        let taken = folder.join(name);
        return Err(Invalid(format!("--out: {} would be overwritten; choose another folder", taken.display())).into());
    }
    Ok(folder)
}

/// A CI system downloads each shard into a folder of its own, and leaves none for a shard that never ran.
fn runs_in(path: &Path) -> Vec<PathBuf> {
    let entries = path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut inner: Vec<_> =
        entries.filter(|folder| folder.join(RUN_FILE).is_file() && !path.join(RUN_FILE).exists()).collect();
    inner.sort();
    if inner.is_empty() { vec![folder_of(path).to_owned()] } else { inner }
}

fn merge(paths: &[PathBuf], out: Option<&Path>) -> Result<Exit> {
    let (present, absent): (Vec<_>, Vec<_>) =
        paths.iter().flat_map(|path| runs_in(path)).partition(|folder| folder.join(RUN_FILE).exists());
    let runs = present
        .into_iter()
        .map(|folder| Ok((folder.clone(), RunResult::read(&folder)?)))
        .collect::<Result<Vec<_>, Invalid>>()?;
    // Among shards, one that left no run is told of as a missing shard.
    if let Some(path) = absent.first().filter(|_| runs.iter().all(|(_, run)| run.shards.is_none())) {
        return Err(Invalid(format!("{} holds no run; give the folders that `run --out` wrote", path.display())).into());
    }
    let folder = fresh_folder(out, &format!("{}-merged", runs[0].1.id))?;
    let mut set_aside = Vec::new();
    let run = report::merge::runs(runs, &folder, &mut set_aside)?;
    set_aside.iter().for_each(|warning| super::warn(warning));
    std::fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
    report::write_results(&run, &folder)?;
    render(&run, &folder, IndexSet::new())?;
    run.gaps().iter().for_each(|gap| complain(gap));
    Ok(Exit::of(&run, false))
}

/// Writes the pages. `unread` is what is already known not to be readable.
fn render(run: &RunResult, folder: &Path, mut unread: IndexSet<String>) -> Result<()> {
    unread.extend(report::write_pages(run, folder)?);
    unread.iter().for_each(|warning| super::warn(warning));
    print(&format!("{}; see {}", run.tally(), folder.join("index.html").display()));
    Ok(())
}

impl Command {
    pub(super) fn execute(self) -> Result<Exit> {
        match self {
            Self::Report { run: path } => {
                let run = RunResult::read(&path)?;
                let folder = folder_of(&path);
                let mut unread = IndexSet::new();
                for cell in run.cells.iter().filter(|cell| !cell.finished) {
                    unread.extend(report::recover_logs(&folder.join(&cell.folder))?);
                }
                render(&run, folder, unread).map(|()| Exit::Success)
            }
            Self::Merge { runs, out } => merge(&runs, out.as_deref()),
            Self::Compare { before, after, fail_on } => {
                let changes = Changes::between(&RunResult::read(&before)?, &RunResult::read(&after)?);
                print(&changes.to_string());
                let fails = fail_on.into_iter().chain([Change::Failure]).any(|change| changes.has(change));
                Ok(if fails { Exit::Failed } else { Exit::Success })
            }
        }
    }
}
