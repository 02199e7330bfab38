//! `run` and `up`.

use anyhow::Result;
use clap::builder::{FalseyValueParser, RangedU64ValueParser};
use hopcheck_core::report::RunResult;
use hopcheck_core::scenario::Cell;
use hopcheck_core::yaml::{Invalid, Problem};

use super::Exit;
use super::session::Shared;
use super::share::{Portion, Share};
use crate::provider::{BackendOptions, Backends};
use crate::run::{Keep, KeptCluster, Schedule};

pub fn count_from(least: u64) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(least..=100_000)
}

#[derive(clap::Args)]
pub struct Run {
    /// How many cells run at once [default: as many as fit the host's cores and memory]
    #[arg(long, short, env = "HOPCHECK_JOBS", value_name = "N", value_parser = count_from(1))]
    jobs: Option<usize>,
    /// Run each cell this many times, and give its failure rate
    #[arg(long, env = "HOPCHECK_REPEAT", value_name = "N", default_value_t = 1, value_parser = count_from(1))]
    repeat: usize,
    /// Run a cell that failed or had an error again, up to this many times. If it then passes it is flaky
    #[arg(long, env = "HOPCHECK_RETRIES", value_name = "N", default_value_t = 0, value_parser = count_from(0), conflicts_with = "repeat")]
    retries: usize,
    /// Start no more cells once one has failed or had an error
    #[arg(long, env = "HOPCHECK_FAIL_FAST", value_parser = FalseyValueParser::new())]
    fail_fast: bool,
    /// Leave each cell's cluster running
    #[arg(long, env = "HOPCHECK_KEEP", value_parser = FalseyValueParser::new())]
    keep: bool,
    /// Take the steps on this cluster from `ps`, which stays, instead of making one
    #[arg(long, value_name = "CLUSTER", conflicts_with_all = ["repeat", "retries"])]
    on: Option<String>,
    /// With --on, the name or the number of the first step to take [default: the first]
    #[arg(long, value_name = "STEP", requires = "on")]
    from: Option<String>,
    /// Exit 4 if any cell is skipped
    #[arg(long, env = "HOPCHECK_NO_SKIPS", value_parser = FalseyValueParser::new())]
    no_skips: bool,
    #[command(flatten)]
    pub(super) shared: Shared,
    #[command(flatten)]
    share: Share,
}

#[derive(clap::Args)]
pub struct Up {
    /// The name of the last step to run [default: none, only the cluster]
    #[arg(long, env = "HOPCHECK_TO", value_name = "STEP")]
    to: Option<String>,
    #[command(flatten)]
    shared: Shared,
}

impl Run {
    pub(super) async fn execute(self) -> Result<Exit> {
        if let Some(cluster) = &self.on {
            return self.run_on(cluster).await;
        }
        let Some(portion) =
            self.shared.selection.some_cells()?.map(|cells| self.share.of(cells)).transpose()?.flatten()
        else {
            return Ok(Exit::NothingRan);
        };
        Ok(self.run(portion).await?.1)
    }

    async fn run_on(&self, cluster: &str) -> Result<Exit> {
        let Some(cells) = self.shared.selection.some_cells()? else { return Ok(Exit::NothingRan) };
        let cell = only_cell(&cells, "--on")?;
        let place = self.from.as_deref().map_or(Ok(0), |step| cell.place_of_step(step))?;
        let rest = cell.on_kept_cluster(place)?;
        let nodes = super::kept::nodes_of(cluster, &Backends::new(&BackendOptions::default())).await?;
        let taken = KeptCluster::take(cluster, nodes, cell, place)?;
        let mut session = self.shared.open(Portion::whole(vec![rest]), None).await?;
        session.settings.on = Some(taken.into());
        Ok(session.run(&Schedule::once(), Keep { cluster: true, after_step: None }, self.no_skips).await?.1)
    }

    pub(super) async fn run(&self, portion: Portion) -> Result<(RunResult, Exit)> {
        let seconds = self.share.earlier_times()?;
        let session = self.shared.open(portion, None).await?;
        let Self { jobs, repeat, retries, fail_fast, .. } = *self;
        let schedule = Schedule { jobs, repeat, retries, fail_fast, seconds };
        session.run(&schedule, Keep { cluster: self.keep, after_step: None }, self.no_skips).await
    }
}

impl Up {
    pub(super) async fn execute(self) -> Result<Exit> {
        let Some(cells) = self.shared.selection.some_cells()? else { return Ok(Exit::NothingRan) };
        let cell = only_cell(&cells, "up")?;
        let names: Vec<_> = cell.steps().filter_map(|(_, step)| Some(step.name.as_ref()?.as_str())).collect();
        if let Some(unknown) = self.to.as_deref().filter(|name| !names.contains(name)) {
            return Err(Invalid(format!("--to: {}", Invalid::from(Problem::unknown("step", unknown, names)))).into());
        }
        let keep = Keep { cluster: true, after_step: Some(self.to.unwrap_or_default()) };
        Ok(self.shared.open(Portion::whole(cells), None).await?.run(&Schedule::once(), keep, false).await?.1)
    }
}

/// `taker` is the command or the flag that can do with no more than one cell.
fn only_cell<'a>(cells: &'a [Cell], taker: &str) -> Result<&'a Cell, Invalid> {
    let [cell] = cells else {
        let ids = hopcheck_core::base::text::some_of(cells.iter().map(|cell| cell.id.clone()), "\n  ");
        return Err(Invalid(format!("`{taker}` takes one cell; choose among these with --only:\n  {ids}")));
    };
    Ok(cell)
}
