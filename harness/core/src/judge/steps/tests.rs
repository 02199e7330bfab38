use super::{Judge, Next};
use crate::base::TimeScale;
use crate::history::{Acted, Record, Stop};
use crate::judge::Rules;
use crate::testing::{Story, cell_with};

/// The indices of the steps that a run takes, if each passes.
fn steps_taken(keys: &str, last_step: Option<&str>) -> Vec<usize> {
    let cell = cell_with(keys).unwrap();
    let rules = Rules::of(&cell, &[], TimeScale::USUAL).unwrap();
    let state = Story::new().state;
    let mut judge = Judge::new(&cell, &rules, last_step);
    let mut taken = Vec::new();
    let mut next = judge.first();
    while let Next::Step(index) = next {
        taken.push(index);
        judge.open_step(index, &state);
        let result = judge.close_step(&Acted::default()).result;
        (_, next) = judge.count(result, &state);
    }
    taken
}

#[test]
fn up_stops_after_the_step_that_it_names_or_before_the_first() {
    let steps = "steps: [exec: a, {name: b, exec: b}, exec: c]";
    assert_eq!(steps_taken(steps, None), [0, 1, 2]);
    assert_eq!(steps_taken(steps, Some("b")), [0, 1]);
    assert!(steps_taken(steps, Some("")).is_empty());
}

#[test]
fn a_cell_that_when_leaves_no_step_is_concluded_at_once() {
    assert!(steps_taken("matrix: {a: [1, 2]}, steps: [{exec: a, when: {a: 2}}]", None).is_empty());
}

#[test]
fn a_step_that_the_harness_could_not_take_ends_with_that_error() {
    let cell = cell_with("steps: [exec: a]").unwrap();
    let rules = Rules::of(&cell, &[], TimeScale::USUAL).unwrap();
    let mut judge = Judge::new(&cell, &rules, None);
    judge.open_step(0, &Story::new().state);
    let acted = Acted { action: Some(Stop::broken("the engine is gone")), ..Acted::default() };
    let Record::StepEnded { error, failure, .. } = judge.close_step(&acted).record else { panic!("no step ended") };
    assert_eq!(error.as_deref(), Some("the engine is gone"));
    assert!(failure.is_none());
}
