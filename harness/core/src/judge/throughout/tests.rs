use serde_json::json;

use super::ThroughoutMonitor;
use crate::base::TimeScale;
use crate::history::{CheckList, Entry, Lines, LogSource, Record, Sight, Standing, Stop, kinds};
use crate::testing::Story;
use crate::yaml;

/// A window that opened at second 0.
struct Window<'a>(ThroughoutMonitor<'a>);

fn with_window(check: &str, test: impl FnOnce(Window<'_>)) {
    let checks = yaml::read(&yaml::Source::new("check", check).documents().unwrap()[0]).unwrap();
    test(Window(ThroughoutMonitor::open(&checks, Story::new().state)));
}

impl Window<'_> {
    fn add(&mut self, at: f64, record: Record) -> &mut Self {
        self.0.feed(&Entry { at, record });
        self
    }

    fn kubelet(&mut self, at: f64, active: &str) -> &mut Self {
        let (node, unit) = ("server-1".into(), "kubelet".into());
        self.add(at, Record::Unit { node, unit, active: active.into(), sub: "-".into() })
    }

    fn log(&mut self, at: f64, text: &str) -> &mut Self {
        self.add(at, Record::Lines(Lines::new("server-1".into(), LogSource::Unit("kubelet".into()), text.into())))
    }

    fn sight(&mut self, at: f64, kind: &str, sight: Sight) -> &mut Self {
        self.add(at, Record::Sight { kind: kind.into(), sight })
    }

    fn close(&mut self) -> &mut Self {
        self.0.close(TimeScale::USUAL);
        self
    }

    /// Ends a step, which must be told as `held`, or as `failed` or `unknown` with a message that has these words.
    #[track_caller]
    fn assert_step(&mut self, outcome: &str, words: &str) -> &mut Self {
        let (found, told) = match self.0.end_step() {
            Ok(()) => ("held", String::new()),
            Err(Stop::Failed(failure)) => ("failed", failure.to_string()),
            Err(stop) => ("unknown", stop.to_string()),
        };
        assert!(found == outcome && told.contains(words), "{found}: {told}");
        // The evidence must say no more than the verdict does.
        let standing = self.0.sightings(CheckList::Throughout)[0].standing;
        assert!(found == "held" || standing == if found == "failed" { Standing::Unmet } else { Standing::Unknown });
        self
    }
}

#[test]
fn a_state_that_breaks_for_a_moment_is_told_once_with_that_moment() {
    with_window("unit: {state: active}", |mut window| {
        window.kubelet(2.0, "failed").kubelet(3.0, "active");
        window.assert_step("failed", "seen at 2.0s: kubelet on server-1: failed").close().assert_step("held", "");
    });
}

#[test]
fn a_line_that_must_be_absent_fails_the_step_that_logs_it() {
    with_window("logs: {unit: kubelet, absent: panic}", |mut window| {
        window.log(1.0, "fine").assert_step("held", "").log(2.0, "panic").assert_step("failed", "seen 1 line:");
    });
}

#[test]
fn a_line_that_must_occur_has_until_the_last_step_ends() {
    for (line, outcome) in [("ready", "held"), ("other", "failed")] {
        with_window("logs: {unit: kubelet, message: ready}", |mut window| {
            window.assert_step("held", "").log(2.0, line).close().assert_step(outcome, "");
        });
    }
}

#[test]
fn a_watch_that_breaks_off_must_resume_with_nothing_lost() {
    let blind = Sight::Blind("cut".into());
    for (next, outcome, words) in [
        (Sight::Resumed, "held", ""),
        (Sight::Listed, "unknown", "the watch of node had a gap"),
        (blind.clone(), "unknown", "no node can be seen"),
    ] {
        with_window("nodes: {state: ready}", |mut window| {
            window.sight(1.0, kinds::NODE, blind.clone()).assert_step("held", "");
            window.sight(3.0, kinds::NODE, next).close().assert_step(outcome, words);
        });
    }
}

#[test]
fn what_is_unproven_at_the_end_gets_ten_more_seconds() {
    for (at, outcome, words) in [(9.5, "held", ""), (10.0, "failed", "followed past the end of its time")] {
        with_window("pods: {namespace: late, count: 0}", |mut window| {
            window.sight(0.0, kinds::NAMESPACE, Sight::Listed).close().add(at, Record::Tick {});
            let object = json!({"kind": "Namespace", "metadata": {"name": "late"}}).into();
            window.add(at, Record::Object { kind: kinds::NAMESPACE.into(), object }).add(at, Record::Tick {});
            window.assert_step(outcome, words);
        });
    }
}
