//! Waiting on the history, and the ways in which a step can stop.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::check::{Answer, Outcome};
use crate::diagnosis::{self, Signatures, Suspect};
use crate::history::{History, State};
use crate::report::CellProgress;

/// How long a state must stay hopeless before a wait gives up on it.
const PATIENCE: Duration = Duration::from_secs(10);

/// Something about the cluster was not as the scenario says.
#[derive(Clone, Debug, Default)]
pub struct Failure {
    pub message: String,
    /// Where diagnosis starts.
    pub suspects: Vec<Suspect>,
}

#[derive(Debug)]
pub enum Stop {
    Failed(Failure),
    /// Going on would test nothing.
    Skipped(String),
    /// The harness or its infrastructure broke.
    Broken(anyhow::Error),
}

pub type Done<T = ()> = Result<T, Stop>;

impl Stop {
    pub fn failed(message: impl Into<String>) -> Self {
        Self::Failed(Failure { message: message.into(), suspects: Vec::new() })
    }
}

impl From<anyhow::Error> for Stop {
    fn from(error: anyhow::Error) -> Self {
        Self::Broken(error)
    }
}

/// What the API refuses is a finding about the cluster.
impl From<crate::api::ApiError> for Stop {
    fn from(error: crate::api::ApiError) -> Self {
        Self::failed(error.to_string())
    }
}

pub struct Waiter {
    pub history: Arc<History>,
    pub signatures: Signatures,
    pub progress: CellProgress,
    gives_up_early: bool,
}

tokio::task_local! {
    /// What the work under the innermost deadline waits for. A step and its faults each have their own.
    static LATEST: Arc<Mutex<Answer>>;
}

/// Since when a wait has been hopeless.
#[derive(Default)]
pub struct Hope(Option<Instant>);

impl Waiter {
    pub fn new(history: Arc<History>, signatures: Signatures, progress: CellProgress, gives_up_early: bool) -> Self {
        Self { history, signatures, progress, gives_up_early }
    }

    /// Says what is being waited for. It is shown live, and is the error if the deadline passes.
    pub fn note(&self, answer: Answer) {
        self.progress.status(&answer.seen);
        let _ = LATEST.try_with(|latest| *latest.lock().expect("no panics under this lock") = answer);
    }

    pub fn doing(&self, what: impl Into<String>) {
        self.note(Answer::pending(what));
    }

    /// Runs `work` with a deadline, which is stretched to the nodes' pace.
    pub async fn within<T>(&self, limit: Duration, work: impl Future<Output = Done<T>>) -> Done<T> {
        let latest = Arc::new(Mutex::new(Answer::pending("it had not finished")));
        let limit = self.history.pace.of(limit);
        tokio::time::timeout(limit, LATEST.scope(latest.clone(), work)).await.unwrap_or_else(|_| {
            let latest = latest.lock().expect("no panics under this lock").clone();
            let message = format!("after {}, {}", humantime::format_duration(limit), latest.seen);
            Err(Stop::Failed(Failure { message, suspects: latest.suspects }))
        })
    }

    /// Waits until `judge` is met, impossible, or hopeless for a while. The caller sets the deadline.
    pub async fn until(&self, mut judge: impl FnMut(&State) -> Answer) -> Done {
        let (mut changes, mut hope) = (self.history.changes(), Hope::default());
        while !self.consider(self.history.read(&mut judge), &mut hope)? {
            changes.next().await;
        }
        Ok(())
    }

    /// One round of a wait: whether it is over.
    pub fn consider(&self, answer: Answer, hope: &mut Hope) -> Done<bool> {
        if answer.outcome == Outcome::Met {
            return Ok(true);
        }
        if answer.outcome == Outcome::Impossible || self.has_given_up(&[&answer], hope) {
            return Err(Stop::Failed(Failure { message: answer.seen, suspects: answer.suspects }));
        }
        self.note(answer);
        Ok(false)
    }

    pub fn has_given_up(&self, answers: &[&Answer], hope: &mut Hope) -> bool {
        let is_hopeless = |answer: &&Answer| match answer.outcome {
            Outcome::Stuck => true,
            Outcome::Pending => {
                answer.needs_suspects
                    && self.history.read(|state| diagnosis::are_hopeless(state, &answer.suspects, &self.signatures))
            }
            _ => false,
        };
        let is_hopeless = self.gives_up_early && answers.iter().any(is_hopeless);
        hope.0 = is_hopeless.then(|| hope.0.unwrap_or_else(Instant::now));
        hope.0.is_some_and(|since| since.elapsed() >= self.history.pace.of(PATIENCE).min(3 * PATIENCE))
    }
}
