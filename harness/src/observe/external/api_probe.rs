//! Asks the API ten times a second from hopcheck's own machine, over a new and over a reused connection. It only reads.
//!
//! Outages are timed as node/probe.py times them: from the first request that failed to the first answer after it.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesOrdered;
use hopcheck_core::history::{Connections, ExternalCluster, Probe, Record, Span};
use tokio::sync::watch;
use tokio::time::{MissedTickBehavior, timeout};
use tokio_util::task::AbortOnDropHandle;

use crate::api::{Api, ApiError};
use crate::live::{self, History};

/// The API cannot answer this without its datastore.
pub const PATH: &str = "/api/v1/namespaces/default";

const TICK: Duration = Duration::from_millis(100);
/// Requests that are further apart than this many seconds say nothing of the time between them.
const LONGEST_PAUSE: f64 = 0.5;
/// A span is recorded once it has this many seconds, even if nothing has changed.
const LONGEST_SPAN: f64 = 5.0;
/// Ten handshakes a second would load the server that is being measured, so they rest while all is well.
const HANDSHAKE_REST: f64 = 0.75;

pub struct ApiProbe {
    pub began: f64,
    /// The time up to which someone waits for the spans.
    wanted: watch::Sender<f64>,
    /// The time up to which all that was seen is in the history.
    recorded: watch::Receiver<f64>,
    _task: AbortOnDropHandle<()>,
}

impl ApiProbe {
    /// Returns once the probe has reported.
    pub async fn start(probe: &Probe, api: &Api, history: &Arc<History>) -> Self {
        let (wanted, wishes) = watch::channel(0.0);
        let (progress, recorded) = watch::channel(0.0);
        let asking = keep_asking(probe.clone(), api.clone(), history.clone(), wishes, progress);
        let mut started =
            Self { began: 0.0, wanted, recorded, _task: live::spawn("the probe of the API".into(), asking) };
        started.catch_up(history.now()).await;
        started.began = history.now();
        started
    }

    /// Every request ends within its timeout, so this does too.
    pub async fn catch_up(&self, to: f64) {
        self.wanted.send_modify(|wanted| *wanted = wanted.max(to));
        let _ = self.recorded.clone().wait_for(|recorded| *recorded > to).await;
    }
}

#[derive(Clone, Debug, PartialEq)]
enum Outcome {
    Answered,
    Failed(String),
    /// Our credential was at fault, which says nothing of what other clients get.
    Unknown,
}

struct Sample {
    began: f64,
    ended: f64,
    outcome: Outcome,
}

async fn sample(api: &Api, history: &History, connections: Connections, limit: Duration) -> (Connections, Sample) {
    let began = history.now();
    let outcome = match timeout(limit, api.knock(PATH, connections)).await {
        Ok(Ok(())) => Outcome::Answered,
        Ok(Err(ApiError::Unauthenticated(_))) => Outcome::Unknown,
        Ok(Err(ApiError::Refused { code, .. })) => Outcome::Failed(format!("HTTP {code}")),
        Ok(Err(ApiError::Unreachable(why))) => Outcome::Failed(why),
        Err(_) => Outcome::Failed(format!("no answer within {}s", limit.as_secs_f64())),
    };
    (connections, Sample { began, ended: history.now(), outcome })
}

async fn keep_asking(
    probe: Probe,
    api: Api,
    history: Arc<History>,
    wanted: watch::Receiver<f64>,
    recorded: watch::Sender<f64>,
) {
    let limit = history.time_scale.of(Duration::from_millis(probe.timeout_ms));
    let longest_pause = LONGEST_PAUSE * history.time_scale.0;
    let mut new = Spans::new(longest_pause + HANDSHAKE_REST);
    let mut reused = Spans::new(longest_pause);
    let mut last_handshake = f64::MIN;
    // Requests overlap, so that one that hangs does not hold up the tick.
    let mut asking = FuturesOrdered::new();
    let mut ticks = tokio::time::interval(TICK);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
    loop {
        let is_awaited = *wanted.borrow() >= *recorded.borrow();
        tokio::select! {
            _ = ticks.tick() => {
                let is_calm = !is_awaited && asking.is_empty() && new.is_answered() && reused.is_answered();
                if !is_calm || history.now() - last_handshake >= HANDSHAKE_REST {
                    last_handshake = history.now();
                    asking.push_back(sample(&api, &history, Connections::New, limit));
                }
                asking.push_back(sample(&api, &history, Connections::Reused, limit));
            }
            Some((connections, sample)) = asking.next() => {
                if connections == Connections::New { new.take(sample) } else { reused.take(sample) }
            }
        }
        let reached = new.to.min(reused.to);
        let is_due = is_awaited && reached > *wanted.borrow();
        for (connections, spans) in [(Connections::New, &mut new), (Connections::Reused, &mut reused)] {
            if is_due {
                spans.close();
            }
            for span in spans.closed.drain(..) {
                history.record(Record::Probed {
                    probe: probe.clone(),
                    node: ExternalCluster::HOST.into(),
                    connections,
                    span,
                });
            }
        }
        if is_due {
            recorded.send_replace(reached);
        }
    }
}

/// Joins the samples of one kind of connection into spans. It takes them in the order in which they began.
struct Spans {
    longest_pause: f64,
    latest: Option<Sample>,
    /// The bounds of the span that is still open.
    from: f64,
    to: f64,
    closed: Vec<Span>,
}

impl Spans {
    fn new(longest_pause: f64) -> Self {
        Self { longest_pause, latest: None, from: 0.0, to: 0.0, closed: Vec::new() }
    }

    fn is_answered(&self) -> bool {
        self.latest.as_ref().is_some_and(|latest| latest.outcome == Outcome::Answered)
    }

    /// Ends the open span, and starts the next one at its end. A time that was not observed is in no span.
    fn close(&mut self) {
        let from = std::mem::replace(&mut self.from, self.to);
        let failure = match self.latest.as_ref().map(|latest| &latest.outcome).filter(|_| self.to > from) {
            Some(Outcome::Answered) => None,
            Some(Outcome::Failed(why)) => Some(why.clone()),
            Some(Outcome::Unknown) | None => return,
        };
        self.closed.push(Span { from, to: self.to, failure });
    }

    fn take(&mut self, sample: Sample) {
        match self.latest.as_ref().filter(|latest| sample.began - latest.began <= self.longest_pause) {
            None => {
                self.close();
                self.to = self.to.max(sample.began);
                self.from = self.to;
            }
            Some(latest) => {
                let has_changed = std::mem::discriminant(&latest.outcome) != std::mem::discriminant(&sample.outcome);
                let is_first_answer = has_changed && sample.outcome == Outcome::Answered;
                self.to = self.to.max(if is_first_answer { sample.ended } else { sample.began });
                if has_changed || self.to - self.from > LONGEST_SPAN {
                    self.close();
                }
            }
        }
        self.latest = Some(sample);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One character a second: `+` answered, `-` failed, `?` had no credential, and a space was not asked.
    fn spans_of(marks: &str) -> Vec<(f64, f64, bool)> {
        let mut spans = Spans::new(1.5);
        for (second, mark) in marks.chars().enumerate().filter(|(_, mark)| *mark != ' ') {
            let outcome = match mark {
                '+' => Outcome::Answered,
                '-' => Outcome::Failed("refused".into()),
                _ => Outcome::Unknown,
            };
            spans.take(Sample { began: second as f64, ended: second as f64 + 0.25, outcome });
        }
        spans.close();
        spans.closed.iter().map(|span| (span.from, span.to, span.failure.is_none())).collect()
    }

    #[test]
    fn an_outage_lasts_from_the_first_failed_request_to_the_next_answer() {
        assert_eq!(spans_of("++--++"), [(0.0, 2.0, true), (2.0, 4.25, false), (4.25, 5.0, true)]);
    }

    #[test]
    fn a_time_with_no_request_or_no_credential_is_in_no_span() {
        assert_eq!(spans_of("++  ++"), [(0.0, 1.0, true), (4.0, 5.0, true)]);
        assert_eq!(spans_of("++??++"), [(0.0, 2.0, true), (4.25, 5.0, true)]);
    }
}
