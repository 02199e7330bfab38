//! `run` and `up`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::builder::{FalseyValueParser, RangedU64ValueParser};
use tokio_util::sync::CancellationToken;

use super::selection::Selection;
use super::share::{Portion, Share};
use super::sources::Sources;
use super::{Exit, ending, stored};
use crate::environment::Environment;
use crate::pace::Pace;
use crate::provider::Lease;
use crate::provider::docker::{MirrorOf, PullThroughMirror};
use crate::report::{self, CellResult, RunResult};
use crate::run::{Conditions, Keep, Schedule, fitting_jobs};
use crate::scenario::Cell;
use crate::scenario::cluster::ProviderName;
use crate::scenario::values::Time;
use crate::yaml::{Invalid, Problem};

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

#[derive(clap::Args)]
pub(super) struct Shared {
    #[command(flatten)]
    pub selection: Selection,
    /// The run's folder [default: reports/RUN-ID]
    #[arg(long, env = "HOPCHECK_OUT", value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// A cell that is still running after this long is an error, such as 45m [default: only its steps' deadlines]
    #[arg(long, env = "HOPCHECK_DEADLINE", value_name = "TIME", value_parser = |text: &str| Time::try_from(text.to_owned()))]
    deadline: Option<Time>,
    /// Pull this registry's images once for all open cells, through a mirror that lasts for the run
    #[arg(long, env = "HOPCHECK_MIRROR", value_name = "HOST[=URL]", value_delimiter = ' ')]
    mirror: Vec<MirrorOf>,
    /// The image that mirrors run
    #[arg(long, env = "HOPCHECK_MIRROR_IMAGE", value_name = "IMAGE", default_value = "registry:2")]
    mirror_image: String,
    /// Multiply every deadline by this, for a slow host [default: 1, and 6 for emulated VMs]
    #[arg(long, env = "HOPCHECK_TIME_SCALE", value_name = "FACTOR")]
    time_scale: Option<Pace>,
    /// Run libvirt's VMs without KVM [default: only if /dev/kvm cannot be opened]
    #[arg(long, env = "HOPCHECK_EMULATE", value_parser = FalseyValueParser::new())]
    emulate: bool,
    #[command(flatten)]
    sources: Sources,
}

impl Run {
    pub(super) async fn execute(self) -> Result<Exit> {
        let Some(portion) =
            self.shared.selection.some_cells()?.map(|cells| self.share.of(cells)).transpose()?.flatten()
        else {
            return Ok(Exit::NothingRan);
        };
        Ok(self.run(portion).await?.1)
    }

    pub(super) async fn run(&self, portion: Portion) -> Result<(RunResult, Exit)> {
        let mut sitting = self.shared.open(portion).await?;
        let jobs = self.jobs.unwrap_or_else(|| fitting_jobs(&sitting.cells, &sitting.environment));
        sitting.environment.terminal.is_shared = jobs > 1 && sitting.cells.len() * self.repeat > 1;
        let schedule = Schedule { jobs, repeat: self.repeat, retries: self.retries, fail_fast: self.fail_fast };
        sitting.run(&schedule, &Keep { cluster: self.keep, after_step: None }, self.no_skips).await
    }
}

impl Up {
    pub(super) async fn execute(self) -> Result<Exit> {
        let Some(cells) = self.shared.selection.some_cells()? else { return Ok(Exit::NothingRan) };
        let [cell] = cells.as_slice() else {
            let ids = crate::text::some_of(cells.iter().map(|cell| cell.id.clone()), "\n  ");
            return Err(Invalid(format!("`up` takes one cell; choose among these with --only:\n  {ids}")).into());
        };
        let names: Vec<_> = cell.steps().filter_map(|(_, step)| Some(step.name.as_ref()?.as_str())).collect();
        if let Some(unknown) = self.to.as_deref().filter(|name| !names.contains(name)) {
            return Err(Invalid(format!("--to: {}", Invalid::from(Problem::unknown("step", unknown, names)))).into());
        }
        let (schedule, keep) = (
            Schedule { jobs: 1, repeat: 1, retries: 0, fail_fast: false },
            Keep { cluster: true, after_step: Some(self.to.unwrap_or_default()) },
        );
        Ok(self.shared.open(Portion::whole(cells)).await?.run(&schedule, &keep, false).await?.1)
    }
}

/// A run that has its folder and its environment, and whose cells have not started.
pub(super) struct Sitting {
    pub cells: Vec<Cell>,
    pub environment: Environment,
    pub run: RunResult,
    pub folder: PathBuf,
    pub deadline: Option<std::time::Duration>,
    pub interrupt: CancellationToken,
    mirrors: Option<Lease>,
}

impl Sitting {
    async fn run(mut self, schedule: &Schedule, keep: &Keep, no_skips: bool) -> Result<(RunResult, Exit)> {
        report::write_results(&self.run, &self.folder)?;
        let (id, environment) = (self.run.id.clone(), &self.environment);
        let conditions = Conditions {
            environment,
            run: &id,
            folder: &self.folder,
            keep,
            deadline: self.deadline,
            interrupt: &self.interrupt,
        };
        let scheduled = schedule.run(&self.cells, &mut self.run, &conditions).await;
        let exit = if self.interrupt.is_cancelled() { Exit::Interrupted } else { Exit::of(&self.run, no_skips) };
        let run = self.close(scheduled).await?;
        Ok((run, exit))
    }

    /// Removes the mirrors and whatever an interrupt left, and writes the run's files.
    pub async fn close(self, so_far: Result<()>) -> Result<RunResult> {
        drop(self.mirrors);
        Lease::reap().await;
        so_far?;
        report::write_results(&self.run, &self.folder)?;
        report::write_pages(&self.run, &self.folder)?;
        self.environment.terminal.run_ended(&self.run, &self.folder);
        Ok(self.run)
    }
}

impl Shared {
    pub async fn open(&self, Portion { cells, places, shards }: Portion) -> Result<Sitting> {
        let started = jiff::Timestamp::now();
        let id = format!("{}-{:04x}", started.strftime("%Y%m%d-%H%M%S"), fastrand::u16(..));
        let folder = stored::fresh_folder(self.out.as_deref(), &id)?;
        let mut environment = self.sources.environment(&cells).await?;
        (environment.pace, environment.emulate) = (self.time_scale, self.emulate);
        std::fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
        let interrupt = ending::interrupt_on_signals()?;
        ending::reap().await;
        let mirrors = self.mirror.first().map(|_| Lease::take(&id, ProviderName::Docker)).transpose()?;
        for registry in &self.mirror {
            environment
                .mirrors
                .push(PullThroughMirror::start(registry, &self.mirror_image, &id, &environment.egress).await?);
        }
        // Before anything is written, since a secret that is learnt later may be in a file by then.
        self.selection.assignments().for_each(|(name, value)| environment.redactor.learn_named(name, value));
        for cell in &cells {
            cell.environment.iter().for_each(|(name, value)| environment.redactor.learn_named(name, value));
            environment.redactor.strip_scenario(&mut cell.resolved());
        }
        let unfinished = cells
            .iter()
            .zip(places)
            .map(|(cell, place)| CellResult::unfinished(cell, place, self.rerun(cell)).redacted(&environment.redactor));
        let run = RunResult {
            format: report::FORMAT,
            id,
            started,
            hopcheck: env!("CARGO_PKG_VERSION").into(),
            hosts: vec![environment.host()],
            shards,
            cells: unfinished.collect::<Result<_>>()?,
            artifacts: Default::default(),
        };
        Ok(Sitting { cells, environment, run, folder, deadline: self.deadline.map(|time| time.0), interrupt, mirrors })
    }

    fn rerun(&self, cell: &Cell) -> String {
        let mirrors = self.mirror.iter().map(|mirror| format!("--mirror={}={}", mirror.host, mirror.url));
        let mirrors = mirrors.chain((!self.mirror.is_empty()).then(|| format!("--mirror-image={}", self.mirror_image)));
        let mirrors = mirrors
            .chain(self.time_scale.map(|pace| format!("--time-scale={}", pace.0)))
            .chain(self.emulate.then(|| "--emulate".into()))
            .collect();
        let words =
            [vec!["hopcheck".into(), "run".into()], self.selection.of_cell(cell), self.sources.arguments(), mirrors]
                .concat();
        let is_plain = |word: &str| word.chars().all(|c| c.is_ascii_alphanumeric() || "=+-_./:,".contains(c));
        let quoted = words
            .iter()
            .map(|word| if is_plain(word) { word.into() } else { shlex::try_quote(word).unwrap_or_default() });
        quoted.collect::<Vec<std::borrow::Cow<'_, str>>>().join(" ")
    }
}
