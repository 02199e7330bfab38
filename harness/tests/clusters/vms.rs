//! Real enforcing VMs. `ci/test --vm` sets them up, and then sets HOPCHECK_TEST_VMS.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::support::{Run, hopcheck, run, scratch, succeed};

crate::tests!(
    a_denied_mount_after_an_upgrade_is_tied_to_its_pod,
    the_canal_denial_is_reproduced,
    denials_survive_rotation_and_a_reboot,
    runs_side_by_side_all_get_their_vms,
    a_run_killed_while_it_boots_leaves_nothing
);

const BOOT_ONLY: &str = "harness/tests/scenarios/vm-boot-only.yaml";

fn virsh(arguments: &[&str]) -> String {
    succeed(Command::new("virsh").args(arguments))
}

fn listings() -> [String; 2] {
    ["list", "net-list"].map(|listing| virsh(&[listing, "--all", "--name"]))
}

fn run_in_vms(scenario: &str) -> Run {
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

fn runs_side_by_side_all_get_their_vms() {
    let before = listings();
    let runs = std::thread::scope(|scope| {
        let start = |name| scope.spawn(move || Run::of(&mut hopcheck(&["run", BOOT_ONLY, "--jobs", "1"]), name));
        ["vms-left", "vms-right"].map(start).map(|running| running.join().unwrap())
    });
    for run in runs {
        for index in 0..3 {
            let message = run.cell(index)["message"].as_str().unwrap();
            assert!(message.ends_with(&format!("booted for turn {}", index + 1)), "{message}");
        }
    }
    assert_eq!(listings(), before);
}

fn a_run_killed_while_it_boots_leaves_nothing() {
    let await_that = |what: &str, holds: &dyn Fn() -> bool| {
        let started = Instant::now();
        while !holds() {
            assert!(started.elapsed() < Duration::from_secs(300), "not so in time: {what}");
            std::thread::sleep(Duration::from_millis(300));
        }
    };
    let (before, running) = (listings(), virsh(&["list", "--name"]));
    let mut command = hopcheck(&["run", BOOT_ONLY, "--only", "turn=1"]);
    let mut child = command.arg("--out").arg(scratch("vms-killed")).stdout(Stdio::null()).spawn().unwrap();
    await_that("a VM runs", &|| virsh(&["list", "--name"]) != running);
    let disks = || virsh(&["vol-list", "default"]);
    let disk = virsh(&["list", "--name"]).lines().find(|name| !running.contains(name)).unwrap().to_owned() + ".img";
    assert!(disks().contains(&disk));
    child.kill().unwrap();
    child.wait().unwrap();
    await_that("the VM, its disk and its networks are gone", &|| listings() == before && !disks().contains(&disk));
}
