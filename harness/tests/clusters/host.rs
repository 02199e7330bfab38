//! What hopcheck asks of its host, and what it leaves there.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use crate::support::{HOPCHECK, Run, docker, hopcheck, node_image, repository, scratch, stdout, succeed};

crate::tests!(
    the_quickstart_needs_only_the_docker_socket,
    an_interrupt_cleans_up,
    a_cluster_on_a_base_image_is_kept_entered_and_removed,
    offline_lists_all_that_is_missing,
    a_hop_that_changes_nothing_is_skipped,
);

fn kernel_settings() -> Vec<String> {
    let settings =
        ["kernel/panic", "kernel/panic_on_oops", "kernel/keys/root_maxkeys", "vm/overcommit_memory", "vm/panic_on_oom"];
    settings.map(|setting| std::fs::read_to_string(format!("/proc/sys/{setting}")).unwrap()).into()
}

fn the_quickstart_needs_only_the_docker_socket() {
    node_image();
    let before = kernel_settings();
    // A new network namespace has no route, and not even its loopback is up.
    let mut command = Command::new("unshare");
    command.args(["--map-root-user", "--net", HOPCHECK, "run", "scenarios/quickstart.yaml"]).current_dir(repository());
    let run = Run::of(&mut command, "quickstart");
    run.assert_passed();
    assert_eq!(kernel_settings(), before);
    assert_eq!(run.json["format"], 1);
    assert!(run.folder.join("cells/quickstart/logs/agent-1/kubelet.log").is_file());
    let log = std::fs::read_to_string(run.folder.join("cells/quickstart/hopcheck.log")).unwrap();
    for done in
        ["== 3. hop: upgrade v1.33.4", "agent-1: versions.py: exit 0 in", "| /usr/local/bin/kubelet", "API: PATCH"]
    {
        assert!(log.contains(done), "hopcheck.log lacks {done}");
    }
    assert!(!log.contains("client-key-data") && !log.contains(": sh "));
}

fn an_interrupt_cleans_up() {
    let folder = scratch("interrupt");
    let mut command = hopcheck(&["run", "scenarios/quickstart.yaml", "--out"]);
    let mut child = command.arg(&folder).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut progress = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(progress.any(|line| line.contains("create 2 nodes")));
    succeed(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]));
    let run = Run::read(child.wait_with_output().unwrap(), folder);
    assert_eq!((run.code, run.verdicts()), (Some(130), vec!["error"]));
}

fn a_cluster_on_a_base_image_is_kept_entered_and_removed() {
    // Stands in for Debian's own image, which needs a registry.
    let base = "hopcheck-test-base:1";
    if docker(&["images", "--quiet", base]).is_empty() {
        succeed(Command::new("bash").args([
            "-o",
            "pipefail",
            "-c",
            "mmdebstrap --quiet --variant=apt bookworm - | docker import - $0",
            base,
        ]));
    }
    let folder = scratch("new");
    let scenario = folder.join("my first.yaml").display().to_string();
    succeed(&mut hopcheck(&["new", &scenario]));
    let run = Run::of(&mut hopcheck(&["up", &scenario, "--to", "hop", "--node-base", base]), "up");
    let cluster = run.cell(0)["kept"].as_str().unwrap();
    let listed = succeed(&mut hopcheck(&["ps"]));
    let nodes = hopcheck(&["shell", cluster, "--", "kubectl", "get", "nodes"]).output().unwrap();
    let agent = hopcheck(&["shell", cluster, "--node", "agent-1", "--", "hostname"]).output().unwrap();
    let mut forward = hopcheck(&["kubeconfig", cluster, "--forward"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut kubeconfig = BufReader::new(forward.stdout.take().unwrap()).lines().map(Result::unwrap);
    let server =
        kubeconfig.find_map(|line| Some(line.trim().strip_prefix("server: ")?.trim_matches('"').to_owned())).unwrap();
    let version = Command::new("curl")
        .args(["--silent", "--insecure", "--noproxy", "*", &format!("{server}/version")])
        .output()
        .unwrap();
    forward.kill().unwrap();
    forward.wait().unwrap();
    succeed(&mut hopcheck(&["down", cluster]));

    run.assert_passed();
    run.assert_left_nothing();
    assert_eq!(run.cell(0)["phases"].as_array().unwrap().last().unwrap()["name"], "3. hop: upgrade v1.33.4");
    assert!(listed.contains(&format!("{cluster}  my-first  server-1,agent-1")), "{listed}");
    assert_eq!(stdout(&nodes).matches("v1.33.4").count(), 2);
    assert_eq!(stdout(&agent), "agent-1");
    assert!(server.starts_with("https://127.0.0.1:") && stdout(&version).contains("v1.33.4"));
}

fn offline_lists_all_that_is_missing() {
    let cache = scratch("empty-cache");
    for (bug, missing) in [
        (
            "fleet-hook-cis",
            &[
                "rke2/v1.24.16+rke2r1/rke2.linux-",
                "charts/rancher-2.7.6.tgz",
                "charts/cert-manager-",
                "helm/v3.",
                "rancher/rancher:v2.7.5",
            ][..],
        ),
        (
            "suc-missing-crd",
            &[
                "k3s/v1.28.7+k3s1/install.sh",
                "v0.13.4/crd.yaml",
                "rancher/system-upgrade-controller:v0.13.4",
                "rancher/k3s-upgrade:v1.29.2-k3s1",
            ],
        ),
        ("rke2-webhook-start", &["rke2/v1.27.10+rke2r1/rke2-images.linux-", "rke2/v1.28.8+rke2r1/install.sh"]),
    ] {
        let mut command = hopcheck(&["run", &format!("scenarios/bugs/{bug}/reported.yaml"), "--offline", "--cache"]);
        let run = Run::of(command.arg(&cache), "offline");
        assert_eq!(run.code, Some(3));
        missing.iter().for_each(|name| assert!(run.printed.contains(name), "{name} is not listed"));
    }
}

fn a_hop_that_changes_nothing_is_skipped() {
    let run = Run::of(&mut hopcheck(&["run", "scenarios/quickstart.yaml", "--set", "target=v1.32.3"]), "skipped");
    assert_eq!((run.code, run.verdicts()), (Some(4), vec!["skipped"]));
}
