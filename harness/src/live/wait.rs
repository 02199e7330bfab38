//! Waits on the history, with deadlines, for the steps that act.

use std::sync::Arc;
use std::time::Duration;

use hopcheck_core::check::{Answer, Outcome};
use hopcheck_core::history::{Done, Failure, State, Stop};
use hopcheck_core::judge::{GiveUpTimer, Rules};
use parking_lot::Mutex;

use super::History;

pub struct Waiter {
    pub history: Arc<History>,
    pub rules: Rules,
}

tokio::task_local! {
    /// What the work under the innermost deadline waits for. A step and its faults each have their own.
    static LATEST: Arc<Mutex<Answer>>;
}

impl Waiter {
    /// Says what is being waited for. It is shown live, and is the error if the deadline passes.
    pub fn note(&self, answer: Answer) {
        self.history.progress.status(&answer.seen);
        let _ = LATEST.try_with(|latest| *latest.lock() = answer);
    }

    pub fn doing(&self, what: impl Into<String>) {
        self.note(Answer::pending(what));
    }

    /// Runs `work` with a deadline, which the time scale stretches.
    pub async fn within<T>(&self, limit: Duration, work: impl Future<Output = Done<T>>) -> Done<T> {
        let latest = Arc::new(Mutex::new(Answer::pending("it had not finished")));
        let limit = self.history.time_scale.of(limit);
        tokio::time::timeout(limit, LATEST.scope(latest.clone(), work)).await.unwrap_or_else(|_| {
            let latest = latest.lock().clone();
            let failure = Failure::new(format!("after {}, {}", humantime::format_duration(limit), latest.seen));
            if latest.outcome == Outcome::Unknown {
                return Err(Stop::Broken(failure));
            }
            Err(Stop::Failed(failure.suspecting(latest.leads())))
        })
    }

    /// Waits until `judge` is met, impossible, or hopeless for a while. The caller sets the deadline.
    pub async fn until(&self, mut judge: impl FnMut(&State) -> Answer) -> Done {
        let mut changes = self.history.changes();
        let mut timer = GiveUpTimer::default();
        while !self.consider(self.history.read(&mut judge), &mut timer)? {
            changes.next().await;
        }
        Ok(())
    }

    /// Takes one round of a wait, and says whether the wait is over.
    pub fn consider(&self, answer: Answer, timer: &mut GiveUpTimer) -> Done<bool> {
        if answer.outcome == Outcome::Met {
            return Ok(true);
        }
        let mut has_given_up = || self.history.read(|state| timer.has_run_out([&answer], state, &self.rules));
        if answer.outcome == Outcome::Impossible || has_given_up() {
            return Err(Stop::Failed(Failure::new(&answer.seen).suspecting(answer.leads())));
        }
        self.note(answer);
        Ok(false)
    }
}
