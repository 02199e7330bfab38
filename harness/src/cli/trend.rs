//! `trend`: many stored runs on one page.

use std::path::{Path, PathBuf};

use anyhow::Result;
use hopcheck_core::base::files::{names_in, resolved};
use hopcheck_core::report::RUN_FILE;
use hopcheck_core::report::trend::{self, Trend};
use hopcheck_core::yaml::Invalid;
use indexmap::IndexMap;

use super::{Exit, complain, print, warn};

/// Runs are looked for this many folders down, which reaches ARCHIVE/NIGHT/SHARD/run.
const DEEPEST: usize = 3;

#[derive(clap::Args)]
pub struct Command {
    /// The runs' folders or their run.json files, in any order, or a folder that holds them
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<PathBuf>,
    /// The folder for trend.html and trend.md
    #[arg(long, env = "HOPCHECK_OUT", value_name = "DIR", default_value = "reports/trend")]
    out: PathBuf,
}

/// The runs at this path or under it. A folder that has lost its run.json counts, so that it is reported.
fn runs_at(path: &Path, depth: usize) -> Vec<PathBuf> {
    if path.join(RUN_FILE).exists() || (path.join("cells").is_dir() && depth > 0) {
        return vec![path.to_owned()];
    }
    let names = if depth < DEEPEST { names_in(path) } else { Vec::new() };
    names.iter().flat_map(|name| runs_at(&path.join(name), depth + 1)).collect()
}

impl Command {
    fn paths(&self) -> Result<Vec<PathBuf>, Invalid> {
        let mut paths = IndexMap::new();
        for path in &self.runs {
            if let Err(error) = path.metadata() {
                return Err(Invalid(format!("{}: {error}; give the folder of a run", path.display())));
            }
            let mut found = runs_at(path, 0);
            // `reports/*` also matches the folder of the last trend.
            if found.is_empty() && resolved(path) != resolved(&self.out) {
                found.push(path.clone());
            }
            paths.extend(found.into_iter().map(|run| (resolved(&run), run)));
        }
        Ok(paths.into_values().collect())
    }

    pub(super) fn execute(self) -> Result<Exit> {
        let trend = Trend::read(&self.paths()?)?;
        let headline = trend.write(&self.out)?;
        trend.repeated.iter().chain(&trend.gaps()).for_each(|note| warn(note));
        trend.unreadable.iter().for_each(|why| complain(&format!("a run is left out: {why}")));
        print(&format!("{headline}; see {}", self.out.join(trend::PAGE).display()));
        Ok(if trend.unreadable.is_empty() { Exit::Success } else { Exit::Error })
    }
}
