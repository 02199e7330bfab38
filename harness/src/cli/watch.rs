//! `watch`: records and judges a cluster while something else upgrades it.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::builder::FalseyValueParser;
use hopcheck_core::base::TimeScale;
use hopcheck_core::report::{self, CellResult, RunResult};
use hopcheck_core::scenario::cluster::Memory;
use hopcheck_core::scenario::{Cell, WatchSettings};
use hopcheck_core::values::Time;
use hopcheck_core::yaml::{Invalid, Source};
use serde_json::json;

use super::hosts::HostsFlag;
use super::session::{MOST_HISTORY, RunSession, verify_external};
use super::sources::Sources;
use super::terminal::REDACTOR;
use super::{Exit, ending, stored};
use crate::api::KubeContext;
use crate::run::{Keep, RunSettings, Schedule};

const ROLES: &str = include_str!("../../manifests/watch-roles.yaml");

#[derive(clap::Args)]
pub struct Watch {
    /// The cluster's kubeconfig. There is no default, and $KUBECONFIG is not read
    #[arg(long, value_name = "FILE", required_unless_present = "print_roles")]
    kubeconfig: Option<PathBuf>,
    /// The context to use. It must be given if the file has several
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// A file with a list of checks, or with `throughout` and `expect` [default: `healthy` at the end]
    #[arg(long, env = "HOPCHECK_CHECKS", value_name = "FILE")]
    checks: Option<PathBuf>,
    #[command(flatten)]
    hosts: HostsFlag,
    /// Try the cluster out with pods, in one namespace that is removed afterwards [default: nothing is written]
    #[arg(long)]
    probes: bool,
    /// The image of the pods of `healthy` and `canary` [default: busybox from Docker Hub]
    #[arg(long, env = "HOPCHECK_BUSYBOX_IMAGE", value_name = "IMAGE")]
    busybox_image: Option<String>,
    /// The image of the pods of `service` and `dns` [default: python from Docker Hub]
    #[arg(long, env = "HOPCHECK_PYTHON_IMAGE", value_name = "IMAGE")]
    python_image: Option<String>,
    /// Pass even if no version changes [default: that is `skipped`, and exits 4]
    #[arg(long, env = "HOPCHECK_ALLOW_NO_HOP", value_parser = FalseyValueParser::new())]
    allow_no_hop: bool,
    /// End the watch after this long, such as 30m [default: with the command, or at Ctrl-C]
    #[arg(long = "for", value_name = "TIME", conflicts_with = "command", value_parser = |text: &str| Time::try_from(text.to_owned()))]
    time: Option<Time>,
    /// The cell's name in reports
    #[arg(long, default_value = "watch")]
    name: String,
    /// The run's folder [default: reports/RUN-ID]
    #[arg(long, env = "HOPCHECK_OUT", value_name = "DIR")]
    out: Option<PathBuf>,
    /// A history that grows past this is an error [default: 8Gi]
    #[arg(long, env = "HOPCHECK_MAX_HISTORY", value_name = "SIZE", value_parser = |text: &str| Memory::try_from(text.to_owned()))]
    max_history: Option<Memory>,
    /// Multiply every deadline by this, for a slow cluster [default: 1]
    #[arg(long, env = "HOPCHECK_TIME_SCALE", value_name = "FACTOR")]
    time_scale: Option<TimeScale>,
    /// Print the ClusterRoles that a watch needs, and do nothing else
    #[arg(long)]
    print_roles: bool,
    /// What upgrades the cluster. It gets this shell's environment as it is, and must exit 0
    #[arg(last = true)]
    command: Vec<String>,
}

impl Watch {
    pub(super) async fn execute(self) -> Result<Exit> {
        let Some(kubeconfig) = self.kubeconfig.as_ref().filter(|_| !self.print_roles) else {
            super::print(ROLES.trim_end());
            return Ok(Exit::Success);
        };
        let mut cell = self.cell(&KubeContext::choose(kubeconfig, self.context.as_deref())?)?;
        verify_external(std::slice::from_ref(&cell), &self.hosts)?;
        cell.signature_files()?;
        self.command.iter().for_each(|word| REDACTOR.learn_named("", word));
        cell.teach_secrets(&REDACTOR);
        cell.clean_titles(&REDACTOR);
        let schedule = Schedule::once();
        Ok(self.open(cell).await?.run(&schedule, Keep::default(), false).await?.1)
    }

    fn cell(&self, context: &KubeContext) -> Result<Cell, Invalid> {
        let mut probes = json!({"enabled": self.probes});
        for (key, image) in [("busybox-image", &self.busybox_image), ("python-image", &self.python_image)] {
            image.iter().for_each(|image| probes[key] = image.as_str().into());
        }
        let mut action = json!({"watch": {"needs-hop": !self.allow_no_hop}});
        self.time.iter().for_each(|time| action["for"] = format!("{}ms", time.0.as_millis()).into());
        let cluster =
            json!({"kubeconfig": context.file.display().to_string(), "context": context.name, "probes": probes});
        let checks = self.checks.as_deref().map(Source::read).transpose()?;
        WatchSettings { name: self.name.clone(), cluster, action }.cell(checks)
    }

    async fn open(&self, cell: Cell) -> Result<RunSession> {
        let started = jiff::Timestamp::now();
        let id = RunSession::new_id(started);
        let folder = stored::fresh_folder(self.out.as_deref(), &id)?;
        let mut environment = Sources::default().environment(&[]).await?;
        environment.time_scale = self.time_scale;
        environment.hosts = self.hosts.read()?.map(|hosts| hosts.machines).unwrap_or_default();
        environment.watched_command.clone_from(&self.command);
        std::fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
        super::doctor::before_a_run(&[], &environment.backends, &folder)?;
        let interrupt = ending::interrupt_on_signals()?;
        ending::reap().await;
        let run = RunResult {
            format: report::FORMAT,
            id: id.clone(),
            started,
            hopcheck: env!("CARGO_PKG_VERSION").into(),
            hosts: vec![environment.host()],
            shards: None,
            merged_from: Vec::new(),
            junit: Default::default(),
            cells: vec![CellResult::unfinished(&cell, 0, rerun()).redacted(&REDACTOR)?],
            artifacts: Default::default(),
        };
        let settings = RunSettings {
            environment: environment.into(),
            run: id,
            folder,
            keep: Keep::default(),
            set: Vec::new(),
            deadline: None,
            checkpoints: None,
            on: None,
            most_history: self.max_history.map_or(MOST_HISTORY, |size| size.0.unsigned_abs()),
            interrupt,
            turn: crate::run::Turn::at_once(),
        };
        Ok(RunSession::of_one(cell, run, settings))
    }
}

/// This command line as it was typed, without its secrets and its `--out`, which now holds a run.
fn rerun() -> String {
    let mut words = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    let mut kept = vec!["hopcheck".to_owned()];
    while let Some(word) = words.next() {
        match word.as_str() {
            "--" => kept.extend([word].into_iter().chain(words.by_ref())),
            "--out" => drop(words.next()),
            _ if word.starts_with("--out=") => {}
            _ => kept.push(word),
        }
    }
    REDACTOR.clean_arguments(&mut kept);
    kept.iter().map(|word| super::quoted(word)).collect::<Vec<_>>().join(" ")
}
