//! A cell's steps, one after another. This acts and observes, and the judge says what that comes to.

use std::sync::Arc;
use std::time::Duration;

use hopcheck_core::base::Verdict;
use hopcheck_core::check::{self, Checks};
use hopcheck_core::history::{Acted, Done, PhaseKind, Position, Record, Source, State};
use hopcheck_core::judge::{BugMonitor, Expect, Judge, Next};
use hopcheck_core::scenario::step::Action;

use super::{Keep, Turn};
use crate::cluster::Session;
use crate::step::{self, Context, Poller};

const PREPARATION_DEADLINE: Duration = Duration::from_secs(300);
const CANARY_DEADLINE: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_secs(1);
/// How often an outage that outlasts its step is looked at.
const OVERTIME_POLL: Duration = Duration::from_millis(200);

/// Runs the steps, and records their verdict.
pub async fn run(context: Context<'_>, keep: &Keep, turn: &Turn) -> Verdict {
    let session = context.session;
    // A signature may be about any moment, so its sources are watched from the start.
    let signatures = check::sources_of(context.cell.signature_checks());
    session.recorder.miss_nothing_of(session.api(), &signatures);
    catch_up_with_all(session, &signatures).await;

    let judge = Judge::new(context.cell, &session.waiter.rules, keep.after_step.as_deref());
    let mut next = judge.first();
    let bugs = BugMonitor::new(context.cell, session.waiter.rules.time_scale);
    let mut steps = Steps { context, session, judge, fed: 0, bugs, bugs_fed: 0 };
    let verdict = loop {
        match next {
            Next::Step(index) => {
                // Nodes that boot beside a probe could lengthen the outage that it measures.
                if index + 1 == context.cell.steps().count() && steps.judge.timetable.running_in(index).is_empty() {
                    turn.is_ending();
                }
                next = steps.run_step(index).await;
            }
            Next::Conclude => break steps.conclude().await,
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
    bugs: BugMonitor<'a>,
    bugs_fed: Position,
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
        self.follow_past_the_end(&acted).await;
        let ended = self.judge.close_step(&acted);
        // A failure that the step allows is looked into as well, for `hopcheck judge` with a stricter scenario.
        if let Record::StepEnded { failure: Some(failure), .. } = &ended.record {
            self.session.inquire(failure).await;
        }
        if let (Err(_), Ok(nodes)) = (&ended.result, self.context.nodes()) {
            nodes.until_all_are_on().await;
        }
        self.remove_canary(index).await;
        let (records, next) = history.record_and_read(ended.record, |state| self.judge.count(ended.result, state));
        records.into_iter().for_each(|record| history.record(record));
        if matches!(next, Next::Step(_)) {
            self.await_evidence().await;
        }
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

        if matches!(step.action, Action::Watch(_)) {
            step::record_start_of_watch(self.context).await?;
        }
        session.waiter.doing("what the step is judged by could not be observed");
        let of_step = step.checks().filter(|check| !step.throughout.iter().any(|own| std::ptr::eq(own, *check)));
        let asked = check::sources_of(of_step.chain(self.context.cell.signature_checks()));
        let watched = self.judge.timetable.watched_in(index);
        session.recorder.checkups.begin_step(session.api(), session.history(), &watched, &asked).await;
        let running = self.judge.timetable.running_in(index);
        session.recorder.keep_running(session.api(), &running, &step::vantages(self.context)).await?;
        let windows: Vec<_> =
            [&step.throughout].into_iter().chain(opening).filter(|checks| !checks.is_empty()).collect();
        for checks in &windows {
            self.prepare_throughout(checks).await;
        }
        let baseline = self.judge.timetable.baseline_before(index);
        // Otherwise no time has passed since the last catch-up.
        if !running.is_empty() || !windows.is_empty() || !baseline.is_empty() {
            catch_up_with_all(session, &baseline).await;
        }
        Ok(())
    }

    async fn prepare_throughout(&self, checks: &Checks) {
        let session = self.session;
        let sources = check::sources_of(checks.iter());
        session.recorder.miss_nothing_of(session.api(), &sources);
        session.catch_up(&sources).await;
        let canary_starts = async {
            while !session.history().read(|state| check::are_ready_to_watch(checks, state)) {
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
        // Checks that hold from the start must also hold while the faults are going on.
        if step.hold.is_some() && !step.faults.is_empty() {
            self.feed_expectation_while(true, |expect| expect.may_soon_hold()).await;
        }
        let action = async {
            match step.action {
                Action::Expect(_) => {
                    self.feed_expectation_while(step.hold.is_some(), |expect| expect.result().is_none()).await
                }
                _ => step::perform(context, step).await?,
            }
            Ok(())
        };
        tokio::select! {
            acted = step::with_faults(context, step, action) => acted,
            never = step::keep_polling(session, &watched) => match never {},
        }
    }

    /// Drives the wait of an `expect`, if the step is one. The judge keeps its result.
    async fn feed_expectation_while(&mut self, holds: bool, goes_on: fn(&Expect<'_>) -> bool) {
        let session = self.session;
        let mut poller = Poller::new(session);
        while let Some(expect) = self.judge.expect().filter(|expect| goes_on(expect)) {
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

    /// Goes on observing while a `throughout` that ends with this step is undecided, as in an open outage.
    async fn follow_past_the_end(&mut self, acted: &Acted) {
        let session = self.session;
        let mut was_followed = false;
        while let sources @ [_, ..] = &self.judge.followed(acted)[..] {
            session.waiter.doing(format!("following {} past the end of the step", sources[0]));
            tokio::time::sleep(OVERTIME_POLL).await;
            session.catch_up(sources).await;
            self.feed_until(session.history().tick());
            was_followed = true;
        }
        if was_followed {
            catch_up_with_all(session, &[]).await;
        }
    }

    /// Removes the canary's pods once nothing reads them, so that the next check of it starts new ones.
    async fn remove_canary(&self, index: usize) {
        let keeps_standing = self.judge.timetable.watched_after(index).contains(&Source::Canary);
        self.session.recorder.checkups.end(self.session.api(), self.session.history(), keeps_standing).await;
    }

    /// Brings in what the signatures of the bugs at earlier steps read, and waits while more of that could matter.
    async fn await_evidence(&mut self) {
        self.feed_bugs();
        while let Some(sources) = self.bugs.trailing_sources() {
            catch_up_with_all(self.session, &sources).await;
            self.feed_bugs();
            if !self.bugs.awaits_evidence() {
                return;
            }
            self.session.waiter.doing("waiting for the evidence of a bug's signature");
            tokio::time::sleep(POLL).await;
        }
    }

    fn feed_bugs(&mut self) {
        if self.bugs.is_watching() {
            let history = self.session.history();
            let end = history.tick();
            history.entries(self.bugs_fed..end).for_each(|entry| self.bugs.feed(&entry));
            self.bugs_fed = end;
        }
    }

    /// Finds the verdict, and records it.
    async fn conclude(&mut self) -> Verdict {
        let history = self.session.history();
        self.session.catch_up(&[Source::Nodes]).await;
        self.await_evidence().await;
        let decision = history.read(|state| self.bugs.decide(&self.judge.failed_steps, state));
        let verdict = decision.verdict;
        decision.records().for_each(|record| history.record(record));
        verdict
    }
}
