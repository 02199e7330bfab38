//! `hopcheck compare`.

use serde_json::{Value, json};

use crate::runs::{Runs, with};

#[test]
fn compare_tells_another_failure_from_the_same_one_in_other_words() {
    let runs = Runs::new();
    let has_changed = |before: Value, after: Value| {
        let (code, printed) = runs.compare(before, after, "--fail-on cause");
        assert_eq!(code == 1, printed.starts_with("Failing for another cause (1)"), "{printed}");
        code == 1
    };
    for (before, after, is_another) in [
        ("Pod web-7d9f8b6c5d-x7k2z is Pending", "Pod web-5c689d88bb-qwrtz is Pending", false),
        ("dial 10.42.0.7:8080: refused", "dial 10.42.13.201:31544: refused", false),
        ("dial [fd00:10:2a::f]:53 on veth1a2bcdef", "dial [fd00::ab1c]:53 on vethffee0a1b", false),
        ("no answer after 1m30s, at Mon Nov 30 23:59:01", "no answer after 850ms, at Tue Dec 1 00:02:44", false),
        ("uid 3f2a9c1e-ab4d-4e5f-9cde-0123456789ab", "uid aa11bb22-1c2f-40ba-b7a1-fedcba987654", false),
        ("1 pod: web-x7k2z Pending", "2 pods: web-b4n9q Pending, web-zzt45 Pending", false),
        ("v1.33.4+k3s1 did not start", "v1.33.5-rc1+k3s1 did not start", false),
        ("the command exited 1", "the command exited 137", true),
        ("HTTP 403", "HTTP 503", true),
        ("Pod web-x7k2z is Pending", "Pod coredns-x7k2z is Pending", true),
        ("dial 10.42.0.7: refused", "dial 10.42.0.7: timed out", true),
    ] {
        let failed = |message| runs.failure("2. expect pods", message, None);
        assert_eq!(has_changed(failed(before), failed(after)), is_another, "{after}");
    }
    let diagnosed = |step, message| runs.failure(step, message, Some("The node is gone."));
    let before = diagnosed("2. expect pods", "expected pods: {name: web}\n seen none");
    for (step, message, is_another) in [
        ("2. expect pods", "expected pods: {name: web}\n seen web: Unknown", false),
        ("2. expect pods", "expected pods: {name: shop}\n seen none", true),
        ("5. expect pods", "expected pods: {name: web}\n seen none", true),
    ] {
        assert_eq!(has_changed(before.clone(), diagnosed(step, message)), is_another, "{step}: {message}");
    }
    let mut twice = before.clone();
    twice["failures"] = json!([before["failures"][0], runs.cell('f')["failures"][0]]);
    let (code, printed) = runs.compare(before, twice, "--fail-on cause");
    assert!(code == 1 && printed.contains(r#"The node is gone. (and later at "2. expect jobs")"#), "{printed}");
}

#[test]
fn fail_on_makes_just_its_kind_of_change_exit_1() {
    let runs = Runs::new();
    let passed = |keys| with(runs.cell('p'), keys);
    let mut longer_outage = runs.cell('p');
    longer_outage["outages"][0]["longest"] = 20.into();
    let kinds = ["error", "cause", "outage", "upgrade", "flaky", "missing", "version", "scenario"];
    for (kind, before, after, told) in [
        ("error", 'p', runs.cell('e'), "New errors (1)\n  it: was passed, is error: why"),
        ("cause", 'f', runs.cell('n'), "is not-reproduced: the bug did not show\n    was failed at \"2. expect jobs\""),
        ("outage", 'p', longer_outage, "the API at the longest 20.0s, was 9.5s"),
        ("upgrade", 'p', passed(json!({"upgrade_seconds": 60.0})), "60.0s, was 27.2s"),
        ("flaky", 'p', runs.cell('~'), "Newly flaky (1)"),
        ("missing", 'p', runs.cell('s'), "No longer run (1)"),
        ("missing", 'p', passed(json!({"id": "other"})), "No longer run (1)\n  it"),
        ("version", 'p', runs.cell('P'), "Changed versions (1)\n  v1.33.4 → v1.33.5, in it"),
        ("version", 'p', passed(json!({"versions": {"v1.32.3": "v1.32.3", "v1.34": "v1.34.1"}})), "v1.33.4 → v1.34.1"),
        ("scenario", 'p', passed(json!({"scenario_digest": "second"})), "Changed scenarios (1)"),
    ] {
        let compare = |flags: &str| runs.compare(runs.cell(before), after.clone(), flags);
        let (code, printed) = compare(&format!("--fail-on {kind}"));
        assert!(code == 1 && printed.contains(told), "{kind}: {printed}");
        let others: Vec<_> = kinds.into_iter().filter(|other| *other != kind).collect();
        assert_eq!(compare(&format!("--fail-on {}", others.join(","))), (0, printed), "{kind}");
    }
    let (code, printed) = runs.compare(runs.cell('p'), runs.cell('F'), "--fail-on flaky");
    assert!(code == 1 && printed.contains("last words\n    changed: v1.33.4 → v1.33.5"), "{printed}");
    assert_eq!(runs.compare(runs.cell('p'), with(runs.cell('e'), json!({"id": "new"})), "--fail-on error").0, 1);
    assert!(runs.compare(runs.cell('r'), runs.cell('p'), "").1.contains("was reproduced, is passed"));
    assert_eq!(runs.compare(runs.cell('p'), runs.cell('p'), "--fail-on eror").0, 2);
}
