use serde_json::{Value, json};

use super::PlanState::{Applying, Complete, Idle};
use super::progress;
use crate::base::labels::suc;
use crate::testing::Story;

const DONE: &str = "plan.upgrade.cattle.io/hop";

fn plan() -> Value {
    json!({
        "metadata": {"name": "hop"},
        "spec": {"concurrency": 1, "version": "v1.33.4+k3s1", "nodeSelector": {"matchLabels": {"hop": "yes"}}},
        "status": {"latestHash": "new", "latestVersion": "v1.33.4-k3s1"},
    })
}

fn node(done: &str, is_cordoned: bool) -> Value {
    let metadata = json!({"name": "agent-1", "labels": {"hop": "yes", DONE: done}});
    json!({"kind": "Node", "metadata": metadata, "spec": {"unschedulable": is_cordoned}})
}

fn job(complete: &str) -> Value {
    let metadata = json!({"name": "apply", "labels": {DONE: "new", suc::NODE_LABEL: "agent-1"}});
    json!({"kind": "Job", "metadata": metadata, "status": {"conditions": [{"type": "Complete", "status": complete}]}})
}

#[test]
fn a_plan_tells_what_its_node_still_lacks() {
    let mut story = Story::new();
    for (change, state, seen) in [
        (node("disabled", false), Idle, "it selects no node"),
        (node("old", false), Idle, "agent-1 has no Job"),
        (job("False"), Applying, "agent-1 has a Job that is not complete"),
        (job("True"), Applying, "agent-1 is not marked done"),
        (node("new", true), Applying, "agent-1 is still cordoned"),
        (node("new", false), Complete, "complete on 1 node"),
    ] {
        assert_eq!(progress(&story.object(&change).state, &plan()), (state, seen.into()));
    }
}

#[test]
fn a_plan_that_was_complete_is_idle_once_it_asks_for_another_version() {
    let mut plan = plan();
    plan["spec"]["version"] = "v1.34.3+k3s1".into();
    let found = progress(&Story::new().object(&node("new", false)).object(&job("True")).state, &plan);
    assert_eq!(found, (Idle, "the controller has not taken it up".into()));
}
