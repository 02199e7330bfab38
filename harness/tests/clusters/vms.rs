//! Real enforcing VMs. `ci/test --vm` sets them up, and then sets HOPCHECK_TEST_VMS.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::support::{Run, hopcheck, run, scratch, stdout, succeed};

crate::tests!(
    a_denied_mount_after_an_upgrade_is_tied_to_its_pod,
    the_canal_denial_is_reproduced,
    denials_survive_rotation_and_a_reboot,
    a_copy_of_a_vm_comes_back_from_a_power_cut,
    runs_side_by_side_all_get_their_vms,
    a_run_killed_while_it_boots_leaves_nothing,
    a_box_whose_import_was_cut_short_is_refused_with_the_fix
);

const BOOT_ONLY: &str = "harness/tests/scenarios/vm-boot-only.yaml";

fn virsh(arguments: &[&str]) -> String {
    succeed(Command::new("virsh").args(arguments))
}

fn listings() -> [String; 2] {
    ["list", "net-list"].map(|listing| virsh(&[listing, "--all", "--name"]))
}

/// The local box under a name that libvirt has not seen, so that it must be imported.
struct UnusedBox {
    name: String,
    vagrant_home: PathBuf,
}

impl UnusedBox {
    fn new() -> Self {
        let name = format!("hopcheck-test-{}", std::process::id());
        let usual_home =
            std::env::var_os("VAGRANT_HOME").map_or(dirs::home_dir().unwrap().join(".vagrant.d"), Into::into);
        let vagrant_home = scratch("vagrant-home");
        std::fs::create_dir(vagrant_home.join("boxes")).unwrap();
        let link =
            |from: &str, to: &str| std::os::unix::fs::symlink(usual_home.join(from), vagrant_home.join(to)).unwrap();
        link("boxes/hopcheck-VAGRANTSLASH-debian13", &format!("boxes/{name}"));
        for plugins in ["gems", "plugins.json"].into_iter().filter(|name| usual_home.join(name).exists()) {
            link(plugins, plugins);
        }
        // Vagrant fills a new home on its first use, which two must not do at once.
        succeed(Command::new("vagrant").args(["box", "list"]).env("VAGRANT_HOME", &vagrant_home));
        Self { name, vagrant_home }
    }

    fn boot(&self, flags: &[&str], run_name: &str) -> Run {
        let mut command = hopcheck(&["run", BOOT_ONLY, "--offline", "--set", &format!("box={}", self.name)]);
        Run::of(command.args(flags).env("VAGRANT_HOME", &self.vagrant_home), run_name)
    }

    fn volume(&self) -> Option<String> {
        let volumes = stdout(&Command::new("virsh").args(["vol-list", "default"]).output().unwrap());
        volumes.split_whitespace().find(|word| word.starts_with(&format!("{}_", self.name))).map(str::to_owned)
    }
}

impl Drop for UnusedBox {
    fn drop(&mut self) {
        if let Some(volume) = self.volume() {
            virsh(&["vol-delete", &volume, "default"]);
        }
    }
}

fn assert_booted(run: &Run, cell: usize) {
    let message = run.cell(cell)["message"].as_str().unwrap();
    assert!(message.ends_with(&format!("booted for turn {}", cell + 1)), "{message}");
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

fn a_copy_of_a_vm_comes_back_from_a_power_cut() {
    let run = run_in_vms("harness/tests/scenarios/vm-checkpoint.yaml");
    // Pass or fail, it must go: its box may be in a libvirt that ends with the tests.
    for line in succeed(&mut hopcheck(&["cache"])).lines().filter(|line| line.contains("built by vm-checkpoint,")) {
        succeed(&mut hopcheck(&["cache", "prune", line.split_whitespace().nth(2).unwrap()]));
    }
    run.assert_passed();
    assert!(run.cell(0)["restored_from"].is_string());
}

fn runs_side_by_side_all_get_their_vms() {
    let (before, unused) = (listings(), &UnusedBox::new());
    let runs = std::thread::scope(|scope| {
        let start = |name| scope.spawn(move || unused.boot(&["--jobs", "1"], name));
        ["vms-left", "vms-right"].map(start).map(|running| running.join().unwrap())
    });
    for run in runs {
        (0..3).for_each(|cell| assert_booted(&run, cell));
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

fn a_box_whose_import_was_cut_short_is_refused_with_the_fix() {
    let unused = UnusedBox::new();
    let boot = || unused.boot(&["--only", "turn=1"], "vms-cut-short");
    assert_booted(&boot(), 0);
    let volume = unused.volume().unwrap();
    virsh(&["vol-delete", &volume, "default"]);
    virsh(&["vol-create-as", "default", &volume, "20G", "--format", "qcow2"]);

    let refused = boot();
    assert_eq!(refused.verdicts(), ["error"]);
    let (_, fix) = refused.cell(0)["message"].as_str().unwrap().split_once("remove it with `virsh ").unwrap();
    virsh(&fix.trim_end_matches('`').split(' ').collect::<Vec<_>>());
    assert_booted(&boot(), 0);
}
