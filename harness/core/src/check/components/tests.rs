use serde_json::{Value, json};

use crate::check::Outcome::*;
use crate::testing::Story;

fn with_answers(of_server: Value, of_agent: Value) -> Story {
    let mut story = Story::new();
    for (node, running) in [("server-1", of_server), ("agent-1", of_agent)] {
        story.add(serde_json::from_value(json!({"components": {"node": node, "running": running}})).unwrap());
    }
    story
}

#[test]
fn each_key_alone_can_fail_the_check() {
    let story =
        with_answers(json!([["kubelet", "v1.33.4"], ["kube-proxy", "v1.32.3"]]), json!([["kubelet", "v1.32.3"]]));
    story.assert_each_key_counts(
        "components",
        json!({"name": "kubelet", "nodes": "servers", "version": "1.33.4"}),
        &[
            ("name", json!("kube-proxy")),
            ("name", json!("kubelt")),
            ("nodes", json!("all")),
            ("version", json!("1.33.5")),
        ],
    );
}

#[test]
fn a_node_that_cannot_be_asked_is_unknown_and_one_that_runs_nothing_is_not() {
    let new = || json!([["kubelet", "v1.33.4"]]);
    with_answers(new(), json!([])).assert("components: {version: 1.33.4}", Pending);
    let unasked = with_answers(new(), Value::Null);
    unasked.assert("components: {version: 1.33.4}", Unknown);
    unasked.assert("components: {version: 1.33.4, nodes: servers}", Met);
    unasked.assert("components: {version: 1.32.3}", Pending);
}

#[test]
fn a_node_must_run_each_program_that_it_was_installed_with() {
    let story = |running: Value| {
        let mut story = with_answers(running, json!([["kubelet", "v1.33.4"]]));
        let installed = json!({"node": "server-1", "version": "1.33.4", "programs": ["kube-proxy"]});
        story.add(serde_json::from_value(json!({"installed": installed})).unwrap());
        story
    };
    story(json!([["kube-proxy", "v1.33.4"]])).assert("components: {version: 1.33.4}", Met);
    let without = story(json!([["kubelet", "v1.33.4"]]));
    assert!(without.answer("components: {version: 1.33.4}").seen.contains("server-1 runs no kube-proxy"));
    without.assert("components: {version: 1.33.4, name: kubelet}", Met);
}
