//! One node's VM: making it fit to be a node, running commands in it, copying files into it.

use std::collections::BTreeSet;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use futures::StreamExt;
use hopcheck_core::base::TimeScale;
use tokio::net::TcpStream;
use tokio::sync::{MappedMutexGuard, Mutex, MutexGuard};
use tokio_util::io::StreamReader;

use super::project::MachinePlan;
use super::ssh::{Config, Connection};
use super::{Project, VagrantProvider};
use crate::machine::{Chunk, Content, Duplex, File, Machine, Node, Process, systemd};
use crate::provider::{NodeRequest, archive};

const BOOT_SCRIPT: &str = "/usr/local/sbin/hopcheck-boot";
const RETRY_PAUSE: Duration = Duration::from_secs(1);

/// A new file takes its folder's SELinux label, and not the one that the policy has for its name.
const UNPACK: &str = r#"
tar --extract --touch --read-full-records --blocking-factor=1024 --directory=/
[ ! -e /sys/fs/selinux/enforce ] || restorecon -F "$@""#;

/// Prints the boot's id, once it is over.
const AWAIT_BOOT: &str = "
systemctl is-system-running --wait >/dev/null || systemctl is-active --quiet multi-user.target
cat /proc/sys/kernel/random/boot_id";

struct Vm {
    project: Arc<Project>,
    name: String,
    time_scale: TimeScale,
    connection: Mutex<Option<Connection>>,
    /// Saves waiting for SSH to time out.
    is_off: AtomicBool,
}

/// A node of a project that an earlier hopcheck may have made.
pub fn attach(project: Arc<Project>, machine: &MachinePlan) -> Node {
    node_of(Vm::new(project, machine), machine)
}

/// A node of a VM that runs, and that Vagrant has not started.
pub async fn find(project: Arc<Project>, machine: &MachinePlan) -> Result<Node> {
    let vm = Vm::new(project, machine);
    vm.learn_the_way_in().await?;
    Ok(node_of(vm, machine))
}

fn node_of(vm: Arc<Vm>, machine: &MachinePlan) -> Node {
    Node {
        name: machine.name.clone(),
        address: machine.address,
        is_container: false,
        is_restricted: false,
        private_interface: None,
        time_scale: vm.time_scale,
        machine: vm,
    }
}

pub async fn prepare(provider: &VagrantProvider, request: &NodeRequest, machine: MachinePlan) -> Result<Node> {
    let vm = Vm::new(provider.project.clone(), &machine);
    vm.learn_the_way_in().await?;
    let (node, plan) = (node_of(vm.clone(), &machine), provider.project.plan().clone());
    let fitted = node.script(include_str!("../../../node/vm-prepare.sh"), &[&provider.needs_runtime.to_string()]).await;
    fitted.with_context(|| match plan.is_isolated {
        true => format!(
            "the box {} lacks packages, and an isolated cluster cannot install them; set `network: open`",
            plan.box_name
        ),
        false => format!("cannot install what a node needs on the box {}", plan.box_name),
    })?;
    // Only a new connection gets sshd's new settings.
    vm.disconnect().await;

    let network = if plan.is_isolated { "isolated" } else { "open" };
    let boot = [
        BOOT_SCRIPT,
        &request.hostname,
        &machine.mac,
        &machine.address.to_string(),
        &plan.subnet.to_string(),
        network,
        if plan.is_emulated { "emulated" } else { "native" },
    ]
    .map(String::from);
    let boot: Vec<_> = boot.into_iter().chain(provider.dns.iter().map(ToString::to_string)).collect();
    let order = "Type=oneshot\nRestart=no\n[Unit]\nBefore=network.target";
    let unit = systemd::service("hopcheck-boot", "NetworkManager.service systemd-networkd.service", &boot, order);
    node.upload(vec![File::text(BOOT_SCRIPT, include_str!("../../../node/vm-boot.sh")).executable(), unit]).await?;
    node.run(&["systemctl", "enable", "--quiet", "--no-reload", "hopcheck-boot"]).await?;
    let interface = node.run(&boot).await?;
    Ok(Node { private_interface: Some(interface.trim().to_owned()), ..node })
}

impl Project {
    fn ssh_config(&self, machine: &str) -> PathBuf {
        self.folder.join(format!("{machine}.ssh"))
    }

    /// The ssh command that runs `command` as root on a machine, or else a shell.
    pub fn ssh(&self, machine: &str, command: &[String], has_terminal: bool) -> Result<std::process::Command> {
        let config = Config::read(self.ssh_config(machine))?;
        let words = config.as_root().iter().copied().chain(command.iter().map(String::as_str));
        let line = shlex::try_join(words.chain(command.is_empty().then_some("bash")))?;
        let mut ssh = std::process::Command::new("ssh");
        ssh.arg("-F").arg(&config.path).args([if has_terminal { "-t" } else { "-T" }, machine, &line]);
        Ok(ssh)
    }
}

fn is_large(file: &File) -> bool {
    let (Content::OnHost(path) | Content::Shared { path, .. }) = &file.content else { return false };
    path.metadata().is_ok_and(|found| found.len() > 8 << 20)
}

impl Vm {
    fn new(project: Arc<Project>, machine: &MachinePlan) -> Arc<Self> {
        let time_scale = TimeScale(project.plan().time_scale);
        Arc::new(Self {
            project,
            name: machine.name.clone(),
            time_scale,
            connection: Mutex::default(),
            is_off: false.into(),
        })
    }

    /// Vagrant takes seconds to say, so it is asked once for each start.
    async fn learn_the_way_in(&self) -> Result<()> {
        let config = self.project.vagrant(&["ssh-config", &self.name]).await?;
        hopcheck_core::base::files::write_whole(&self.project.ssh_config(&self.name), config)
    }

    async fn connection(&self) -> Result<MappedMutexGuard<'_, Connection>> {
        if self.is_off.load(Relaxed) {
            bail!("it is powered off");
        }
        let mut connection = self.connection.lock().await;
        if !connection.as_mut().is_some_and(Connection::is_open) {
            let config = Config::read(self.project.ssh_config(&self.name))?;
            *connection = Some(Connection::open(config, &self.name, self.time_scale).await?);
        }
        Ok(MutexGuard::map(connection, |connection| connection.as_mut().expect("it was just opened")))
    }

    /// Runs a command on what is written to a plain socket, on the network that only the host and the cell's VMs
    /// share. An emulated CPU takes six times as long to receive a file over SSH.
    async fn receive(&self, command: Vec<String>) -> Result<(Process, TcpStream)> {
        let address: Ipv4Addr = Config::read(self.project.ssh_config(&self.name))?.get("HostName").parse()?;
        let [a, b, c, _] = address.octets();
        let listen = [
            "python3",
            "-IS",
            "-c",
            include_str!("../../../node/receive.py"),
            &address.to_string(),
            &format!("{a}.{b}.{c}.1"),
        ];
        let mut process = self.spawn(listen.map(String::from).into_iter().chain(command).collect()).await?;
        let Some(Ok(Chunk::Stdout(port))) = process.output.next().await else { bail!("it cannot listen on {address}") };
        Ok((process, TcpStream::connect((address, String::from_utf8_lossy(&port).trim().parse()?)).await?))
    }

    async fn disconnect(&self) {
        *self.connection.lock().await = None;
    }

    async fn boot_id(&self) -> Result<String> {
        self.spawn(["sh", "-ec", AWAIT_BOOT].map(String::from).into()).await?.finish().await?.of_success()
    }

    /// The caller's deadline ends the wait.
    async fn await_boot_after(&self, earlier: &str) {
        while !self.boot_id().await.is_ok_and(|boot| boot != earlier) {
            self.disconnect().await;
            tokio::time::sleep(RETRY_PAUSE).await;
        }
    }
}

#[async_trait]
impl Machine for Vm {
    async fn spawn(&self, argv: Vec<String>) -> Result<Process> {
        self.connection().await?.spawn(&argv).await
    }

    async fn upload(&self, files: Vec<File>) -> Result<()> {
        let with_folders = files.iter().flat_map(|file| Path::new(&file.path).ancestors());
        let paths: BTreeSet<_> = with_folders.map(|path| path.display().to_string()).collect();
        let unpack: Vec<_> = ["sh", "-ec", UNPACK, "hopcheck"].map(String::from).into_iter().chain(paths).collect();
        let skips_ssh = self.project.plan().is_emulated && files.iter().any(is_large);
        let mut archive = StreamReader::new(archive::of(files, &[]).await?);
        let (process, sent) = if skips_ssh {
            let (process, mut socket) = self.receive(unpack).await?;
            (process, tokio::io::copy_buf(&mut archive, &mut socket).await)
        } else {
            let mut process = self.spawn(unpack).await?;
            let sent = tokio::io::copy_buf(&mut archive, &mut process.stdin).await;
            (process, sent)
        };
        // If tar ended early, its own words say more than the broken pipe does.
        process.finish().await?.of_success()?;
        Ok(sent.map(drop)?)
    }

    async fn connect(&self, port: u16) -> Result<Box<dyn Duplex>> {
        Ok(Box::new(self.connection().await?.connect(port).await?))
    }

    async fn is_on(&self) -> Result<bool> {
        // A connection that is being opened holds the lock for as long as that takes.
        if self.connection.try_lock().is_ok_and(|mut connection| connection.as_mut().is_some_and(Connection::is_open)) {
            return Ok(true);
        }
        self.project.is_running(&self.name).await
    }

    async fn power_off(&self) -> Result<()> {
        self.project.cut_power(&self.name).await?;
        self.is_off.store(true, Relaxed);
        self.disconnect().await;
        Ok(())
    }

    async fn power_on(&self) -> Result<()> {
        self.project.up(&[&self.name]).await?;
        self.learn_the_way_in().await?;
        self.is_off.store(false, Relaxed);
        self.await_boot_after("").await;
        Ok(())
    }

    async fn reboot(&self) -> Result<()> {
        let earlier = self.boot_id().await?;
        // The connection may end before the command has answered.
        let _ = self.spawn(["systemctl", "reboot"].map(String::from).into()).await?.finish().await;
        self.disconnect().await;
        self.await_boot_after(&earlier).await;
        Ok(())
    }
}
