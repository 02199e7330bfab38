//! A cell's steps, one after another. This acts and observes, and the judge says what that comes to.

use std::sync::Arc;
use std::time::{Duration, Instant};

use hopcheck_core::base::Verdict;
use hopcheck_core::check::{self, Checks};
use hopcheck_core::history::{Acted, Done, PhaseKind, Position, Record, Source, State};
use hopcheck_core::judge::{BugMonitor, Judge, Next, refuse_secrets};
use hopcheck_core::scenario::step::Action;

use super::Keep;
use crate::cluster::Session;
use crate::step::{self, Context, Poller};

/// How long the evidence of an expected bug may trail its step's failure.
const SIGNATURE_GRACE: Duration = Duration::from_secs(30);
const PREPARATION_DEADLINE: Duration = Duration::from_secs(300);
const CANARY_DEADLINE: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_secs(1);

/// Runs the steps, and records their verdict.
pub async fn run(context: Context<'_>, keep: &Keep) -> Verdict {
    let session = context.session;
    // A signature may be about any moment, so its sources are watched from the start.
    let signatures = check::sources_of(context.cell.signature_checks());
    session.recorder.miss_nothing_of(session.api(), &signatures);
    catch_up_with_all(session, &signatures).await;

    let judge = Judge::new(context.cell, &session.waiter.rules, keep.after_step.as_deref());
    let mut next = judge.first();
    let mut steps = Steps { context, session, judge, fed: 0 };
    let verdict = loop {
        match next {
            Next::Step(index) => next = steps.run_step(index).await,
            Next::Conclude => break steps.conclude(&signatures).await,
            Next::Concluded(verdict) => return verdict,
        }
    };
    // A cluster that `up` stopped at a step is wanted as that step left it.
    if keep.cluster && keep.after_step.is_none() && step::has_standing_faults(context) {
        let undo = session.waiter.within(PREPARATION_DEADLINE, step::undo_standing_faults(context));
        if session.history().phase(PhaseKind::Undo, "undo the faults", undo).await.is_err() {
            session.history().warn("the kept cluster has not recovered from its faults".into());
        }
    }
    verdict
}

/// Catches up with these sources, the logs, and every kind that is in sight.
///
/// This is done between steps, so that what was logged before a step never counts as logged since it, and so that
/// `hopcheck judge` can try checks that the scenario did not have.
async fn catch_up_with_all(session: &Session<'_>, sources: &[Source]) {
    session.catch_up(&[sources, &session.recorder.sources_in_sight()].concat()).await;
}

struct Steps<'a> {
    context: Context<'a>,
    session: &'a Session<'a>,
    judge: Judge<'a>,
    /// The judge has been fed the history up to here.
    fed: Position,
}

impl Steps<'_> {
    async fn run_step(&mut self, index: usize) -> Next {
        let history = self.session.history();
        history.record(self.judge.phase_started(index));
        let prepared = self.session.waiter.within(PREPARATION_DEADLINE, self.prepare(index)).await;

        let state = history.record_and_read(self.judge.step_started(index), State::clone);
        self.feed_until(state.position);
        self.judge.open_step(index, &state);
        drop(state);

        let acted = match prepared {
            Ok(()) => self.act(index).await,
            Err(stop) => Acted { preparation: Some(stop), ..Acted::default() },
        };
        history.record(Record::StepActed(Arc::new(acted.clone())));

        self.observe_end(index).await;
        self.feed_until(history.tick());
        let ended = self.judge.close_step(&acted);
        self.remove_canary(index).await;
        let (records, next) = history.record_and_read(ended.record, |state| self.judge.count(ended.result, state));
        records.into_iter().for_each(|record| history.record(record));
        next
    }

    fn feed_until(&mut self, end: Position) {
        if self.judge.is_watching() {
            self.session.history().entries(self.fed..end).for_each(|entry| self.judge.feed(&entry));
        }
        self.fed = end;
    }

    /// Starts what the step is judged by, so that its first moment is known.
    async fn prepare(&self, index: usize) -> Done {
        let session = self.session;
        let step = self.judge.step(index);
        let opening = self.judge.timetable.opening_at(index);
        let of_scenario = opening.into_iter().flat_map(|checks| checks.iter());
        refuse_secrets(step.checks().chain(of_scenario), &session.history().redactor)?;

        session.waiter.doing("what the step is judged by could not be observed");
        let running = self.judge.timetable.running_in(index);
        session.recorder.keep_running(session.api(), &running, &step::vantages(self.context)).await?;
        let windows: Vec<_> =
            [&step.throughout].into_iter().chain(opening).filter(|checks| !checks.is_empty()).collect();
        for checks in &windows {
            self.prepare_throughout(checks).await;
        }
        // Otherwise no time has passed since the last catch-up.
        if !running.is_empty() || !windows.is_empty() {
            catch_up_with_all(session, &[]).await;
        }
        Ok(())
    }

    async fn prepare_throughout(&self, checks: &Checks) {
        let session = self.session;
        let sources = check::sources_of(checks.iter());
        session.recorder.miss_nothing_of(session.api(), &sources);
        session.catch_up(&sources).await;
        let canary_starts = async {
            while !session.history().read(check::canary).is_met() {
                tokio::time::sleep(POLL).await;
                session.catch_up(&[Source::Canary]).await;
            }
        };
        // A canary that never starts breaks the check at its first moment.
        if sources.contains(&Source::Canary) {
            let _ = tokio::time::timeout(session.history().time_scale.of(CANARY_DEADLINE), canary_starts).await;
        }
    }

    /// Takes the step's action, with its faults, while its `throughout` is sampled.
    async fn act(&mut self, index: usize) -> Acted {
        let context = self.context;
        let session = self.session;
        let step = self.judge.step(index);
        let watched = self.judge.timetable.watched_in(index);
        let action = async {
            match step.action {
                Action::Expect(_) => self.await_expectation(step.hold.is_some()).await,
                _ => step::perform(context, step).await?,
            }
            Ok(())
        };
        tokio::select! {
            acted = step::with_faults(context, step, action) => acted,
            never = step::keep_polling(session, &watched) => match never {},
        }
    }

    /// Feeds the judge until the wait of an `expect` has ended. The judge keeps its result.
    async fn await_expectation(&mut self, holds: bool) {
        let session = self.session;
        let mut poller = Poller::new(session);
        while let Some(expect) = self.judge.expect().filter(|expect| expect.result().is_none()) {
            if holds {
                session.recorder.miss_nothing_of(session.api(), expect.sources());
            }
            expect.status().into_iter().for_each(|answer| session.waiter.note(answer));
            poller.next(expect).await;
            self.feed_until(session.history().tick());
        }
    }

    /// Brings in all that the step's `throughout` reads, and all that later checks compare with its end.
    async fn observe_end(&self, index: usize) {
        let timetable = &self.judge.timetable;
        let mut probes = timetable.running_in(index);
        probes.retain(|source| matches!(source, Source::Probe(_)));
        catch_up_with_all(self.session, &[timetable.watched_in(index), timetable.baseline_of(index), probes].concat())
            .await;
    }

    /// Removes the canary's pods once nothing reads them, so that the next check of it starts new ones.
    async fn remove_canary(&self, index: usize) {
        let timetable = &self.judge.timetable;
        let used = [timetable.watched_in(index), check::sources_of(self.judge.step(index).checks())].concat();
        if used.contains(&Source::Canary) && !timetable.watched_after(index).contains(&Source::Canary) {
            self.session.recorder.remove_canary(self.session.api()).await;
        }
    }

    /// Finds the verdict, and waits a little for the rest of a bug's signature.
    async fn conclude(&self, signatures: &[Source]) -> Verdict {
        let history = self.session.history();
        let began = Instant::now();
        let mut bugs = BugMonitor::new(self.context.cell);
        let mut fed = 0;
        loop {
            self.session.catch_up(&[signatures, &[Source::Nodes]].concat()).await;
            let end = history.tick();
            if bugs.is_watching() {
                history.entries(fed..end).for_each(|entry| bugs.feed(&entry));
            }
            fed = end;
            let decision = history.read(|state| bugs.decide(&self.judge.failed_steps, state));
            if !decision.may_yet_reproduce || began.elapsed() >= history.time_scale.of(SIGNATURE_GRACE) {
                let verdict = decision.verdict;
                history.record(decision.record());
                return verdict;
            }
            tokio::time::sleep(POLL).await;
        }
    }
}
