//! What every command that runs cells shares: its flags, its folder, its environment and its end.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::ValueEnum;
use clap::builder::FalseyValueParser;
use hopcheck_core::base::TimeScale;
use hopcheck_core::history::marker;
use hopcheck_core::report::{self, CellResult, RunResult};
use hopcheck_core::scenario::Cell;
use hopcheck_core::scenario::cluster::Memory;
use hopcheck_core::scenario::step::{Action, Local};
use hopcheck_core::values::Time;
use hopcheck_core::yaml::{Invalid, Problem};

use super::hosts::HostsFlag;
use super::selection::Selection;
use super::share::Portion;
use super::sources::Sources;
use super::terminal::REDACTOR;
use super::{Exit, ending, stored};
use crate::provider::{Lease, MirrorOf, PullThroughMirror};
use crate::run::{Checkpoints, Keep, RunSettings, Schedule, Turn};

pub(super) const MOST_HISTORY: u64 = 8 << 30;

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
    /// Which cells start from a checkpoint [default: those whose scenario has one]
    #[arg(long, env = "HOPCHECK_CHECKPOINTS", value_name = "WHICH")]
    checkpoints: Option<Checkpoints>,
    /// A cell whose history grows past this is an error [default: 8Gi]
    #[arg(long, env = "HOPCHECK_MAX_HISTORY", value_name = "SIZE", value_parser = |text: &str| Memory::try_from(text.to_owned()))]
    max_history: Option<Memory>,
    /// Pull this registry's images once for all open cells, through a mirror that lasts for the run
    #[arg(long, env = "HOPCHECK_MIRROR", value_name = "HOST[=URL]", value_delimiter = ' ')]
    mirror: Vec<MirrorOf>,
    /// The image that mirrors run
    #[arg(long, env = "HOPCHECK_MIRROR_IMAGE", value_name = "IMAGE", default_value = "registry:2")]
    mirror_image: String,
    /// Multiply every deadline by this, for a slow host [default: 1, and 6 for emulated VMs]
    #[arg(long, env = "HOPCHECK_TIME_SCALE", value_name = "FACTOR")]
    time_scale: Option<TimeScale>,
    /// Run libvirt's VMs without KVM [default: only if this user has no working KVM]
    #[arg(long, env = "HOPCHECK_EMULATE", value_parser = FalseyValueParser::new())]
    emulate: bool,
    /// Let `local` steps run their commands on this machine, as you
    #[arg(long, env = "HOPCHECK_ALLOW_LOCAL", value_parser = FalseyValueParser::new())]
    allow_local: bool,
    /// What junit.xml has a case for
    #[arg(long, env = "HOPCHECK_JUNIT", value_name = "CASES", default_value = "cells")]
    junit: report::Cases,
    #[command(flatten)]
    pub sources: Sources,
}

/// A run that has its folder and its environment, and whose cells have not started.
pub(super) struct RunSession {
    pub cells: Vec<Cell>,
    pub run: RunResult,
    pub settings: RunSettings,
    /// The lease on the run's mirrors, if it has any.
    mirrors: Option<Lease>,
}

impl RunSession {
    pub fn new_id(started: jiff::Timestamp) -> String {
        format!("{}-{:04x}", started.strftime("%Y%m%d-%H%M%S"), fastrand::u16(..))
    }

    pub fn of_one(cell: Cell, run: RunResult, settings: RunSettings) -> Self {
        Self { cells: vec![cell], run, settings, mirrors: None }
    }

    pub async fn run(mut self, schedule: &Schedule, keep: Keep, no_skips: bool) -> Result<(RunResult, Exit)> {
        self.settings.keep = keep;
        report::write_results(&self.run, &self.settings.folder)?;
        let scheduled = schedule.run(&self.cells, &mut self.run, &self.settings).await;
        let exit =
            if self.settings.interrupt.is_cancelled() { Exit::Interrupted } else { Exit::of(&self.run, no_skips) };
        let run = self.close(scheduled).await?;
        Ok((run, exit))
    }

    /// Writes the run's files, waits until its clusters are gone, and removes its mirrors.
    pub async fn close(self, so_far: Result<()>) -> Result<RunResult> {
        let RunSettings { environment, folder, .. } = &self.settings;
        let written = so_far
            .and_then(|()| report::write_results(&self.run, folder))
            .and_then(|()| report::write_pages(&self.run, folder))
            .map(|unread| unread.iter().for_each(|warning| super::warn(warning)));
        if written.is_ok() {
            environment.console.run_ended(&self.run, folder);
        }
        let removed = environment.teardowns.finish().await;
        drop(self.mirrors);
        if removed.is_ok() {
            Lease::reap().await;
        }
        written.and(removed).map(|()| self.run)
    }
}

fn first_local_step(cell: &Cell) -> Option<&Local> {
    cell.actions().find_map(|action| if let Action::Local(local) = action { Some(&**local) } else { None })
}

/// A scenario may come from anyone, so by itself it acts only on its own cluster.
fn refuse_local_steps(cell: &Cell) -> Result<(), Invalid> {
    let Some(local) = first_local_step(cell) else { return Ok(()) };
    let problem = Problem::at(local.run.span, "this `local` step would run a command on this machine");
    Err(cell.file.explain(problem.fix("give --allow-local if you trust the scenario")))
}

/// Refuses a cell on an external cluster that names no one context, or that reads machines which are not listed.
///
/// A kubeconfig that does not exist is left to the run, since `check` often comes before the cluster does.
pub(super) fn verify_external(cells: &[Cell], hosts: &HostsFlag) -> Result<(), Invalid> {
    cells.iter().filter(|_| hosts.hosts.is_none()).try_for_each(Cell::refuse_reading_hosts)?;
    let has_file = |cell: &&Cell| cell.kubeconfig().is_some_and(|file| file.exists());
    cells.iter().filter(has_file).try_for_each(|cell| crate::run::kube_context(cell).map(drop))
}

impl Shared {
    /// Prepares a run of these cells. `resumed` is the folder of an earlier run to go on in.
    pub async fn open(
        &self,
        Portion { mut cells, places, shards }: Portion,
        resumed: Option<&std::path::Path>,
    ) -> Result<RunSession> {
        if !self.allow_local {
            cells.iter().try_for_each(refuse_local_steps)?;
        }
        verify_external(&cells, &self.sources.hosts)?;
        let started = jiff::Timestamp::now();
        let id = RunSession::new_id(started);
        let folder = match resumed {
            Some(folder) => folder.to_owned(),
            None => stored::fresh_folder(self.out.as_deref(), &id)?,
        };
        self.learn_secrets(&mut cells);
        let connected = self.sources.connect(&cells, self.emulate).await?;
        std::fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
        super::doctor::before_a_run(&cells, &connected.backends, &folder)?;
        let interrupt = ending::interrupt_on_signals()?;
        ending::reap().await;
        let mirrors_lease = if self.mirror.is_empty() { None } else { Some(PullThroughMirror::lease(&id)?) };
        let mut mirrors = Vec::new();
        for registry in &self.mirror {
            mirrors.push(PullThroughMirror::start(registry, &self.mirror_image, &id, &connected.egress).await?);
        }
        let mut environment = connected.into_environment(self.time_scale, mirrors);
        environment.allows_local = self.allow_local;
        environment.hosts = self.sources.hosts.read()?.map(|hosts| hosts.machines).unwrap_or_default();
        let unfinished = cells.iter().zip(places).map(|(cell, index)| {
            let matrix = cell.matrix_without_secrets(&REDACTOR);
            let scenario_digest = Some(cell.digest(&REDACTOR));
            CellResult { matrix, scenario_digest, ..CellResult::unfinished(cell, index, self.rerun(cell)) }
                .redacted(&REDACTOR)
        });
        let run = RunResult {
            format: report::FORMAT,
            id,
            started,
            hopcheck: env!("CARGO_PKG_VERSION").into(),
            hosts: vec![environment.host()],
            shards,
            merged_from: Vec::new(),
            cells: unfinished.collect::<Result<_>>()?,
            artifacts: Default::default(),
            junit: self.junit,
        };
        let settings = RunSettings {
            environment: environment.into(),
            run: run.id.clone(),
            folder,
            keep: Keep::default(),
            on: None,
            set: self.selection.assignments().map(|(key, value)| (key.to_owned(), value.to_owned())).collect(),
            deadline: self.deadline.map(|time| time.0),
            checkpoints: self.checkpoints,
            most_history: self.max_history.as_ref().map_or(MOST_HISTORY, |size| size.0.unsigned_abs()),
            interrupt,
            turn: Turn::at_once(),
        };
        Ok(RunSession { cells, run, settings, mirrors: mirrors_lease })
    }

    /// Secrets are learnt before anything is written, since one that is learnt later may be in a file by then.
    fn learn_secrets(&self, cells: &mut [Cell]) {
        self.selection.assignments().for_each(|(name, value)| REDACTOR.learn_named(name, value));
        cells.iter().for_each(|cell| cell.teach_secrets(&REDACTOR));
        cells.iter_mut().for_each(|cell| cell.clean_titles(&REDACTOR));
        let mut labels = cells.iter().flat_map(Cell::labels);
        if let Some((axis, _)) = labels.find(|(_, label)| REDACTOR.knows_secret_in(label)) {
            super::warn(&format!(
                "a value of the axis `{axis}` is used as a secret, and is shown since it is in a cell's id; \
                 to hide it, make the value a map with an `id`"
            ));
        }
    }

    /// Returns the command line that runs this one cell again.
    fn rerun(&self, cell: &Cell) -> String {
        let mirrors = self.mirror.iter().map(|mirror| format!("--mirror={}={}", mirror.host, mirror.url));
        let mirrors = mirrors.chain((!self.mirror.is_empty()).then(|| format!("--mirror-image={}", self.mirror_image)));
        let checkpoints = self.checkpoints.and_then(|which| which.to_possible_value());
        let flags = mirrors
            .chain(self.time_scale.map(|time_scale| format!("--time-scale={}", time_scale.0)))
            .chain(self.emulate.then(|| "--emulate".into()))
            .chain((self.allow_local && first_local_step(cell).is_some()).then(|| "--allow-local".into()))
            .chain(checkpoints.map(|which| format!("--checkpoints={}", which.get_name())))
            .chain(
                self.max_history.as_ref().map(|size| format!("--max-history={}Mi", size.0 as f64 / f64::from(1 << 20))),
            )
            .collect();
        let words =
            [vec!["hopcheck".into(), "run".into()], self.selection.of_cell(cell), self.sources.arguments(), flags]
                .concat();
        // A word is cleaned before it is quoted, while it is still plain where its value ends.
        let clean = |(before, word): (&String, &String)| match word.split_once('=').filter(|_| before == "--set") {
            Some((key, value)) => format!("{key}={}", marker::without_digests(&REDACTOR.clean_setting(key, value))),
            None => REDACTOR.clean(word).into_owned(),
        };
        let before = [String::new()];
        let words = before.iter().chain(&words).zip(&words).map(clean);
        words.map(|word| super::quoted(&word).into_owned()).collect::<Vec<_>>().join(" ")
    }
}
