//! One node's VM: making it fit to be a node, and what it has beyond any machine that SSH reaches.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use futures::StreamExt;
use hopcheck_core::base::TimeScale;
use tokio::net::TcpStream;

use super::project::MachinePlan;
use super::{Project, VagrantProvider};
use crate::machine::{Chunk, Content, Duplex, File, Machine, Node, Process, script, ssh, systemd};
use crate::provider::{NodeRequest, outfit};

const BOOT_SCRIPT: &str = "/usr/local/sbin/hopcheck-boot";

struct Vm {
    project: Arc<Project>,
    name: String,
    /// Its configuration is what `vagrant ssh-config` printed.
    client: ssh::Client,
    /// Knowing that the VM is off saves waiting for SSH to time out.
    is_off: AtomicBool,
}

/// Returns a node of a project that an earlier hopcheck may have made.
pub fn attach(project: Arc<Project>, machine: &MachinePlan) -> Node {
    node_of(Vm::new(project, &machine.name), machine)
}

/// Returns the node of a VM that runs, and that Vagrant has not started.
pub async fn find(project: Arc<Project>, machine: &MachinePlan) -> Result<Node> {
    let vm = Vm::new(project, &machine.name);
    vm.write_ssh_config().await?;
    Ok(node_of(vm, machine))
}

/// Returns the ssh command that runs `command` as root on a machine, or else a shell.
pub fn shell(
    project: Arc<Project>,
    machine: &str,
    command: &[String],
    has_terminal: bool,
) -> Result<std::process::Command> {
    Vm::new(project, machine).ssh()?.shell(command, has_terminal)
}

fn node_of(vm: Arc<Vm>, machine: &MachinePlan) -> Node {
    Node {
        name: machine.name.clone(),
        address: machine.address,
        is_container: false,
        is_restricted: false,
        private_interface: None,
        time_scale: vm.client.time_scale,
        machine: vm,
    }
}

/// Makes a VM that has booted for the first time into a node.
pub(super) async fn prepare(provider: &VagrantProvider, request: &NodeRequest, machine: MachinePlan) -> Result<Node> {
    let vm = Vm::new(provider.project.clone(), &machine.name);
    vm.write_ssh_config().await?;
    let node = node_of(vm.clone(), &machine);
    let plan = provider.project.plan().clone();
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
    let boot: Vec<_> = boot.into_iter().chain(provider.egress.dns.iter().map(ToString::to_string)).collect();
    if !plan.is_isolated {
        // Packages are installed through the name servers that this sets.
        node.script(script!("vm-boot.sh"), &boot[1..].iter().map(String::as_str).collect::<Vec<_>>()).await?;
    }
    let egress = Some(&provider.egress).filter(|_| !plan.is_isolated);
    outfit::install_missing(&node, egress, provider.needs_runtime).await.with_context(|| match plan.is_isolated {
        true => format!(
            "the box {} lacks packages, and an isolated cluster cannot install them; set `network: open`",
            plan.box_name
        ),
        false => format!("cannot install what a node needs on the box {}", plan.box_name),
    })?;
    node.script(script!("vm-prepare.sh"), &[]).await?;
    outfit::supply_busybox(&node, provider.busybox.as_ref()).await?;
    // Only a new connection gets sshd's new settings.
    vm.client.disconnect().await;

    let order = "Type=oneshot\nRestart=no\n[Unit]\nBefore=network.target";
    let unit = systemd::service("hopcheck-boot", "NetworkManager.service systemd-networkd.service", &boot, order);
    node.upload(vec![File::text(BOOT_SCRIPT, include_str!("vm-boot.sh")).executable(), unit]).await?;
    node.run(&["systemctl", "enable", "--quiet", "--no-reload", "hopcheck-boot"]).await?;
    let interface = node.run(&boot).await?;
    Ok(Node { private_interface: Some(interface.trim().to_owned()), ..node })
}

fn is_large(file: &File) -> bool {
    let (Content::OnHost(path) | Content::Shared { path, .. }) = &file.content else { return false };
    path.metadata().is_ok_and(|found| found.len() > 8 << 20)
}

impl Vm {
    fn new(project: Arc<Project>, name: &str) -> Arc<Self> {
        let time_scale = TimeScale(project.plan().time_scale);
        let client = ssh::Client::new(name, project.folder.join(format!("{name}.ssh")), time_scale);
        Arc::new(Self { project, name: name.to_owned(), client, is_off: false.into() })
    }

    /// Vagrant takes seconds to say how to reach a VM, so it is asked once for each start.
    async fn write_ssh_config(&self) -> Result<()> {
        let config = self.project.vagrant(&["ssh-config", &self.name]).await?;
        hopcheck_core::base::files::write_whole(&self.client.config_path, config)
    }

    /// Returns the SSH client, unless it is plain that the VM cannot answer.
    fn ssh(&self) -> Result<&ssh::Client> {
        if self.is_off.load(Relaxed) {
            bail!("it is powered off");
        }
        self.client.config_path.metadata().context("the VM has not come up")?;
        Ok(&self.client)
    }

    /// Runs a command on what is written to a plain socket, on the network that only the host and the cell's VMs
    /// share. An emulated CPU takes six times as long to receive a file over SSH.
    async fn receive(&self, command: &[String]) -> Result<(Process, TcpStream)> {
        let address: Ipv4Addr = self.ssh()?.config()?.get("HostName").parse()?;
        let [a, b, c, _] = address.octets();
        let listen = [
            "python3",
            "-IS",
            "-c",
            include_str!("../../../node/receive.py"),
            &address.to_string(),
            &format!("{a}.{b}.{c}.1"),
        ];
        let mut process = self.spawn([&listen.map(String::from), command].concat()).await?;
        let Some(Ok(Chunk::Stdout(port))) = process.output.next().await else { bail!("it cannot listen on {address}") };
        let port: u16 = String::from_utf8_lossy(&port).trim().parse()?;
        Ok((process, TcpStream::connect((address, port)).await?))
    }
}

#[async_trait]
impl Machine for Vm {
    async fn spawn(&self, argv: Vec<String>) -> Result<Process> {
        self.ssh()?.spawn(&argv).await
    }

    async fn upload(&self, files: Vec<File>) -> Result<()> {
        let skips_ssh = self.project.plan().is_emulated && files.iter().any(is_large);
        if !skips_ssh {
            return self.ssh()?.upload(files).await;
        }
        let transfer = ssh::Transfer::of(files).await?;
        let (process, socket) = self.receive(&transfer.command).await?;
        transfer.send(process, Some(socket)).await
    }

    async fn connect(&self, port: u16) -> Result<Box<dyn Duplex>> {
        self.ssh()?.connect(port).await
    }

    async fn is_on(&self) -> Result<bool> {
        if self.client.is_connected() {
            return Ok(true);
        }
        self.project.is_running(&self.name).await
    }

    async fn power_off(&self) -> Result<()> {
        self.project.cut_power(&self.name).await?;
        self.is_off.store(true, Relaxed);
        self.client.disconnect().await;
        Ok(())
    }

    async fn power_on(&self) -> Result<()> {
        self.project.up(&[&self.name]).await?;
        self.write_ssh_config().await?;
        self.is_off.store(false, Relaxed);
        self.client.await_boot().await;
        Ok(())
    }

    async fn reboot(&self) -> Result<()> {
        self.ssh()?.reboot().await
    }
}
