use serde_json::json;

use crate::history::Suspect;
use crate::testing::Story;

#[test]
fn a_wait_for_jobs_ends_early_only_for_those_that_are_there_and_must_complete() {
    let job = json!({"kind": "Job", "metadata": {"name": "a", "namespace": "default"}});
    let mut story = Story::new();
    let answer = story.object(&job).answer("jobs: {state: complete}");
    assert_eq!((answer.needs_suspects, answer.suspects), (true, vec![Suspect::object(&job)]));
    for keys in ["state: failed", "state: complete, match: none", "state: complete, count: 2", "name: nonesuch"] {
        assert!(!story.answer(&format!("jobs: {{{keys}}}")).needs_suspects, "{keys}");
    }
}
