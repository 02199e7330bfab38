//! Scenarios on upstream Kubernetes, which need no registry and no artifact folder.

use crate::support::{Run, hopcheck, run};

crate::tests!(
    each_step_and_check_passes_and_fails_as_it_should,
    each_set_up_step_passes_and_fails_as_it_should,
    each_fault_and_probe_passes_and_fails_as_it_should,
    each_question_passes_and_fails_as_it_should,
    healthy_passes_what_is_routine_or_excepted,
    a_failure_without_the_signature_is_failed,
    the_stuck_hook_is_reproduced,
    the_missing_crd_and_role_are_reproduced,
    the_webhook_deadlock_is_reproduced,
);

fn each_step_and_check_passes_and_fails_as_it_should() {
    let secret = "planted-3f9c1b7e";
    let mut command = hopcheck(&["run", "harness/tests/scenarios/steps-and-checks.yaml"]);
    let run = Run::of(command.env("PLANTED_PASSWORD", secret), "steps-and-checks");
    run.assert_passed();
    assert!(!run.holds_anywhere(secret));
    assert!(!run.holds_anywhere("PRIVATE KEY"));
    assert!(run.holds_anywhere("the password is [removed]"));
}

fn each_set_up_step_passes_and_fails_as_it_should() {
    let mut command = hopcheck(&["run", "--allow-local", "harness/tests/scenarios/set-up/set-up-steps.yaml"]);
    let run = Run::of(&mut command, "set-up-steps");
    run.assert_passed();
    assert!(run.holds_anywhere("printed 42 before its deadline"));
    // This is how a key in PEM starts, once it is in base64.
    assert!(!run.holds_anywhere("LS0tLS1CRUdJTiBQUklWQVRF") && !run.holds_anywhere("PRIVATE KEY"));
}

fn each_fault_and_probe_passes_and_fails_as_it_should() {
    let run = run("harness/tests/scenarios/faults-and-probes.yaml");
    run.assert_passed();
    let api = run.cell(0)["outages"].as_array().unwrap().iter().find(|outages| outages["subject"] == "the API");
    assert!(api.unwrap()["total"].as_f64().unwrap() > 5.0);
}

fn each_question_passes_and_fails_as_it_should() {
    let run = run("harness/tests/scenarios/questions.yaml");
    run.assert_passed();
    for secret in ["food-as-ved", "bare-secret", "the-saved-token"] {
        assert!(!run.holds_anywhere(secret), "{secret}");
    }
}

fn healthy_passes_what_is_routine_or_excepted() {
    run("harness/tests/scenarios/healthy.yaml").assert_passed();
}

fn a_failure_without_the_signature_is_failed() {
    let run = run("harness/tests/scenarios/helm-and-webhooks.yaml");
    assert_eq!((run.code, run.verdicts()), (Some(1), vec!["failed"]));
    assert_eq!(run.cell(0)["failures"][0]["name"], "upgrade-chart");
    assert!(run.printed.contains("failed, but not as the bug"));
    assert!(run.printed.contains("rerun: hopcheck run harness/tests/scenarios/helm-and-webhooks.yaml"));
    // No signature knows this failure, and its chain still ends at the hook's last words.
    assert!(run.diagnosis(0)["signature"].is_null());
    assert!(run.cell(0)["cause"].as_str().unwrap().ends_with("the table <b>is</b> locked"));
    let junit = std::fs::read_to_string(run.folder.join("junit.xml")).unwrap();
    assert!(junit.contains("<failure message=") && junit.contains("the table &lt;b&gt;is&lt;/b&gt; locked"));
}

fn the_stuck_hook_is_reproduced() {
    let run = run("scenarios/bugs/fleet-hook-cis/offline.yaml");
    assert_eq!((run.code, run.verdicts()), (Some(0), vec!["reproduced", "passed", "passed"]));
    assert_eq!(run.diagnosis(0)["signature"], "root-image-under-policy");
    let chain = run.diagnosis(0)["chain"].as_array().unwrap().iter();
    let subjects: Vec<_> = chain.map(|link| link["subject"].as_str().unwrap().split(' ').next().unwrap()).collect();
    assert_eq!(subjects, ["Helm", "Job", "Pod", "PodSecurityPolicy"]);
    // Had Helm run to its own deadline, this would be Helm's message.
    assert!(run.printed.contains("Helm was still waiting"));
}

fn the_missing_crd_and_role_are_reproduced() {
    let run = run("scenarios/bugs/suc-missing-crd/offline.yaml");
    assert_eq!((run.code, run.verdicts()), (Some(0), vec!["reproduced", "reproduced", "passed"]));
    assert_eq!(run.diagnosis(0)["signature"], "crd-missing");
    assert_eq!(run.diagnosis(1)["signature"], "service-account-forbidden");
}

fn the_webhook_deadlock_is_reproduced() {
    let run = run("scenarios/bugs/rke2-webhook-start/offline.yaml");
    assert_eq!((run.code, run.verdicts()), (Some(0), vec!["reproduced", "passed", "passed"]));
    assert_eq!(run.diagnosis(0)["signature"], "webhook-unreachable");
}
