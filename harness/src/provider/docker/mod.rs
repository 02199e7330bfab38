//! Nodes as containers. Everything goes through the engine's API: no bind mount, no published port.

mod container;
mod engine;
mod images;
mod mirror;
mod node_image;

pub use container::attach;
pub use engine::{Engine, KeptNode};
pub use mirror::{MirrorOf, PullThroughMirror};

use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use bollard::models::{Ipam, IpamConfig, NetworkCreateRequest};

use super::{Node, NodeRequest, Provider};

/// Everything that hopcheck makes carries the run's id under this label.
const RUN_LABEL: &str = "hopcheck.run";
const CLUSTER_LABEL: &str = "hopcheck.cluster";
const CELL_LABEL: &str = "hopcheck.cell";
const NODE_LABEL: &str = "hopcheck.node";

/// Cells take a /24 each from this /16, which is apart from Docker's own pools and from pod and Service ranges.
const ADDRESSES: [u8; 2] = [10, 213];
const FIRST_NODE_HOST: u8 = 10;

/// Whose containers these are.
pub struct Owner {
    pub run: String,
    pub cell: String,
    /// Short and unique. Names start with it.
    pub cluster: String,
}

pub struct DockerProvider {
    engine: Arc<Engine>,
    image: String,
    network: String,
    third_octet: u8,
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
    ) -> Result<Self> {
        let labels = [(RUN_LABEL, &owner.run), (CELL_LABEL, &owner.cell), (CLUSTER_LABEL, &owner.cluster)];
        let labels = labels.map(|(key, value)| (key.to_owned(), value.clone())).into();
        let network = format!("hopcheck-{}", owner.cluster);
        let dns = dns.iter().map(IpAddr::to_string).collect();
        let mut provider = Self { engine, image, network, third_octet: fastrand::u8(..), isolated, dns, labels };
        for _ in 0..=u8::MAX {
            match provider.engine.docker.create_network(provider.network_request()).await {
                Ok(_) => return Ok(provider),
                Err(error) if error.to_string().contains("overlap") => {
                    provider.third_octet = provider.third_octet.wrapping_add(1)
                }
                Err(error) => return Err(error).context("Docker cannot make a network"),
            }
        }
        bail!("Docker has no free network in {}.{}.0.0/16; see `docker network ls`", ADDRESSES[0], ADDRESSES[1])
    }

    pub fn network(&self) -> &str {
        &self.network
    }

    fn address(&self, host: u8) -> Ipv4Addr {
        Ipv4Addr::new(ADDRESSES[0], ADDRESSES[1], self.third_octet, host)
    }

    fn network_request(&self) -> NetworkCreateRequest {
        let range = IpamConfig {
            subnet: Some(self.subnet()),
            gateway: Some(self.address(1).to_string()),
            // Other containers get their addresses from here, apart from the nodes'.
            ip_range: Some(format!("{}/28", self.address(240))),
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
    async fn create(&self, request: &NodeRequest) -> Result<Node> {
        let host = FIRST_NODE_HOST.checked_add(request.number).filter(|host| *host < 240);
        let address = self.address(host.context("a cell can make at most 229 nodes")?);
        container::create(self, request, address).await.with_context(|| format!("cannot start {}", request.name))
    }

    async fn remove(&self, name: &str) -> Result<()> {
        self.engine.remove_container(&self.container_name(name)).await
    }

    fn subnet(&self) -> String {
        format!("{}/24", self.address(0))
    }
}
