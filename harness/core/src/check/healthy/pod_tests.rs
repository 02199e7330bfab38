//! Which pods `healthy` holds against a cluster, and in what words.

use serde_json::{Value, json};

use crate::check::Outcome::{Met, Pending};
use crate::check::{Running, WrittenCheck};
use crate::history::{Checkup, Entry, Purpose, Record, Survey, kinds};
use crate::testing::Story;
use crate::yaml;

const HEALTHY: &str = "healthy: {}";

/// A healthy cluster in a `for`, where what is merely underway breaks nothing.
fn watched_cluster() -> Story {
    let mut story = Story::of_a_healthy_cluster();
    story.state.now = 1000.0;
    story.state.checkups.purpose = Purpose::Hold;
    story
}

fn pod_with(status: Value) -> Value {
    let mut pod = Story::pod("a", "a");
    pod["status"] = status;
    pod
}

fn waiting_pod(reason: &str, restarts: u8) -> Value {
    let container = json!({"name": "main", "restartCount": restarts, "state": {"waiting": {"reason": reason}}});
    pod_with(json!({"phase": "Pending", "containerStatuses": [container]}))
}

fn unscheduled_pod(reason: &str) -> Value {
    let condition = json!({"type": "PodScheduled", "status": "False", "reason": reason, "message": "no room"});
    pod_with(json!({"phase": "Pending", "conditions": [condition]}))
}

#[test]
fn a_pod_at_a_dead_end_breaks_a_watch_at_once() {
    for (starting, stuck, seen) in [
        (unscheduled_pod("SchedulerError"), unscheduled_pod("Unschedulable"), "no node takes it: no room"),
        (
            waiting_pod("ContainerCreating", 0),
            waiting_pod("ImagePullBackOff", 0),
            "its container main waits with ImagePullBackOff",
        ),
    ] {
        let mut story = watched_cluster();
        story.object(&starting).assert(HEALTHY, Met);
        assert_eq!(story.object(&stuck).answer(HEALTHY).seen, format!("the Pod default/a is stuck: {seen}"));
    }
}

#[test]
fn a_pods_claim_may_take_a_while_to_be_bound_and_may_not_be_lost() {
    for (volume, phase, at_once) in [
        (json!({"persistentVolumeClaim": {"claimName": "a-data"}}), "Pending", Met),
        (json!({"name": "data", "ephemeral": {}}), "Lost", Pending),
    ] {
        let mut pod = unscheduled_pod("Unschedulable");
        pod["spec"]["volumes"] = json!([volume]);
        let survey = Survey { unbound_claims: [("default/a-data".into(), phase.into())].into(), ..Survey::default() };
        let mut story = watched_cluster();
        story.add(Record::Checkup(Checkup::Survey(Ok(survey)).into())).object(&pod).assert(HEALTHY, at_once);
        let seen = story.wait(60.0).answer(HEALTHY).seen;
        assert_eq!(seen, format!("the Pod default/a needs the claim default/a-data, which is {phase}"));
    }
}

#[test]
fn a_container_that_has_ended_excuses_only_a_pod_that_never_restarts_it() {
    for (policy, state, outcome) in
        [("Never", "terminated", Met), ("Never", "running", Pending), ("Always", "terminated", Pending)]
    {
        let mut pod = pod_with(json!({"phase": "Running", "containerStatuses": [{"state": {state: {}}}]}));
        pod["spec"]["restartPolicy"] = policy.into();
        watched_cluster().object(&pod).wait(100.0).assert(HEALTHY, outcome);
    }
}

#[test]
fn a_fast_crash_loop_is_over_after_fifteen_calm_seconds() {
    let mut pod = Story::pod("a", "a");
    let container = &mut pod["status"]["containerStatuses"][0];
    container["restartCount"] = 2.into();
    container["lastState"]["terminated"] =
        json!({"startedAt": "2026-01-01T00:00:00Z", "finishedAt": "2026-01-01T00:00:01Z"});
    let mut story = watched_cluster();
    assert_eq!(story.object(&pod).wait(14.5).answer(HEALTHY).seen, "the Pod default/a is in a crash loop");
    story.wait(0.5).assert(HEALTHY, Met);
}

#[test]
fn a_watch_sees_a_workloads_pod_get_stuck_or_crash_before_the_workload_says_so() {
    let written: WrittenCheck = yaml::read(&yaml::Source::new("check", HEALTHY).documents().unwrap()[0]).unwrap();
    for mut pod in [waiting_pod("ImagePullBackOff", 0), waiting_pod("CrashLoopBackOff", 1)] {
        pod["metadata"]["ownerReferences"] = json!([{"kind": "ReplicaSet", "name": "a"}]);
        let mut state = watched_cluster().state;
        let mut running = Running::new(&written, &state);
        let entry = Entry { at: state.now, record: Record::Object { kind: kinds::POD.into(), object: pod.into() } };
        state.apply(&entry);
        running.follow(&entry, &state);
        assert_eq!(running.answer.outcome, Pending);
    }
}
