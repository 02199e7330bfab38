//! Secrets that are planted in the quickstart's real history, which is then judged, stored and reported as a run is.

mod doubts;

use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::base::text::escaped;
use crate::history::{Lines, LogSource, Writer, kinds};
use crate::scenario::ScenarioFile;
use crate::testing::{Story, recorded, seeded};

const PIN: &str = "Planted-pin-77";

/// A run of the quickstart that also applies a Secret, which the hop changes and a unit logs.
struct Planted {
    folder: tempfile::TempDir,
    scenario: Value,
    result: CellResult,
}

fn cell_of(scenario: &Value) -> Cell {
    let file = ScenarioFile::parse(Source::new("planted.yaml", &format!("{scenario:#}"))).unwrap();
    file.cells_without_files(&Default::default()).unwrap().remove(0)
}

fn with_check(scenario: &Value, check: &Value) -> Value {
    let mut scenario = scenario.clone();
    let last = scenario["steps"].as_array_mut().unwrap().last_mut().unwrap();
    last["expect"].as_array_mut().unwrap().push(check.clone());
    scenario
}

/// What the cluster shows of the secret before the first step, or with `has_hopped` during the hop.
fn sightings(secret: &str, has_hopped: bool) -> Vec<Record> {
    let object = |kind: &str, object: Value| Record::Object { kind: kind.into(), object: object.into() };
    let metadata = json!({"name": "planted", "namespace": "default", "uid": "planted"});
    let rotated = BASE64.encode(if has_hopped { "after" } else { "before" });
    let data = json!({"pin": BASE64.encode(secret), "rotated": rotated});
    let late = if has_hopped { json!({"late": BASE64.encode("Learnt-late-1")}) } else { json!({}) };
    let env = json!([{"name": "DB_PASSWORD", "value": rotated}, {"name": "PIN", "value": secret}]);
    let text = format!("pin {secret}\n{}\n/login?pin={}\nready", json!({"pin": secret}), escaped(secret));
    let mut pod = Story::pod("planted", "planted");
    pod["metadata"]["namespace"] = "planted".into();
    pod["status"]["containerStatuses"][0]["state"] = json!({"waiting": {"reason": "Refused", "message": secret}});
    vec![
        object(kinds::POD, pod),
        object(kinds::SECRET, json!({"kind": "Secret", "metadata": metadata, "data": data})),
        object(kinds::SECRET, json!({"kind": "Secret", "metadata": {"name": "late", "uid": "late"}, "data": late})),
        object(
            kinds::DEPLOYMENT,
            json!({"kind": "Deployment", "metadata": metadata, "env": env, "note": "Learnt-late-1"}),
        ),
        Record::Lines(Lines::new("server-1".into(), LogSource::Unit("app".into()), text)),
    ]
}

impl Planted {
    fn run(secret: &str, check: &Value) -> Self {
        let entries = recorded("quickstart");
        let Record::Header(header) = &entries[0].record else { panic!("the quickstart has no header") };
        let mut scenario = with_check(&header.ran.scenario, check);
        let applied = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "planted"}, "stringData": {"pin": secret}});
        scenario["steps"][0] = json!({"apply": applied});
        scenario["steps"][3] = json!({"exec": format!("echo 'a title that is cut in the middle of' {secret}")});
        scenario["matrix"] = json!({"user": ["postgres"]});

        let redactor = Arc::new(Redactor::default());
        let mut cell = cell_of(&scenario);
        cell.teach_secrets(&redactor);
        cell.clean_titles(&redactor);
        let header = Header { ran: cell.stored(&[], &redactor).unwrap(), ..(**header).clone() };
        let rules = Rules::of(&cell, &[], header.time_scale).unwrap();

        let folder = tempfile::tempdir().unwrap();
        let history = Writer::create(&folder.path().join(history::FILE), redactor.clone(), u64::MAX).unwrap();
        history.copy(&Entry { at: 0.0, record: Record::Header(header.into()) });
        let observed = entries[1..].iter().flat_map(|entry| {
            let planted = match entry.record {
                Record::StepStarted { number: number @ (1 | 3), .. } => sightings(secret, number == 3),
                _ => Vec::new(),
            };
            [entry.clone()].into_iter().chain(planted.into_iter().map(|record| Entry { at: entry.at, record }))
        });
        // The judge reads what the writer gives back, as in a live run.
        let unjudged = Writer::create(&folder.path().join("unjudged"), Default::default(), u64::MAX).unwrap();
        observed.for_each(|entry| unjudged.copy(&entry));
        let entries = unjudged.entries(0..unjudged.read(|state| state.position));
        Replay::new(&cell, &cell, None, &rules, |entry| history.copy(entry)).unwrap().run(entries);
        std::fs::remove_file(folder.path().join("unjudged")).unwrap();

        let mut fold = Fold::new(CellResult::unfinished(&cell, 0, String::new()));
        let state = history.as_stored(history.read(|state| state.position), |entry| fold.feed(entry));
        let (result, details) = fold.finish(&state, true);
        let result = result.redacted(&redactor).unwrap();
        details.store(folder.path()).unwrap();
        crate::report::write_logs(&state, folder.path()).unwrap();
        let bundle = Bundle {
            cell: &cell,
            redactor: &redactor,
            host: String::new(),
            artifacts: BTreeMap::new(),
            configs: BTreeMap::new(),
        };
        bundle.write(&result, &state, folder.path()).unwrap();
        Self { folder, scenario, result }
    }

    fn judged(&self, edited: Option<&Value>) -> CellResult {
        let stored = StoredCell::open(self.folder.path()).unwrap();
        let redactor = Redactor::default();
        let edited = edited.map(cell_of).inspect(|cell| cell.teach_secrets(&redactor));
        stored
            .judge(edited.as_ref(), self.result.before(&crate::report::Attempt::of(&self.result)), &redactor)
            .unwrap()
            .result
    }

    /// All that the run wrote. The bundle holds the logs too, and every page is made from the result and the details.
    fn output(&self) -> String {
        let mut output = serde_json::to_string(&self.result).unwrap();
        for file in [history::FILE, "timeline.json", "evidence.json", "scenario.yaml"] {
            output += &std::fs::read_to_string(self.folder.path().join(file)).unwrap();
        }
        let bundle = std::fs::File::open(self.folder.path().join(bundle::FILE)).unwrap();
        flate2::read::GzDecoder::new(bundle).read_to_string(&mut output).unwrap();
        output
    }
}

/// A check that reads the secret, and its verdict whatever the secret is.
fn check_of(secret: &str, choice: usize) -> (Value, Verdict) {
    let of_secret = |key: &str, value: Value| json!({"object": {"kind": "Secret", "name": "planted", key: value}});
    [
        (json!({"logs": {"unit": "app", "message": format!("pin {secret}")}}), Verdict::Passed),
        (json!({"logs": {"unit": "app", "absent": secret}}), Verdict::Failed),
        (of_secret("fields", json!({"data.pin": BASE64.encode(secret)})), Verdict::Passed),
        (of_secret("unchanged", json!("data")), Verdict::Failed),
    ][choice]
        .clone()
}

proptest! {
    #![proptest_config(proptest::test_runner::Config { cases: 8, max_shrink_iters: 0, ..seeded() })]

    #[test]
    fn planting_any_secret_changes_no_verdict_and_no_id_and_shows_nowhere(
        start in r#"[ -#%-~]{0,3}["\\']"#, end in "[!-#%-~é]{0,12}", choice in 0..4usize,
    ) {
        let secret = format!("Zq{start}Planted{end}");
        let (check, verdict) = check_of(&secret, choice);
        let run = Planted::run(&secret, &check);
        prop_assert_eq!((run.result.verdict, run.result.id.as_str()), (verdict, "quickstart/user=postgres"));
        prop_assert_eq!(run.judged(None).verdict, verdict);
        let output = run.output();
        prop_assert!(output.contains("pin [removed]"));
        for trace in ["Planted", "of' Zq", &BASE64.encode(&secret)[..12], "YmVmb3Jl"] {
            let found = output.find(trace).map(|at| &output[output.floor_char_boundary(at.saturating_sub(200))..at]);
            prop_assert_eq!(found, None, "{}", trace);
        }
    }
}

#[test]
fn a_secret_that_is_also_a_name_rewrites_no_name() {
    for (choice, secret) in ["postgres", "quickstart", "fetch-web", "kube-system"].into_iter().enumerate() {
        let (check, verdict) = check_of(secret, choice);
        let run = Planted::run(secret, &check);
        for result in [&run.result, &run.judged(None)] {
            let identity = [&result.id, &result.scenario, &result.labels["user"], &result.folder];
            assert_eq!(
                identity,
                ["quickstart/user=postgres", "quickstart", "postgres", "cells/quickstart,user=postgres"]
            );
            assert_eq!(result.verdict, verdict, "{secret}");
            assert!(!result.warnings.concat().contains("removed"), "{secret}: {:?}", result.warnings);
        }
        let output = run.output();
        assert!(["name", "namespace", "job-name"].iter().all(|key| !output.contains(&format!("\"{key}\":\"[removed"))));
    }
}

#[test]
fn an_edited_check_of_a_removed_value_is_right_or_an_error() {
    let run = Planted::run(PIN, &json!({"logs": {"unit": "app", "absent": "panic:"}}));
    for (check, verdict) in [
        ("object: {kind: Secret, name: planted, unchanged: data.pin}", Verdict::Passed),
        ("object: {kind: Secret, name: planted, unchanged: data.rotated}", Verdict::Failed),
        ("object: {kind: Deployment, name: planted, unchanged: env}", Verdict::Failed),
        ("object: {kind: Deployment, name: planted, unchanged: note}", Verdict::Error),
        ("object: {kind: Secret, name: planted, fields: {data.pin: {exists: true}}}", Verdict::Passed),
        ("object: {kind: Secret, name: planted, fields: {data.rotated: YWZ0ZXI=}}", Verdict::Error),
        ("object: {kind: deploy, name: planted, fields: {\"env[?@.value=='YWZ0ZXI=']\": null}}", Verdict::Error),
        ("object: {kind: Deployment, name: planted, fields: {\"env[?@.name=='PIN'].name\": PIN}}", Verdict::Passed),
        ("object: {kind: Deployment, name: web, fields: {note: anything}}", Verdict::Failed),
        ("pods: {namespace: planted, waiting: Planted-pin-77}", Verdict::Error),
        ("logs: {unit: app, message: ready}", Verdict::Passed),
        ("logs: {unit: app, absent: ready}", Verdict::Failed),
        ("logs: {unit: kubelet, absent: Planted}", Verdict::Passed),
        ("logs: {unit: app, absent: Planted-pin-77}", Verdict::Error),
        ("logs: {unit: app, message: Planted-pin-77}", Verdict::Error),
        ("logs: {unit: app, absent: {regex: 'pin \\w'}}", Verdict::Error),
        ("logs: {unit: app, message: removed}", Verdict::Error),
    ] {
        let typed = Source::new("check", check).documents().unwrap()[0].as_typed();
        let result = run.judged(Some(&with_check(&run.scenario, &typed)));
        let told = result.explanation();
        assert_eq!(result.verdict, verdict, "{check}: {told}");
        assert_eq!(told.contains("removed from the stored run"), verdict == Verdict::Error, "{check}: {told}");
        assert!(!serde_json::to_string(&result).unwrap().contains(PIN), "{check}");
    }

    let unseen = json!({"logs": {"unit": "app", "absent": {"regex": "pin P"}}});
    let mut throughout = run.scenario.clone();
    throughout["throughout"] = json!([unseen]);
    let mut signature = run.scenario.clone();
    signature["bug"] = json!({"at": "hop", "intermittent": true, "signature": [{"nodes": {"state": "ready"}}, unseen]});
    for edited in [throughout, signature] {
        assert!(run.judged(Some(&edited)).explanation().contains("removed from the stored run"));
    }
}

#[test]
fn a_runs_own_check_that_cannot_be_replayed_keeps_its_verdict() {
    let run = Planted::run(PIN, &json!({"logs": {"unit": "app", "absent": {"regex": "pin P"}}}));
    let judged = run.judged(None);
    assert_eq!([run.result.verdict, judged.verdict], [Verdict::Failed; 2]);
    assert!(judged.warnings.concat().contains("the run's own verdict stands"), "{:?}", judged.warnings);

    // Another release may judge otherwise, and cannot find out.
    let path = run.folder.path().join(history::FILE);
    let version = format!("\"hopcheck\":\"{}\"", env!("CARGO_PKG_VERSION"));
    std::fs::write(&path, std::fs::read_to_string(&path).unwrap().replacen(&version, "\"hopcheck\":\"0.0.1\"", 1))
        .unwrap();
    assert_eq!(run.judged(None).verdict, Verdict::Error);
}

#[test]
fn cells_that_differ_only_in_a_secret_keep_their_own_ids() {
    let text = "{hopcheck: 1, name: auth, matrix: {user: [postgres, keycloak]}, cluster: {version: 1.33.4}, steps: [
        apply: {apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {username: $(matrix.user)}}]}";
    let cells = ScenarioFile::parse(Source::new("postgres.yaml", text)).unwrap().cells(&Default::default()).unwrap();
    let redactor = Redactor::default();
    cells.iter().for_each(|cell| cell.teach_secrets(&redactor));
    for (cell, user) in cells.iter().zip(["postgres", "keycloak"]) {
        let rerun = format!("hopcheck run postgres.yaml --only user={user}");
        let result = CellResult::unfinished(cell, 0, rerun.clone()).redacted(&redactor).unwrap();
        assert_eq!([result.id, result.folder], [format!("auth/user={user}"), format!("cells/auth,user={user}")]);
        assert_eq!((result.rerun, result.file.as_str()), (rerun, "postgres.yaml"));
    }
}

#[test]
fn an_edited_pattern_is_an_error_if_the_steps_error_has_lost_text() {
    let run = Planted::run(PIN, &json!({"logs": {"unit": "app", "absent": "pin "}}));
    let last = run.scenario["steps"].as_array().unwrap().len() - 1;
    let mut excused = with_check(&run.scenario, &json!({"nodes": {"count": 2}}));
    excused["steps"][last]["may-fail"] = "Planted".into();
    let mut signature = run.scenario.clone();
    signature["steps"][last]["name"] = "last".into();
    signature["bug"] = json!({"at": "last", "signature": [{"error": "Planted"}]});
    for edited in [excused, signature] {
        let told = run.judged(Some(&edited)).explanation();
        assert!(told.contains("removed from the stored run"), "{told}");
    }
}
