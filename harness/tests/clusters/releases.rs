//! Real k3s, RKE2 and system-upgrade-controller, from the folder that HOPCHECK_ARTIFACTS names.
//! docs/coverage.md lists what it must hold.

use crate::support::{Run, artifact_folder, hopcheck, node_image, succeed};

crate::tests!(
    k3s_upgrades_in_place,
    k3s_upgrades_by_plans,
    k3s_rolls_back,
    k3s_stays_hardened,
    a_controller_without_secrets_is_diagnosed,
    the_permissions_of_controller_v0_13_4_are_judged,
    rke2_upgrades_under_cis,
    an_rke2_server_joins_at_a_newer_version,
    rke2_shows_the_stuck_hook,
    rke2_crash_loops_behind_a_webhook,
);

const K3S: [&str; 3] =
    ["from=v1.20.8+k3s1", "target=v1.21.2+k3s1", "disable=[traefik,servicelb,metrics-server,local-storage]"];
const RKE2: [&str; 3] = ["from=v1.21.5+rke2r1", "target=v1.21.5+rke2r2", "config={disable-cloud-controller: true}"];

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
    run_offline("scenarios/k3s/in-place.yaml", &K3S).assert_passed();
}

fn k3s_upgrades_by_plans() {
    run_offline("scenarios/k3s/suc.yaml", &[&K3S[..], &["controller=v0.13.4"]].concat()).assert_passed();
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
