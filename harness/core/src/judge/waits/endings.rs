//! Whether a wait that does not pass ends in a failure or in an error.

use super::with_wait;
use crate::history::{Record, Sight, Stop, kinds};
use crate::testing::Story;

#[test]
fn what_can_never_be_known_is_an_error_unless_another_check_can_never_hold() {
    let mut story = Story::new();
    story.restarts("server-1", "kubelet", 1).add(Record::Sight { kind: kinds::POD.into(), sight: Sight::NotYet });
    story.add(Record::StepEnded { number: 1, error: None, failure: None });
    story.add(Record::Sight { kind: kinds::POD.into(), sight: Sight::Listed });
    for (other, has_failed) in [("nodes: {count: 3}", false), ("unit: {restarts: 0}", true)] {
        with_wait(&format!("expect: [pods: {{unchanged: uid}}, {other}]"), &story, |mut wait| {
            let Some(Err(stop)) = wait.look(2.0).0.result() else { panic!("the wait with {other} did not stop") };
            assert_eq!(matches!(stop, Stop::Failed(_)), has_failed, "{stop}");
        });
    }
}

#[test]
fn a_deadline_fails_only_a_check_that_could_be_seen() {
    for (check, has_failed) in [("unit: {state: active}", false), ("nodes: {count: 3}", true)] {
        with_wait(&format!("expect: {{{check}}}, within: 5s"), Story::new().lose("agent-1"), |mut wait| {
            assert_eq!(wait.look(4.5).told(), "");
            assert!(wait.look(5.0).told().starts_with("after 5s"));
            assert_eq!(matches!(wait.0.result(), Some(Err(Stop::Failed(_)))), has_failed, "{check}");
        });
    }
}
