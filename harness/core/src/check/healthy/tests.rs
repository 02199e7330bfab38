//! What time and `except` do to `healthy`. Each test adds to the moment at which a real cluster was healthy.

use serde_json::{Value, json};

use crate::check::Outcome::{Met, Pending, Unknown};
use crate::history::{Checkup, External, Pods, Purpose, Record};
use crate::scenario::ScenarioFile;
use crate::testing::Story;
use crate::yaml::{Invalid, Source};

const HEALTHY: &str = "healthy: {}";

fn healthy_cluster() -> Story {
    let mut story = Story::of_a_healthy_cluster();
    story.wait(100.0).assert(HEALTHY, Met);
    story
}

fn starting_pod() -> Value {
    let mut pod = Story::pod("new", "new");
    pod["status"] = json!({"phase": "Pending"});
    pod
}

/// A pod that runs again after this many crashes, the last of them after a run of this many seconds.
fn crashed_pod(crashes: i64, seconds: i64) -> Value {
    let time = |second: i64| jiff::Timestamp::from_second(crashes * 1000 + second).unwrap().to_string();
    let mut pod = Story::pod("looping", "looping");
    let container = &mut pod["status"]["containerStatuses"][0];
    container["restartCount"] = crashes.into();
    container["lastState"] =
        json!({"terminated": {"reason": "Error", "startedAt": time(0), "finishedAt": time(seconds)}});
    pod
}

#[test]
fn what_is_underway_holds_up_a_wait_and_breaks_a_watch_only_once_it_stalls() {
    let job = json!({"kind": "Job", "metadata": {"name": "new", "namespace": "default", "uid": "job"}});
    let mut deleted = Story::pod("old", "old");
    deleted["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z".into();
    for object in [starting_pod(), job, deleted] {
        let mut story = healthy_cluster();
        story.object(&object).assert(HEALTHY, Pending);
        story.state.checkups.purpose = Purpose::Hold;
        story.wait(59.0).assert(HEALTHY, Met);
        story.wait(2.0).assert(HEALTHY, Pending);
    }
}

#[test]
fn what_was_broken_as_a_watch_began_counts_once_it_spreads_or_returns() {
    let broken = |name: &str| {
        let mut pod = Story::pod(name, name);
        pod["metadata"]["ownerReferences"] =
            json!([{"kind": "StatefulSet", "name": "db", "uid": "db", "controller": true}]);
        pod["status"] = json!({"phase": "Pending"});
        pod
    };
    let watched = || {
        let mut story = healthy_cluster();
        story.add(Record::External(External::Reached { address: "https://qa".into(), has_probes: false }.into()));
        story.object(&broken("db-0")).wait(100.0).assert(HEALTHY, Pending);
        let (at_start, _) = super::defects(&story.state);
        story.add(Record::External(External::BrokenAtStart(at_start).into())).assert(HEALTHY, Met);
        assert!(super::recovered(&story.state).is_empty());
        story
    };
    watched().object(&starting_pod()).assert(HEALTHY, Pending);
    watched().object(&broken("db-1")).assert(HEALTHY, Pending);

    let mut story = watched();
    let [subject] = super::recovered(&story.object(&Story::pod("db-0", "db-0")).state).try_into().unwrap();
    story.add(Record::External(External::Recovered { subject }.into())).assert(HEALTHY, Met);
    story.object(&broken("db-0")).assert(HEALTHY, Pending);
}

#[test]
fn a_pod_that_is_not_ready_by_design_is_routine() {
    let changed = |path: [&str; 2], value: Value| {
        let mut pod = starting_pod();
        pod[path[0]][path[1]] = value;
        pod
    };
    let mut in_grace = Story::pod("old", "old");
    in_grace["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z".into();
    in_grace["metadata"]["deletionGracePeriodSeconds"] = 3600.into();
    for pod in [
        changed(["status", "phase"], json!("Succeeded")),
        changed(["spec", "schedulingGates"], json!([{"name": "quota"}])),
        changed(["metadata", "annotations"], json!({"kubernetes.io/config.mirror": "x"})),
        in_grace,
    ] {
        healthy_cluster().object(&pod).wait(100.0).assert(HEALTHY, Met);
    }
}

#[test]
fn a_slow_crash_loop_lasts_until_a_run_outlives_it() {
    let mut story = healthy_cluster();
    story.object(&crashed_pod(1, 40)).assert(HEALTHY, Met);
    story.wait(40.0).object(&crashed_pod(2, 40)).assert(HEALTHY, Pending);
    story.wait(59.0).assert(HEALTHY, Pending);
    story.wait(2.0).assert(HEALTHY, Met);

    let mut story = healthy_cluster();
    story.object(&crashed_pod(1, 300)).wait(300.0).object(&crashed_pod(2, 300)).assert(HEALTHY, Met);
    story.wait(300.0).object(&crashed_pod(3, 300)).assert(HEALTHY, Pending);
}

#[test]
fn a_container_that_ends_because_a_unit_restarted_is_in_no_loop() {
    let mut story = healthy_cluster();
    story.object(&crashed_pod(1, 200)).wait(30.0).unit("server-1", "kube-apiserver", "active");
    story.wait(10.0).object(&crashed_pod(2, 40)).assert(HEALTHY, Met);
}

#[test]
fn except_excuses_only_what_it_names() {
    let mut story = healthy_cluster();
    story.object(&starting_pod());
    for (name, outcome) in [
        ("pod/default/new", Met),
        ("namespace/default", Met),
        ("node/server-1", Met),
        ("node/agent-1", Pending),
        ("deployment/default/web", Pending),
        ("dns", Pending),
        ("[pod/default/new, pod/default/nonesuch]", Unknown),
    ] {
        story.assert(&format!("healthy: {{except: {name}}}"), outcome);
    }
}

#[test]
fn a_misspelt_exception_is_refused() {
    for (name, words) in [
        ("dsn", "dns"),
        ("deploymnet/a/b", "deployment"),
        ("deployment/web", "write deployment/NAMESPACE/NAME"),
        ("pod/default/web-*", "does not name one pod"),
        ("node/agent-1", "server-1"),
    ] {
        let step = format!("expect: {{healthy: {{except: {name}}}}}");
        let text = format!("{{hopcheck: 1, name: x, cluster: {{version: 1.33.4}}, steps: [{step}]}}");
        let file = ScenarioFile::parse(Source::new("x.yaml", &text)).unwrap();
        let Invalid(told) = file.cells(&Default::default()).err().unwrap();
        assert!(told.contains(words), "{told}");
    }
}

fn named(kind: &str, name: &str, mut rest: Value) -> Value {
    rest["kind"] = kind.into();
    for (key, value) in [("name", name), ("uid", name), ("namespace", "default")] {
        rest["metadata"][key] = value.into();
    }
    rest
}

#[test]
fn a_failed_run_of_a_cron_job_counts_until_a_later_one_completes() {
    let run = |hour: u8, condition: &str| {
        let owners = json!([{"kind": "CronJob", "name": "tick", "uid": "tick"}]);
        let metadata = json!({"creationTimestamp": format!("2026-01-01T0{hour}:00:00Z"), "ownerReferences": owners});
        let status = json!({"conditions": [{"type": condition, "status": "True"}]});
        named("Job", &format!("tick-{hour}"), json!({"metadata": metadata, "status": status}))
    };
    let mut story = healthy_cluster();
    story.object(&run(1, "Complete")).object(&run(2, "Failed")).assert(HEALTHY, Pending);
    story.object(&run(3, "Complete")).assert(HEALTHY, Met);
}

#[test]
fn a_job_that_is_held_back_on_purpose_is_routine() {
    healthy_cluster().object(&named("Job", "a", json!({"spec": {"parallelism": 0}}))).assert(HEALTHY, Met);
    let mut gated = starting_pod();
    gated["spec"]["schedulingGates"] = json!([{"name": "quota"}]);
    gated["metadata"]["ownerReferences"] = json!([{"kind": "Job", "uid": "a"}]);
    healthy_cluster().object(&named("Job", "a", json!({}))).object(&gated).assert(HEALTHY, Met);
}

#[test]
fn a_failed_job_that_will_be_removed_ends_no_wait_early() {
    for (spec, may_end_early) in [(json!({}), true), (json!({"ttlSecondsAfterFinished": 25}), false)] {
        let status = json!({"conditions": [{"type": "Failed", "status": "True"}]});
        let job = named("Job", "a", json!({"spec": spec, "status": status}));
        assert_eq!(healthy_cluster().object(&job).answer(HEALTHY).needs_suspects, may_end_early);
    }
}

#[test]
fn a_rollout_breaks_a_watch_only_if_it_stalls_or_leaves_too_few_pods() {
    let rolling = |available: &str| {
        let conditions = json!([{"type": "Available", "status": available}]);
        let status = json!({"replicas": 4, "readyReplicas": 3, "conditions": conditions});
        named("Deployment", "a", json!({"spec": {"replicas": 4}, "status": status}))
    };
    let mut story = healthy_cluster();
    story.object(&rolling("True")).assert(HEALTHY, Pending);
    story.state.checkups.purpose = Purpose::Hold;
    story.assert(HEALTHY, Met);
    story.wait(61.0).assert(HEALTHY, Pending);
    story.object(&rolling("False")).assert(HEALTHY, Pending);
}

#[test]
fn a_replica_set_with_no_owner_needs_its_pods() {
    healthy_cluster().object(&named("ReplicaSet", "a", json!({"spec": {"replicas": 1}}))).assert(HEALTHY, Pending);
}

#[test]
fn only_a_unit_that_is_down_is_suspected() {
    let answer = healthy_cluster().object(&starting_pod()).unit("server-1", "containerd", "inactive").answer(HEALTHY);
    assert!(matches!(&answer.suspects[..], [crate::history::Suspect::Unit { unit, .. }] if unit == "containerd"));
}

#[test]
fn a_release_may_be_excepted_only_by_its_own_name() {
    let labels = json!({"owner": "helm", "name": "app", "version": "1", "status": "failed"});
    let mut story = healthy_cluster();
    story.object(&named("Secret", "app.v1", json!({"metadata": {"labels": labels}}))).assert(HEALTHY, Pending);
    story.assert("healthy: {except: release/default/app}", Met);
    story.assert("healthy: {except: [release/default/app, release/default/other]}", Unknown);
}

#[test]
fn a_watch_begins_only_once_its_own_pods_have_answered() {
    for check in ["canary: {}", HEALTHY] {
        let checks = crate::yaml::read(&Source::new("check", check).documents().unwrap()[0]).unwrap();
        let mut story = healthy_cluster();
        assert!(!super::are_ready_to_watch(&checks, &story.state), "{check}");
        let round = story.state.checkups.round(Pods::New).cloned();
        story.add(Record::Checkup(Checkup::Round { pods: Pods::Standing, round }.into()));
        assert!(super::are_ready_to_watch(&checks, &story.state), "{check}");
    }
}

#[test]
fn a_job_is_at_work_only_once_its_pod_is_ready() {
    for (mut pod, is_flawed) in [(starting_pod(), true), (Story::pod("new", "new"), false)] {
        pod["metadata"]["ownerReferences"] = json!([{"kind": "Job", "uid": "a"}]);
        let seen = healthy_cluster().object(&named("Job", "a", json!({}))).object(&pod).answer(HEALTHY).seen;
        assert_eq!(seen.contains("has not completed"), is_flawed, "{seen}");
    }
}
