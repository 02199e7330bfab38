//! A cell's steps, one after another, with what must be observed around each.

use std::time::{Duration, Instant};

use super::{Keep, Verdict, verdict};
use crate::check;
use crate::diagnosis::diagnose;
use crate::history::{Record, kinds};
use crate::recorder::Source;
use crate::report::{CellResult, FailedStep};
use crate::scenario::Cell;
use crate::scenario::check::WrittenCheck;
use crate::scenario::step::{Action, OnFailure, Step};
use crate::step::{self, Context, Vigil};
use crate::wait::{Done, Failure, Stop, Waiter};
use crate::yaml::Spanned;

/// How long the evidence of an expected bug may trail its step's failure.
const SIGNATURE_GRACE: Duration = Duration::from_secs(30);
const PREPARATION_DEADLINE: Duration = Duration::from_secs(300);

pub fn explained(waiter: &Waiter, step: &str, name: Option<&str>, failure: &Failure) -> FailedStep {
    let diagnosis = waiter.history.read(|state| diagnose(state, failure, &waiter.signatures));
    FailedStep { step: step.to_owned(), name: name.map(str::to_owned), message: failure.message.clone(), diagnosis }
}

/// Which steps, by their place among the cell's, each check is about.
struct Timetable<'a> {
    steps: Vec<(usize, &'a Step)>,
    /// The first and the last step of the scenario's `throughout`.
    window: Option<(usize, usize)>,
    /// Each check, and the first and the last step in which its sources must be observed.
    checks: Vec<(&'a WrittenCheck, usize, usize)>,
}

impl<'a> Timetable<'a> {
    fn of(cell: &'a Cell) -> Self {
        let steps: Vec<_> = cell.steps().collect();
        let last = steps.len().saturating_sub(1);
        let place = |name: Option<&Spanned<String>>| {
            steps.iter().position(|(_, step)| name.is_some_and(|name| step.is_named(name)))
        };
        let timed =
            |check: &'a WrittenCheck, first: usize, last| (check, place(check.check().since()).unwrap_or(first), last);
        let mut checks: Vec<_> = cell.signature_checks().map(|check| timed(check, 0, last)).collect();
        for (index, (_, step)) in steps.iter().enumerate() {
            let is_throughout = |check| step.throughout.iter().any(|own| std::ptr::eq(own, check));
            checks.extend(step.checks().map(|check| timed(check, if is_throughout(check) { index } else { 0 }, index)));
        }
        let window = cell.scenario.throughout.as_ref().map(|throughout| {
            let (first, last) =
                (place(throughout.since.as_ref()).unwrap_or(0), place(throughout.until.as_ref()).unwrap_or(last));
            checks.extend(throughout.checks.iter().map(|check| timed(check, first, last)));
            (first, last)
        });
        Self { steps, window, checks }
    }

    fn running_in(&self, index: usize) -> Vec<Source> {
        let current = self.checks.iter().filter(|(_, first, last)| (*first..=*last).contains(&index));
        check::sources_of(current.map(|(check, ..)| *check)).into_iter().filter(Source::must_run).collect()
    }

    /// What `unchanged` will compare with the end of this step.
    fn baseline_of(&self, index: usize) -> Vec<Source> {
        let later = self.checks.iter().filter(|(check, first, _)| check.check().has_unchanged() && *first == index);
        check::sources_of(later.map(|(check, ..)| *check))
    }
}

pub async fn run(context: Context<'_>, keep: &Keep, result: &mut CellResult) -> Done {
    let Context { cell, cluster } = context;
    // Watched from the start, since a signature may be about any moment.
    let signatures = check::sources_of(cell.signature_checks());
    cluster.recorder.miss_nothing_of(cluster.api(), &signatures);
    cluster.recorder.catch_up(cluster.api(), &signatures).await;
    let (timetable, mut vigil, last) = (Timetable::of(cell), None, keep.after_step.as_deref());
    for (index, &(number, step)) in timetable.steps.iter().enumerate().filter(|_| last != Some("")) {
        let title = format!("{number}. {}", step::title(step));
        let began = Instant::now();
        let done = cluster.waiter.progress.phase(&title, run_one(context, &timetable, index, &mut vigil)).await;
        if matches!(step.action, Action::Upgrade(_)) {
            result.upgrade_seconds += began.elapsed().as_millis() as f64 / 1000.0;
        }
        let may_go_on = match done {
            Ok(()) => true,
            Err(Stop::Failed(failure)) => {
                cluster.recorder.catch_up_nodes().await;
                result.failures.push(explained(
                    cluster.waiter,
                    &title,
                    step.name.as_ref().map(|name| name.as_str()),
                    &failure,
                ));
                matches!(step.on_failure, OnFailure::Continue)
            }
            Err(Stop::Broken(error)) => return Err(error.context(format!("at step {title}")).into()),
            Err(skipped) => return Err(skipped),
        };
        cluster.history().confirm_whole()?;
        if !may_go_on || last.is_some_and(|last| step.is_named(last)) {
            break;
        }
    }
    let (verdict, message) = decide(context, &signatures, result).await;
    if verdict < Verdict::Skipped {
        cluster.confirm_enforcement().await?;
    }
    result.conclude(verdict, message);
    let standing = cluster.faults();
    // A cluster that `up` stopped at a step is wanted as that step left it.
    if keep.cluster && last.is_none() && !standing.is_empty() {
        let undo = cluster.waiter.within(PREPARATION_DEADLINE, cluster.undo(&standing));
        if cluster.waiter.progress.phase("undo the faults", undo).await.is_err() {
            cluster.waiter.progress.warn("the kept cluster has not recovered from its faults".into());
        }
    }
    Ok(())
}

async fn decide(
    Context { cell, cluster }: Context<'_>,
    signatures: &[Source],
    result: &CellResult,
) -> (Verdict, Option<String>) {
    let failed: Vec<_> = result.failures.iter().map(|failure| failure.name.as_deref()).collect();
    let is_bug_due =
        cell.scenario.bug.iter().any(|bug| cell.is(bug.when.as_ref()) && failed.contains(&Some(bug.at.as_str())));
    let grace = Instant::now();
    loop {
        cluster.recorder.catch_up(cluster.api(), signatures).await;
        let decided = verdict::decide(cell, &failed, || cluster.history().entries_from(0));
        let may_yet_show = is_bug_due && decided.0 == Verdict::Failed && decided.1.is_some();
        if !may_yet_show || grace.elapsed() >= cluster.history().pace.of(SIGNATURE_GRACE) {
            return decided;
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

/// `scenario_vigil` is the scenario's own `throughout`, while its window is open.
async fn run_one<'a>(
    context: Context<'a>,
    timetable: &Timetable<'a>,
    index: usize,
    scenario_vigil: &mut Option<Vigil<'a>>,
) -> Done {
    let (Context { cell, cluster }, (number, step)) = (context, timetable.steps[index]);
    let (recorder, api, history) = (&cluster.recorder, cluster.api(), cluster.history());
    let opening =
        cell.scenario.throughout.as_ref().filter(|_| timetable.window.is_some_and(|(first, _)| first == index));
    let running = timetable.running_in(index);
    let prepared = cluster.waiter.within(PREPARATION_DEADLINE, async {
        cluster.waiter.doing("what the step is judged by could not be observed");
        recorder.keep_running(api, &running, &cluster.vantages()).await?;
        for checks in [&step.throughout].into_iter().chain(opening.map(|throughout| &throughout.checks)) {
            Vigil::prepare(cluster, checks).await?;
        }
        // What was logged before the step must not count as logged since it.
        let events = history.read(|state| state.can_see(kinds::EVENT)).then(|| Source::kind(kinds::EVENT));
        recorder.catch_up(api, &events.into_iter().chain([Source::Nodes]).collect::<Vec<_>>()).await;
        Ok(())
    });
    let prepared = prepared.await;
    history.record(Record::StepStarted { number, name: step.name.as_ref().map(|name| name.value.clone()) });
    let mut own_vigil = (!step.throughout.is_empty()).then(|| Vigil::open(cluster, &step.throughout));
    if let Some(throughout) = opening {
        *scenario_vigil = Some(Vigil::open(cluster, &throughout.checks));
    }
    let watched: Vec<_> = own_vigil.iter().chain(scenario_vigil.iter()).flat_map(Vigil::sources).collect();

    let was_prepared = prepared.is_ok();
    let done = match prepared {
        Ok(()) => tokio::select! {
            done = step::perform_with_faults(context, step) => done,
            never = Vigil::poll(cluster, watched.clone()) => match never {},
        },
        not_prepared => not_prepared,
    };
    let probes = running.into_iter().filter(|source| matches!(source, Source::Probe(_)) && !watched.contains(source));
    recorder.catch_up(api, &[&watched[..], &timetable.baseline_of(index), &probes.collect::<Vec<_>>()].concat()).await;
    let closes = timetable.window.is_some_and(|(_, last)| last == index);
    let [own, of_scenario] = [(own_vigil.as_mut(), true), (scenario_vigil.as_mut(), closes)]
        .map(|(vigil, is_last)| vigil.filter(|_| was_prepared).map_or(Ok(()), |vigil| vigil.judge(cluster, is_last)));
    scenario_vigil.take_if(|_| closes);
    let used_canary = watched.contains(&Source::Canary) || check::sources_of(step.checks()).contains(&Source::Canary);
    if used_canary && !scenario_vigil.iter().any(|vigil| vigil.sources().contains(&Source::Canary)) {
        recorder.remove_canary(api).await;
    }

    // `fails` and `may-fail` are about the step and its own `throughout`, and never excuse the scenario's.
    let failure = match together(done, own) {
        Ok(()) => None,
        Err(Stop::Failed(failure)) => Some(failure),
        Err(other) => return Err(other),
    };
    let of_scenario_too = if let Err(Stop::Failed(failure)) = &of_scenario { Some(failure) } else { None };
    history.record(Record::StepEnded {
        number,
        error: failure.as_ref().or(of_scenario_too).map(|failure| failure.message.clone()),
    });
    together(as_the_step_allows(&step.on_failure, failure), of_scenario)
}

/// Two failures are both told. A failure that was seen outweighs what could not be observed after it.
fn together(first: Done, second: Done) -> Done {
    match (first, second) {
        (Err(Stop::Failed(first)), Err(Stop::Failed(second))) => Err(Stop::Failed(Failure {
            message: format!("{}\n{}", first.message, second.message),
            suspects: [first.suspects, second.suspects].concat(),
        })),
        (first, second) => first.and(second),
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
