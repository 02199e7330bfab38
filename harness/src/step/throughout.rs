//! `throughout`: checks that must hold at every moment of one or more steps.

use std::time::Duration;

use anyhow::anyhow;

use crate::check::{self, Answer, Outcome, Running};
use crate::cluster::Cluster;
use crate::history::{Position, State};
use crate::recorder::Source;
use crate::scenario::check::{Checks, WrittenCheck};
use crate::wait::{Done, Failure, Stop};

const POLL: Duration = Duration::from_secs(1);
const CANARY_DEADLINE: Duration = Duration::from_secs(60);

/// The checks, and a state of their own that passes through every moment since it was opened.
pub struct Vigil<'a> {
    /// Those that have held so far. One that breaks is reported once.
    checks: Vec<Running<'a>>,
    state: State,
    from: Position,
}

impl<'a> Vigil<'a> {
    /// Before the step starts, so that its first moment is known.
    pub async fn prepare(cluster: &Cluster<'_>, checks: &Checks) -> Done {
        super::expect::refuse_secrets(cluster, checks)?;
        let sources = check::sources_of(checks.iter());
        cluster.recorder.miss_nothing_of(cluster.api(), &sources);
        cluster.recorder.catch_up(cluster.api(), &sources).await;
        let canary_starts = async {
            while !cluster.history().read(check::canary).is_met() {
                tokio::time::sleep(POLL).await;
                cluster.recorder.catch_up(cluster.api(), &[Source::Canary]).await;
            }
        };
        // One that never starts breaks the check at its first moment.
        if sources.contains(&Source::Canary) {
            let _ = tokio::time::timeout(cluster.history().pace.of(CANARY_DEADLINE), canary_starts).await;
        }
        Ok(())
    }

    /// Just after the step has started.
    pub fn open(cluster: &Cluster<'_>, checks: &'a Checks) -> Self {
        let mut state = super::expect::own_state(cluster, &check::sources_of(checks.iter()));
        state.open_window();
        Self { checks: checks.iter().map(|check| Running::new(check, &state)).collect(), from: state.position, state }
    }

    pub fn sources(&self) -> Vec<Source> {
        check::sources_of(self.checks.iter().map(|check| check.written))
    }

    /// Keeps asking for what changes in the history only when it is asked for. It never ends.
    pub async fn poll(cluster: &Cluster<'_>, mut sources: Vec<Source>) -> std::convert::Infallible {
        sources.retain(|source| source.is_polled() && !source.must_run());
        loop {
            tokio::time::sleep(cluster.history().pace.of(POLL)).await;
            cluster.recorder.catch_up(cluster.api(), &sources).await;
        }
    }

    /// Judges every moment since the last call. The history must have caught up with its sources.
    pub fn judge(&mut self, cluster: &Cluster<'_>, is_last: bool) -> Done {
        let mut broken: Vec<(&WrittenCheck, Answer)> = Vec::new();
        let mut unseen = None;
        let mut look = |state: &State, checks: &mut Vec<Running<'a>>, at_the_end: bool| {
            checks.retain(|check| {
                let (written, is_cumulative) = (check.written, check.is_cumulative());
                if check.answer.is_met() || (is_cumulative && !at_the_end) {
                    return true;
                }
                let answer = check.answer.clone();
                match answer.outcome {
                    // What must occur may still do so, until the last step ends.
                    Outcome::Pending | Outcome::Unknown if is_cumulative && !is_last => return true,
                    // A watch or a log makes up for lost time, and a question does not.
                    Outcome::Unknown if !(at_the_end && is_last || is_only_polled(written)) => return true,
                    Outcome::Unknown | Outcome::Void => {
                        unseen.get_or_insert(check::mismatch(written, &answer));
                        return true;
                    }
                    _ if is_cumulative => broken.push((written, answer)),
                    _ => broken
                        .push((written, Answer { seen: format!("at {:.1}s: {}", state.now, answer.seen), ..answer })),
                }
                false
            })
        };
        look(&self.state, &mut self.checks, false);
        for entry in cluster.history().entries_from(self.state.position) {
            self.state.apply(&entry);
            self.checks.iter_mut().for_each(|check| check.follow(&entry, &self.state));
            look(&self.state, &mut self.checks, false);
        }
        self.checks.iter_mut().for_each(|check| check.judge(&self.state));
        look(&self.state, &mut self.checks, true);

        if !broken.is_empty() {
            let reports: Vec<_> = broken.iter().map(|(check, answer)| check::mismatch(check, answer)).collect();
            let suspects = broken.into_iter().flat_map(|(_, answer)| answer.suspects).collect();
            return Err(Stop::Failed(Failure {
                message: format!("this did not hold throughout\n{}", reports.join("\n")),
                suspects,
            }));
        }
        match unseen {
            Some(report) => Err(anyhow!("it is unknown whether this held throughout\n{report}").into()),
            None if is_last => require_no_gap(&self.checks, &self.state, self.from),
            None => Ok(()),
        }
    }
}

fn is_only_polled(check: &WrittenCheck) -> bool {
    check::sources(check.check()).iter().all(Source::is_polled)
}

/// Events are still there after a gap in a watch. The states that objects passed through are not.
pub fn require_no_gap(checks: &[Running<'_>], state: &State, from: Position) -> Done {
    for source in check::sources_of(checks.iter().filter(|check| !check.is_cumulative()).map(|check| check.written)) {
        if let Source::Kind(kind) = source
            && state.has_gap(&kind.key(), from)
        {
            return Err(anyhow!(
                "the watch of {} had a gap, so it is unknown whether the checks held throughout",
                kind.kind
            )
            .into());
        }
    }
    Ok(())
}
