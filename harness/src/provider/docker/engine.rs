//! The connection to Docker, what the engine grants, and finding and removing what is ours by label.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use bollard::Docker;
use bollard::errors::Error;
use bollard::models::{ContainerCreateBody, HostConfig, NetworkDisconnectRequest};
use bollard::query_parameters::{
    ListContainersOptions, ListNetworksOptions, LogsOptions, RemoveContainerOptions, StatsOptions,
};
use futures::future::join_all;
use futures::{StreamExt, TryStreamExt};
use tokio::sync::OnceCell;

use super::endpoint::Endpoint;
use super::{CELL_LABEL, CLUSTER_LABEL, MTU_OPTION, NODE_LABEL, RUN_LABEL, tunnel};
use crate::fetch::Arch;
use crate::machine::script;
use crate::provider::Owner;

/// This covers the upload of a large image, which is one request.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(1800);

pub struct Engine {
    pub(super) docker: Docker,
    pub arch: Arch,
    pub version: String,
    /// The host's system and kernel.
    pub system: String,
    pub is_linux: bool,
    /// Podman answers Docker's API too.
    pub is_podman: bool,
    /// What tells this engine from others.
    pub id: String,
    pub is_rootless: bool,
    pub cores: usize,
    pub memory: u64,
    grants_privileged: OnceCell<bool>,
    /// This is held while a node fills the volume of programs, so that the next finds them there.
    pub(super) sharing: tokio::sync::Mutex<()>,
    /// This stands for the run and the cluster in the labels of helper containers that belong to no cluster.
    pub(super) own_id: String,
}

/// A node that exists now.
pub struct ListedNode {
    pub owner: Owner,
    pub name: String,
    pub container: String,
    pub status: String,
    pub address: Option<std::net::Ipv4Addr>,
}

pub(super) fn status_of(error: &Error) -> Option<u16> {
    match error {
        Error::DockerResponseServerError { status_code, .. } => Some(*status_code),
        _ => None,
    }
}

fn labelled(label: &str) -> Option<HashMap<String, Vec<String>>> {
    Some([("label".to_owned(), vec![label.to_owned()])].into())
}

impl Engine {
    pub async fn connect() -> Result<Arc<Self>> {
        crate::pki::choose_tls_provider();
        let endpoint = Endpoint::pinned()?;
        let connect = async {
            if endpoint.is_behind_ssh() {
                tunnel::open(&endpoint.to_string()).await?;
            }
            let docker =
                Docker::connect_with_defaults()?.with_timeout(Duration::from_secs(20)).negotiate_version().await?;
            let (info, version) = tokio::try_join!(docker.info(), docker.version())?;
            anyhow::Ok((docker.with_timeout(REQUEST_TIMEOUT), info, version))
        };
        let (docker, info, version) = connect.await.with_context(|| {
            format!("no Docker engine answers at {endpoint}; start it, join the group docker there, or choose another")
        })?;
        let arch = Arch::from_machine(&info.architecture.unwrap_or_default())?;
        Ok(Arc::new(Self {
            docker,
            arch,
            version: info.server_version.unwrap_or_default(),
            system: format!(
                "{}, kernel {}",
                info.operating_system.unwrap_or_default(),
                info.kernel_version.unwrap_or_default()
            ),
            is_linux: info.os_type.is_none_or(|system| system == "linux"),
            is_podman: version.components.iter().flatten().any(|component| component.name.contains("Podman")),
            id: info.id.unwrap_or_default(),
            is_rootless: info
                .security_options
                .iter()
                .flatten()
                .any(|option| option.contains("rootless") || option.contains("userns")),
            cores: info.ncpu.and_then(|count| count.try_into().ok()).unwrap_or(1),
            memory: info.mem_total.unwrap_or_default().unsigned_abs(),
            grants_privileged: OnceCell::new(),
            sharing: Default::default(),
            own_id: format!("errand-{:08x}", fastrand::u32(..)),
        }))
    }

    /// Returns the major and minor version of the API that was agreed on.
    pub fn api(&self) -> (usize, usize) {
        let version = self.docker.client_version();
        (version.major_version, version.minor_version)
    }

    /// An engine that itself lacks a capability cannot start a privileged container, or from Docker 23 on starts it
    /// without that capability. Only trying tells.
    pub(super) async fn grants_privileged(&self, image: &str, labels: &HashMap<String, String>) -> Result<bool> {
        let attempt = || async {
            let host = HostConfig { privileged: Some(true), network_mode: Some("none".into()), ..Default::default() };
            let body = ContainerCreateBody {
                image: Some(image.to_owned()),
                cmd: Some(script!("has-sys-resource.sh").command_line(&[])),
                labels: Some(labels.clone()),
                host_config: Some(host),
                ..Default::default()
            };
            tracing::debug!("Docker: trying a privileged container of {image}");
            let id = match self.docker.create_container(None, body).await {
                Ok(created) => created.id,
                Err(error) if status_of(&error) == Some(403) => return Ok(false),
                Err(error) => return Err(error.into()),
            };
            // A wait gives an error if the exit code is not 0.
            let has_it = self.docker.start_container(&id, None).await.is_ok()
                && self.docker.wait_container(&id, None).try_collect::<Vec<_>>().await.is_ok();
            // It has its cluster's labels, and goes with that at the latest.
            let docker = self.docker.clone();
            let options = RemoveContainerOptions { force: true, ..Default::default() };
            tokio::spawn(async move { docker.remove_container(&id, Some(options)).await });
            anyhow::Ok(has_it)
        };
        self.grants_privileged.get_or_try_init(attempt).await.copied()
    }

    /// The address that a container which is no node has on a cell's network.
    pub(super) async fn address_on(&self, network: &str, container: &str) -> Result<String> {
        let settings = self.docker.inspect_container(container, None).await?.network_settings;
        let address = settings.and_then(|settings| settings.networks?.remove(network)?.ip_address);
        address.with_context(|| format!("a container got no address on the network {network}"))
    }

    /// The MTU of the engine's default network, if its owner has set one, as is usual behind a VPN.
    pub(super) async fn mtu(&self) -> Option<u32> {
        self.docker.inspect_network("bridge", None).await.ok()?.options?.get(MTU_OPTION)?.parse().ok()
    }

    /// The CPU time that a container has used, and the bytes that it holds besides those of files.
    pub(super) async fn usage_of(&self, container: &str) -> Option<(Duration, u64)> {
        let at_once = StatsOptions { stream: false, one_shot: true };
        let stats = self.docker.stats(container, Some(at_once)).next().await?.ok()?;
        let memory = stats.memory_stats?.stats?;
        // These are the names in cgroup v2 and v1.
        let bytes = memory.get("anon").or(memory.get("total_rss"))?;
        Some((Duration::from_nanos(stats.cpu_stats?.cpu_usage?.total_usage?), *bytes))
    }

    /// Returns the last lines that a container printed.
    pub(super) async fn console(&self, container: &str) -> String {
        let options = LogsOptions { stdout: true, stderr: true, tail: "15".into(), ..Default::default() };
        let lines = self
            .docker
            .logs(container, Some(options))
            .filter_map(|line| async { line.ok().map(|line| line.to_string()) });
        lines.collect::<String>().await.trim().to_owned()
    }

    pub(super) async fn remove_container(&self, container: &str) -> Result<()> {
        tracing::debug!("Docker: removing the container {container}");
        let options = RemoveContainerOptions { force: true, v: true, ..Default::default() };
        let mut attempts = 0;
        loop {
            attempts += 1;
            match self.docker.remove_container(container, Some(options.clone())).await {
                Ok(()) => return Ok(()),
                Err(error) if status_of(&error) == Some(404) => return Ok(()),
                // It is already being removed, or was slow to die.
                Err(error) if status_of(&error).is_some() && attempts < 30 => {
                    tokio::time::sleep(Duration::from_millis(500)).await
                }
                Err(error) => return Err(error).with_context(|| format!("cannot remove the container {container}")),
            }
        }
    }

    /// Lists the nodes of every cluster, with each cluster's together and its servers first.
    pub async fn nodes(&self) -> Result<Vec<ListedNode>> {
        let options = ListContainersOptions { all: true, filters: labelled(NODE_LABEL), ..Default::default() };
        let mut nodes: Vec<_> = (self.docker.list_containers(Some(options)).await?.into_iter())
            .map(|container| {
                let label = |key: &str| {
                    container.labels.as_ref().and_then(|labels| labels.get(key)).cloned().unwrap_or_default()
                };
                ListedNode {
                    owner: Owner { run: label(RUN_LABEL), cluster: label(CLUSTER_LABEL), cell: label(CELL_LABEL) },
                    name: label(NODE_LABEL),
                    address: container
                        .network_settings
                        .and_then(|settings| settings.networks?.into_values().next()?.ip_address?.parse().ok()),
                    container: container.id.unwrap_or_default(),
                    status: container.status.unwrap_or_default(),
                }
            })
            .collect();
        nodes.sort_by_key(|node| {
            (node.owner.run.clone(), node.owner.cluster.clone(), !node.name.starts_with("server"), node.name.clone())
        });
        Ok(nodes)
    }

    /// Removes a cluster's containers, their volumes and its network.
    pub async fn destroy(&self, cluster: &str) -> Result<()> {
        let filters = labelled(&format!("{CLUSTER_LABEL}={cluster}"));
        // A second round catches a container whose creation was under way when its cell was interrupted.
        loop {
            let options = ListContainersOptions { all: true, filters: filters.clone(), ..Default::default() };
            let ids: Vec<_> =
                self.docker.list_containers(Some(options)).await?.into_iter().filter_map(|c| c.id).collect();
            if ids.is_empty() {
                break;
            }
            join_all(ids.iter().map(|id| self.remove_container(id))).await.into_iter().collect::<Result<()>>()?;
        }
        let networks = self.docker.list_networks(Some(ListNetworksOptions { filters })).await?;
        for id in networks.into_iter().filter_map(|network| network.id) {
            tracing::debug!("Docker: removing the network of {cluster}");
            // Guests, such as the run's mirror, are not the cluster's to remove.
            for container in self.docker.inspect_network(&id, None).await?.containers.unwrap_or_default().into_keys() {
                self.docker.disconnect_network(&id, NetworkDisconnectRequest { container, force: Some(true) }).await?;
            }
            self.docker.remove_network(&id).await.with_context(|| format!("cannot remove the network of {cluster}"))?;
        }
        Ok(())
    }
}
