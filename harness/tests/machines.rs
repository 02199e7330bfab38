//! What hopcheck says of a hosts file before it connects to any machine.

#[allow(dead_code)]
mod common;

use common::{hopcheck, repository};

const POOL: &str =
    "defaults: {labels: {os: rocky}}\nhosts: [a.invalid, b.invalid, {address: c.invalid, labels: {os: sles}}]";
const WITH_POWER: &str = "[{address: a.invalid, power: {off: 'true', on: 'true'}}]";

fn on(command: &str, cluster: &str, steps: &str, hosts: Option<&str>) -> (i32, String) {
    let folder = tempfile::tempdir().unwrap();
    let version = if cluster.contains("k3s") { "v1.33.4+k3s1" } else { "1.33.4" };
    let scenario = format!("hopcheck: 1\nname: demo\ncluster: {{version: {version}, {cluster}}}\nsteps: [{steps}]\n");
    std::fs::write(folder.path().join("demo.yaml"), scenario).unwrap();
    std::fs::write(folder.path().join("hosts.yaml"), hosts.unwrap_or_default()).unwrap();
    let flag = hosts.map(|_| "--hosts=hosts.yaml");
    hopcheck(folder.path(), &[command, "demo.yaml"].into_iter().chain(flag).collect::<Vec<_>>())
}

#[test]
fn check_lists_what_will_change() {
    let (code, printed) = on("check", "provider: ssh, hosts: {os: rocky}, agents: 1", "exec: a", Some(POOL));
    assert!(
        code == 0 && printed.contains(" /var/lib/kubelet ") && printed.contains("services: containerd"),
        "{printed}"
    );
    assert_eq!(on("check", "provider: docker", "exec: a", Some(POOL)), (0, "1 cell valid\n".into()));
}

#[test]
fn what_the_machines_could_never_run_is_refused() {
    let replace = "upgrade: {to: 1.34.3, method: replace}";
    for (cluster, steps, hosts, words) in [
        ("provider: ssh, hosts: {os: rokcy}", "exec: a", Some(POOL), "did you mean `rocky`?"),
        ("provider: ssh, hosts: {arch: arm64}", "exec: a", Some(POOL), "has the label arch=arm64"),
        (
            "provider: ssh, hosts: {os: sles}",
            "join: agent",
            Some(POOL),
            "needs 2 machines at once, and hosts.yaml has 1",
        ),
        ("provider: ssh, agents: 2", replace, Some(POOL), "needs 4 machines at once"),
        ("provider: ssh", "power-off: server-1", Some(POOL), "demo.yaml:4:9: hopcheck could not switch"),
        ("provider: ssh", "exec: a", Some("- adress: a.invalid"), "hosts.yaml:1:3: unknown key `adress`"),
        ("provider: ssh, nodes: {all: {memory: 2Gi}}", "exec: a", None, "cannot set the `memory`"),
        ("provider: ssh, distro: k3s, datastore: postgres", "exec: a", None, "cannot reach a database"),
        ("hosts: {os: rocky}", "exec: a", None, "add `provider: ssh`"),
    ] {
        for command in ["check", "run"] {
            let (code, printed) = on(command, cluster, steps, hosts);
            assert!(code == 2 && printed.contains(words), "{command} {cluster}: {printed}");
        }
    }
}

#[test]
fn a_power_cut_needs_commands_for_power() {
    assert_eq!(on("check", "provider: ssh", "power-off: server-1", None).0, 2);
    assert_eq!(on("check", "provider: ssh", "power-off: server-1", Some(WITH_POWER)).0, 0);
}

#[test]
fn the_hosts_files_in_the_manual_are_read() {
    let page = std::fs::read_to_string(repository().join("docs/machines.md")).unwrap();
    let examples: Vec<_> = page.split("```yaml hosts\n").skip(1).map(|rest| rest.split("```").next()).collect();
    assert_eq!(examples.len(), 2);
    for example in examples {
        let (code, printed) = on("check", "provider: ssh", "exec: a", example);
        assert_eq!(code, 0, "{printed}");
    }
}
