//! `provider: ssh`, over real SSH and through sudo, on machines that the tests start.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::json;

use crate::machines::{Machines, eventually};
use crate::releases::{K3S, RKE2};
use crate::support::{Run, artifact_folder, docker, hopcheck, repository, scratch, stdout, succeed};

crate::tests!(machines_are_upgraded_shared_and_given_back);

/// These need the real programs, from the folder that HOPCHECK_ARTIFACTS names.
pub const RELEASES: crate::Tests = &[
    ("k3s_is_upgraded_and_uninstalled", k3s_is_upgraded_and_uninstalled),
    ("rke2_is_upgraded_and_uninstalled", rke2_is_upgraded_and_uninstalled),
];

/// This needs the enforcing box, as those of `vms` do.
pub const VMS: crate::Tests = &[("denials_are_read_over_ssh", denials_are_read_over_ssh)];

const UPGRADE: &str = "harness/tests/scenarios/ssh/upgrade.yaml";
const SECOND: &str = "harness/tests/scenarios/ssh/second.yaml";
const GAP: &str = "harness/tests/scenarios/ssh/gap.yaml";

/// What a machine that is in use has, in the very places where a cluster writes. Its login prints a greeting, and its
/// sshd allows fewer sessions than hopcheck needs.
const LIVED_IN: &str = "
    mkdir -p /root/.kube /etc/cni/net.d /var/lib/containerd /etc/rancher
    echo own >/root/.kube/config; echo own >/etc/cni/net.d/99-own; echo own >/var/lib/containerd/own
    echo own >/usr/local/bin/kubectl; chown qa /usr/local/bin/kubectl; chmod 640 /usr/local/bin/kubectl
    echo own >/etc/motd
    echo 'echo Welcome; echo Welcome >&2' >/home/qa/.bashrc
    echo 'MaxSessions 3' >/etc/ssh/sshd_config.d/few.conf; systemctl restart ssh
    iptables -A INPUT -p tcp --dport 9 -j DROP";

/// A run that has been started, and has got as far as a line of its progress.
struct Started {
    child: Child,
    folder: PathBuf,
}

impl Started {
    fn until(line: &str, command: &mut Command, name: &str) -> Self {
        let folder = scratch(name);
        let mut child =
            command.arg("--out").arg(&folder).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let progress = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        let mut progress = progress.inspect(|said| eprintln!("{said}"));
        assert!(progress.any(|said| said.contains(line)), "{name} never said `{line}`");
        std::thread::spawn(|| progress.count());
        Self { child, folder }
    }

    fn finish(self) -> Run {
        Run::read(self.child.wait_with_output().unwrap(), self.folder)
    }
}

#[track_caller]
fn assert_error(run: &Run, cause: &str) {
    assert_eq!((run.code, run.verdicts()), (Some(3), vec!["error"]));
    assert!(run.printed.contains(cause), "the cause lacks `{cause}`");
}

fn machines_are_upgraded_shared_and_given_back() {
    let machines = Machines::start("ssh", &["a", "b", "foreign"]);
    machines.sh("a", LIVED_IN);
    machines.sh("foreign", "mkdir -p /var/lib/kubelet && echo theirs >/var/lib/kubelet/config.yaml");
    let before = machines.listing();
    let mut behind_a = machines.host("b");
    behind_a["jump"] = machines.address("a").into();
    let pool = machines.hosts_flag("pool.json", &[machines.host("foreign"), machines.host("a"), behind_a]);

    what_cannot_be_used_is_refused(&machines);
    machines.assert_as(&before);
    a_second_cell_waits_for_an_upgrade(&machines, &pool, &before);
    machines.assert_as(&before);
    what_an_ended_run_left_is_restored(&machines, &pool, &before);
    machines.assert_as(&before);
}

fn what_cannot_be_used_is_refused(machines: &Machines) {
    let run_on = |hosts: &[_]| {
        let hosts = machines.hosts_flag("refused.json", hosts);
        Run::of(&mut machines.hopcheck_of("ann", &["run", GAP, &hosts]), "ssh-refused")
    };
    assert_error(&run_on(&[machines.host("foreign")]), "did not make: /var/lib/kubelet/config.yaml exists");

    let another_key = std::fs::read_to_string(machines.folder.join("key.pub")).unwrap();
    std::fs::write(machines.folder.join("wrong_hosts"), format!("{} {another_key}", machines.address("a"))).unwrap();
    let [mut changed, mut unknown] = ["a", "b"].map(|name| machines.host(name));
    (changed["known-hosts"], unknown["known-hosts"]) = (json!("wrong_hosts"), json!("wrong_hosts"));
    let run = run_on(&[changed, unknown]);
    assert_error(&run, &format!("a: the host key of {} is not the one in", machines.address("a")));
    assert_error(&run, "b: ssh: No ED25519 host key is known");
}

fn a_second_cell_waits_for_an_upgrade(machines: &Machines, pool: &str, before: &[String]) {
    let outsider = format!("--set=outsider={}", machines.address("foreign"));
    let mut first = machines.hopcheck_of("ann", &["run", UPGRADE, pool, &outsider]);
    let first = Started::until("create 2 nodes", &mut first, "ssh-upgrade");
    let mut second = machines.hopcheck_of("bob", &["run", SECOND, pool, "--keep"]);
    let second = Started::until("waiting for 2 machines", &mut second, "ssh-second");
    let (first, second) = (first.finish(), second.finish());
    first.assert_passed();
    let warnings = first.cell(0)["warnings"].to_string();
    assert!(warnings.contains("connection to agent-1 (b) was lost") && warnings.contains("passed over foreign"));
    second.assert_passed();
    assert!(second.cell(0)["warnings"].to_string().contains("of ann@"));

    // The comparison can see a cluster.
    let changes = machines.changes_since(before).join("\n");
    for seen in ["+ a: file /usr/local/bin/kubelet", "+ b: unit kubelet", "+ a: mount", "KUBE-", "/root/.kube/config"] {
        assert!(changes.contains(seen), "{seen} is not among\n{changes}");
    }

    let cluster = second.cell(0)["kept"].as_str().unwrap();
    let third = Run::of(&mut machines.hopcheck_of("cy", &["run", GAP, pool]), "ssh-refused");
    assert_error(&third, &format!("is kept on it; `hopcheck down {cluster}"));
    assert!(
        succeed(&mut machines.hopcheck_of("bob", &["ps"]))
            .contains(&format!("{cluster}  ssh-second  server-1,agent-1"))
    );
    assert_eq!(succeed(&mut machines.hopcheck_of("bob", &["shell", cluster, "--node=agent-1", "--", "hostname"])), "b");

    // After a power cut, and by someone who has only the hosts file.
    docker(&["restart", "--time=0", &machines.container("b")]);
    machines.await_boot("b");
    let down = machines.hopcheck_of("cy", &["down", cluster, pool]).output().unwrap();
    assert_eq!(stdout(&down), format!("removed {cluster}"), "{down:?}");
    let warned = String::from_utf8_lossy(&down.stderr);
    assert!(warned.contains("on a, a command") && warned.ends_with("left so: /etc/not-undone\n"), "{warned}");
    machines.sh("a", "rm /etc/not-undone");
}

fn what_an_ended_run_left_is_restored(machines: &Machines, pool: &str, before: &[String]) {
    let start = || Started::until("create 1 node", &mut machines.hopcheck_of("ann", &["run", GAP, pool]), "ssh-killed");
    let kill = |mut run: Started| run.child.kill().and_then(|()| run.child.wait()).unwrap();
    let interrupted = start();
    succeed(Command::new("sh").args(["-c", &format!("kill -INT {}", interrupted.child.id())]));
    assert_eq!(interrupted.finish().code, Some(130));
    machines.assert_as(before);

    kill(start());
    eventually("the watchdog has freed the machine", || {
        machines.sh("a", "ls /var/lib").lines().all(|name| !name.contains("hopcheck"))
    });
    machines.assert_as(before);

    // This time all that its own host knew goes with it, and its lock is not renewed for an hour.
    let run = start();
    std::fs::remove_dir_all(machines.state_of("ann")).unwrap();
    kill(run);
    machines.sh("a", "touch --no-create --date='1 hour ago' /var/lib/hopcheck-lock/held-by-*");
    // From here on the API is reached without sshd's forwarding.
    machines.sh("a", "echo 'DisableForwarding yes' >/etc/ssh/sshd_config.d/hardened.conf; systemctl restart ssh");
    let next = Started::until("restoring a", &mut machines.hopcheck_of("bob", &["run", GAP, pool]), "ssh-gap").finish();
    assert_eq!((next.code, next.verdicts()), (Some(3), vec!["error"]));
    assert!(next.cell(0)["warnings"].to_string().contains("connection to server-1 (a) was lost"));
    machines.sh("a", "rm /etc/ssh/sshd_config.d/hardened.conf");
}

fn upgrade_and_uninstall(distro: &str, settings: &[&str], flags: &[&str]) {
    let machines = Machines::start(distro, &["a", "b"]);
    machines.sh("a", LIVED_IN);
    let before = machines.listing();
    let hosts = machines.hosts_flag("hosts.json", &[machines.host("a"), machines.host("b")]);
    let shipped = repository().join(format!("scenarios/{distro}"));
    let text = std::fs::read_to_string(shipped.join("in-place.yaml")).unwrap();
    let text = text.replace("\ncluster:\n", "\ncluster:\n  provider: ssh\n");
    let scenario = machines.folder.join("in-place.yaml");
    std::fs::write(&scenario, text.replace("../fixtures", &shipped.join("../fixtures").display().to_string())).unwrap();
    let mut command = machines.hopcheck_of("ann", &["run", &hosts, "--offline", "--artifacts"]);
    command.arg(artifact_folder().unwrap()).arg(scenario).args(flags);
    command.args(settings.iter().map(|setting| format!("--set={setting}")));
    let folder = scratch(&format!("ssh-{distro}"));
    let output = command.arg("--out").arg(&folder).output().unwrap();
    let progress = String::from_utf8_lossy(&output.stderr).into_owned();
    eprintln!("{progress}");
    Run::read(output, folder).assert_passed();
    machines.assert_as(&before);
    assert!(!progress.contains("warning: on "), "the uninstaller failed, or something was left");
    for name in ["a", "b"] {
        let said = machines.sh(name, "journalctl --identifier=hopcheck-uninstall --output=cat");
        assert!(said.contains(&format!("{distro}-killall.sh")), "{distro}'s own uninstaller did not run: {said}");
    }
}

fn k3s_is_upgraded_and_uninstalled() {
    upgrade_and_uninstall("k3s", &K3S, &[]);
}

fn rke2_is_upgraded_and_uninstalled() {
    upgrade_and_uninstall("rke2", &RKE2, &["--only=cis=true"]);
}

/// Vagrant only boots the VM. From then on it is a machine in a hosts file like any other.
fn denials_are_read_over_ssh() {
    let state = scratch("ssh-vm-state");
    let hopcheck = |arguments: &[&str]| {
        let mut command = hopcheck(arguments);
        command.env("XDG_STATE_HOME", &state);
        command
    };
    let booted = Run::of(&mut hopcheck(&["run", "harness/tests/scenarios/ssh/bare-vm.yaml", "--keep"]), "ssh-bare-vm");
    let vm = booted.cell(0)["kept"].as_str().unwrap();
    let on_vm = |script: &str| stdout(&hopcheck(&["shell", vm, "--", "sh", "-c", script]).output().unwrap());
    let listing = "getenforce; cat /etc/selinux/config /proc/sys/net/ipv4/ip_forward; ls -Z /etc/hosts /usr/local/bin /var/lib; \
                   ls /sys/class/net; grep -Eo '^(vxlan|veth|overlay) ' /proc/modules";
    let before = on_vm(listing);
    let config = state.join(format!("hopcheck/vagrant/{vm}/server-1.ssh"));
    let host = json!({
        "address": "server-1", "user": "qa", "ssh-config": config, "known-hosts": "known_hosts", "accept-new-host-key": true,
    });
    std::fs::write(state.join("hosts.json"), json!([host]).to_string()).unwrap();
    let mut command = hopcheck(&["run", "harness/tests/scenarios/ssh/denials.yaml", "--time-scale=8", "--hosts"]);
    let run = Run::of(command.arg(state.join("hosts.json")), "ssh-denials");
    let after = on_vm(listing);
    succeed(&mut hopcheck(&["down", vm]));
    assert!(booted.printed.contains("exited 1: the VM is ready"));
    run.assert_passed();
    assert!(before.starts_with("Enforcing"), "{before}");
    assert_eq!(after, before);
}
