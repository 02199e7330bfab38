//! Scenarios that try to make hopcheck lie.
//!
//! A step named `x-*` states something false, and one named `ok-*` or `t-*` something true. Most of these
//! scenarios spend minutes in waits, so their stored runs are judged instead, unless `HOPCHECK_TEST_LIVE` is set.

use crate::support::{Run, hopcheck, repository, run, scratch};

crate::tests!(
    no_false_statement_passes,
    no_true_statement_fails,
    no_bug_is_reproduced_by_stale_evidence_or_its_own_words,
    no_bug_is_reproduced_by_late_evidence,
    a_control_may_show_a_signature_for_a_moment,
    an_outage_that_outlasts_its_hop_is_followed,
    fails_excuses_only_the_action,
    each_key_that_asks_the_cluster_can_fail_its_check,
);

fn live(name: &str) -> Run {
    Run::of(&mut hopcheck(&["run", &format!("harness/tests/scenarios/verdicts/{name}.yaml")]), name)
}

/// The run in core/tests/runs, judged again. ci/record-histories records it anew.
fn stored(name: &str) -> Run {
    if std::env::var_os("HOPCHECK_TEST_LIVE").is_some() {
        return live(name);
    }
    let folder = scratch(&format!("stored-{name}"));
    let archive = std::fs::File::open(repository().join(format!("harness/core/tests/runs/{name}.tar.zst"))).unwrap();
    tar::Archive::new(zstd::Decoder::new(archive).unwrap()).unpack(&folder).unwrap();
    Run::of(hopcheck(&["judge"]).arg(&folder), &format!("judged-{name}"))
}

/// The steps that failed are just those given, each with its words, and no false step is missing among them.
fn assert_failures(run: &Run, expected: &[(&str, &str)]) {
    let failures = run.cell(0)["failures"].as_array().unwrap();
    let message = |name: &str| failures.iter().find(|failure| failure["name"] == name)?["message"].as_str();
    let mut wrong = Vec::new();
    for (name, words) in expected {
        if !message(name).is_some_and(|message| message.contains(words)) {
            wrong.push(format!("{name} should say '{words}': {:?}", message(name)));
        }
    }
    for phase in run.cell(0)["phases"].as_array().unwrap() {
        let title = phase["name"].as_str().unwrap();
        let is_expected = expected.iter().any(|(name, _)| title.contains(&format!(". {name}: ")));
        if !is_expected && (phase["ok"] == false || title.contains(". x-")) {
            wrong.push(format!("{title} is not expected to fail, and is {}", phase["ok"]));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn assert_not_reproduced_at(run: &Run, steps: &[&str]) {
    assert_eq!((run.code, run.verdicts()), (Some(1), vec!["failed"]));
    for step in steps {
        assert!(run.printed.contains(&format!("{step} failed, but not as the bug")), "{step}");
    }
}

fn no_false_statement_passes() {
    let run = live("false-passes");
    assert_failures(
        &run,
        &[
            ("x-events-selector-other-ns", "no object is selected"),
            ("x-events-ns-typo", "never had a namespace shopp"),
            ("x-events-kind-plural", "Killing: Stopping container"),
            ("x-events-name-of-owner", "no object is selected"),
            ("x-events-no-agents", "no node among agents"),
            ("x-secret-unchanged", "default/tls: data was"),
            ("x-cabundle-unchanged", "default/ca: data.bundle was"),
            ("x-unchanged-by-hop", "is gone"),
            ("x-file-label-no-selinux", "no SELinux label"),
            ("x-can-no-group", "may delete deployments"),
            ("x-can-singular", "may get secret"),
            ("x-can-verb", "knows no verb `read`"),
            ("x-can-cluster-scoped", "may not list nodes in the cluster"),
            ("x-can-no-resource", "knows no resource `secerts`"),
            ("x-can-no-subresource", "knows no resource `pods/exce`"),
            ("x-can-ns-typo", "never had a namespace defualt"),
            ("x-wildcard-missing", "is false, missing"),
            ("x-null-typo", "has no field spec.replcas"),
            ("x-none-typo", "condition Availabel"),
            ("x-count0-ns-typo", "never had a namespace shopp"),
            ("x-ns-gone", "stuck: exists, terminating"),
            ("x-log-of-older-pod", "no such line"),
            ("x-never-answered", "still down when last asked"),
            ("x-no-vantage", "no place to ask from"),
            ("x-unit-restart", "kube-proxy on server-1"),
            ("x-image-not-running", "default/pinned"),
            ("x-healthy", "expected healthy"),
            ("x-stale-generation", "its status is of generation 2, and its spec of 3"),
            ("x-api-left-down", "still down when last asked"),
        ],
    );
    assert_eq!(run.verdicts(), ["failed"]);
}

fn no_true_statement_fails() {
    let run = stored("false-failures-and-causes");
    assert_failures(
        &run,
        &[
            ("x-label-equals-secret", "1 pod selected"),
            ("x-healthy-slow-loop", "crash loop"),
            ("why-crash", "default/late: Failed"),
            ("why-own-words", "default/pg: Running, ready"),
            ("why-own-words-2", "no log of a unit kubelt"),
            ("why-unrelated-pod", "server-1: ready, v1.33.4"),
            ("why-never-ready", "not ready"),
            ("why-api-dead", "kube-apiserver"),
        ],
    );
    assert_eq!(run.verdicts(), ["failed"]);
    let failures = run.cell(0)["failures"].as_array().unwrap();
    let diagnosis = |name: &str| &failures.iter().find(|failure| failure["name"] == name).unwrap()["diagnosis"];
    assert!(diagnosis("why-crash")["cause"].as_str().unwrap().contains("licence file is missing"));
    assert!(diagnosis("why-api-dead").to_string().contains("no-such-flag"));
    for name in ["why-own-words", "why-own-words-2", "why-unrelated-pod"] {
        assert!(diagnosis(name)["signature"].is_null(), "{name}: {}", diagnosis(name));
    }
}

fn no_bug_is_reproduced_by_stale_evidence_or_its_own_words() {
    let run = stored("false-reproductions");
    let not_found = "no-such-command: not found";
    assert_failures(
        &run,
        &[
            ("stale-can", not_found),
            ("old-log", not_found),
            ("own-words", "no log of a unit kubelt"),
            ("own-command", "had not ended"),
            ("x-fails-own-command", "it failed, but not with 'forbidden'"),
        ],
    );
    assert_not_reproduced_at(&run, &["stale-can", "old-log", "own-words", "own-command"]);
}

fn no_bug_is_reproduced_by_late_evidence() {
    let run = stored("late-evidence-and-old-canary");
    assert_failures(
        &run,
        &[
            ("stale-version", "not found"),
            ("later-evidence", "not found"),
            ("x-canary", "has not started"),
            ("x-canary-again", "has not started"),
            ("x-unit-reboot", "kubelet on server-1"),
        ],
    );
    assert_not_reproduced_at(&run, &["stale-version", "later-evidence"]);
}

fn a_control_may_show_a_signature_for_a_moment() {
    let run = stored("control-for-a-moment");
    assert_eq!((run.code, run.verdicts()), (Some(0), vec!["reproduced", "passed"]));
}

fn an_outage_that_outlasts_its_hop_is_followed() {
    let run = stored("open-outage");
    assert_eq!((run.verdicts(), &run.cell(0)["failures"][0]["name"]), (vec!["failed"], &"hop".into()));
    assert_eq!(run.cell(0)["outages"][0]["is_open"], true);
}

fn fails_excuses_only_the_action() {
    let run = stored("excused");
    assert_eq!(run.verdicts(), ["failed", "failed", "failed", "error", "error"]);
    let told = |cell: usize| format!("{} {}", run.cell(cell)["failures"], run.cell(cell)["message"]);
    let words = ["could fire", "kubelt", "did not hold throughout", "could be seen for only", "could be seen for only"];
    for (cell, words) in words.into_iter().enumerate() {
        assert!(told(cell).contains(words), "{}", told(cell));
    }
}

fn each_key_that_asks_the_cluster_can_fail_its_check() {
    run("harness/tests/scenarios/keys.yaml").assert_passed();
}
