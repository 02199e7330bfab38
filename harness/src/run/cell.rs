//! One cell's life: fetch, provision, steps, verdict, clean-up.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use tokio_util::sync::CancellationToken;

use super::verdict::{self, Verdict};
use super::{Needs, gather, hosting};
use crate::check;
use crate::cluster::Cluster;
use crate::diagnosis::{Signatures, diagnose};
use crate::distro;
use crate::environment::Environment;
use crate::history::{History, Record, kinds};
use crate::provider::Owner;
use crate::recorder::Source;
use crate::report::{CellResult, FailedStep};
use crate::scenario::Cell;
use crate::scenario::step::{OnFailure, Step};
use crate::step::{self, Context};
use crate::wait::{Done, Failure, Stop, Waiter};

const START_DEADLINE_PER_NODE: Duration = Duration::from_secs(300);
/// How long the evidence of an expected bug may trail its step's failure.
const SIGNATURE_GRACE: Duration = Duration::from_secs(30);

/// What becomes of the cluster.
#[derive(Clone, Default)]
pub struct Keep {
    pub cluster: bool,
    /// Stop after the step of this name; `Some("")` stops before the first.
    pub after_step: Option<String>,
}

struct Life<'a> {
    cell: &'a Cell,
    environment: &'a Environment,
    waiter: &'a Waiter,
    owner: &'a Owner,
    keep: &'a Keep,
    result: &'a mut CellResult,
}

pub async fn run_cell(
    cell: &Cell,
    environment: &Environment,
    run: &str,
    folder: &Path,
    keep: &Keep,
    interrupt: &CancellationToken,
) -> Result<CellResult> {
    let began = Instant::now();
    cell.environment.iter().for_each(|(name, value)| environment.redactor.learn_named(name, value));
    let mut result = CellResult::new(cell);
    let folder = folder.join(&result.folder);
    std::fs::create_dir_all(&folder)?;
    let history = Arc::new(History::create(
        &folder.join("history.jsonl"),
        environment.redactor.clone(),
        hosting::pace(cell, environment),
    )?);
    let signatures = Signatures::with_files(cell.scenario.signatures.iter().map(|path| cell.beside(path)))?;
    let waiter =
        Waiter::new(history.clone(), signatures, environment.terminal.cell(&cell.id), cell.scenario.early_verdict);
    let owner =
        Owner { run: run.to_owned(), cell: cell.id.clone(), cluster: format!("{:06x}", fastrand::u32(..1 << 24)) };

    let mut life = Life { cell, environment, waiter: &waiter, owner: &owner, keep, result: &mut result };
    let lived = interrupt.run_until_cancelled(life.live()).await.unwrap_or_else(|| Err(anyhow!("interrupted").into()));
    waiter.progress.abandon_phase();
    let has_nodes = history.read(|state| !state.nodes.is_empty());
    let cleaned = if keep.cluster && has_nodes && !interrupt.is_cancelled() {
        result.kept = Some(owner.cluster.clone());
        Ok(())
    } else if has_nodes {
        waiter.progress.phase("clean up", hosting::destroy(cell, environment, &owner.cluster)).await
    } else {
        hosting::destroy(cell, environment, &owner.cluster).await
    };
    result.denials = history.read(crate::report::Denials::of);
    let stored = history.flush().and_then(|()| history.read(|state| crate::report::write_logs(state, &folder)));
    match lived {
        Ok(()) => {}
        Err(Stop::Skipped(why)) => result.conclude(Verdict::Skipped, Some(why)),
        Err(Stop::Broken(error)) => result.conclude(Verdict::Error, Some(format!("{error:#}"))),
        // Only the cluster's own start ends like this, and that says nothing of an upgrade.
        Err(Stop::Failed(failure)) => {
            result.failures.push(explained(&waiter, "start", None, &failure));
            result.conclude(Verdict::Error, Some("the cluster did not start".into()));
        }
    }
    if let Err(error) = cleaned.and(stored) {
        let verdict = if result.verdict >= Verdict::Failed { result.verdict } else { Verdict::Error };
        result.conclude(
            verdict,
            Some(format!("{}\n{error:#}", result.message.as_deref().unwrap_or_default()).trim().to_owned()),
        );
    }
    (result.phases, result.warnings) = waiter.progress.finish();
    result.seconds = began.elapsed().as_millis() as f64 / 1000.0;
    result.redacted(&environment.redactor)
}

fn explained(waiter: &Waiter, step: &str, name: Option<&str>, failure: &Failure) -> FailedStep {
    let diagnosis = waiter.history.read(|state| diagnose(state, failure, &waiter.signatures));
    FailedStep { step: step.to_owned(), name: name.map(str::to_owned), message: failure.message.clone(), diagnosis }
}

impl Life<'_> {
    async fn live(&mut self) -> Done {
        let Self { cell, environment, waiter, owner, .. } = *self;
        let (spec, progress) = (&cell.scenario.cluster, &waiter.progress);
        if let Some(why) = hosting::hindrance(cell) {
            return Err(Stop::Skipped(why));
        }
        let needs = progress.phase("fetch", gather(cell, environment, &|doing| progress.announce(doing))).await?;
        self.note_releases(&needs);
        if let Some(why) = needs.idle_hop(cell) {
            return Err(Stop::Skipped(why));
        }
        let Needs { mut site, node_image, supplies, releases, .. } = needs;
        let passwords = site.registries.configs.values().filter_map(|access| Some(&access.auth.as_ref()?.password));
        passwords.chain([&site.token]).for_each(|secret| environment.redactor.learn(secret));

        let provider = hosting::open(cell, environment, owner, node_image, &mut site).await?;
        let distro = distro::new(spec.distro, site)?;
        let cluster = Cluster::new(environment, spec, &*distro, waiter, provider, supplies);
        let (release, nodes) = (&releases[0].1, spec.node_names().count());
        let deadline = START_DEADLINE_PER_NODE * (1 + nodes as u32);
        progress
            .phase(
                &format!("create {}", crate::text::counted(nodes, "node")),
                waiter.within(deadline, cluster.create_nodes(release)),
            )
            .await?;
        let started = progress
            .phase(&format!("start {} {}", spec.distro, release.version), waiter.within(deadline, cluster.start()))
            .await;
        let done = match started {
            Ok(()) => self.run_steps(Context { cell, cluster: &cluster }).await,
            not_started => not_started,
        };
        cluster.recorder.catch_up_nodes().await;
        done
    }

    fn note_releases(&mut self, needs: &Needs) {
        for (wanted, release) in &needs.releases {
            self.waiter
                .history
                .record(Record::Resolved { wanted: wanted.to_string(), version: release.version.clone() });
            self.result.versions.insert(wanted.to_string(), release.version.to_string());
            let Some(stand_ins) = &release.stand_ins else { continue };
            self.waiter.progress.warn(format!("{} runs with stand-ins: {}", release.version, stand_ins.about));
            if let Some(version) = &stand_ins.kubernetes {
                self.waiter.progress.warn(format!(
                    "its components report {version}, so a hop is proved by the distro's own version and its image tags"
                ));
            }
        }
    }

    async fn run_steps(&mut self, context: Context<'_>) -> Done {
        let Context { cell, cluster } = context;
        // Watched from the start, since a signature may be about any moment.
        let signatures: Vec<_> = cell
            .scenario
            .bug
            .iter()
            .flat_map(|bug| bug.signature.iter())
            .flat_map(|check| check::sources(&check.value.value))
            .collect();
        cluster.recorder.catch_up(cluster.api(), &signatures).await;
        let last = self.keep.after_step.as_deref();
        for (number, step) in cell.steps().filter(|_| last != Some("")) {
            let may_go_on = self.run_step(context, number, step).await?;
            cluster.history().flush()?;
            if !may_go_on || (last.is_some() && last == step.name.as_ref().map(|name| name.as_str())) {
                break;
            }
        }
        let failed: Vec<_> = self.result.failures.iter().map(|failure| failure.name.as_deref()).collect();
        let is_bug_due =
            cell.scenario.bug.iter().any(|bug| cell.is(bug.when.as_ref()) && failed.contains(&Some(bug.at.as_str())));
        let grace = Instant::now();
        let (verdict, message) = loop {
            cluster.recorder.catch_up(cluster.api(), &signatures).await;
            let decided = verdict::decide(cell, &failed, &cluster.history().entries_from(0));
            let may_yet_show = is_bug_due && decided.0 == Verdict::Failed && decided.1.is_some();
            if !may_yet_show || grace.elapsed() >= cluster.history().pace.of(SIGNATURE_GRACE) {
                break decided;
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        };
        if verdict < Verdict::Skipped {
            cluster.confirm_enforcement().await?;
        }
        self.result.conclude(verdict, message);
        Ok(())
    }

    /// Whether the next step may run.
    async fn run_step(&mut self, context: Context<'_>, number: usize, step: &Step) -> Done<bool> {
        let (cluster, title) = (context.cluster, format!("{number}. {}", step::title(step)));
        let name = step.name.as_ref().map(|name| name.as_str());
        let work = async {
            // What was logged before the step must not count as logged since it.
            let events =
                cluster.history().read(|state| state.can_see(kinds::EVENT)).then(|| Source::kind(kinds::EVENT));
            cluster
                .recorder
                .catch_up(cluster.api(), &events.into_iter().chain([Source::Nodes]).collect::<Vec<_>>())
                .await;
            cluster.history().record(Record::StepStarted { number, name: name.map(str::to_owned) });
            let failure = match step::perform(context, step).await {
                Ok(()) => None,
                Err(Stop::Failed(failure)) => Some(failure),
                Err(other) => return Err(other),
            };
            cluster
                .history()
                .record(Record::StepEnded { number, error: failure.as_ref().map(|failure| failure.message.clone()) });
            as_the_step_allows(&step.on_failure, failure)
        };
        match self.waiter.progress.phase(&title, work).await {
            Ok(()) => Ok(true),
            Err(Stop::Failed(failure)) => {
                cluster.recorder.catch_up_nodes().await;
                self.result.failures.push(explained(self.waiter, &title, name, &failure));
                Ok(matches!(step.on_failure, OnFailure::Continue))
            }
            Err(Stop::Broken(error)) => Err(error.context(format!("at step {title}")).into()),
            Err(skipped) => Err(skipped),
        }
    }
}

fn as_the_step_allows(rule: &OnFailure, failure: Option<Failure>) -> Done {
    // A failed check repeats its own words after "expected", where any text of the check would be found.
    let happened = |failure: &Failure| {
        failure.message.lines().filter(|line| !line.starts_with("expected ")).collect::<Vec<_>>().join("\n")
    };
    match (rule, failure) {
        (OnFailure::MustFail(text), None) => {
            Err(Stop::failed(format!("it passed, and should have failed with '{text}'")))
        }
        (_, None) => Ok(()),
        (OnFailure::MustFail(text) | OnFailure::MayFail(text), Some(failure)) if text.matches(&happened(&failure)) => {
            Ok(())
        }
        (OnFailure::MustFail(text) | OnFailure::MayFail(text), Some(failure)) => Err(Stop::Failed(Failure {
            message: format!("it failed, but not with '{text}':\n{}", failure.message),
            ..failure
        })),
        (_, Some(failure)) => Err(Stop::Failed(failure)),
    }
}
