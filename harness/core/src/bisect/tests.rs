use proptest::prelude::*;

use super::*;

fn space(axes: &[(&str, &[&str])]) -> Space {
    let mut cells = vec![Vec::new()];
    for (_, values) in axes {
        cells = cells
            .iter()
            .flat_map(|cell| values.iter().map(|value| [cell.clone(), vec![value.to_string()]].concat()))
            .collect();
    }
    Space { axes: axes.iter().map(|(name, _)| name.to_string()).collect(), cells }
}

/// What it says, and how many runs it took. `run` is also told how often that cell has run.
fn bisect(
    space: &Space,
    question: &Question,
    repeat: usize,
    run: impl Fn(&[String], usize) -> Seen,
) -> (Vec<String>, usize) {
    let mut record = Trials::default();
    loop {
        match record.conclude(space, question, repeat) {
            Ok(conclusion) => {
                return (
                    describe(space, question, &record, &conclusion, repeat),
                    record.runs.values().flatten().count(),
                );
            }
            Err(cell) => {
                let runs = record.runs.entry(cell).or_default();
                runs.push(run(&space.cells[cell], runs.len()));
            }
        }
    }
}

fn bad_if(is_bad: bool) -> Seen {
    if is_bad { Seen::Bad } else { Seen::Good }
}

/// One character for each value of an axis: `x` is bad, `.` good, and `?` has an error.
fn along(marks: &str, wants_fix: bool) -> (String, usize) {
    let values: Vec<_> = (0..marks.len()).map(|place| place.to_string()).collect();
    let space = space(&[("v", &values.iter().map(String::as_str).collect::<Vec<_>>())]);
    let (told, runs) = bisect(&space, &Question { along: Some(0), wants_fix, likely: Vec::new() }, 1, |cell, _| {
        let mark = marks.as_bytes()[cell[0].parse::<usize>().unwrap()];
        if mark == b'?' { Seen::Unknown } else { bad_if(mark == b'x') }
    });
    (told[0].clone(), runs)
}

#[test]
fn an_edge_is_found_or_said_to_be_hidden() {
    for (marks, wants_fix, told) in [
        ("..xx", false, "first bad v: 2; 1 is good"),
        ("xx..", false, "first fixed v: 2; 1 is bad"),
        ("..x..", false, "first bad v: 2; 1 is good"),
        ("..x..", true, "first fixed v: 3; 2 is bad"),
        (".?.x?x", false, "first bad v: 3; 2 is good"),
        (".??x", false, "first bad v: 1, 2 or 3; 0 is good; 1 and 2 could not be judged"),
        ("x??.", true, "first fixed v: 1, 2 or 3; 0 is bad; 2 and 1 could not be judged"),
        ("?xx", false, "first bad v: 0 or 1, if any is good; 0 could not be judged"),
        ("xxx", false, "v does not matter: its first and its last value are bad"),
        (".xx", true, "no v is fixed: the last, 2, is bad"),
        (".?.", false, "no cell showed the failure, but 1 cell could not be judged"),
    ] {
        assert_eq!(along(marks, wants_fix).0, told, "{marks}");
    }
}

#[test]
fn the_smallest_set_of_settings_is_named() {
    let space = space(&[("cis", &["true", "false"]), ("webhook", &["true", "false"]), ("cni", &["a", "b", "c"])]);
    let told = |is_bad: fn(&[String]) -> bool| {
        bisect(&space, &Question::default(), 1, |cell, _| bad_if(is_bad(cell))).0.remove(0)
    };
    assert_eq!(told(|cell| cell[0] == "true"), "needs cis=true; webhook and cni do not matter");
    assert_eq!(
        told(|cell| cell[0] == "true" && cell[2] != "b"),
        "needs cis=true and cni=a or c; webhook does not matter"
    );
    assert_eq!(told(|cell| cell[0] == "true" || cell[1] == "true"), "needs webhook=true; cis and cni do not matter");
}

#[test]
fn repeats_catch_an_intermittent_failure_and_say_how_sure_they_are() {
    let space = space(&[("v", &["0", "1", "2", "3"])]);
    let question = Question { along: Some(0), ..Question::default() };
    let run = |cell: &[String], runs: usize| bad_if(cell[0] == "3" || (cell[0] == "2" && runs % 2 == 1));
    assert!(bisect(&space, &question, 1, run).0[0].starts_with("first bad v: 3"));
    assert_eq!(
        bisect(&space, &question, 4, run).0,
        [
            "first bad v: 2; 1 is good",
            "about 92% sure: bad cells showed it in 3 of 5 runs, and each good cell ran 4 times"
        ]
    );
}

proptest! {
    #![proptest_config(crate::testing::seeded())]
    #[test]
    fn the_first_bad_value_is_always_among_those_named(good in 1..60_usize, bad in 1..60_usize, errors in prop::collection::vec(0..120_usize, 0..6)) {
        let mark = |place| if errors.contains(&place) && place + 1 < good + bad { '?' } else if place < good { '.' } else { 'x' };
        let (told, runs) = along(&(0..good + bad).map(mark).collect::<String>(), false);
        let named = told.strip_prefix("first bad v: ").unwrap().split(';').next().unwrap();
        prop_assert!(named.split([',', ' ']).any(|word| word == good.to_string()), "{}", told);
        prop_assert!(runs <= 2 + (good + bad).ilog2() as usize + 3 * errors.len(), "{} runs", runs);
    }
}
