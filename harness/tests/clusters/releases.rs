//! Real k3s, RKE2 and system-upgrade-controller, from the folder that HOPCHECK_ARTIFACTS names.
//! docs/coverage.md lists what it must hold.

use std::process::Command;

use crate::support::{Run, artifact_folder, hopcheck, node_image, scratch, succeed};

crate::tests!(
    k3s_upgrades_in_place,
    k3s_upgrades_by_plans,
    k3s_is_replaced,
    k3s_upgrades_split_roles,
    k3s_upgrades_on_postgres,
    k3s_hops_to_a_local_binary,
    k3s_starts_mixed_from_pasted_files,
    a_packaged_chart_that_fails_fails_the_hop,
    the_missing_crd_is_reproduced,
    k3s_passes_what_its_docker_suite_asserts,
    k3s_and_rke2_start_from_checkpoints,
    k3s_rolls_back,
    k3s_stays_hardened,
    a_controller_without_secrets_is_diagnosed,
    the_permissions_of_controller_v0_13_4_are_judged,
    rke2_upgrades_under_cis,
    rke2_upgrades_by_plans,
    rke2_is_replaced,
    rke2_rolls_back,
    a_removed_flag_is_named_on_rke2,
    an_rke2_server_joins_at_a_newer_version,
    rke2_shows_the_stuck_hook,
    rke2_crash_loops_behind_a_webhook,
);

pub const K3S: [&str; 3] =
    ["from=v1.20.8+k3s1", "target=v1.21.2+k3s1", "disable=[traefik,servicelb,metrics-server,local-storage]"];
pub const RKE2: [&str; 3] = ["from=v1.21.5+rke2r1", "target=v1.21.5+rke2r2", "config={disable-cloud-controller: true}"];

fn run(scenario: &str, settings: &[&str], flags: &[&str]) -> Run {
    // No artifact folder holds it, and --offline does not build it.
    node_image();
    let mut command = hopcheck(&["run", scenario, "--artifacts"]);
    command.arg(artifact_folder().unwrap()).args(settings.iter().map(|setting| format!("--set={setting}"))).args(flags);
    Run::of(&mut command, &format!("release-{}", scenario.replace('/', "-")))
}

fn run_offline(scenario: &str, settings: &[&str]) -> Run {
    run(scenario, settings, &["--offline"])
}

fn k3s_upgrades_in_place() {
    let with_traefik = [K3S[0], K3S[1], "disable=[servicelb,metrics-server,local-storage]"];
    run_offline("scenarios/k3s/in-place.yaml", &with_traefik).assert_passed();
}

/// These two releases cannot share a cluster with their cloud controllers on, as docs/coverage.md tells.
fn k3s_is_replaced() {
    let config =
        "config={disable: [traefik, servicelb, metrics-server, local-storage], disable-cloud-controller: true}";
    run_offline("scenarios/k3s/replace.yaml", &[K3S[0], K3S[1], config]).assert_passed();
}

fn k3s_upgrades_split_roles() {
    run_offline("scenarios/k3s/split-roles.yaml", &K3S).assert_passed();
}

fn k3s_upgrades_on_postgres() {
    let run = run("scenarios/k3s/datastore.yaml", &K3S, &["--offline", "--only=datastore=postgres"]);
    run.assert_passed();
    assert!(run.holds_anywhere("postgres://postgres:[removed"));
}

fn k3s_hops_to_a_local_binary() {
    let binary = scratch("local-binary").join("k3s-of-a-pull-request");
    std::fs::copy(artifact_folder().unwrap().join("k3s/v1.21.2+k3s1/k3s"), &binary).unwrap();
    let target = format!("target={{file: {}}}", binary.display());
    let run = run_offline("scenarios/k3s/in-place.yaml", &[K3S[0], &target, K3S[2]]);
    run.assert_passed();
    let digest = &succeed(Command::new("sha256sum").arg(&binary))[..64];
    assert_eq!(run.cell(0)["versions"][format!("file {}", binary.display())], format!("v1.21.2+k3s1 sha256:{digest}"));
}

fn k3s_starts_mixed_from_pasted_files() {
    let run = run_offline("harness/tests/scenarios/k3s-mixed-start.yaml", &[]);
    run.assert_passed();
    let phases = run.cell(0)["phases"].as_array().unwrap();
    assert!(phases.iter().any(|phase| phase["name"] == "start k3s v1.20.8+k3s1 and v1.21.2+k3s1"));
    assert!(!run.holds_anywhere("not-a-real-token"));
}

fn a_packaged_chart_that_fails_fails_the_hop() {
    let run = run_offline("harness/tests/scenarios/packaged-chart-fails.yaml", &[]);
    assert_eq!(run.verdicts(), ["reproduced", "reproduced"]);
    assert!(run.diagnosis(0)["cause"].as_str().unwrap().contains("Error: "), "{}", run.diagnosis(0));
    assert_eq!(run.diagnosis(1)["signature"], "image-pull");
}

/// The workaround is the control. The release that has the fix is not in the folder.
fn the_missing_crd_is_reproduced() {
    let manifests = artifact_folder().unwrap().canonicalize().unwrap().join("system-upgrade-controller/v0.13.4");
    let release = format!("release={}", manifests.display());
    let cases = ["--offline", "--only=case=[reported,with-crd,workaround]"];
    let run = run("scenarios/bugs/suc-missing-crd/reported.yaml", &[&K3S[..], &[&release]].concat(), &cases);
    assert_eq!(run.verdicts(), ["reproduced", "reproduced", "passed"]);
    assert_eq!(
        [&run.diagnosis(0)["signature"], &run.diagnosis(1)["signature"]],
        ["crd-missing", "service-account-forbidden"]
    );
    assert!(run.printed.contains("the API kept refusing it"), "the idle controller got no early verdict");
}

fn k3s_upgrades_by_plans() {
    let run = run_offline("scenarios/k3s/suc.yaml", &[&K3S[..], &["controller=v0.13.4"]].concat());
    run.assert_passed();

    // The fields of a validation comment, in their order, each with something that only this run can have put there.
    let summary = std::fs::read_to_string(run.folder.join("summary.md")).unwrap();
    let mut rest = summary.as_str();
    for (field, facts) in [
        ("## Validated with", &["`k3s` `v1.20.8+k3s1` \u{2192} `v1.21.2+k3s1`", "runs with stand-ins"][..]),
        ("*Infrastructure:*", &["`docker`"]),
        ("*Node(s) CPU architecture, OS, and Version:*", &["agent-1: Debian GNU/Linux", "64, kernel "]),
        ("*Cluster Configuration:*", &["3 servers, 1 agent", "control-plane,etcd,master"]),
        ("*SELinux:*", &["not set by the scenario"]),
        ("*Config.yaml:*", &["/etc/rancher/k3s/config.yaml on server-1", "token: [removed]", "cluster-init: true"]),
        ("*Additional files:*", &["kind: Plan", "name: hopcheck-server", "name: hopcheck-agent"]),
        (
            "### Testing Steps",
            &["hopcheck run scenarios/k3s/suc.yaml", "# Step 3", "method: suc", "v1.21.2+k3s1/k3s\n"],
        ),
        ("### Validation Results", &["4 nodes before the step", "4 nodes after the step", "complete on 3 nodes"]),
    ] {
        for text in [&field].into_iter().chain(facts) {
            rest = rest.split_once(text).unwrap_or_else(|| panic!("{field} lacks {text}:\n{summary}")).1;
        }
    }
}

/// The folder has no images for the other add-ons.
fn k3s_passes_what_its_docker_suite_asserts() {
    run("scenarios/k3s/docker-suite.yaml", &K3S[..2], &["--offline", "--only=addons=dns-only"]).assert_passed();
}

fn k3s_and_rke2_start_from_checkpoints() {
    let run = run_offline("harness/tests/scenarios/release-checkpoint.yaml", &[]);
    // A cell that failed from its checkpoint would have been run again on a fresh cluster.
    let names = [0, 1].map(|cell| run.cell(cell)["restored_from"].as_str().unwrap());
    succeed(hopcheck(&["cache", "prune"]).args(names));
    run.assert_passed();
}

fn k3s_rolls_back() {
    run_offline("scenarios/k3s/rollback.yaml", &K3S).assert_passed();
}

fn k3s_stays_hardened() {
    run_offline("scenarios/k3s/cis.yaml", &K3S).assert_passed();
}

fn a_controller_without_secrets_is_diagnosed() {
    let run = run_offline("harness/tests/scenarios/suc-denied-secrets.yaml", &[]);
    assert_eq!(run.verdicts(), ["reproduced"]);
    assert_eq!(run.diagnosis(0)["signature"], "service-account-forbidden");
}

fn the_permissions_of_controller_v0_13_4_are_judged() {
    let manifests =
        artifact_folder().unwrap().canonicalize().unwrap().join("system-upgrade-controller/v0.13.4/manifests");
    run("harness/tests/scenarios/suc-permissions.yaml", &[&format!("manifests={}", manifests.display())], &[])
        .assert_passed();
}

fn rke2_upgrades_under_cis() {
    run("scenarios/rke2/in-place.yaml", &RKE2, &["--offline", "--only=cis=true"]).assert_passed();
}

fn rke2_upgrades_by_plans() {
    let settings = [&RKE2[..], &["controller=v0.13.4", "servers=1"]].concat();
    run("scenarios/rke2/suc.yaml", &settings, &["--offline", "--only=cis=false"]).assert_passed();
}

fn rke2_is_replaced() {
    let stand_ins = std::fs::read_to_string(artifact_folder().unwrap().join("rke2/v1.21.5+rke2r2/stand-ins.yaml"));
    let stand_ins = stand_ins.unwrap_or_default();
    let kubelet = stand_ins.lines().find_map(|line| line.strip_prefix("kubernetes:")?.split_whitespace().next());
    let kubelet = format!("kubelet={}", kubelet.unwrap_or("v1.21.5+rke2r2"));
    run_offline("scenarios/rke2/replace.yaml", &[&RKE2[..], &[&kubelet]].concat()).assert_passed();
}

fn rke2_rolls_back() {
    run_offline("scenarios/rke2/rollback.yaml", &RKE2).assert_passed();
}

fn a_removed_flag_is_named_on_rke2() {
    let run = run_offline("harness/tests/scenarios/rke2-removed-flag.yaml", &[]);
    assert_eq!(run.verdicts(), ["reproduced", "reproduced"]);
    for diagnosis in [run.diagnosis(0), run.diagnosis(1)] {
        assert_eq!(diagnosis["signature"], "setting-removed");
        assert!(diagnosis["chain"].to_string().contains("removed-long-ago"), "{diagnosis}");
    }
}

fn an_rke2_server_joins_at_a_newer_version() {
    run_offline("scenarios/rke2/join.yaml", &RKE2).assert_passed();
}

fn rke2_shows_the_stuck_hook() {
    let scenario = "scenarios/bugs/fleet-hook-cis/offline.yaml";
    // For Helm, which an artifact folder need not hold.
    succeed(&mut hopcheck(&["pull", scenario]));
    let cluster = "cluster={distro: rke2, version: v1.21.5+rke2r1, config: {disable-cloud-controller: true}}";
    let run = run(scenario, &[cluster], &["--offline", "--only=cis=true", "--only=chart=unfixed"]);
    assert_eq!(run.verdicts(), ["reproduced"]);
    assert_eq!(run.diagnosis(0)["signature"], "root-image-under-policy");
    assert!(run.printed.contains("PodSecurityPolicy global-restricted-psp"));
}

fn rke2_crash_loops_behind_a_webhook() {
    let run = run_offline("harness/tests/scenarios/rke2-webhook-restart.yaml", &[]);
    assert_eq!(run.verdicts(), ["reproduced"]);
    assert_eq!(run.diagnosis(0)["signature"], "webhook-unreachable");
}
