//! A check is not met by a status that is older than the spec, nor by an image that is only asked for.

use serde_json::{Value, json};

use super::Outcome::{Met, Unproven};
use crate::history::{Record, Sight, kinds};
use crate::testing::Story;

/// An available Deployment whose spec is of generation 2.
fn deployment(name: &str, observed: Value) -> Value {
    let conditions = json!([{"type": "Available", "status": "True"}]);
    json!({
        "kind": "Deployment",
        "metadata": {"name": name, "namespace": "default", "generation": 2},
        "spec": {"replicas": 1},
        "status": {"observedGeneration": observed, "replicas": 1, "conditions": conditions},
    })
}

fn with_deployments(all: &[Value]) -> Story {
    let mut story = Story::new();
    story.add(Record::Sight { kind: kinds::DEPLOYMENT.into(), sight: Sight::Listed });
    for deployment in all {
        story.object(deployment);
    }
    story
}

#[test]
fn a_status_proves_nothing_until_its_controller_has_seen_the_spec() {
    for (observed, outcome) in [(json!(2), Met), (json!(1), Unproven), (Value::Null, Unproven)] {
        let story = with_deployments(&[deployment("a", observed)]);
        story.assert("object: {kind: Deployment, condition: Available}", outcome);
        story.assert("object: {kind: Deployment, fields: {status.replicas: 1}}", outcome);
        story.assert("object: {kind: Deployment, fields: {spec.replicas: 1}}", Met);
    }
    let behind = with_deployments(&[deployment("a", json!(1))]);
    behind.assert("object: {kind: Deployment, fields: {status.observedGeneration: 1}}", Met);
    let seen = behind.answer("object: {kind: Deployment, condition: Available}").seen;
    assert_eq!(seen, "default/a: its status is of generation 1, and its spec of 2");
}

#[test]
fn any_needs_one_object_that_is_both_as_described_and_current() {
    let any = "object: {kind: Deployment, condition: Available, match: any}";
    let [behind, mut current] = [deployment("a", json!(1)), deployment("b", json!(2))];
    with_deployments(&[behind.clone(), current.clone()]).assert(any, Met);
    current["status"]["conditions"][0]["status"] = "False".into();
    with_deployments(&[behind, current]).assert(any, Unproven);
}

#[test]
fn a_pod_has_an_image_only_once_a_container_has_started_from_it() {
    let pod = |image: &str, id: &str, state: &str| {
        let mut pod = Story::pod("web", "web");
        pod["spec"]["containers"] = json!([{"name": "main", "image": image}]);
        pod["status"]["containerStatuses"] = json!([{"name": "main", "containerID": id, "state": {state: {}}}]);
        pod
    };
    let mut story = Story::new();
    story.object(&pod("old", "", "waiting")).assert("pods: {image: old}", Unproven);
    story.object(&pod("old", "1", "running")).assert("pods: {image: old}", Met);
    story.object(&pod("new", "1", "running")).assert("pods: {image: new}", Unproven);
    story.assert("pods: {image: old, match: none}", Unproven);
    story.object(&pod("new", "1", "terminated")).assert("pods: {image: new}", Unproven);
    story.assert("pods: {image: old, match: none}", Met);
    story.object(&pod("new", "2", "running")).assert("pods: {image: new}", Met);
}
