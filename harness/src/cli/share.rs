//! The flags that choose this process's share of the selected cells.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use hopcheck_core::base::text::sha256_of_text;
use hopcheck_core::report::{RunResult, Shards};
use hopcheck_core::scenario::Cell;
use hopcheck_core::yaml::Invalid;

use crate::run::Shard;

#[derive(clap::Args)]
#[command(next_help_heading = "Shares")]
pub struct Share {
    /// Only the Ith of N parts [default: from GitLab's CI_NODE_INDEX and CI_NODE_TOTAL, or from Kubernetes'
    /// JOB_COMPLETION_INDEX and HOPCHECK_SHARDS]
    #[arg(long, env = "HOPCHECK_SHARD", value_name = "I/N")]
    shard: Option<Shard>,
    /// Balance the shards, and start the longest cells first, by the times of this earlier run. Give each shard the same one
    #[arg(long, env = "HOPCHECK_TIMES", value_name = "RUN")]
    times: Option<PathBuf>,
    /// Only the cells that failed, had an error or did not finish in this earlier run
    #[arg(long, env = "HOPCHECK_FAILED_IN", value_name = "RUN")]
    failed_in: Option<PathBuf>,
}

/// The cells for this process, each with its place among those of all shards.
pub struct Portion<T = Cell> {
    pub cells: Vec<T>,
    pub places: Vec<usize>,
    pub shards: Option<Shards>,
}

impl<T> Portion<T> {
    pub fn whole(cells: Vec<T>) -> Self {
        Self { places: (0..cells.len()).collect(), cells, shards: None }
    }
}

fn shard_from_environment() -> Result<Option<Shard>, Invalid> {
    let variable = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
    let (names, text) = match (variable("CI_NODE_INDEX"), variable("JOB_COMPLETION_INDEX"), variable("HOPCHECK_SHARDS"))
    {
        (Some(index), ..) => {
            ("CI_NODE_INDEX and CI_NODE_TOTAL", format!("{index}/{}", variable("CI_NODE_TOTAL").unwrap_or_default()))
        }
        // Kubernetes counts from 0, and does not tell a pod how many there are.
        (_, Some(index), Some(count)) => {
            let index = index.parse::<u32>().map_or(index, |index| (u64::from(index) + 1).to_string());
            ("JOB_COMPLETION_INDEX and HOPCHECK_SHARDS", format!("{index}/{count}"))
        }
        (_, Some(_), None) => {
            return Err(Invalid(
                "this is a pod of an Indexed Job; set HOPCHECK_SHARDS to the Job's `completions`, or give --shard 1/1"
                    .into(),
            ));
        }
        _ => return Ok(None),
    };
    text.parse().map(Some).map_err(|why| Invalid(format!("{names}: {why}")))
}

impl Share {
    /// `None` after saying that no cell is left. A shard may be empty all the same.
    pub fn of(&self, cells: Vec<Cell>) -> Result<Option<Portion>, Invalid> {
        self.among(cells, |cell| &cell.id)
    }

    /// The seconds that each cell took in the run of `--times`, by its id.
    pub fn earlier_times(&self) -> Result<HashMap<String, f64>, Invalid> {
        let earlier = self.times.as_deref().map(RunResult::read).transpose()?;
        let timed = earlier.into_iter().flat_map(|run| run.cells).filter(|cell| cell.finished);
        Ok(timed.map(|cell| (cell.id, cell.seconds)).collect())
    }

    /// As `of`, for anything that has a cell's id.
    pub fn among<T>(&self, mut cells: Vec<T>, id: fn(&T) -> &String) -> Result<Option<Portion<T>>, Invalid> {
        if let Some(path) = &self.failed_in {
            let earlier = RunResult::read(path)?;
            let wanted: HashSet<_> = earlier
                .cells
                .iter()
                .filter(|cell| cell.verdict.is_bad() || !cell.finished)
                .map(|cell| &cell.id)
                .collect();
            cells.retain(|cell| wanted.contains(id(cell)));
            if cells.len() < wanted.len() {
                super::warn(&format!(
                    "{} of the cells that failed in {} are not selected",
                    wanted.len() - cells.len(),
                    path.display()
                ));
            }
            if cells.is_empty() {
                super::complain(&format!("no selected cell failed in {}", path.display()));
                return Ok(None);
            }
        }
        let Some(shard) = self.shard.map_or_else(shard_from_environment, |shard| Ok(Some(shard)))? else {
            return Ok(Some(Portion::whole(cells)));
        };
        let seconds = self.earlier_times()?;
        let places = shard.select(&cells.iter().map(|cell| seconds.get(id(cell)).copied()).collect::<Vec<_>>());
        let digest = sha256_of_text(cells.iter().map(|cell| id(cell).as_str()).collect::<Vec<_>>().join("\n"));
        let shards =
            Shards { held: vec![shard.index], count: shard.count, cells: cells.len(), digest, is_merged: false };
        let own = cells.into_iter().enumerate().filter(|(place, _)| places.binary_search(place).is_ok());
        Ok(Some(Portion { cells: own.map(|(_, cell)| cell).collect(), places, shards: Some(shards) }))
    }
}
