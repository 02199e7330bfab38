//! Nodes as containers. Everything goes through the engine's API: no bind mount, no published port.

mod backend;
mod builds;
mod checkpoint;
mod container;
mod database;
mod doctor;
mod endpoint;
mod engine;
mod helper_container;
mod images;
mod mirror;
mod node_image;
mod programs;
mod storage;
mod tunnel;

pub use backend::DockerBackend;
pub use endpoint::pin_engine;
pub use mirror::{MirrorOf, PullThroughMirror};

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use bollard::models::{Ipam, IpamConfig, NetworkCreateRequest};
use hopcheck_core::base::TimeScale;

use self::engine::Engine;
use super::addresses::Purpose;
use super::{AddressRange, CheckpointLocation, ClusterRequest, NodeRequest, Provider, Subnet, Usage};
use crate::machine::Node;

/// Everything that hopcheck makes carries the run's id under this label.
const RUN_LABEL: &str = "hopcheck.run";
const CLUSTER_LABEL: &str = "hopcheck.cluster";
const CELL_LABEL: &str = "hopcheck.cell";
const NODE_LABEL: &str = "hopcheck.node";
/// This label is on the volumes that outlast runs.
const CACHE_LABEL: &str = "hopcheck.cache";

const MTU_UNDER_VXLAN: u32 = 1550;
const MTU_OPTION: &str = "com.docker.network.driver.mtu";

fn network_name(cluster: &str) -> String {
    format!("hopcheck-{cluster}")
}

fn container_name(network: &str, node: &str) -> String {
    format!("{network}-{node}")
}

struct DockerProvider {
    engine: Arc<Engine>,
    image: String,
    network: String,
    subnet: Subnet,
    time_scale: TimeScale,
    isolated: bool,
    address_range: AddressRange,
    /// No two of an engine's networks may share a range. So the nodes of clusters that are saved or restored have
    /// addresses from this one instead, on a VXLAN over their cell's network.
    stable_subnet: Option<Subnet>,
    /// The MTU of the way out, if the nodes have one and the engine's owner has set it.
    outside_mtu: Option<u32>,
    dns: Vec<String>,
    labels: HashMap<String, String>,
}

impl DockerProvider {
    /// Makes the cell's network. `Engine::destroy` removes it and all its nodes.
    async fn new(engine: Arc<Engine>, request: &ClusterRequest<'_>, address_range: AddressRange) -> Result<Self> {
        let outside_mtu = if request.is_isolated { None } else { engine.mtu().await };
        let owner = request.owner;
        let labels = [(RUN_LABEL, &owner.run), (CELL_LABEL, &owner.cell), (CLUSTER_LABEL, &owner.cluster)];
        let mut provider = Self {
            engine,
            image: request.node_image.clone(),
            network: network_name(&owner.cluster),
            subnet: address_range.subnet(Purpose::Containers, fastrand::u8(..)),
            time_scale: request.time_scale,
            isolated: request.is_isolated,
            address_range,
            stable_subnet: request.has_checkpoint.then(|| address_range.subnet(Purpose::Checkpoints, 0)),
            outside_mtu,
            dns: request.egress.dns.iter().map(IpAddr::to_string).collect(),
            labels: labels.map(|(key, value)| (key.to_owned(), value.clone())).into(),
        };
        let mtu = if request.has_checkpoint { Some(MTU_UNDER_VXLAN) } else { outside_mtu };
        for _ in 0..=u8::MAX {
            tracing::debug!("Docker: creating the network {} on {}", provider.network, provider.subnet);
            match provider.engine.docker.create_network(provider.network_request(mtu)).await {
                Ok(_) => return Ok(provider),
                Err(error) if error.to_string().contains("overlap") => {
                    provider.subnet.0[2] = provider.subnet.0[2].wrapping_add(1)
                }
                Err(error) => return Err(error).context("Docker cannot make a network"),
            }
        }
        let block = address_range.block(Purpose::Containers);
        bail!("Docker has no free network in {block}; see `docker network ls`, or give --address-range")
    }

    fn network_request(&self, mtu: Option<u32>) -> NetworkCreateRequest {
        let range = IpamConfig {
            subnet: Some(self.subnet.to_string()),
            gateway: Some(self.subnet.host(1).to_string()),
            // Other containers get their addresses from here, apart from the nodes'.
            ip_range: Some(format!("{}/28", self.subnet.host(Subnet::FIRST_GUEST_HOST))),
            ..Default::default()
        };
        NetworkCreateRequest {
            name: self.network.clone(),
            internal: Some(self.isolated),
            options: mtu.map(|mtu| [(MTU_OPTION.into(), mtu.to_string())].into()),
            labels: Some(self.labels.clone()),
            ipam: Some(Ipam { config: Some(vec![range]), ..Default::default() }),
            ..Default::default()
        }
    }

    fn container_name(&self, node: &str) -> String {
        container_name(&self.network, node)
    }

    async fn start_all(&self, requests: &[&NodeRequest], from: Option<&CheckpointLocation>) -> Result<Vec<Node>> {
        let starting: Vec<_> = requests
            .iter()
            .map(|request| async move {
                container::create(self, request, from).await.with_context(|| format!("cannot start {}", request.name))
            })
            .collect();
        futures::future::try_join_all(starting).await
    }
}

#[async_trait]
impl Provider for DockerProvider {
    async fn create(&self, requests: &[&NodeRequest]) -> Result<Vec<Node>> {
        self.start_all(requests, None).await
    }

    async fn save(&self, names: &[&str], location: &CheckpointLocation) -> Result<()> {
        checkpoint::save(self, names, location).await
    }

    async fn restore(&self, requests: &[&NodeRequest], location: &CheckpointLocation) -> Result<Vec<Node>> {
        for request in requests {
            checkpoint::confirm_saved(&self.engine, location, &request.name).await?;
        }
        self.start_all(requests, Some(location)).await
    }

    async fn remove(&self, name: &str) -> Result<()> {
        self.engine.remove_container(&self.container_name(name)).await
    }

    async fn measure(&self, names: &[&str], time: Duration) -> Option<Usage> {
        let mut usage = Usage { cores: 0.0, memory: 0 };
        let asking = names.iter().map(|name| async { self.engine.usage_of(&self.container_name(name)).await });
        for of_node in futures::future::join_all(Vec::from_iter(asking)).await {
            let (busy, memory) = of_node?;
            usage = Usage { cores: usage.cores + busy.div_duration_f64(time), memory: usage.memory + memory };
        }
        Some(usage)
    }

    fn subnets(&self) -> Vec<String> {
        let stable_subnet = self.address_range.subnet(Purpose::Checkpoints, 0);
        vec![self.address_range.block(Purpose::Containers), stable_subnet.to_string()]
    }
}
