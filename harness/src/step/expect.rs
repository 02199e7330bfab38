//! `expect`: waits for a moment at which all checks hold, and then watches that they go on holding.

use std::time::{Duration, Instant};

use anyhow::anyhow;
use humantime::format_duration;

use super::Context;
use crate::check::{self, Outcome, Running};
use crate::cluster::Cluster;
use crate::history::{Changes, State};
use crate::recorder::Source;
use crate::scenario::check::{Check, Checks};

use crate::wait::{Done, Failure, Hope, Stop};

const POLL: Duration = Duration::from_secs(1);
/// A wait on a large history rests this many times as long as it judges, and so leaves the CPU to the cluster.
const REST: u32 = 9;
const LONGEST_REST: Duration = Duration::from_secs(3);
const FINAL: [Outcome; 2] = [Outcome::Impossible, Outcome::Void];

/// The checks, and a state of their own that passes through every moment of the history.
struct Watch<'a> {
    cluster: &'a Cluster<'a>,
    checks: Vec<Running<'a>>,
    sources: Vec<Source>,
    state: State,
    polled: Instant,
    /// How long the last round of judging took.
    effort: Duration,
}

pub async fn perform(context: Context<'_>, checks: &Checks, within: Duration, hold: Option<Duration>) -> Done {
    let began = Instant::now();
    let mut watch = Watch::start(context.cluster, checks).await?;
    watch.until_met(began, within).await?;
    match hold {
        Some(hold) => watch.while_met(hold).await,
        None => Ok(()),
    }
}

/// Returns at the first moment at which all the checks hold. It has no deadline, and never gives up.
pub async fn first_moment(context: Context<'_>, checks: &Checks) -> Done {
    let mut changes = context.cluster.history().changes();
    let mut watch = Watch::start(context.cluster, checks).await?;
    while !watch.is_met() {
        watch.await_news(&mut changes).await;
        watch.poll().await;
        watch.advance(Watch::is_met);
    }
    Ok(())
}

/// A secret is removed from all that is recorded, so its absence there would prove nothing.
pub fn refuse_secrets(cluster: &Cluster<'_>, checks: &Checks) -> Done {
    let reads_text = |check: &Check| matches!(check, Check::Logs(_) | Check::Events(_));
    match checks
        .iter()
        .find(|check| reads_text(&check.value.value) && cluster.history().redactor.clean(&check.text) != check.text)
    {
        Some(check) => Err(anyhow!(
            "{} looks for a secret, and secrets are removed before anything is judged; use `exec` with grep",
            check.text
        )
        .into()),
        None => Ok(()),
    }
}

/// A copy of this moment's state, to carry through the moments that follow.
pub fn own_state(cluster: &Cluster<'_>, sources: &[Source]) -> State {
    let mut state = cluster.history().read(State::clone);
    state.ignores_events = !sources.contains(&Source::kind(crate::history::kinds::EVENT));
    state
}

impl<'a> Watch<'a> {
    async fn start(cluster: &'a Cluster<'a>, checks: &'a Checks) -> Done<Self> {
        refuse_secrets(cluster, checks)?;
        let sources = check::sources_of(checks.iter());
        // From here on no state is older than this step, so none can pass by being stale.
        cluster.recorder.catch_up(cluster.api(), &sources).await;
        let state = own_state(cluster, &sources);
        let checks = checks.iter().map(|check| Running::new(check, &state)).collect();
        Ok(Self { cluster, checks, sources, state, polled: Instant::now(), effort: Duration::ZERO })
    }

    fn is_met(&self) -> bool {
        self.checks.iter().all(|check| check.answer.is_met())
    }

    fn has(&self, outcomes: &[Outcome]) -> bool {
        self.checks.iter().any(|check| outcomes.contains(&check.answer.outcome))
    }

    /// Goes through the new entries, and stops at the first moment that `is_decisive`.
    fn advance(&mut self, is_decisive: impl Fn(&Self) -> bool) {
        let (began, history) = (Instant::now(), self.cluster.history());
        let has_stopped = history.entries_from(self.state.position).any(|entry| {
            self.state.apply(&entry);
            self.checks.iter_mut().for_each(|check| check.follow(&entry, &self.state));
            is_decisive(self)
        });
        if !has_stopped {
            self.state.now = history.now();
        }
        self.checks.iter_mut().for_each(|check| check.judge(&self.state));
        self.effort = began.elapsed();
    }

    async fn await_news(&self, changes: &mut Changes) {
        tokio::join!(changes.next(), tokio::time::sleep((REST * self.effort).min(LONGEST_REST)));
    }

    async fn poll(&mut self) {
        if self.polled.elapsed() >= self.cluster.history().pace.of(POLL) {
            let polled: Vec<_> = self.sources.iter().filter(|source| source.is_polled()).cloned().collect();
            self.cluster.recorder.catch_up(self.cluster.api(), &polled).await;
            self.polled = Instant::now();
        }
    }

    /// Entries written just before this moment may still be on their way. One too many is final.
    async fn nothing_was_late(&mut self) -> Done {
        if !self.checks.iter().any(Running::is_cumulative) {
            return Ok(());
        }
        self.cluster.recorder.catch_up(self.cluster.api(), &self.sources).await;
        let state = self.cluster.history().read(State::clone);
        for check in self.checks.iter_mut().filter(|check| check.is_cumulative()) {
            let latest = check::judge(check.written.check(), &state);
            if FINAL.contains(&latest.outcome) {
                check.answer = latest;
            }
        }
        if self.has(&FINAL) { Err(self.stop("")) } else { Ok(()) }
    }

    async fn until_met(&mut self, began: Instant, within: Duration) -> Done {
        let (waiter, mut hope) = (self.cluster.waiter, Hope::default());
        let mut changes = self.cluster.history().changes();
        while !self.is_met() {
            let answers: Vec<_> = self.checks.iter().map(|check| &check.answer).collect();
            if self.has(&FINAL) {
                return Err(self.stop(""));
            } else if began.elapsed() >= within {
                return Err(self.stop(&format!("after {}\n", format_duration(within))));
            } else if waiter.has_given_up(&answers, &mut hope) {
                return Err(self.stop("this will not come right by itself\n"));
            }
            answers
                .into_iter()
                .find(|answer| !answer.is_met())
                .into_iter()
                .for_each(|answer| waiter.note(answer.clone()));
            self.await_news(&mut changes).await;
            self.poll().await;
            self.advance(Self::is_met);
        }
        self.nothing_was_late().await
    }

    async fn while_met(&mut self, hold: Duration) -> Done {
        const BROKEN: [Outcome; 3] = [Outcome::Pending, Outcome::Stuck, Outcome::Impossible];
        let (began, from) = (Instant::now(), self.state.position);
        let mut changes = self.cluster.history().changes();
        self.cluster.recorder.miss_nothing_of(self.cluster.api(), &self.sources);
        self.cluster.waiter.doing(format!("holding for {}", format_duration(hold)));
        loop {
            self.await_news(&mut changes).await;
            let is_over = began.elapsed() >= hold;
            if is_over {
                self.cluster.recorder.catch_up(self.cluster.api(), &self.sources).await
            } else {
                self.poll().await
            }
            self.advance(|watch| watch.has(&BROKEN));
            if self.has(&BROKEN) || (is_over && !self.is_met()) {
                return Err(self.stop(&format!(
                    "it held for only {}s of {}\n",
                    began.elapsed().as_secs(),
                    format_duration(hold)
                )));
            } else if is_over {
                break;
            }
        }
        super::throughout::require_no_gap(&self.checks, &self.state, from)
    }

    /// A failure if any check was seen not to hold, and an error if some merely could not be seen.
    fn stop(&self, heading: &str) -> Stop {
        let unmet: Vec<_> = self
            .checks
            .iter()
            .map(|check| (check.written, &check.answer))
            .filter(|(_, answer)| !answer.is_met())
            .collect();
        let message = format!(
            "{heading}{}",
            unmet.iter().map(|(check, answer)| check::mismatch(check, answer)).collect::<Vec<_>>().join("\n")
        );
        // A void answer ends the wait at once, so checks that were merely pending then have not failed.
        let is_void = self.has(&[Outcome::Void]) && !self.has(&[Outcome::Impossible]);
        if is_void || unmet.iter().all(|(_, answer)| answer.outcome == Outcome::Unknown) {
            return anyhow!("{message}").into();
        }
        Stop::Failed(Failure {
            message,
            suspects: unmet.iter().flat_map(|(_, answer)| answer.suspects.clone()).collect(),
        })
    }
}
