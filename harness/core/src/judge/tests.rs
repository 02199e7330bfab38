//! Judging, on whole histories that real clusters left. ci/record-histories records them again.

mod edits;

use serde_json::{Value, json};

use crate::base::Verdict;
use crate::history::{self, Record, Redactor};
use crate::report::{CellResult, Fold, StoredCell};
use crate::scenario::{Cell, ScenarioFile};
use crate::testing::{recorded, recorded_text, state_of};
use crate::yaml::{Invalid, Source, read};

const WITH_HEADERS: [&str; 4] = ["quickstart", "steps-and-checks", "faults-and-probes", "stuck-hook"];

/// A stored cell, and a scenario that a test edits.
struct Trial {
    folder: tempfile::TempDir,
    stored: StoredCell,
    scenario: Value,
}

impl Trial {
    fn of(name: &str) -> Self {
        Self::of_text(&recorded_text(name))
    }

    fn of_text(text: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(history::FILE), text).unwrap();
        let stored = StoredCell::open(folder.path()).unwrap();
        let mut scenario = stored.header.ran.scenario.clone();
        let axes = stored.header.ran.matrix.iter().map(|(axis, value)| (axis.clone(), json!([value])));
        scenario["matrix"] = Value::Object(axes.collect());
        scenario.as_object_mut().unwrap().remove("exclude");
        Self { folder, stored, scenario }
    }

    fn unfinished(&self) -> CellResult {
        CellResult::unfinished(&Cell::from_stored(&self.stored.header.ran).unwrap(), 0, String::new())
    }

    fn steps(&mut self) -> &mut Vec<Value> {
        self.scenario["steps"].as_array_mut().unwrap()
    }

    fn named(&mut self, name: &str) -> &mut Value {
        self.steps().iter_mut().find(|step| step["name"] == name).unwrap()
    }

    fn by_its_own_checks(&self) -> CellResult {
        self.stored.judge(None, self.unfinished(), &Redactor::default()).unwrap().result
    }

    fn try_edited(&self) -> anyhow::Result<CellResult> {
        let source = Source::new(self.folder.path().join("edited.yaml"), &format!("{:#}", self.scenario));
        let cell = ScenarioFile::parse(source)?.cells_without_files(&Default::default())?.remove(0);
        let redactor = Redactor::default();
        cell.teach_secrets(&redactor);
        Ok(self.stored.judge(Some(&cell), self.unfinished(), &redactor)?.result)
    }

    #[track_caller]
    fn assert_edited(&self, verdict: Verdict, words: &str) -> CellResult {
        let result = self.try_edited().unwrap();
        let told = result.explanation();
        assert!(
            result.verdict == verdict && told.contains(words),
            "{} is not {verdict}, '{words}':\n{told}",
            result.verdict
        );
        result
    }
}

fn yaml(text: &str) -> Value {
    read(&Source::new("test", text).documents().unwrap()[0]).unwrap()
}

/// The quickstart's run, with one more check in its last step.
fn quickstart_with(check: &str) -> Trial {
    let mut trial = Trial::of("quickstart");
    trial.steps().last_mut().unwrap()["expect"].as_array_mut().unwrap().push(yaml(check));
    trial
}

#[test]
fn a_replay_gives_the_live_result() {
    for name in WITH_HEADERS {
        let trial = Trial::of(name);
        let entries = recorded(name);
        let mut live = Fold::new(trial.unfinished());
        entries.iter().for_each(|entry| live.feed(entry));
        let (live, _) = live.finish(&state_of(&entries), true);
        assert_eq!(live.verdict, if name == "stuck-hook" { Verdict::Reproduced } else { Verdict::Passed });

        let findings = |result: &CellResult| {
            let phases: Vec<_> = result.phases.iter().map(|phase| (&phase.name, phase.ok)).collect();
            json!([result.verdict, result.cause, result.failures, result.warnings, result.outages, phases])
        };
        assert_eq!(findings(&trial.by_its_own_checks()), findings(&live), "{name}");
    }
}

#[test]
fn each_step_ends_in_a_replay_with_the_words_that_it_ended_with_live() {
    for name in ["steps-and-checks", "faults-and-probes"] {
        let entries = recorded(name);
        let live_errors = entries.iter().filter_map(|entry| match &entry.record {
            Record::StepEnded { error, .. } => error.clone(),
            _ => None,
        });
        let Record::Header(header) = &entries[0].record else { panic!("{name} has no header") };
        let cell = Cell::from_stored(&header.ran).unwrap();
        let rules = super::Rules::of(&cell, &[], header.time_scale).unwrap();
        let mut errors = Vec::new();
        let note_error = |entry: &history::Entry| {
            if let Record::StepEnded { error, .. } = &entry.record {
                errors.extend(error.clone());
            }
        };
        super::Replay::new(&cell, &cell, None, &rules, note_error).unwrap().run(entries.iter().cloned());
        assert!(errors.len() > 10);
        assert_eq!(errors, live_errors.collect::<Vec<_>>());
    }
}

#[test]
fn an_edited_check_passes_only_if_it_is_true() {
    for (true_check, false_check, seen) in [
        ("nodes: {count: 2}", "nodes: {count: 3}", "2 nodes selected"),
        ("nodes: {version: 1.33.4}", "nodes: {version: 1.32.3}", "v1.33.4"),
        ("pods: {selector: app=web, unchanged: uid, since: hop}", "pods: {namespace: '*', unchanged: uid}", "is new"),
        ("logs: {unit: kubelet, message: v1.33.4, since: hop}", "logs: {unit: kubelet, absent: v1.33.4}", "v1.33.4"),
        ("events: {reason: Completed}", "events: {reason: Completed, absent: true}", "fetch-web"),
        ("object: {kind: Deployment, name: web}", "object: {kind: Deployment, name: wbe}", "is selected"),
        ("unit: {name: kubelet, state: active}", "unit: {name: kubelet, state: failed}", "active (running)"),
    ] {
        quickstart_with(true_check).assert_edited(Verdict::Passed, "");
        let failed = quickstart_with(false_check).assert_edited(Verdict::Failed, seen);
        assert_eq!(failed.failures[0].number, Some(5));
    }
}

#[test]
fn a_check_of_what_was_never_recorded_is_an_error() {
    for (check, source) in [
        ("file: {path: /etc/nonesuch, exists: false}", "the file /etc/nonesuch"),
        ("process: kubelet", "the processes of kubelet"),
        ("object: {kind: ConfigMap, name: nonesuch, count: 0}", "`configmap`"),
        ("can: {service-account: default, verb: get, resource: pods, allowed: false}", "may get pods"),
        ("components: {version: 1.33.4}", "running components"),
        ("healthy", "canary"),
        ("api: {max-outage: 1h}", "a probe of the API"),
        ("writes", "writes to the API"),
    ] {
        let assert_refused = |trial: &Trial| {
            assert!(trial.assert_edited(Verdict::Error, source).explanation().contains("never recorded"))
        };
        assert_refused(&quickstart_with(check));

        let mut throughout = Trial::of("quickstart");
        throughout.named("hop")["throughout"] = json!([yaml(check)]);
        assert_refused(&throughout);

        let mut signature = Trial::of("quickstart");
        signature.scenario["bug"] =
            json!({"at": "hop", "intermittent": true, "signature": [yaml("error: x"), yaml(check)]});
        assert_refused(&signature);
    }
}

#[test]
fn what_was_observed_at_another_time_does_not_count() {
    let mut trial = Trial::of("faults-and-probes");
    // The file was examined before and after, and not during this step.
    trial.named("killed")["throughout"] = yaml("[file: /etc/marker]");
    trial.assert_edited(Verdict::Error, "the file /etc/marker");

    let mut trial = Trial::of("faults-and-probes");
    trial.steps().push(yaml("expect: {file: /etc/marker}"));
    trial.assert_edited(Verdict::Error, "the file /etc/marker");

    let mut trial = Trial::of("faults-and-probes");
    trial.named("off")["throughout"] = yaml("[dns: {max-outage: 1h}]");
    trial.assert_edited(Verdict::Error, "cluster DNS");

    let mut trial = Trial::of("faults-and-probes");
    let never_taken = trial.steps().iter_mut().find(|step| step["fails"] == "does not exist").unwrap();
    never_taken.as_object_mut().unwrap().remove("throughout");
    trial.assert_edited(Verdict::Error, "never took this step");

    let mut trial = Trial::of("quickstart");
    trial.steps().last_mut().unwrap()["for"] = "1m".into();
    trial.assert_edited(Verdict::Error, "must hold for 1m");
}

#[test]
fn an_expect_step_is_judged_where_it_is_added() {
    for (place, version, verdict) in [
        (0, "1.32.3", Verdict::Passed),
        (2, "1.32.3", Verdict::Passed),
        (2, "1.33.4", Verdict::Failed),
        (3, "1.32.3", Verdict::Failed),
        (4, "1.33.4", Verdict::Passed),
        (5, "1.33.4", Verdict::Passed),
        (5, "1.32.3", Verdict::Failed),
    ] {
        let mut trial = Trial::of("quickstart");
        trial.steps().insert(place, json!({"expect": {"nodes": {"version": version}}}));
        let result = trial.assert_edited(verdict, "");
        let failed_at: Vec<_> = result.failures.iter().filter_map(|failure| failure.number).collect();
        assert_eq!(failed_at, if verdict == Verdict::Failed { vec![place + 1] } else { Vec::new() });
        // A wait that was cut short might have ended otherwise live.
        assert_eq!(result.warnings.iter().any(|warning| warning.contains("would wait")), verdict == Verdict::Failed);
    }
    let mut trial = Trial::of("quickstart");
    trial.steps().remove(1);
    assert_eq!(trial.assert_edited(Verdict::Passed, "").phases.last().unwrap().name.split('.').next(), Some("4"));
}

#[test]
fn an_edited_throughout_sees_every_moment() {
    let with_throughout = |check: &str| {
        let mut trial = Trial::of("quickstart");
        trial.named("hop")["throughout"] = json!([yaml(check)]);
        trial
    };
    with_throughout("logs: {unit: kubelet, absent: 'panic:'}").assert_edited(Verdict::Passed, "");
    with_throughout("nodes: {version: 1.32.3}").assert_edited(Verdict::Failed, "did not hold throughout");
    // The live run had no reason to mend its watch when the API restarted.
    with_throughout("pods: {selector: app=web, count: 2}").assert_edited(Verdict::Error, "had a gap");

    let mut trial = Trial::of("faults-and-probes");
    trial.named("paused")["throughout"] = yaml("[api: {max-outage: 1s}]");
    trial.assert_edited(Verdict::Failed, "the API: 1 outage");
}

#[test]
fn an_edited_signature_decides_whether_a_bug_was_reproduced() {
    let with_signature = |signature: &str| {
        let mut trial = Trial::of("stuck-hook");
        trial.scenario["bug"]["signature"] = yaml(signature);
        trial
    };
    with_signature("[error: still waiting, jobs: {name: cleanup}]").assert_edited(Verdict::Reproduced, "");
    with_signature("[events: {reason: OOMKilled}]").assert_edited(Verdict::Failed, "but not as the bug");

    let mut no_bug = Trial::of("stuck-hook");
    no_bug.scenario.as_object_mut().unwrap().remove("bug");
    let failed = no_bug.assert_edited(Verdict::Failed, "must run as non-root");
    assert_eq!(failed.failures[0].diagnosis.as_ref().unwrap().signature.as_deref(), Some("root-image-under-policy"));

    let mut absent = Trial::of("quickstart");
    absent.scenario["bug"] = yaml("{at: hop, signature: [error: boom]}");
    absent.assert_edited(Verdict::NotReproduced, "hop passed");
}

#[test]
fn a_signature_never_finds_its_error_in_a_checks_own_words() {
    let mut trial = quickstart_with("logs: {unit: kubelt, absent: 'oh no'}");
    trial.steps().last_mut().unwrap()["name"] = "last".into();
    trial.named("last")["within"] = "0s".into();
    trial.scenario["bug"] = yaml("{at: last, signature: [error: oh no]}");
    trial.assert_edited(Verdict::Failed, "but not as the bug");
}

#[test]
fn steps_that_act_must_be_those_of_the_run() {
    type Edit = fn(&mut Trial);
    let edits: [(Edit, &str); 7] = [
        (|trial| trial.scenario["early-verdict"] = false.into(), "early-verdict: true"),
        (|trial| trial.named("hop")["upgrade"]["to"] = "1.34.3".into(), "the step that acted here in the run"),
        (|trial| trial.named("hop")["within"] = "1s".into(), "the step that acted here in the run"),
        (|trial| trial.steps().swap(0, 3), "the step that acted here in the run"),
        (|trial| trial.steps().push(yaml("exec: 'true'")), "the run had no such `exec` step"),
        (|trial| drop(trial.steps().remove(3)), "the run also had the step"),
        (|trial| trial.scenario["cluster"]["agents"] = 2.into(), "the run's cluster was"),
    ];
    let mut quoted = Trial::of("quickstart");
    quoted.scenario["cluster"]["agents"] = "1".into();
    quoted.assert_edited(Verdict::Passed, "");
    for (edit, refusal) in edits {
        let mut trial = Trial::of("quickstart");
        edit(&mut trial);
        let Invalid(told) = trial.try_edited().err().unwrap().downcast().unwrap();
        assert!(told.contains(refusal) && told.contains("edited.yaml:"), "{told}");
    }
}

#[test]
fn a_history_that_is_cut_short_or_damaged_never_passes() {
    let text = recorded_text("quickstart");
    let lines: Vec<_> = text.lines().collect();
    let verdict_of = |lines: &[&str]| Trial::of_text(&lines.join("\n")).by_its_own_checks().verdict;
    for kept in (1..lines.len()).step_by(lines.len() / 12).chain([lines.len() - 1]) {
        assert_eq!(verdict_of(&lines[..kept]), Verdict::Error, "{kept} lines");
    }
    assert_eq!(verdict_of(&[&lines[..9], &["{\"at\": 1.0, \"obj"], &lines[9..]].concat()), Verdict::Error);

    assert_eq!(verdict_of(&[&lines[..200], &lines[201..]].concat()), Verdict::Error);

    let later = [&lines[..3], &["{\"at\":1.0,\"added-later\":{}}"], &lines[3..]].concat();
    let judged = Trial::of_text(&later.join("\n")).by_its_own_checks();
    assert_eq!(judged.verdict, Verdict::Passed);
    assert!(judged.warnings.iter().any(|warning| warning.contains("line 4")));
}

#[test]
fn a_wait_that_was_cut_short_is_never_the_failure_that_a_scenario_expects() {
    for (keys, bug, once_decided) in [
        ("fails: 2 pods", "[]", Verdict::Passed),
        ("may-fail: 2 pods", "[]", Verdict::Passed),
        ("name: x", "{at: x, signature: [pods: {selector: app=web, count: 2}]}", Verdict::Reproduced),
    ] {
        let mut trial = Trial::of("quickstart");
        trial.steps().insert(3, yaml(&format!("{{expect: {{pods: {{selector: app=web, count: 3}}}}, {keys}}}")));
        trial.scenario["bug"] = yaml(bug);
        trial.assert_edited(Verdict::Error, "it is unknown whether this would fail");
        trial.steps()[3]["within"] = "0s".into();
        trial.assert_edited(once_decided, "");
    }
}

#[test]
fn a_kind_that_is_always_recorded_may_be_named_as_kubectl_takes_it() {
    for kind in ["deploy", "deployments", "Deployments.apps", "Deployment, api-version: apps/v1"] {
        let with_replicas = |count| {
            quickstart_with(&format!("object: {{kind: {kind}, name: web, fields: {{spec.replicas: {count}}}}}"))
        };
        with_replicas(2).assert_edited(Verdict::Passed, "");
        with_replicas(3).assert_edited(Verdict::Failed, "spec.replicas is 2");
    }
    for kind in ["deployments.example.test", "Deployment, api-version: apps/v1beta1"] {
        quickstart_with(&format!("object: {{kind: {kind}, count: 0}}")).assert_edited(Verdict::Error, "never recorded");
    }
}

#[test]
fn a_hold_needs_its_source_to_have_been_asked_all_the_while() {
    let mut trial = Trial::of("steps-and-checks");
    let check = "can: {service-account: default, verb: get, resource: secrets, allowed: false}";
    trial.steps().insert(1, yaml(&format!("{{expect: {{{check}}}, for: 1s}}")));
    trial.assert_edited(Verdict::Error, "may get secrets");
}

#[test]
fn the_evidence_of_an_expect_counts_from_the_last_step_that_acted() {
    // The Job's pod was started by the step before, and the kubelets by the hop before that.
    for (evidence, verdict) in [
        ("events: {reason: SuccessfulCreate, kind: Job}", Verdict::Reproduced),
        ("logs: {unit: kubelet, message: Started kubelet.service}", Verdict::Failed),
    ] {
        let mut trial = Trial::of("quickstart");
        trial.steps().push(yaml("{name: last, expect: {nodes: {count: 3}}, within: 0s}"));
        trial.scenario["bug"] = json!({"at": "last", "signature": [yaml(evidence)]});
        trial.assert_edited(verdict, "");
    }
}
