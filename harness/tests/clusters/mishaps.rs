//! Faults in the harness's own world. Each must end in an error with its cause.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use crate::support::{HOPCHECK, Run, docker, hopcheck, repository, scratch, stdout, succeed};

crate::tests!(
    a_node_that_dies_or_freezes_is_an_error,
    a_full_disk_is_an_error,
    fail_fast_and_a_deadline_end_a_run,
    doctor_tries_the_kernel
);

fn a_node_that_dies_or_freezes_is_an_error() {
    for mishap in ["kill", "pause"] {
        let folder = scratch("dying-node");
        let mut command = hopcheck(&["run", "scenarios/quickstart.yaml", "--out"]);
        let mut child = command.arg(&folder).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        assert!(
            BufReader::new(child.stderr.take().unwrap()).lines().any(|line| line.unwrap().contains("create 2 nodes"))
        );
        let run: serde_json::Value = serde_json::from_slice(&std::fs::read(folder.join("run.json")).unwrap()).unwrap();
        let own = format!("--filter=label=hopcheck.run={}", run["id"].as_str().unwrap());
        docker(&[mishap, &docker(&["ps", "--quiet", &own, "--filter=label=hopcheck.node=agent-1"])]);
        let run = Run::read(child.wait_with_output().unwrap(), folder);
        assert_eq!(run.code, Some(3));
        assert!(run.cell(0)["cause"].as_str().unwrap().starts_with("agent-1 has stopped or is frozen"));
    }
}

fn a_full_disk_is_an_error() {
    let mut command = Command::new("unshare");
    let on_a_small_disk =
        r#"mount -t tmpfs -o size=96k small "$1" && exec "$0" run scenarios/quickstart.yaml --out "$1""#;
    command.args(["--map-root-user", "--mount", "sh", "-c", on_a_small_disk, HOPCHECK]).arg(scratch("full-disk"));
    let output = command.current_dir(repository()).output().unwrap();
    assert_eq!(output.status.code(), Some(3));
    assert!(stdout(&output).contains("history.jsonl: No space left on device"), "{output:?}");
    assert!(String::from_utf8_lossy(&output.stderr).contains("warning: the run's folder"));
    assert_eq!(docker(&["ps", "--all", "--quiet", "--filter=label=hopcheck.cell=quickstart"]), "");
}

fn fail_fast_and_a_deadline_end_a_run() {
    let scenario = "scenarios/regressions/helm-pending-upgrade.yaml";
    let run = Run::of(&mut hopcheck(&["run", scenario, "--jobs=1", "--fail-fast", "--deadline=2s"]), "fail-fast");
    assert_eq!((run.code, run.verdicts()), (Some(3), vec!["error", "skipped"]));
    assert!(run.cell(0)["cause"].as_str().unwrap().contains("its deadline of 2s"));
    assert_eq!(succeed(hopcheck(&["list", scenario, "--failed-in"]).arg(&run.folder)).lines().count(), 2);
}

fn doctor_tries_the_kernel() {
    let told = succeed(&mut hopcheck(&["doctor"]));
    assert!(told.contains("ok    the kernel has vxlan") && told.contains("fs.inotify.max_user_instances is"), "{told}");
    let absent = format!("unix://{}/absent.sock", scratch("doctor").display());
    let output = hopcheck(&["doctor"]).env("DOCKER_HOST", absent).output().unwrap();
    assert!(output.status.code() == Some(3) && stdout(&output).starts_with("FAIL  no Docker engine answers"));
}
