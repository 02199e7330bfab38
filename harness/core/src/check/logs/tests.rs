use serde_json::{Value, json};

use crate::check::Outcome::*;
use crate::testing::Story;

fn edition(uid: &str) -> Value {
    let mut pod = Story::pod("db-0", uid);
    pod["metadata"]["labels"] = json!({"edition": uid});
    pod
}

#[test]
fn each_key_alone_can_fail_a_check_of_pods() {
    let mut story = Story::new();
    story.object(&edition("one")).pod_logs(&edition("one"), "main", "ready\nserving").step("second");
    story.assert_each_key_counts(
        "logs",
        json!({
            "name": "db-0", "selector": "edition=one", "namespace": "default", "container": "main",
            "nodes": "servers", "message": "ready", "since": "first",
        }),
        &[
            ("name", json!("db-1")),
            ("selector", json!("edition=two")),
            ("namespace", json!("kube-system")),
            ("container", json!("sidecar")),
            ("nodes", json!("agents")),
            ("message", json!("stopped")),
            ("absent", json!(true)),
            ("count", json!(2)),
            ("since", json!("second")),
        ],
    );
}

#[test]
fn each_key_alone_can_fail_an_absence_in_a_unit() {
    let mut story = Story::new();
    story.unit_logs("server-1", "kubelet", "panic: old").step("second").unit_logs("server-1", "kubelet", "fine");
    story.unit_logs("server-1", "kube-proxy", "panic: here").unit_logs("agent-1", "kubelet", "panic: there");
    story.assert_each_key_counts(
        "logs",
        json!({"unit": "kubelet", "nodes": "server-1", "absent": "panic", "since": "second"}),
        &[("unit", json!("kube-proxy")), ("nodes", json!("all")), ("absent", json!("fine")), ("since", json!("first"))],
    );
}

#[test]
fn nothing_is_absent_from_no_log() {
    let mut story = Story::new();
    story.object(&edition("one")).pod_logs(&edition("one"), "main", "ready").unit_logs("server-1", "kubelet", "fine");
    story.assert("logs: {namespace: default, absent: panic}", Met);
    story.assert("logs: {namespace: defualt, absent: panic}", Pending);
    story.state.nodes.shift_remove("agent-1");
    story.assert("logs: {unit: kubelet, absent: panic}", Met);
    story.assert("logs: {unit: kubelet, nodes: agents, absent: panic}", Pending);
    story.assert("logs: {namespace: default, nodes: agents, absent: panic}", Pending);
}

#[test]
fn the_log_of_an_earlier_pod_is_not_that_of_its_namesake() {
    let mut story = Story::new();
    story.object(&edition("one")).pod_logs(&edition("one"), "main", "ready").object(&edition("two"));
    story.assert("logs: {selector: edition=two, message: ready}", Pending);
    story.assert("logs: {name: db-0, absent: failed}", Unknown);

    story.pod_logs(&edition("two"), "main", "failed");
    story.assert("logs: {selector: edition=two, message: ready}", Pending);
    story.assert("logs: {selector: edition=two, absent: ready}", Met);
    story.assert("logs: {selector: edition=one, absent: failed}", Met);
    story.assert("logs: {name: db-0, message: ready}", Met);
}

#[test]
fn a_static_pod_has_its_log_under_another_uid() {
    let mut mirror = edition("one");
    mirror["metadata"]["annotations"] = json!({"kubernetes.io/config.mirror": "hash"});
    let mut story = Story::new();
    story.object(&mirror).pod_logs(&edition("hash"), "main", "ready");
    story.assert("logs: {selector: edition=one, message: ready, count: 1}", Met);
}

#[test]
fn a_log_of_an_older_history_goes_by_its_name() {
    let source = json!({"pod": {"namespace": "default", "name": "db-0", "container": "main"}});
    let record = json!({"lines": {"node": "server-1", "source": source, "text": "ready"}});
    let mut story = Story::new();
    story.object(&edition("one")).add(serde_json::from_value(record).unwrap());
    story.assert("logs: {selector: edition=one, message: ready, count: 1}", Met);
}
