//! Reads one container's log through the API, across its restarts and the API's, and hands over each line once.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use hopcheck_core::base::object::Object;
use hopcheck_core::base::text::escaped;
use hopcheck_core::history::{LogSight, State, kinds};
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use serde_json::Value;

use crate::api::{Api, ApiError, Reply, Resource};
use crate::live::History;

const RETRY_PAUSE: Duration = Duration::from_millis(500);
/// The pause while a container does not run. Its log cannot grow then.
const IDLE_PAUSE: Duration = Duration::from_millis(200);
/// A request can name its start only to the second, and the lines of two streams are not quite in order. So each one
/// starts this far back, and the lines of that time are remembered.
const OVERLAP: SignedDuration = SignedDuration::from_secs(2);
const MOST_LINES_AT_ONCE: usize = 2000;
const LOG_IS_GONE: u16 = 410;

/// A line, with the time at which its node logged it.
pub type Line = (Timestamp, String);

pub trait Sink: Send + 'static {
    fn take(&mut self, lines: Vec<Line>);

    fn see(&mut self, sight: LogSight);
}

pub struct ContainerLog {
    api: Api,
    history: Arc<History>,
    /// The pod as it was first seen.
    pod: Arc<Value>,
    container: String,
    reading: Mutex<Reading>,
}

struct Reading {
    sink: Box<dyn Sink>,
    /// How many lines from before the first request are wanted, if not all.
    backlog: Option<usize>,
    recent: BTreeSet<(Timestamp, u64)>,
    hasher: RandomState,
}

/// How a container stands in the history.
#[derive(Clone, PartialEq)]
struct Run {
    restarts: u64,
    is_running: bool,
}

impl ContainerLog {
    pub fn new(
        api: &Api,
        history: &Arc<History>,
        pod: Arc<Value>,
        container: &str,
        backlog: Option<usize>,
        sink: impl Sink,
    ) -> Arc<Self> {
        let reading = Reading { sink: Box::new(sink), backlog, recent: BTreeSet::new(), hasher: RandomState::new() };
        let (api, history, container) = (api.clone(), history.clone(), container.to_owned());
        Arc::new(Self { api, history, pod, container, reading: reading.into() })
    }

    /// There is none once the pod is gone.
    fn run(&self, state: &State) -> Option<Run> {
        let pod = state.object(kinds::POD, &self.pod.title()).filter(|pod| pod.uid() == self.pod.uid())?;
        let status = pod.containers().find(|status| status["name"] == *self.container).unwrap_or(&Value::Null);
        Some(Run { restarts: status.number("/restartCount"), is_running: status["state"]["running"].is_object() })
    }

    fn see(&self, sight: LogSight) {
        self.reading.lock().sink.see(sight);
    }

    /// Follows the log until its pod is gone.
    pub async fn follow(self: Arc<Self>) {
        let has_backlog = self.reading.lock().backlog.is_some();
        // The first run of which lines may be unread.
        let mut unread =
            self.history.read(|state| self.run(state)).filter(|_| has_backlog).map_or(0, |run| run.restarts);
        // The latest stream went on to the end of its run, as far as can be told.
        let mut is_whole = false;
        while let Some(run) = self.history.read(|state| self.run(state)) {
            if run.restarts > unread {
                // The kubelet keeps the log of one earlier run.
                let has_lost_a_run = run.restarts > unread + 1 + u64::from(is_whole);
                let is_needed = !is_whole || run.restarts > unread + 1;
                match if is_needed { self.read("previous=true").await } else { Ok(()) } {
                    Err(ApiError::Unreachable(_) | ApiError::Unauthenticated(_)) => {
                        tokio::time::sleep(RETRY_PAUSE).await;
                        continue;
                    }
                    Ok(()) if !has_lost_a_run => {}
                    _ => self.see(LogSight::Gap("its container restarted while it could not be read".into())),
                }
                (unread, is_whole) = (run.restarts, false);
            }
            match self.read("follow=true").await {
                Ok(()) => is_whole = true,
                // The container is between two runs, or its pod has gone.
                Err(ApiError::Refused { code: 400 | 404 | LOG_IS_GONE, .. }) => {}
                Err(_) => is_whole = false,
            }
            tokio::time::sleep(RETRY_PAUSE).await;
            while is_whole && !run.is_running && self.history.read(|state| self.run(state)).as_ref() == Some(&run) {
                tokio::time::sleep(IDLE_PAUSE).await;
            }
        }
        self.see(if is_whole {
            LogSight::Reading
        } else {
            LogSight::Gap("its pod went while it could not be read".into())
        });
    }

    /// Hands over all that has been logged up to now, or says why it cannot. A stream cannot tell that it is up to date.
    pub async fn catch_up(&self, patience: Duration) {
        if self.history.read(|state| self.run(state)).is_none() {
            return;
        }
        self.see(match tokio::time::timeout(patience, self.read("follow=false")).await {
            Ok(Ok(()) | Err(ApiError::Refused { code: 400 | 404, .. })) => LogSight::Reading,
            Ok(Err(error)) => LogSight::Blind(error.to_string()),
            Err(_) => LogSight::Blind("its kubelet is silent".into()),
        });
    }

    /// Reads on from the newest line that is known, with these further parameters.
    pub async fn read(&self, parameters: &str) -> Reply<()> {
        let start = {
            let reading = self.reading.lock();
            match (reading.recent.last(), reading.backlog) {
                (Some((newest, _)), _) => format!("&sinceTime={}", (*newest - OVERLAP).strftime("%Y-%m-%dT%H:%M:%SZ")),
                (None, Some(lines)) => format!("&tailLines={lines}"),
                (None, None) => String::new(),
            }
        };
        let (pod, container) = (Resource::built_in("v1", "Pod").path_of(&self.pod), escaped(&self.container));
        let lines =
            self.api.lines(&format!("{pod}/log?container={container}&timestamps=true&{parameters}{start}")).await?;
        let mut batches = std::pin::pin!(lines.ready_chunks(MOST_LINES_AT_ONCE));
        while let Some(batch) = batches.next().await {
            let mut lines = Vec::new();
            let whole = batch.into_iter().try_for_each(|line| parsed(line?).map(|line| lines.push(line)));
            self.reading.lock().take(lines);
            whole?;
        }
        // The log was empty, so all that it gains is new.
        self.reading.lock().backlog = None;
        Ok(())
    }
}

/// A kubelet that cannot open a log says so in place of the lines, with no time.
fn parsed(line: String) -> Reply<Line> {
    let (time, text) = line.split_once(' ').unwrap_or((&line, ""));
    time.parse()
        .map(|time| (time, text.to_owned()))
        .map_err(|_| ApiError::Refused { code: LOG_IS_GONE, message: line.clone() })
}

impl Reading {
    fn take(&mut self, mut lines: Vec<Line>) {
        lines.retain(|(time, text)| {
            let is_old = self.recent.last().is_some_and(|(newest, _)| *time < *newest - OVERLAP);
            !is_old && self.recent.insert((*time, self.hasher.hash_one(text)))
        });
        if let Some((newest, _)) = self.recent.last().copied() {
            self.recent = self.recent.split_off(&(newest - OVERLAP, 0));
        }
        if !lines.is_empty() {
            self.sink.take(lines);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Sink for std::sync::mpsc::Sender<String> {
        fn take(&mut self, lines: Vec<Line>) {
            lines.into_iter().for_each(|(_, text)| self.send(text).unwrap());
        }

        fn see(&mut self, _: LogSight) {}
    }

    #[test]
    fn requests_that_overlap_give_each_line_once() {
        let (sink, taken) = std::sync::mpsc::channel();
        let mut reading =
            Reading { sink: Box::new(sink), backlog: None, recent: BTreeSet::new(), hasher: RandomState::new() };
        let log = ["00.1Z a", "09.2Z b", "09.1Z c", "09.3Z b", "20.0Z d"];
        for part in [&log[..2], &log[..4], &log[1..], &log[..]] {
            reading.take(part.iter().map(|line| parsed(format!("2026-01-01T00:00:{line}")).unwrap()).collect());
        }
        assert_eq!(taken.try_iter().collect::<String>(), "abcbd");
        assert!(parsed("unable to retrieve container logs".into()).is_err());
    }
}
