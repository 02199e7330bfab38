//! `run` and `up`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::builder::FalseyValueParser;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::Exit;
use super::selection::Selection;
use super::sources::Sources;
use crate::pace::Pace;
use crate::provider::docker::{MirrorOf, PullThroughMirror};
use crate::report::{RunResult, write_run};
use crate::run::{Keep, Verdict, run_cell};
use crate::scenario::Cell;
use crate::yaml::{Invalid, Problem};

#[derive(clap::Args)]
pub struct Run {
    /// Leave each cell's cluster running
    #[arg(long, env = "HOPCHECK_KEEP", value_parser = FalseyValueParser::new())]
    keep: bool,
    /// Exit 4 if any cell is skipped
    #[arg(long, env = "HOPCHECK_NO_SKIPS", value_parser = FalseyValueParser::new())]
    no_skips: bool,
    #[command(flatten)]
    shared: Shared,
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
struct Shared {
    #[command(flatten)]
    selection: Selection,
    /// The run's folder [default: reports/RUN-ID]
    #[arg(long, env = "HOPCHECK_OUT", value_name = "DIR")]
    out: Option<PathBuf>,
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
        let Some(cells) = self.shared.selection.some_cells()? else { return Ok(Exit::NothingRan) };
        self.shared.run(&cells, &Keep { cluster: self.keep, after_step: None }, self.no_skips).await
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
        self.shared.run(&cells, &Keep { cluster: true, after_step: Some(self.to.unwrap_or_default()) }, false).await
    }
}

/// The first signal asks for a clean stop, and the second is obeyed at once.
fn interrupt_on_signals() -> Result<CancellationToken> {
    let [interrupt, terminate, hangup] =
        [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()].map(signal);
    let (mut interrupt, mut terminate, mut hangup, token) = (interrupt?, terminate?, hangup?, CancellationToken::new());
    let signalled = token.clone();
    tokio::spawn(async move {
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {}, _ = hangup.recv() => {} }
        signalled.cancel();
        interrupt.recv().await;
        super::complain("stopped before cleaning up; see `hopcheck ps` and `hopcheck down`");
        std::process::exit(Exit::Interrupted as i32);
    });
    Ok(token)
}

impl Shared {
    async fn run(&self, cells: &[Cell], keep: &Keep, no_skips: bool) -> Result<Exit> {
        let started = jiff::Timestamp::now();
        let id = format!("{}-{:04x}", started.strftime("%Y%m%d-%H%M%S"), fastrand::u16(..));
        let folder = self.out.clone().unwrap_or_else(|| PathBuf::from("reports").join(&id));
        if folder.join("run.json").exists() {
            return Err(Invalid(format!(
                "--out: {} already holds a run; choose another folder, or remove it",
                folder.display()
            ))
            .into());
        }
        let mut environment = self.sources.environment(cells).await?;
        (environment.pace, environment.emulate) = (self.time_scale, self.emulate);
        std::fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
        let interrupt = interrupt_on_signals()?;
        for registry in &self.mirror {
            environment
                .mirrors
                .push(PullThroughMirror::start(registry, &self.mirror_image, &id, &environment.egress).await?);
        }
        let docker = environment.docker.as_ref().map(|engine| engine.version.clone());
        let mut run = RunResult {
            format: 1,
            id,
            started,
            hopcheck: env!("CARGO_PKG_VERSION").into(),
            docker,
            cells: Vec::new(),
            artifacts: Default::default(),
        };
        for cell in cells.iter().take_while(|_| !interrupt.is_cancelled()) {
            let mut result = run_cell(cell, &environment, &run.id, &folder, keep, &interrupt).await?;
            result.rerun = environment.redactor.clean(&self.rerun(cell)).into_owned();
            environment.terminal.cell_ended(&result);
            run.cells.push(result);
            run.artifacts = environment.store.used();
            write_run(&run, &folder)?;
        }
        if let Some(engine) = environment.docker.as_ref().filter(|_| interrupt.is_cancelled()) {
            engine.abandon_build().await?;
        }
        environment.terminal.run_ended(&run, &folder);
        let verdicts: Vec<_> = run.cells.iter().map(|cell| cell.verdict).collect();
        Ok(if interrupt.is_cancelled() { Exit::Interrupted } else { exit_for(&verdicts, no_skips) })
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

fn exit_for(verdicts: &[Verdict], no_skips: bool) -> Exit {
    if verdicts.contains(&Verdict::Failed) || verdicts.contains(&Verdict::NotReproduced) {
        Exit::Failed
    } else if verdicts.contains(&Verdict::Error) {
        Exit::Error
    } else if verdicts.iter().all(|verdict| *verdict == Verdict::Skipped)
        || (no_skips && verdicts.contains(&Verdict::Skipped))
    {
        Exit::NothingRan
    } else {
        Exit::Success
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Verdict::*;

    #[test]
    fn the_exit_code_follows_the_gravest_verdict() {
        assert_eq!(exit_for(&[Passed, Reproduced, Skipped], false), Exit::Success);
        assert_eq!(exit_for(&[Passed, Skipped], true), Exit::NothingRan);
        assert_eq!(exit_for(&[Skipped], false), Exit::NothingRan);
        assert_eq!(exit_for(&[Passed, Error, Skipped], true), Exit::Error);
        assert_eq!(exit_for(&[Error, Failed], false), Exit::Failed);
        assert_eq!(exit_for(&[NotReproduced], false), Exit::Failed);
    }
}
