//! How `healthy` weighs workloads, Jobs and a checkup that could not be made, and what it tells first.

use serde_json::{Value, json};

use crate::base::labels::{CHART_JOB_PREFIX, suc};
use crate::check::Outcome::{Met, Pending, Unknown, Void};
use crate::history::{Checkup, Pods, Purpose, Record};
use crate::testing::Story;

const HEALTHY: &str = "healthy: {}";

fn named(kind: &str, name: &str, mut rest: Value) -> Value {
    rest["kind"] = kind.into();
    for (key, value) in [("name", name), ("uid", name), ("namespace", "default")] {
        rest["metadata"][key] = value.into();
    }
    rest
}

fn owned_by(kind: &str, name: &str, mut object: Value) -> Value {
    object["metadata"]["ownerReferences"] = json!([{"kind": kind, "name": name, "uid": name}]);
    object
}

fn starting_pod() -> Value {
    named("Pod", "new", json!({"status": {"phase": "Pending"}}))
}

#[test]
fn a_rollout_that_waits_for_a_person_needs_only_its_pods_to_be_ready() {
    for (mut spec, outcome) in [
        (json!({}), Pending),
        (json!({"paused": true}), Met),
        (json!({"updateStrategy": {"type": "OnDelete"}}), Met),
        (json!({"updateStrategy": {"rollingUpdate": {"partition": 1}}}), Met),
    ] {
        spec["replicas"] = 2.into();
        let with_ready = |ready: u8| {
            let status = json!({"replicas": 2, "updatedReplicas": 1, "readyReplicas": ready});
            named("StatefulSet", "a", json!({"spec": spec, "status": status}))
        };
        let mut story = Story::of_a_healthy_cluster();
        story.object(&with_ready(2)).assert(HEALTHY, outcome);
        story.object(&with_ready(1)).assert(HEALTHY, Pending);
    }
}

#[test]
fn a_job_may_run_on_unless_it_installs_a_chart_or_upgrades_a_node() {
    for (name, labels, outcome) in [
        ("a".to_owned(), json!({}), Met),
        (format!("{CHART_JOB_PREFIX}a"), json!({}), Pending),
        ("a".to_owned(), json!({suc::PLAN_LABEL: "hop"}), Pending),
    ] {
        let job = named("Job", &name, json!({"metadata": {"labels": labels}}));
        let pod = owned_by("Job", &name, Story::pod("worker", "worker"));
        Story::of_a_healthy_cluster().object(&job).object(&pod).assert(HEALTHY, outcome);
    }
}

#[test]
fn excepting_a_deployment_excuses_its_pods() {
    let mut story = Story::of_a_healthy_cluster();
    story.object(&named("Deployment", "a", json!({})));
    story.object(&owned_by("Deployment", "a", named("ReplicaSet", "a-1", json!({}))));
    story.object(&owned_by("ReplicaSet", "a-1", starting_pod())).assert(HEALTHY, Pending);
    story.assert("healthy: {except: deployment/default/a}", Met);
    story.assert("healthy: {except: replicaset/default/a-1}", Met);
}

#[test]
fn what_is_broken_is_told_before_what_is_underway() {
    let labels = json!({"owner": "helm", "name": "app", "version": "1", "status": "failed"});
    let mut story = Story::of_a_healthy_cluster();
    story.object(&named("Job", "a", json!({}))).object(&named("Secret", "a", json!({"metadata": {"labels": labels}})));
    let seen = story.answer(HEALTHY).seen;
    assert!(seen.starts_with("the release default/app") && seen.ends_with("has not completed"), "{seen}");
}

#[test]
fn a_checkup_that_could_not_be_made_can_be_made_up_for_only_outside_a_throughout() {
    for (purpose, pods, outcome) in [(Purpose::Wait, Pods::New, Unknown), (Purpose::Throughout, Pods::Standing, Void)] {
        let mut story = Story::of_a_healthy_cluster();
        story.state.checkups.purpose = purpose;
        let round = Checkup::Round { pods, round: Some(Err("refused".into())) };
        story.add(Record::Checkup(round.into())).assert(HEALTHY, outcome);
    }
}
