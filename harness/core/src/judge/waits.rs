//! The timing of an `expect`: when it asks for a catch-up, lets faults start, passes and gives up.

mod endings;

use serde_json::{Value, json};

use super::{Expect, Rules};
use crate::base::TimeScale;
use crate::history::{Entry, Lines, LogSource, Record, Standing, kinds};
use crate::scenario::ScenarioFile;
use crate::testing::Story;
use crate::yaml::Source;

const READY: &str = "expect: {pods: {name: web, state: ready}}";

/// A wait that began at second 0, and has not looked yet.
struct Wait<'a>(Expect<'a>);

fn with_wait(step: &str, story: &Story, test: impl FnOnce(Wait<'_>)) {
    let text = format!("{{hopcheck: 1, name: x, cluster: {{version: 1.33.4, agents: 1}}, steps: [{{{step}}}]}}");
    let cell = ScenarioFile::parse(Source::new("x.yaml", &text)).unwrap().cells(&Default::default()).unwrap().remove(0);
    let rules = Rules::of(&cell, &[], TimeScale::USUAL).unwrap();
    let (_, step) = cell.steps().next().unwrap();
    let crate::scenario::step::Action::Expect(checks) = &step.action else { panic!("the step is no `expect`") };
    test(Wait(Expect::new(checks, Some(step.deadline(2)), step.hold, story.state.clone(), &rules)));
}

impl Wait<'_> {
    fn add(&mut self, at: f64, record: Record) -> &mut Self {
        self.0.feed(&Entry { at, record });
        self
    }

    fn tick(&mut self, at: f64) -> &mut Self {
        self.add(at, Record::Tick {})
    }

    /// Catches up with all that the wait reads, and judges it.
    fn look(&mut self, at: f64) -> &mut Self {
        let sources = self.0.sources().to_vec();
        self.add(at, Record::CaughtUp { sources, asked: at }).tick(at)
    }

    fn pod(&mut self, at: f64, pod: Value) -> &mut Self {
        self.add(at, Record::Object { kind: kinds::POD.into(), object: pod.into() })
    }

    /// Nothing while it goes on, and then `passed` or its error.
    fn told(&self) -> String {
        match self.0.result() {
            None => String::new(),
            Some(Ok(())) => "passed".into(),
            Some(Err(stop)) => stop.to_string(),
        }
    }
}

fn web(is_ready: bool) -> Value {
    let mut pod = Story::pod("web", "web");
    pod["spec"]["restartPolicy"] = "Always".into();
    pod["spec"]["containers"] = json!([{"name": "main"}]);
    pod["status"]["conditions"][0]["status"] = if is_ready { "True" } else { "False" }.into();
    pod
}

#[test]
fn a_check_is_not_shown_as_held_before_it_has_held_for_all_its_time() {
    with_wait(&format!("{READY}, for: 10s"), &Story::new(), |mut wait| {
        let standing = |wait: &mut Wait<'_>| wait.0.sightings()[0].standing;
        assert_eq!(standing(&mut wait), Standing::Unknown);
        assert_eq!(standing(wait.pod(0.5, web(true)).look(1.0).look(5.0)), Standing::Unknown);
        let held = &wait.look(11.0).0.sightings()[0];
        assert_eq!((held.standing, held.from, held.at), (Standing::Held, Some(1.0), 11.0));
    });
}

#[test]
fn readiness_counts_once_it_has_outlasted_a_flicker() {
    with_wait(READY, &Story::new(), |mut wait| {
        wait.look(0.5).pod(1.0, web(true)).pod(1.5, web(false)).look(4.0);
        assert_eq!(wait.told(), "");
        wait.pod(5.0, web(true)).pod(5.5, Story::pod("other", "other"));
        assert!(!wait.0.needs_catch_up(6.9) && wait.0.needs_catch_up(7.0));
        assert_eq!(wait.tick(7.0).told(), "");
        assert_eq!(wait.look(7.0).told(), "passed");
    });
}

#[test]
fn a_probed_pod_is_trusted_at_once_unless_it_or_its_kubelet_has_restarted() {
    let probed = |restarts: u8| {
        let mut pod = web(true);
        pod["spec"]["containers"] = json!([{"name": "main", "readinessProbe": {}}]);
        pod["status"]["containerStatuses"][0]["restartCount"] = restarts.into();
        pod
    };
    let told =
        |story: &Story, expected: &str| with_wait(READY, story, |mut wait| assert_eq!(wait.look(0.5).told(), expected));
    told(Story::new().object(&probed(0)), "passed");
    told(Story::new().object(&probed(1)), "");
    told(
        Story::new().object(&probed(0)).unit("server-1", "kubelet", "inactive").unit("server-1", "kubelet", "active"),
        "",
    );
}

#[test]
fn a_hold_passes_only_once_its_end_has_been_seen() {
    with_wait(&format!("{READY}, for: 10s"), Story::new().object(&web(true)), |mut wait| {
        wait.look(1.0);
        assert!(!wait.0.needs_catch_up(10.9) && wait.0.needs_catch_up(11.0));
        assert_eq!(wait.tick(11.0).told(), "");
        assert_eq!(wait.look(11.0).told(), "passed");
    });
    with_wait(&format!("{READY}, for: 10s"), Story::new().object(&web(true)), |mut wait| {
        wait.look(2.0).look(8.0).0.cut_off(9.0, false);
        assert!(wait.told().contains("recorded only 6.0s"), "{}", wait.told());
    });
}

#[test]
fn faults_wait_for_a_hold_that_may_soon_begin() {
    for (within, patience) in [("20s", 10.0), ("10m", 30.0)] {
        with_wait(&format!("{READY}, for: 5s, within: {within}"), &Story::new(), |mut wait| {
            assert!(wait.0.may_soon_hold());
            assert!(wait.look(patience - 1.0).0.may_soon_hold());
            assert!(!wait.look(patience).0.may_soon_hold());
        });
    }
    with_wait(&format!("{READY}, for: 5s"), Story::new().object(&web(true)), |mut wait| {
        assert!(!wait.look(1.0).0.may_soon_hold());
    });
}

#[test]
fn an_absence_waits_for_the_lines_that_were_on_their_way() {
    let mut story = Story::new();
    story.unit_logs("server-1", "kubelet", "fine");
    with_wait("expect: {logs: {unit: kubelet, absent: panic}}", &story, |mut wait| {
        wait.add(1.0, Record::CaughtUp { sources: vec![crate::history::Source::Nodes], asked: 0.5 });
        assert_eq!(wait.tick(1.0).tick(1.1).told(), "");
        let late = Lines::new("server-1".into(), LogSource::Unit("kubelet".into()), "panic".into());
        assert!(wait.add(1.2, Record::Lines(late)).look(1.3).told().contains("1 line"));
    });
}

#[test]
fn a_wait_gives_up_on_a_hopeless_pod_after_ten_seconds() {
    let mut failed = web(false);
    failed["status"]["phase"] = "Failed".into();
    failed["status"]["containerStatuses"][0]["state"] = json!({"terminated": {"exitCode": 1}});
    with_wait(READY, Story::new().object(&failed), |mut wait| {
        assert_eq!(wait.look(1.0).look(10.9).told(), "");
        assert!(!wait.0.may_soon_hold());
        assert!(wait.look(11.0).told().starts_with("this will not come right by itself"));
    });
}

#[test]
fn a_wait_says_what_it_is_waiting_for() {
    with_wait(&format!("{READY}, for: 10s"), Story::new().object(&web(false)), |mut wait| {
        assert!(wait.look(1.0).0.status().unwrap().seen.contains("web"));
        assert_eq!(wait.pod(2.0, web(true)).0.status().unwrap().seen, "holding for 10s");
    });
}

#[test]
fn a_wait_that_is_cut_off_says_how_much_of_it_was_recorded() {
    with_wait(&format!("{READY}, within: 1m"), &Story::new(), |mut wait| {
        let warning = wait.look(2.0).0.cut_off(9.0, false).unwrap();
        assert!(warning.contains("holds 7.0s of the 1m"), "{warning}");
    });
}
