//! What each check tells validation and scheduling of itself.

use super::{Check, sources};
use crate::history::{Source, Subject, kinds};
use crate::yaml;

fn parse(check: &str) -> Check {
    yaml::read(&yaml::Source::new("check", check).documents().unwrap()[0]).unwrap()
}

#[test]
fn no_check_is_judged_before_what_it_reads_is_fresh() {
    for (check, read) in [
        ("canary: {}", vec![Source::Canary]),
        ("components: {version: 1.33.4}", vec![Source::Components]),
        ("events: {kind: Job}", vec![Source::kind(kinds::EVENT), Source::kind("Job")]),
        ("file: {path: /a}", vec![Source::Examine(Subject::File("/a".into()))]),
        ("logs: {unit: kubelet, message: a}", vec![Source::Nodes]),
        ("logs: {name: web, message: a}", vec![Source::Nodes, Source::kind(kinds::POD)]),
        ("nodes: {}", vec![Source::kind(kinds::NODE)]),
        ("plan: {}", [kinds::PLAN, kinds::NODE, kinds::JOB].map(Source::kind).into()),
        ("pods: {}", vec![Source::kind(kinds::POD)]),
        ("process: {name: a}", vec![Source::Examine(Subject::Process("a".into()))]),
        ("release: {}", vec![Source::kind(kinds::SECRET)]),
        ("unit: {}", vec![Source::Nodes]),
        ("webhook: {name: guard}", vec![Source::Nodes]),
        ("writes: {}", vec![Source::Writes]),
    ] {
        assert_eq!(sources(&parse(check)), read, "{check}");
    }
}

#[test]
fn only_a_check_that_needs_something_to_be_there_is_evidence_of_a_bug() {
    for (evidence, absences) in [
        ("avc: {}", &["avc: {absent: true}", "avc: {count: 0}"][..]),
        ("events: {reason: A}", &["events: {absent: true}", "events: {absent: a}", "events: {count: {max: 1}}"]),
        ("logs: {unit: a, message: a}", &["logs: {unit: a, absent: a}", "logs: {unit: a, message: a, count: 0}"]),
        ("file: {path: /a}", &["file: {path: /a, exists: false}", "file: {path: /a, unchanged: mode}"]),
        ("unit: {state: failed}", &["unit: {state: failed, match: none}"]),
        ("release: {count: 1}", &["release: {count: 0}"]),
        ("webhook: {name: a}", &["webhook: {name: a, calls: 0}"]),
        ("api: {min-outage: 1s}", &["api: {max-outage: 1s}"]),
    ] {
        assert!(parse(evidence).facets().is_positive, "{evidence}");
        absences.iter().for_each(|absence| assert!(!parse(absence).facets().is_positive, "{absence}"));
    }
}

#[test]
fn a_file_needs_an_earlier_look_only_for_unchanged() {
    for (check, compares) in [("file: {path: /a, unchanged: mode}", true), ("file: {path: /a}", false)] {
        let parsed = parse(check);
        assert_eq!([parsed.has_unchanged(), parsed.facets().looks_back], [compares; 2], "{check}");
    }
}
