//! Drives the wait of an `expect`, or of a fault's `once`: it asks the cluster for what the wait needs, and feeds it.

use std::time::{Duration, Instant};

use hopcheck_core::check::Checks;
use hopcheck_core::history::{Source, State};
use hopcheck_core::judge::Expect;

use crate::cluster::Session;
use crate::live::Changes;

const POLL: Duration = Duration::from_secs(1);
/// A wait on a large history rests this many times as long as it judges, and so leaves the CPU to the cluster.
const REST: u32 = 9;
const LONGEST_REST: Duration = Duration::from_secs(3);

/// Decides when a wait looks again, and what is asked of the cluster before it does.
pub struct Poller<'a> {
    session: &'a Session<'a>,
    changes: Changes,
    polled: Instant,
    /// When the last round of judging began.
    judging_from: Instant,
}

impl<'a> Poller<'a> {
    pub fn new(session: &'a Session<'a>) -> Self {
        let now = Instant::now();
        Self { session, changes: session.history().changes(), polled: now, judging_from: now }
    }

    /// Returns once there is something new for the wait to judge.
    pub async fn next(&mut self, expect: &Expect<'_>) {
        let history = self.session.history();
        if !expect.needs_catch_up(history.now()) {
            let rest = (REST * self.judging_from.elapsed()).min(LONGEST_REST);
            tokio::join!(self.changes.next(), tokio::time::sleep(rest));
        }
        let mut sources = expect.sources().to_vec();
        if !expect.needs_catch_up(history.now()) {
            let is_due = self.polled.elapsed() >= history.time_scale.of(POLL);
            sources.retain(|source| is_due && source.is_polled());
        }
        if !sources.is_empty() {
            self.session.catch_up(&sources).await;
            self.polled = Instant::now();
        }
        self.judging_from = Instant::now();
    }
}

/// Returns at the first moment at which all the checks hold. It has no deadline, and never gives up.
pub async fn first_moment(session: &Session<'_>, checks: &Checks) {
    let history = session.history();
    let state = history.read(State::clone);
    let mut position = state.position;
    let mut expect = Expect::new(checks, None, None, state, &session.waiter.rules);
    let mut poller = Poller::new(session);
    while expect.result().is_none() {
        poller.next(&expect).await;
        let end = history.read(|state| state.position);
        history.entries(position..end).for_each(|entry| expect.feed(&entry));
        position = end;
        expect.tick(history.now());
    }
}

/// Keeps asking for those of the sources that change in the history only when they are asked for. It never ends.
pub async fn keep_polling(session: &Session<'_>, sources: &[Source]) -> std::convert::Infallible {
    let sampled: Vec<_> = sources.iter().filter(|source| source.is_sampled()).cloned().collect();
    loop {
        tokio::time::sleep(session.history().time_scale.of(POLL)).await;
        session.catch_up(&sampled).await;
    }
}
