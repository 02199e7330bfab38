use crate::check::Outcome::*;
use crate::history::{Record, kinds};
use crate::testing::Story;

#[test]
fn a_node_that_has_dropped_out_of_the_api_fails_only_a_check_of_all_nodes() {
    let mut story = Story::new();
    let node = story.state.object(kinds::NODE, "agent-1").unwrap().clone();
    story.add(Record::Deleted { kind: kinds::NODE.into(), object: node.into() });
    let answer = story.answer("nodes: {state: ready}");
    assert_eq!((answer.outcome, answer.seen.as_str()), (Pending, "the API has no Node for agent-1"));
    for keys in ["name: server-1", "selector: '!other'", "count: 1", "match: any", "nodes: servers"] {
        story.assert(&format!("nodes: {{state: ready, {keys}}}"), Met);
    }
    story.add(Record::NodeRemoved { node: "agent-1".into() }).assert("nodes: {state: ready}", Met);
}
