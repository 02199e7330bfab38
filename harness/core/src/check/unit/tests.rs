use serde_json::json;

use crate::check::Outcome::*;
use crate::testing::Story;

#[test]
fn each_key_alone_can_fail_the_check() {
    let mut story = Story::new();
    story.restarts("server-1", "kubelet", 1).step("second");
    story.unit("server-1", "kube-proxy", "failed").unit("agent-1", "kubelet", "activating");
    story.assert_each_key_counts(
        "unit",
        json!({"name": "kubelet", "nodes": "servers", "match": "all", "state": "active", "restarts": 0, "since": "second"}),
        &[
            ("name", json!("kube-proxy")),
            ("name", json!("kubelt")),
            ("nodes", json!("all")),
            ("match", json!("none")),
            ("state", json!("inactive")),
            ("state", json!("failed")),
            ("state", json!("crash-loop")),
            ("restarts", json!(1)),
            ("since", json!("first")),
        ],
    );
}

#[test]
fn a_lost_node_does_not_hide_what_another_shows() {
    let mut story = Story::new();
    story.lose("agent-1");
    story.assert("unit: {state: active}", Unknown);
    story.assert("unit: {state: failed, match: none}", Unknown);
    story.assert("unit: {state: failed, match: any}", Unknown);
    story.assert("unit: {state: active, nodes: agents}", Unknown);

    story.unit("server-1", "kubelet", "failed");
    story.assert("unit: {state: active}", Pending);
    story.assert("unit: {state: failed, match: none}", Pending);
    story.assert("unit: {state: failed, match: any}", Met);
}
