//! Real enforcing VMs. `ci/test --vm` sets them up, and then sets HOPCHECK_TEST_VMS.

use std::process::Command;

use crate::support::{Run, run, succeed};

crate::tests!(
    a_denied_mount_after_an_upgrade_is_tied_to_its_pod,
    the_canal_denial_is_reproduced,
    denials_survive_rotation_and_a_reboot
);

fn run_in_vms(scenario: &str) -> Run {
    let listings =
        || [["list", "--all"], ["net-list", "--all"]].map(|listing| succeed(Command::new("virsh").args(listing)));
    let before = listings();
    let run = run(scenario);
    assert_eq!(listings(), before);
    run
}

fn a_denied_mount_after_an_upgrade_is_tied_to_its_pod() {
    let run = run_in_vms("scenarios/bugs/suc-mount-denied/offline.yaml");
    assert_eq!((run.code, run.verdicts()), (Some(0), vec!["reproduced"]));
    assert_eq!(run.diagnosis(0)["signature"], "selinux-mount-denied");
    assert!(run.printed.contains("in the pod default/apply-plan-"));
}

fn the_canal_denial_is_reproduced() {
    let run = run_in_vms("scenarios/bugs/canal-unlink-denied/offline.yaml");
    assert_eq!((run.code, run.verdicts()), (Some(0), vec!["reproduced", "passed"]));
    assert_eq!(run.diagnosis(0)["signature"], "selinux-categories-differ");
    assert!(run.printed.contains("which the pod default/canal-"));
}

fn denials_survive_rotation_and_a_reboot() {
    let run = run_in_vms("harness/tests/scenarios/selinux.yaml");
    assert_eq!((run.code, run.verdicts()), (Some(3), vec!["error"]));
    assert_eq!(run.cell(0)["failures"], serde_json::json!([]));
    assert!(run.cell(0)["cause"].as_str().unwrap().ends_with("enforcement was switched off on server-1"));
}
