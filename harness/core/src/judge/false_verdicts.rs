//! The runs in tests/runs, whose scenarios try to make hopcheck lie.
//!
//! The harness's own tests say what is right for each. This holds the judge to every word of those real runs.

use std::io::Read;

use serde_json::{Value, json};

use super::{Replay, Rules};
use crate::history::{self, Entry, Record};
use crate::scenario::Cell;

fn histories(run: &str) -> Vec<Vec<Entry>> {
    let file = std::fs::File::open(format!("{}/tests/runs/{run}.tar.zst", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let mut archive = tar::Archive::new(zstd::Decoder::new(file).unwrap());
    let files = archive.entries().unwrap().map(Result::unwrap);
    let histories = files.filter(|file| file.path().unwrap().ends_with(history::FILE)).map(|mut file| {
        let mut text = String::new();
        file.read_to_string(&mut text).unwrap();
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    });
    histories.collect()
}

/// What the judge said in this entry, if anything.
fn judgement(entry: &Entry) -> Option<Value> {
    let said = match &entry.record {
        Record::Failed(failed) => json!([failed.step, failed.message, failed.diagnosis]),
        Record::Concluded { verdict, message } => json!([verdict, message]),
        _ => return None,
    };
    Some(history::marker::without_digests(&said.to_string()).into())
}

fn assert_judged_as_it_ran(run: &str) {
    for entries in histories(run) {
        let Record::Header(header) = &entries[0].record else { panic!("{run} has no header") };
        let cell = Cell::from_stored(&header.ran).unwrap();
        let rules = Rules::of(&cell, &[], header.time_scale).unwrap();
        let mut replayed = Vec::new();
        let replay = Replay::new(&cell, &cell, None, &rules, |entry| replayed.extend(judgement(entry))).unwrap();
        replay.run(entries.iter().cloned());

        let live: Vec<_> = entries.iter().filter_map(judgement).collect();
        live.iter().zip(&replayed).for_each(|(live, replayed)| assert_eq!(replayed, live));
        assert!(!live.is_empty() && live.len() == replayed.len());
    }
}

#[test]
fn false_statements_fail() {
    assert_judged_as_it_ran("false-passes");
}

#[test]
fn stale_or_late_evidence_reproduces_nothing() {
    assert_judged_as_it_ran("false-reproductions");
    assert_judged_as_it_ran("late-evidence-and-old-canary");
}

#[test]
fn a_control_may_show_a_signature_for_a_moment() {
    assert_judged_as_it_ran("control-for-a-moment");
}

#[test]
fn an_open_outage_is_followed() {
    assert_judged_as_it_ran("open-outage");
}

#[test]
fn only_the_action_is_excused() {
    assert_judged_as_it_ran("excused");
}
