//! One node's container: starting it, running commands in it, copying files into it.

use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use bollard::container::LogOutput;
use bollard::exec::{StartExecOptions, StartExecResults};
use bollard::models::*;
use bollard::query_parameters::{
    AttachContainerOptions, CreateContainerOptions, ListContainersOptions, StopContainerOptions,
    UploadToContainerOptions,
};
use futures::{FutureExt, Stream, StreamExt};
use hopcheck_core::base::TimeScale;

use super::engine::{ListedNode, status_of};
use super::{DockerProvider, Engine, NODE_LABEL, checkpoint, programs};
use crate::machine::{Chunk, Content, Duplex, File, Invocation, Machine, Node, Process, Script, archive, script};
use crate::provider::{CheckpointLocation, NodeRequest};

/// Pods' processes hold a shutdown up, since nothing tells them of it.
const SHUTDOWN_SECONDS: i32 = 20;
const CONSOLE_PATIENCE: Duration = Duration::from_secs(60);
const LOCK_PATIENCE: Duration = Duration::from_secs(10);
const BOOT: &str = include_str!("boot.sh");

pub struct Container {
    pub engine: Arc<Engine>,
    pub id: String,
    /// Where its commands are recorded as having run: its node's name, or the host for a helper container.
    pub name: String,
}

/// Starts a node, from a checkpoint if one is given, and returns once its systemd is up.
pub(super) async fn create(
    provider: &DockerProvider,
    request: &NodeRequest,
    from: Option<&CheckpointLocation>,
) -> Result<Node> {
    let engine = &provider.engine;
    let address = provider.subnet.address_of(request)?;
    let privileged = engine.grants_privileged(&provider.image, &provider.labels).await?;
    let mut labels = provider.labels.clone();
    labels.insert(NODE_LABEL.into(), request.name.clone());
    let network = if provider.isolated { "isolated" } else { "open" };
    let stable_address = provider.stable_subnet.map(|subnet| subnet.address_of(request)).transpose()?;
    let boot_arguments = [
        address.to_string(),
        provider.subnet.host(1).to_string(),
        provider.subnet.to_string(),
        network.into(),
        stable_address.map_or(String::new(), |stable| stable.to_string()),
        provider.outside_mtu.map_or(String::new(), |mtu| mtu.to_string()),
    ];
    let saved = from.map(|location| checkpoint::name(location, &request.name));
    let endpoint = EndpointSettings {
        ipam_config: Some(EndpointIpamConfig { ipv4_address: Some(address.to_string()), ..Default::default() }),
        ..Default::default()
    };
    // Container runtimes cannot keep their layers on an overlay, so /var is a volume.
    let var = Mount {
        target: Some("/var".into()),
        typ: Some(MountType::VOLUME),
        volume_options: Some(MountVolumeOptions {
            labels: Some(labels.clone()),
            no_copy: Some(saved.is_some()),
            ..Default::default()
        }),
        ..Default::default()
    };
    let host = HostConfig {
        network_mode: Some(provider.network.clone()),
        cgroupns_mode: Some(HostConfigCgroupnsModeEnum::PRIVATE),
        tmpfs: Some([("/run".to_owned(), "exec,mode=755".to_owned())].into()),
        mounts: Some(
            [var, programs::mount(true)]
                .into_iter()
                .chain(saved.as_deref().map(|saved| checkpoint::mount(saved, true)))
                .collect(),
        ),
        memory: request.memory,
        nano_cpus: request.cpus.map(|cpus| i64::from(cpus).min(engine.cores as i64) * 1_000_000_000),
        dns: Some(provider.dns.clone()),
        init: Some(false),
        security_opt: Some(["seccomp=unconfined", "apparmor=unconfined", "label=disable"].map(String::from).into()),
        ..if privileged {
            HostConfig { privileged: Some(true), ..Default::default() }
        } else {
            nearly_privileged(engine)
        }
    };
    let image = saved.unwrap_or(provider.image.clone());
    let name = provider.container_name(&request.name);
    tracing::debug!("Docker: creating the container {name} of {image} at {address}");
    let body = ContainerCreateBody {
        image: Some(image),
        hostname: Some(request.hostname.clone()),
        entrypoint: Some(["sh", "-c", BOOT, "boot"].map(String::from).into()),
        cmd: Some(boot_arguments.into()),
        env: Some(vec!["container=docker".into()]),
        // systemd reports to the console only when it is a terminal.
        tty: Some(true),
        stop_signal: Some("SIGRTMIN+3".into()),
        labels: Some(labels),
        host_config: Some(host),
        networking_config: Some(NetworkingConfig {
            endpoints_config: Some([(provider.network.clone(), endpoint)].into()),
        }),
        ..Default::default()
    };
    let options = CreateContainerOptions { name: Some(name), ..Default::default() };
    let id = engine.docker.create_container(Some(options), body).await?.id;
    let machine = Arc::new(Container { engine: engine.clone(), id, name: request.name.clone() });
    machine.power_on().await?;
    Ok(Node {
        name: request.name.clone(),
        address: stable_address.unwrap_or(address),
        is_container: true,
        is_restricted: !privileged,
        private_interface: stable_address.map(|_| "lan0".into()),
        time_scale: provider.time_scale,
        machine,
    })
}

/// On cgroup v2, a command that starts before systemd has left the root cgroup keeps it from ever using controllers.
async fn until_systemd_runs(mut console: impl Stream<Item = Result<LogOutput, bollard::errors::Error>> + Unpin) {
    let mut said = String::new();
    while !said.contains("Reached target")
        && let Some(Ok(chunk)) = console.next().await
    {
        said += &chunk.to_string();
    }
}

/// All that `--privileged` gives and a node needs, on an engine that may lack CAP_SYS_RESOURCE.
pub(super) fn nearly_privileged(engine: &Engine) -> HostConfig {
    // From Docker 23 on, `ALL` is all that the engine has, and naming another capability is an error even to drop it.
    let to_drop = (engine.api() < (1, 42)).then(|| vec!["SYS_RESOURCE".into()]);
    let kmsg = DeviceMapping {
        path_on_host: Some("/dev/kmsg".into()),
        path_in_container: Some("/dev/kmsg".into()),
        cgroup_permissions: Some("rwm".into()),
    };
    HostConfig {
        cap_add: Some(vec!["ALL".into()]),
        cap_drop: to_drop,
        masked_paths: Some(Vec::new()),
        readonly_paths: Some(Vec::new()),
        devices: Some(vec![kmsg]),
        device_cgroup_rules: Some(vec!["a *:* rwm".into()]),
        ..Default::default()
    }
}

/// Returns a node that an earlier hopcheck left running, for commands only.
pub fn attach(engine: Arc<Engine>, listed: &ListedNode) -> Node {
    let machine = Arc::new(Container { engine, id: listed.container.clone(), name: listed.name.clone() });
    Node {
        name: listed.name.clone(),
        address: listed.address.unwrap_or(Ipv4Addr::UNSPECIFIED),
        is_container: true,
        is_restricted: false,
        private_interface: None,
        time_scale: TimeScale::USUAL,
        machine,
    }
}

#[async_trait]
impl Machine for Container {
    async fn spawn(&self, argv: Vec<String>) -> Result<Process> {
        let docker = self.engine.docker.clone();
        let attached = Some(true);
        let config = ExecConfig {
            cmd: Some(argv),
            attach_stdin: attached,
            attach_stdout: attached,
            attach_stderr: attached,
            ..Default::default()
        };
        let id = docker.create_exec(&self.id, config).await?.id;
        let options = StartExecOptions { output_capacity: Some(1 << 16), ..Default::default() };
        let StartExecResults::Attached { output, input } = docker.start_exec(&id, Some(options)).await? else {
            bail!("Docker did not attach to the command");
        };
        let output = output.map(|chunk| match chunk.map_err(io::Error::other)? {
            // Docker tells of a program that it could not start as if the program had printed this and exited.
            told if told.as_ref().starts_with(b"OCI runtime exec failed") => Err(io::Error::other(told.to_string())),
            LogOutput::StdErr { message } => Ok(Chunk::Stderr(message)),
            other => Ok(Chunk::Stdout(other.into_bytes())),
        });
        let exit = async move {
            loop {
                match docker.inspect_exec(&id).await? {
                    ExecInspectResponse { running: Some(false), exit_code: Some(code), .. } => return Ok(code),
                    _ => tokio::time::sleep(Duration::from_millis(10)).await,
                }
            }
        };
        Ok(Process { stdin: input, output: output.boxed(), exit: exit.boxed() })
    }

    async fn upload(&self, files: Vec<File>) -> Result<()> {
        let (shared, own): (Vec<_>, Vec<_>) =
            files.into_iter().partition(|file| matches!(file.content, Content::Shared { .. }));
        let links = programs::share(self, shared).await?;
        self.unpack(archive::of(own, &links).await?).await
    }

    async fn connect(&self, port: u16) -> Result<Box<dyn Duplex>> {
        crate::machine::helper::relay(self, port).await
    }

    async fn is_on(&self) -> Result<bool> {
        let inspecting = self.engine.docker.inspect_container(&self.id, None);
        // The engine locks a container for as long as an upload to it takes. Its list may lag, but needs no lock.
        let Ok(inspected) = tokio::time::timeout(LOCK_PATIENCE, inspecting).await else {
            return self.is_listed_as_running().await;
        };
        match inspected {
            Ok(found) => Ok(found.state.is_some_and(|state| state.running == Some(true) && state.paused != Some(true))),
            Err(error) if status_of(&error) == Some(404) => Ok(false),
            Err(error) => Err(error).context("the Docker engine has stopped answering"),
        }
    }

    async fn power_off(&self) -> Result<()> {
        tracing::debug!("Docker: killing the container of {}", self.name);
        let at_once = StopContainerOptions { t: Some(0), ..Default::default() };
        self.engine.docker.kill_container(&self.id, None).await?;
        // Unlike the kill, this returns only once it has stopped.
        Ok(self.engine.docker.stop_container(&self.id, Some(at_once)).await?)
    }

    async fn power_on(&self) -> Result<()> {
        tracing::debug!("Docker: starting the container of {}", self.name);
        let options = AttachContainerOptions { stream: true, stdout: true, ..Default::default() };
        let console = self.engine.docker.attach_container(&self.id, Some(options)).await?;
        self.engine.docker.start_container(&self.id, None).await?;
        // The script below says why a node does not boot.
        let _ = tokio::time::timeout(CONSOLE_PATIENCE, until_systemd_runs(console.output)).await;
        if let Err(error) = self.script(script!("await-systemd.sh"), &[]).await {
            let console = self.engine.console(&self.id).await;
            return Err(error.context(format!("it did not boot; its console says:\n{console}\n")));
        }
        Ok(())
    }

    async fn reboot(&self) -> Result<()> {
        tracing::debug!("Docker: stopping the container of {}", self.name);
        let in_order = StopContainerOptions { t: Some(SHUTDOWN_SECONDS), ..Default::default() };
        self.engine.docker.stop_container(&self.id, Some(in_order)).await?;
        self.power_on().await
    }
}

impl Container {
    async fn is_listed_as_running(&self) -> Result<bool> {
        let filters = [("id".to_owned(), vec![self.id.clone()]), ("status".to_owned(), vec!["running".to_owned()])];
        let options = ListContainersOptions { filters: Some(filters.into()), ..Default::default() };
        let listed = self.engine.docker.list_containers(Some(options)).await;
        Ok(!listed.context("the Docker engine has stopped answering")?.is_empty())
    }

    pub async fn unpack(&self, archive: archive::Stream) -> Result<()> {
        let options = UploadToContainerOptions { path: "/".into(), ..Default::default() };
        Ok(self.engine.docker.upload_to_container(&self.id, Some(options), bollard::body_try_stream(archive)).await?)
    }

    /// Runs a script that must succeed, and returns what it printed.
    pub async fn script(&self, script: Script, values: &[&str]) -> Result<String> {
        let running = async { self.spawn(script.command_line(values)).await?.finish().await };
        Invocation::new(&self.name, script.name, values).run(running).await
    }
}
