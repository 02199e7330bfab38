//! Nodes as containers. Everything goes through the engine's API: no bind mount, no published port.

mod container;
mod engine;
mod images;
mod mirror;
mod node_image;
mod programs;

pub use container::attach;
pub use engine::{Engine, KeptNode};
pub use mirror::{MirrorOf, PullThroughMirror};

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use bollard::models::{Ipam, IpamConfig, NetworkCreateRequest};

use super::{Node, NodeRequest, Owner, Provider, Subnet};
use crate::pace::Pace;

/// Everything that hopcheck makes carries the run's id under this label.
const RUN_LABEL: &str = "hopcheck.run";
const CLUSTER_LABEL: &str = "hopcheck.cluster";
const CELL_LABEL: &str = "hopcheck.cell";
const NODE_LABEL: &str = "hopcheck.node";

/// Cells take a /24 each from this /16, which is apart from Docker's own pools and from pod and Service ranges.
const ADDRESSES: [u8; 2] = [10, 213];

pub struct DockerProvider {
    engine: Arc<Engine>,
    image: String,
    network: String,
    subnet: Subnet,
    pace: Pace,
    isolated: bool,
    dns: Vec<String>,
    labels: HashMap<String, String>,
}

impl DockerProvider {
    /// Makes the cell's network. `Engine::destroy` removes it and all its nodes.
    pub async fn new(
        engine: Arc<Engine>,
        image: String,
        owner: &Owner,
        isolated: bool,
        dns: &[IpAddr],
        pace: Pace,
    ) -> Result<Self> {
        let labels = [(RUN_LABEL, &owner.run), (CELL_LABEL, &owner.cell), (CLUSTER_LABEL, &owner.cluster)];
        let labels = labels.map(|(key, value)| (key.to_owned(), value.clone())).into();
        let network = format!("hopcheck-{}", owner.cluster);
        let dns = dns.iter().map(IpAddr::to_string).collect();
        let mut provider = Self {
            engine,
            image,
            network,
            subnet: Subnet([ADDRESSES[0], ADDRESSES[1], fastrand::u8(..)]),
            pace,
            isolated,
            dns,
            labels,
        };
        for _ in 0..=u8::MAX {
            match provider.engine.docker.create_network(provider.network_request()).await {
                Ok(_) => return Ok(provider),
                Err(error) if error.to_string().contains("overlap") => {
                    provider.subnet.0[2] = provider.subnet.0[2].wrapping_add(1)
                }
                Err(error) => return Err(error).context("Docker cannot make a network"),
            }
        }
        bail!("Docker has no free network in {}.{}.0.0/16; see `docker network ls`", ADDRESSES[0], ADDRESSES[1])
    }

    pub fn network(&self) -> &str {
        &self.network
    }

    fn network_request(&self) -> NetworkCreateRequest {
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
            labels: Some(self.labels.clone()),
            ipam: Some(Ipam { config: Some(vec![range]), ..Default::default() }),
            ..Default::default()
        }
    }

    fn container_name(&self, node: &str) -> String {
        format!("{}-{node}", self.network)
    }
}

#[async_trait]
impl Provider for DockerProvider {
    async fn create(&self, requests: &[&NodeRequest]) -> Result<Vec<Node>> {
        let creating: Vec<_> = requests
            .iter()
            .map(|request| async move {
                container::create(self, request).await.with_context(|| format!("cannot start {}", request.name))
            })
            .collect();
        futures::future::try_join_all(creating).await
    }

    async fn remove(&self, name: &str) -> Result<()> {
        self.engine.remove_container(&self.container_name(name)).await
    }

    fn subnet(&self) -> Subnet {
        self.subnet
    }
}
