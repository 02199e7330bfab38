//! Evidence from histories that real clusters left, which are judged again to get it.

use serde_json::json;

use super::{Evidence, Kind, Status, Step};
use crate::history::{self, Redactor};
use crate::report::{CellResult, StoredCell};
use crate::scenario::{Cell, ScenarioFile};
use crate::testing::recorded_text;
use crate::yaml::Source;

/// `edit` may change the scenario that the history is judged by.
fn judged(history: &str, edit: Option<fn(&mut serde_json::Value)>) -> (Cell, CellResult, Evidence) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(history::FILE), history).unwrap();
    let stored = StoredCell::open(folder.path()).unwrap();
    let edited = edit.map(|edit| {
        let mut scenario = stored.header.ran.scenario.clone();
        edit(&mut scenario);
        let file = ScenarioFile::parse(Source::new("edited.yaml", &format!("{scenario:#}"))).unwrap();
        file.cells_without_files(&Default::default()).unwrap().remove(0)
    });
    let cell = Cell::from_stored(&stored.header.ran).unwrap();
    let unfinished = CellResult::unfinished(&cell, 0, String::new());
    let judged = stored.judge(edited.as_ref(), unfinished, &Redactor::default()).unwrap();
    (cell, judged.result, judged.details.evidence)
}

fn step(evidence: &Evidence, number: usize) -> &Step {
    evidence.steps.iter().find(|step| step.number == Some(number)).unwrap()
}

#[test]
fn a_check_is_shown_as_held_only_if_no_failure_blames_it() {
    let (mut held, mut unmet) = (0, 0);
    for name in ["steps-and-checks", "faults-and-probes"] {
        let (cell, result, evidence) = judged(&recorded_text(name), None);
        for (number, typed) in cell.steps() {
            let step = step(&evidence, number);
            assert!(result.phases.iter().any(|phase| phase.name == step.title), "{}", step.title);
            let error = step.parts.iter().find(|part| part.kind == Kind::Failure).map_or("", |part| &part.body);
            assert_eq!(step.status, if error.is_empty() { Status::Passed } else { Status::Allowed });
            let checks: Vec<_> = step.parts.iter().filter(|part| part.rank() == Kind::Held).collect();
            if error.is_empty() {
                assert!(checks.len() >= typed.action.checks().len() + typed.throughout.len(), "{}", step.title);
            }
            for check in checks {
                let is_blamed = error.lines().any(|line| line.strip_prefix("expected ") == Some(&check.title));
                assert_eq!(check.kind == Kind::Held, !is_blamed, "{name}: {}", step.whole_text());
                assert!(!check.body.is_empty(), "{name}: {} saw nothing", check.title);
                *(if is_blamed { &mut unmet } else { &mut held }) += 1;
            }
        }
    }
    assert!(held > 40 && unmet > 30, "{held} held, and {unmet} did not");
}

#[test]
fn a_hop_shows_the_nodes_and_the_pods_on_both_sides() {
    let (_, _, evidence) = judged(&recorded_text("quickstart"), None);
    let listings: Vec<_> = step(&evidence, 3).parts.iter().filter(|part| part.kind == Kind::Listing).collect();
    let counts = |version| listings.iter().map(|part| part.body.matches(version).count()).collect::<Vec<_>>();
    // The nodes, the running programs and the pods, and then the same again.
    assert_eq!((counts("v1.32.3"), counts("v1.33.4")), (vec![2, 2, 0, 0, 0, 0], vec![0, 0, 0, 2, 2, 0]));
    assert_eq!((counts("web-")[2], counts("web-")[5]), (2, 2));
    assert_eq!(evidence.versions, ["v1.32.3", "v1.33.4"]);
}

#[test]
fn steps_keep_the_numbers_of_their_file_and_those_after_a_failure_are_not_run() {
    let edit = |scenario: &mut serde_json::Value| {
        scenario["matrix"] = json!({"kind": ["own", "other"]});
        let steps = scenario["steps"].as_array_mut().unwrap();
        steps[1]["expect"] = json!([{"pods": {"selector": "app=web", "count": 3}}, {"nodes": {"count": 2}}]);
        steps.insert(0, json!({"exec": "true", "when": {"kind": "other"}}));
    };
    let (_, result, evidence) = judged(&recorded_text("quickstart"), Some(edit));
    let statuses: Vec<_> = evidence.steps.iter().filter_map(|step| Some((step.number?, step.status))).collect();
    let not_run = [4, 5, 6].map(|number| (number, Status::NotRun));
    assert_eq!(statuses, [&[(2, Status::Passed), (3, Status::Failed)][..], &not_run].concat());
    assert_eq!(result.failures[0].step, step(&evidence, 3).title);
    let kinds: Vec<_> = step(&evidence, 3).parts.iter().map(|part| part.kind).collect();
    assert_eq!(kinds, [Kind::Failure, Kind::Unmet, Kind::Held]);
    assert!(step(&evidence, 6).parts.is_empty());
    let scenario = evidence.scenario.unwrap();
    assert!(scenario.contains("# Step 4\n- name: hop") && !scenario.contains("# Step 1"), "{scenario}");
}

#[test]
fn a_reproduced_bug_shows_what_its_signature_saw() {
    let (cell, _, evidence) = judged(&recorded_text("stuck-hook"), None);
    let step = evidence.steps.iter().find(|step| step.status == Status::Reproduced).unwrap();
    let labels: Vec<_> =
        step.parts.iter().filter(|part| part.kind == Kind::Signature).map(|part| &part.label).collect();
    assert_eq!(labels, vec!["bug signature, seen"; cell.scenario.bug[0].signature.len()]);
}

#[test]
fn a_damaged_history_vouches_for_no_check() {
    let (_, _, evidence) = judged(&recorded_text("quickstart").replacen("\"lines\":{", "\"lines\"{", 1), None);
    let steps = evidence.steps.iter().filter(|step| step.number.is_some());
    assert!(steps.clone().count() == 5 && steps.clone().all(|step| step.status == Status::Undecided));
    assert!(steps.flat_map(|step| &step.parts).all(|part| part.rank() != Kind::Held));
}
