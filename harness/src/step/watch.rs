//! `watch`: waits while something else upgrades the cluster, and keeps apart what was broken before that began.

mod command;

use std::convert::Infallible;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use hopcheck_core::check::{self, Check};
use hopcheck_core::history::{Canary, Done, External, Pods, Source, State, Stop, kinds};
use rustix::process::Signal;
use tokio::sync::broadcast;

use super::Context;
use crate::cluster::Session;
use crate::observe::external::note;

/// How long what is underway at the start has to settle. A kubelet renews its Lease within it.
const SETTLING: Duration = Duration::from_secs(20);
/// How long the first pod of the probes has to start, which may pull its image.
const FIRST_POD_DEADLINE: Duration = Duration::from_secs(90);
const POLL: Duration = Duration::from_secs(1);
const RECOVERY_POLL: Duration = Duration::from_secs(2);

/// Signals belong to the process, and so do those who wait for one.
static SIGNALS: LazyLock<broadcast::Sender<Signal>> = LazyLock::new(|| broadcast::Sender::new(1));

/// Ends the watches that are going on, and says whether there was one. If not, the signal is an interrupt.
pub fn end_watches(signal: Signal) -> bool {
    SIGNALS.send(signal).is_ok()
}

/// Records what is broken already. It must be called before the step's own checks are set up.
pub async fn record_start(context: Context<'_>) -> Done {
    let (session, history) = (context.session, context.session.history());
    let healthy = context.cell.checks().filter(|check| matches!(check.check(), Check::Healthy(_)));
    let mut sources = check::sources_of(healthy);
    if sources.is_empty() {
        return Ok(());
    }
    session.waiter.doing("what was broken at the start was being listed");
    session.catch_up(&sources).await;
    sources.retain(Source::is_polled);
    await_first_pod(session, &sources).await?;
    let began = Instant::now();
    let defects = loop {
        let (defects, is_settling) = history.read(check::defects);
        if !is_settling || began.elapsed() >= history.time_scale.of(SETTLING) {
            break defects;
        }
        tokio::time::sleep(POLL).await;
        session.catch_up(&sources).await;
    };
    note(history, External::BrokenAtStart(defects));
    Ok(())
}

/// Probes that start nowhere would be left out as broken from the start, and the watch would seem to have had them.
async fn await_first_pod(session: &Session<'_>, sources: &[Source]) -> Done {
    let began = Instant::now();
    while let Some(why) = session.history().read(why_no_pod_runs) {
        if began.elapsed() >= session.history().time_scale.of(FIRST_POD_DEADLINE) {
            return Err(Stop::broken(format!("no pod of the probes runs: {why}")));
        }
        tokio::time::sleep(POLL).await;
        session.catch_up(sources).await;
    }
    Ok(())
}

fn why_no_pod_runs(state: &State) -> Option<String> {
    let round = match state.checkups.round(Pods::New)? {
        Ok(round) => round,
        Err(why) => return Some(why.clone()),
    };
    let troubles: Option<Vec<_>> = (round.canaries.values())
        .map(|canary| if let Canary::Trouble { pod, what } = canary { Some((pod, what)) } else { None })
        .collect();
    let (pod, what) = *troubles?.first()?;
    let waiting =
        state.object(kinds::POD, pod).and_then(|pod| pod.pointer("/status/containerStatuses/0/state/waiting/message"));
    Some(format!("{pod} {what}{}", waiting.map_or(String::new(), |message| format!(": {message}"))))
}

pub async fn perform(context: Context<'_>, hold: Option<Duration>) -> Done {
    let mut signals = SIGNALS.subscribe();
    let next_signal = async move { signals.recv().await.unwrap_or(Signal::INT) };
    let watching = async {
        if !context.environment.watched_command.is_empty() {
            return command::run(context, next_signal).await;
        }
        let end = hold.map_or("Ctrl-C".into(), |hold| format!("{} have passed", humantime::format_duration(hold)));
        context.environment.console.progress(&format!("  recording until {end}; the upgrade can begin"));
        context.session.waiter.doing("the watch had not been ended");
        let _ = tokio::time::timeout(hold.unwrap_or(Duration::MAX), next_signal).await;
        Ok(())
    };
    tokio::select! {
        done = watching => done,
        never = note_recoveries(context.session) => match never {},
    }
}

/// What has been well is judged like all else, so that the upgrade cannot break it again unseen.
async fn note_recoveries(session: &Session<'_>) -> Infallible {
    let history = session.history();
    let mut were_well = Vec::new();
    loop {
        tokio::time::sleep(history.time_scale.of(RECOVERY_POLL)).await;
        let are_well = history.read(check::recovered);
        // A pod in a crash loop looks well for a moment, so it takes two looks.
        for subject in are_well.iter().filter(|subject| were_well.contains(*subject)) {
            note(history, External::Recovered { subject: subject.clone() });
        }
        were_well = are_well;
    }
}
