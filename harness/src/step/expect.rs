//! `expect`: waits for a moment at which all checks hold, and then watches that they go on holding.

use std::time::{Duration, Instant};

use anyhow::anyhow;
use humantime::format_duration;

use super::Context;
use crate::check::{self, Answer, Outcome};
use crate::cluster::Cluster;
use crate::history::{Record, State};
use crate::recorder::Source;
use crate::scenario::check::{Check, Checks};

use crate::wait::{Done, Failure, Hope, Stop};

const POLL: Duration = Duration::from_secs(1);
const FINAL: [Outcome; 2] = [Outcome::Impossible, Outcome::Void];

/// The checks, and a state of their own that passes through every moment of the history.
struct Watch<'a> {
    cluster: &'a Cluster<'a>,
    checks: &'a Checks,
    sources: Vec<Source>,
    state: State,
    answers: Vec<Answer>,
    polled: Instant,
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
        changes.next().await;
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

impl<'a> Watch<'a> {
    async fn start(cluster: &'a Cluster<'a>, checks: &'a Checks) -> Done<Self> {
        refuse_secrets(cluster, checks)?;
        let sources = check::sources_of(checks.iter());
        // From here on no state is older than this step, so none can pass by being stale.
        cluster.recorder.catch_up(cluster.api(), &sources).await;
        let state = cluster.history().read(State::clone);
        let mut watch = Self { cluster, checks, sources, state, answers: Vec::new(), polled: Instant::now() };
        watch.judge(true);
        Ok(watch)
    }

    /// Counting entries is costly and cannot flicker, so that is done only when `all` asks for it.
    fn judge(&mut self, all: bool) {
        let answers = self.checks.iter().enumerate().map(|(index, check)| match &check.value.value {
            check if !all && check::is_cumulative(check) => self.answers[index].clone(),
            check => check::judge(check, &self.state),
        });
        self.answers = answers.collect();
    }

    fn is_met(&self) -> bool {
        self.answers.iter().all(Answer::is_met)
    }

    fn has(&self, outcomes: &[Outcome]) -> bool {
        self.answers.iter().any(|answer| outcomes.contains(&answer.outcome))
    }

    /// Goes through the new entries, and stops at the first moment that `is_decisive`.
    fn advance(&mut self, is_decisive: impl Fn(&Self) -> bool) {
        for entry in self.cluster.history().entries_from(self.state.position) {
            self.state.apply(&entry);
            if !matches!(entry.record, Record::Line(_)) {
                self.judge(false);
                if is_decisive(self) {
                    return self.judge(true);
                }
            }
        }
        self.state.now = self.cluster.history().now();
        self.judge(true);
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
        if !self.checks.iter().any(|check| check::is_cumulative(&check.value.value)) {
            return Ok(());
        }
        self.cluster.recorder.catch_up(self.cluster.api(), &self.sources).await;
        for (check, answer) in
            self.checks.iter().zip(&mut self.answers).filter(|(check, _)| check::is_cumulative(&check.value.value))
        {
            let latest = self.cluster.history().read(|state| check::judge(&check.value.value, state));
            if FINAL.contains(&latest.outcome) {
                *answer = latest;
            }
        }
        if self.has(&FINAL) { Err(self.stop("")) } else { Ok(()) }
    }

    async fn until_met(&mut self, began: Instant, within: Duration) -> Done {
        let (waiter, mut hope) = (self.cluster.waiter, Hope::default());
        let mut changes = self.cluster.history().changes();
        while !self.is_met() {
            if self.has(&FINAL) {
                return Err(self.stop(""));
            } else if began.elapsed() >= within {
                return Err(self.stop(&format!("after {}\n", format_duration(within))));
            } else if waiter.has_given_up(&self.state, &self.answers.iter().collect::<Vec<_>>(), &mut hope) {
                return Err(self.stop("this will not come right by itself\n"));
            }
            self.answers
                .iter()
                .find(|answer| !answer.is_met())
                .into_iter()
                .for_each(|answer| waiter.note(answer.clone()));
            changes.next().await;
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
            changes.next().await;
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
        super::throughout::require_no_gap(self.checks.iter(), &self.state, from)
    }

    /// A failure if any check was seen not to hold, and an error if some merely could not be seen.
    fn stop(&self, heading: &str) -> Stop {
        let unmet: Vec<_> = self.checks.iter().zip(&self.answers).filter(|(_, answer)| !answer.is_met()).collect();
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
