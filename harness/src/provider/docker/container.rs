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
use bollard::query_parameters::{CreateContainerOptions, UploadToContainerOptions};
use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt};
use tokio_util::io::ReaderStream;

use super::{DockerProvider, Engine, KeptNode, NODE_LABEL};
use crate::provider::{Chunk, Content, File, Machine, Node, NodeRequest, Process};

const BOOT: &str = include_str!("../../../node/boot.sh");
const AWAIT_SYSTEMD: &str = "
until [ -S /run/systemd/private ]; do sleep 0.05; done
systemctl is-system-running --wait || systemctl is-active --quiet systemd-journald dbus hopcheck-dns";

struct Container {
    engine: Arc<Engine>,
    id: String,
}

pub async fn create(provider: &DockerProvider, request: &NodeRequest, address: Ipv4Addr) -> Result<Node> {
    let engine = &provider.engine;
    let privileged = engine.grants_privileged(&provider.image, &provider.labels).await?;
    let mut labels = provider.labels.clone();
    labels.insert(NODE_LABEL.into(), request.name.clone());
    let network = if provider.isolated { "isolated" } else { "open" };
    let boot_arguments = [
        address.to_string(),
        provider.address(1).to_string(),
        crate::provider::Provider::subnet(provider),
        network.into(),
    ];
    let endpoint = EndpointSettings {
        ipam_config: Some(EndpointIpamConfig { ipv4_address: Some(address.to_string()), ..Default::default() }),
        ..Default::default()
    };
    // Container runtimes cannot keep their layers on an overlay, so /var is a volume.
    let var = Mount {
        target: Some("/var".into()),
        typ: Some(MountType::VOLUME),
        volume_options: Some(MountVolumeOptions { labels: Some(labels.clone()), ..Default::default() }),
        ..Default::default()
    };
    let host = HostConfig {
        network_mode: Some(provider.network.clone()),
        cgroupns_mode: Some(HostConfigCgroupnsModeEnum::PRIVATE),
        tmpfs: Some([("/run".to_owned(), "exec,mode=755".to_owned())].into()),
        mounts: Some(vec![var]),
        memory: request.memory,
        dns: Some(provider.dns.clone()),
        init: Some(false),
        security_opt: Some(["seccomp=unconfined", "apparmor=unconfined", "label=disable"].map(String::from).into()),
        ..if privileged { HostConfig { privileged: Some(true), ..Default::default() } } else { nearly_privileged() }
    };
    let body = ContainerCreateBody {
        image: Some(provider.image.clone()),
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
    let options = CreateContainerOptions { name: Some(provider.container_name(&request.name)), ..Default::default() };
    let id = engine.docker.create_container(Some(options), body).await?.id;
    engine.docker.start_container(&id, None).await?;
    let machine = Arc::new(Container { engine: engine.clone(), id: id.clone() });
    let node = Node { name: request.name.clone(), address, is_container: true, is_restricted: !privileged, machine };
    if let Err(error) = node.script(AWAIT_SYSTEMD, &[]).await {
        return Err(error.context(format!("it did not boot; its console says:\n{}\n", engine.console(&id).await)));
    }
    Ok(node)
}

/// All that `--privileged` gives and a node needs, but for CAP_SYS_RESOURCE.
fn nearly_privileged() -> HostConfig {
    let kmsg = DeviceMapping {
        path_on_host: Some("/dev/kmsg".into()),
        path_in_container: Some("/dev/kmsg".into()),
        cgroup_permissions: Some("rwm".into()),
    };
    HostConfig {
        cap_add: Some(vec!["ALL".into()]),
        cap_drop: Some(vec!["SYS_RESOURCE".into()]),
        masked_paths: Some(Vec::new()),
        readonly_paths: Some(Vec::new()),
        devices: Some(vec![kmsg]),
        device_cgroup_rules: Some(vec!["a *:* rwm".into()]),
        ..Default::default()
    }
}

/// A node that an earlier hopcheck left running, for commands only.
pub fn attach(engine: Arc<Engine>, kept: &KeptNode) -> Node {
    let machine = Arc::new(Container { engine, id: kept.container.clone() });
    Node {
        name: kept.name.clone(),
        address: kept.address.unwrap_or(Ipv4Addr::UNSPECIFIED),
        is_container: true,
        is_restricted: false,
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
        let mut parts = Vec::new();
        for file in files {
            parts.push(tar_entry(file).await?);
        }
        let archive = stream::iter(parts).flatten().chain(stream::iter([Ok(Bytes::from_static(&[0; 1024]))]));
        let options = UploadToContainerOptions { path: "/".into(), ..Default::default() };
        Ok(self.engine.docker.upload_to_container(&self.id, Some(options), bollard::body_try_stream(archive)).await?)
    }
}

/// Streams a file as part of a tar archive, so that no large file is held in memory.
async fn tar_entry(file: File) -> Result<BoxStream<'static, io::Result<Bytes>>> {
    let (size, content) = match file.content {
        Content::Bytes(bytes) => (bytes.len() as u64, stream::iter([Ok(bytes)]).boxed()),
        Content::OnHost(path) => {
            let source =
                tokio::fs::File::open(&path).await.with_context(|| format!("cannot read {}", path.display()))?;
            (source.metadata().await?.len(), ReaderStream::with_capacity(source, 1 << 19).boxed())
        }
    };
    let mut header = tar::Header::new_gnu();
    header.set_size(size);
    header.set_mode(file.mode);
    header.set_mtime(jiff::Timestamp::now().as_second().unsigned_abs());
    // The builder writes the header, and another before it for a long path. The content follows from here.
    let mut builder = tar::Builder::new(Vec::new());
    builder.append_data(&mut header, file.path.trim_start_matches('/'), io::empty())?;
    let headers = Bytes::from(builder.get_ref().clone());
    let padding = Bytes::from(vec![0; (size.next_multiple_of(512) - size) as usize]);
    Ok(stream::iter([Ok(headers)]).chain(content).chain(stream::iter([Ok(padding)])).boxed())
}
