//! Machines for the tests over SSH: containers with systemd and sshd, on a network that has no way out.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::{docker, hopcheck, node_image, scratch, succeed};

const BOOT: &str = include_str!("../../../src/provider/docker/boot.sh");

/// They are removed when this is dropped.
pub struct Machines {
    pub folder: PathBuf,
    network: String,
    /// The first three numbers of their addresses.
    subnet: String,
    names: Vec<&'static str>,
}

/// The node image with sshd, and the user qa, who has sudo.
pub fn image() -> String {
    let base = node_image();
    let image = base.replace("hopcheck-node", "hopcheck-test-sshd");
    if docker(&["images", "--quiet", &image]).is_empty() {
        let container = format!("hopcheck-test-sshd-{}", std::process::id());
        let mut install = Command::new("docker");
        install.args(["run", "--name", &container, "--network=host", "--env=http_proxy", "--env=https_proxy", &base]);
        succeed(install.args(["sh", "-euc", include_str!("install-sshd.sh")]));
        docker(&["commit", &container, &image]);
        docker(&["rm", &container]);
    }
    image
}

/// Waits for what must come about.
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(180);
    while !holds() {
        assert!(Instant::now() < deadline, "it never came about that {what}");
        std::thread::sleep(Duration::from_millis(250));
    }
}

impl Machines {
    pub fn start(test: &str, names: &[&'static str]) -> Self {
        let image = image();
        let network = format!("hopcheck-test-{test}-{}", std::process::id());
        let subnet = format!("10.217.{}", std::process::id() % 256);
        docker(&["network", "create", "--internal", &format!("--subnet={subnet}.0/24"), &network]);
        let machines = Self { folder: scratch(&format!("{test}-machines")), network, subnet, names: names.into() };
        succeed(
            Command::new("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-f"]).arg(machines.folder.join("key")),
        );
        let public_key = std::fs::read_to_string(machines.folder.join("key.pub")).unwrap();
        names.iter().for_each(|name| machines.create(name, &image));
        let mut known_hosts = String::new();
        for name in names {
            machines.await_boot(name);
            machines.sh(name, &format!("echo '{}' >/home/qa/.ssh/authorized_keys", public_key.trim()));
            let host_key = machines.sh(name, "cat /etc/ssh/ssh_host_ed25519_key.pub");
            known_hosts += &format!("{} {host_key}\n", machines.address(name));
        }
        std::fs::write(machines.folder.join("known_hosts"), known_hosts).unwrap();
        // This stands in for ~/.ssh/config, whose lax checking must not count.
        std::fs::write(machines.folder.join("ssh_config"), "StrictHostKeyChecking no\nUser qa\n").unwrap();
        machines
    }

    fn create(&self, name: &str, image: &str) {
        let (address, subnet) = (self.address(name), &self.subnet);
        let mut run = Command::new("docker");
        run.args(["run", "--detach", "--tty", "--name", &self.container(name), "--hostname", name]);
        run.args(["--network", &self.network, "--ip", &address, "--env=container=docker", "--cgroupns=private"]);
        // As a machine does, it comes back from a reboot.
        run.args(["--restart=unless-stopped", "--volume=/var", "--tmpfs=/run:exec,mode=755"]);
        run.args(["--cap-add=ALL", "--cap-drop=SYS_RESOURCE", "--device=/dev/kmsg", "--device-cgroup-rule=a *:* rwm"]);
        let unconfined = ["seccomp=unconfined", "apparmor=unconfined", "systempaths=unconfined", "label=disable"];
        run.args(unconfined.map(|option| format!("--security-opt={option}")));
        run.args([image, "sh", "-c", BOOT, "boot", &address, &format!("{subnet}.1"), &format!("{subnet}.0/24")]);
        succeed(run.args(["isolated", ""]));
    }

    /// It asks from outside, since on cgroup v2 an early command would keep systemd from using controllers.
    pub fn await_boot(&self, name: &str) {
        eventually("sshd listens", || {
            let sshd = format!("{}:22", self.address(name)).parse().unwrap();
            std::net::TcpStream::connect_timeout(&sshd, Duration::from_secs(1)).is_ok()
        });
        self.sh(name, "systemctl is-system-running --wait || true");
    }

    pub fn container(&self, name: &str) -> String {
        format!("{}-{name}", self.network)
    }

    pub fn address(&self, name: &str) -> String {
        format!("{}.{}", self.subnet, 11 + self.names.iter().position(|known| *known == name).unwrap())
    }

    /// Runs a script as root, and not over SSH.
    pub fn sh(&self, name: &str, script: &str) -> String {
        docker(&["exec", &self.container(name), "sh", "-euc", script])
    }

    /// A machine as a hosts file lists it.
    pub fn host(&self, name: &str) -> Value {
        let container = self.container(name);
        let power = json!({"off": ["docker", "kill", container], "on": format!("docker start {container}")});
        json!({"name": name, "address": self.address(name), "power": power, "labels": {"os": "debian"}})
    }

    /// Writes a hosts file as Terraform's `jsonencode` would, and returns the flag that names it.
    pub fn hosts_flag(&self, file: &str, hosts: &[Value]) -> String {
        let defaults =
            json!({"key": "key", "jump-key": "key", "known-hosts": "known_hosts", "ssh-config": "ssh_config"});
        std::fs::write(self.folder.join(file), json!({"defaults": defaults, "hosts": hosts}).to_string()).unwrap();
        format!("--hosts={}", self.folder.join(file).display())
    }

    /// hopcheck as this person runs it. No person knows of another's clusters.
    pub fn hopcheck_of(&self, person: &str, arguments: &[&str]) -> Command {
        let mut command = hopcheck(arguments);
        command.env("XDG_STATE_HOME", self.state_of(person)).env("USER", person);
        command
    }

    pub fn state_of(&self, person: &str) -> PathBuf {
        self.folder.join(format!("state/of {person}"))
    }

    /// Returns a line for each file, unit, mount, firewall rule and so on of each machine.
    pub fn listing(&self) -> Vec<String> {
        let of = |name: &&str| {
            let listed = self.sh(name, include_str!("list-machine.sh"));
            listed.lines().map(|line| format!("{name}: {line}")).collect::<Vec<_>>()
        };
        self.names.iter().flat_map(of).collect()
    }

    /// Returns the lines that have come, with `+`, and those that have gone, with `-`.
    pub fn changes_since(&self, before: &[String]) -> Vec<String> {
        let now = self.listing();
        let only_in = |sign: &str, these: &[String], others: &[String]| -> Vec<String> {
            let others: std::collections::HashSet<_> = others.iter().collect();
            these.iter().filter(|line| !others.contains(line)).map(|line| format!("{sign} {line}")).collect()
        };
        [only_in("+", &now, before), only_in("-", before, &now)].concat()
    }

    #[track_caller]
    pub fn assert_as(&self, before: &[String]) {
        let changes = self.changes_since(before);
        assert!(changes.is_empty(), "the machines are not as they were:\n{}", changes.join("\n"));
    }
}

impl Drop for Machines {
    fn drop(&mut self) {
        // After a failure, a watchdog would go on calling addresses that are no longer the test's.
        let _ = std::fs::remove_dir_all(self.folder.join("state"));
        let quietly = |command: &mut Command| drop(command.stdout(Stdio::null()).status());
        let containers = self.names.iter().map(|name| self.container(name));
        quietly(Command::new("docker").args(["rm", "--force", "--volumes"]).args(containers));
        quietly(Command::new("docker").args(["network", "rm", &self.network]));
    }
}
