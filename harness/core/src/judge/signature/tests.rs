//! Which evidence counts for a bug, and for how long a run waits for it.

use crate::base::{TimeScale, Verdict};
use crate::history::{AuditSight, Entry, Lines, LogSource, Record, Source, State};
use crate::judge::BugMonitor;
use crate::testing::{Story, cell_with};

const DOWN: &str = "unit: {name: kubelet, state: failed}";

/// A run of one node, whose step `hop` started at second 0.
struct Run<'a> {
    bugs: BugMonitor<'a>,
    has_failed: bool,
}

/// The cell must show the bug if `is_due`, and is a control otherwise.
fn with_run(signature: &str, is_due: bool, test: impl FnOnce(&mut Run<'_>)) {
    let cell = cell_with(&format!(
        "matrix: {{first: [true, false]}}, steps: [{{name: hop, exec: a}}, exec: b],
         bug: {{when: {{first: {is_due}}}, at: hop, signature: [{signature}]}}"
    ))
    .unwrap();
    let mut run = Run { bugs: BugMonitor::new(&cell, TimeScale::USUAL), has_failed: false };
    let (node, units) = ("server-1".to_owned(), vec!["kubelet".into()]);
    run.add(0.0, Record::NodeAdded { hostname: node.clone(), node, role: Default::default(), units, hosts: [].into() });
    test(run.kubelet(0.0, "active").add(0.0, Record::StepStarted { number: 1, name: Some("hop".into()) }));
}

impl Run<'_> {
    fn add(&mut self, at: f64, record: Record) -> &mut Self {
        self.bugs.feed(&Entry { at, record });
        self
    }

    fn tick(&mut self, at: f64) -> &mut Self {
        self.add(at, Record::Tick {})
    }

    fn kubelet(&mut self, at: f64, active: &str) -> &mut Self {
        let (node, unit) = ("server-1".into(), "kubelet".into());
        self.add(at, Record::Unit { node, unit, active: active.into(), sub: "-".into() })
    }

    fn log(&mut self, at: f64, text: &str) -> &mut Self {
        self.add(at, Record::Lines(Lines::new("server-1".into(), LogSource::Unit("kubelet".into()), text.into())))
    }

    fn end_step(&mut self, at: f64, error: Option<&str>) -> &mut Self {
        self.has_failed = error.is_some();
        self.add(at, Record::StepEnded { number: 1, error: error.map(Into::into), failure: None })
    }

    fn verdict(&self) -> Verdict {
        self.bugs.decide(self.has_failed.then_some(Some("hop")).as_slice(), &State::default()).verdict
    }
}

#[test]
fn a_run_waits_thirty_seconds_for_evidence_that_trails_the_failure() {
    for (at, verdict) in [(40.0, Verdict::Reproduced), (40.5, Verdict::Failed)] {
        with_run(DOWN, true, |run| {
            assert!(run.bugs.is_watching() && run.bugs.trailing_sources().is_none());
            run.end_step(10.0, Some("boom")).tick(40.0);
            assert!(run.bugs.awaits_evidence());
            assert_eq!(run.bugs.trailing_sources(), Some(vec![Source::Nodes]));
            assert_eq!(run.kubelet(at, "failed").verdict(), verdict);
            assert!(!run.bugs.awaits_evidence());
        });
    }
}

#[test]
fn a_run_does_not_wait_for_evidence_that_could_change_nothing() {
    for error in [None, Some("something else")] {
        with_run(&format!("error: boom, {DOWN}"), true, |run| {
            assert!(!run.end_step(1.0, error).bugs.awaits_evidence())
        });
    }
    with_run(DOWN, true, |run| assert!(!run.end_step(1.0, None).bugs.awaits_evidence()));
    with_run(DOWN, false, |run| assert!(!run.end_step(1.0, None).bugs.awaits_evidence()));
    assert!(!BugMonitor::new(&cell_with("steps: [exec: a]").unwrap(), TimeScale::USUAL).is_watching());
}

#[test]
fn what_follows_the_next_action_is_no_evidence() {
    with_run(DOWN, true, |run| {
        run.end_step(1.0, Some("boom")).add(2.0, Record::StepStarted { number: 2, name: None });
        assert_eq!(run.kubelet(3.0, "failed").verdict(), Verdict::Failed);
    });
}

#[test]
fn a_control_fails_only_once_the_whole_signature_has_lasted_five_seconds() {
    for (until, verdict) in [(14.5, Verdict::Passed), (15.0, Verdict::Failed)] {
        with_run(DOWN, false, |run| {
            run.kubelet(1.0, "failed").end_step(10.0, None).tick(until);
            assert_eq!(run.bugs.awaits_evidence(), verdict == Verdict::Passed);
            assert_eq!(run.kubelet(until, "active").verdict(), verdict);
        });
    }
}

#[test]
fn a_state_need_hold_only_once_and_an_absence_must_hold_in_the_end() {
    with_run(&format!("{DOWN}, logs: {{unit: kubelet, absent: recovered}}"), true, |run| {
        run.log(1.0, "starting").kubelet(2.0, "failed").kubelet(3.0, "active").end_step(4.0, Some("boom"));
        assert_eq!(run.verdict(), Verdict::Reproduced);
        assert_eq!(run.log(5.0, "recovered").verdict(), Verdict::Failed);
    });
}

#[test]
fn a_pass_is_an_error_if_enforcement_was_switched_off() {
    let cell = cell_with("steps: [exec: a]").unwrap();
    for (sight, verdict) in [(AuditSight::Reading, Verdict::Passed), (AuditSight::Unenforced, Verdict::Error)] {
        let mut story = Story::new();
        story.add(Record::Audit { node: "server-1".into(), sight });
        assert_eq!(BugMonitor::new(&cell, TimeScale::USUAL).decide(&[], &story.state).verdict, verdict);
    }
}

#[test]
fn a_control_that_fails_quotes_the_evidence() {
    with_run(DOWN, false, |run| {
        run.kubelet(1.0, "failed").end_step(10.0, None).tick(15.0);
        let told = run.bugs.decide(&[], &State::default()).message.unwrap();
        assert!(told.contains("kubelet") && told.contains("server-1"), "{told}");
    });
}
