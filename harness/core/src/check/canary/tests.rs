use crate::check::Outcome::*;
use crate::history::{Canary, Checkup, Pods, Record, Round};
use crate::testing::Story;

#[test]
fn a_pod_in_trouble_outweighs_one_that_was_not_tried_and_that_one_that_was_reached() {
    let reached = Some(Canary::Reached);
    let trouble = Some(Canary::Trouble { pod: "a/b".into(), what: "does not start".into() });
    for (one, other, outcome) in [
        (&reached, &reached, Met),
        (&reached, &None, Unknown),
        (&reached, &trouble, Pending),
        (&None, &trouble, Pending),
    ] {
        for nodes in [["server-1", "agent-1"], ["agent-1", "server-1"]] {
            let tried = nodes.into_iter().zip([one, other]);
            let canaries = tried.filter_map(|(node, canary)| Some((node.to_owned(), canary.clone()?))).collect();
            let round = Checkup::Round { pods: Pods::New, round: Some(Ok(Round { canaries, troubles: None })) };
            Story::new().add(Record::Checkup(round.into())).assert("canary: {}", outcome);
        }
    }
}
