use super::Timetable;
use crate::history::{Source, Subject};
use crate::testing::cell_with;

const STEPS: &str = "{name: a, exec: a}, {name: b, exec: b}, {name: c, exec: c}";

/// The indices of the steps for which `holds` is true.
fn steps_where(keys: &str, holds: impl Fn(&Timetable<'_>, usize) -> bool) -> Vec<usize> {
    let cell = cell_with(keys).unwrap();
    let timetable = Timetable::of(&cell);
    (0..timetable.steps.len()).filter(|index| holds(&timetable, *index)).collect()
}

#[test]
fn the_scenarios_throughout_is_watched_from_since_to_until() {
    let keys = format!("steps: [{STEPS}, exec: d], throughout: {{since: b, until: c, checks: [writes]}}");
    assert_eq!(steps_where(&keys, |table, index| table.opening_at(index).is_some()), [1]);
    assert_eq!(steps_where(&keys, |table, index| table.closes_at(index)), [2]);
    assert_eq!(steps_where(&keys, |table, index| table.watched_in(index) == [Source::Writes]), [1, 2]);
    assert_eq!(steps_where(&keys, |table, index| table.watched_after(index) == [Source::Writes]), [1]);
}

#[test]
fn the_writer_runs_for_just_the_steps_that_its_check_covers() {
    for (step, covered) in [
        ("expect: writes", &[0, 1, 2, 3][..]),
        ("expect: {writes: {since: c}}", &[2, 3]),
        ("{exec: d, throughout: [writes]}", &[3]),
    ] {
        let keys = format!("steps: [{STEPS}, {step}, exec: e]");
        assert_eq!(steps_where(&keys, |table, index| table.running_in(index) == [Source::Writes]), covered, "{step}");
    }
}

#[test]
fn a_file_is_examined_beforehand_only_at_the_moment_that_it_is_compared_with() {
    let file = [Source::Examine(Subject::File("/a".into()))];
    for (comparison, at_start_of, at_end_of) in [
        ("exists: true", &[][..], &[][..]),
        ("unchanged: mode", &[], &[0]),
        ("unchanged: mode, since: b", &[], &[1]),
        ("unchanged: mode, before: c", &[2], &[]),
    ] {
        let keys = format!("steps: [{STEPS}, expect: {{file: {{path: /a, {comparison}}}}}]");
        assert_eq!(steps_where(&keys, |table, index| table.baseline_before(index) == file), at_start_of, "{keys}");
        assert_eq!(steps_where(&keys, |table, index| table.baseline_of(index) == file), at_end_of, "{keys}");
    }
}
