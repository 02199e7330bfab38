//! Where nodes come from. Nothing here knows about Kubernetes.
//!
//! A provider is one folder, with a line in [`backend()`]. It implements [`Backend`] for the whole host,
//! [`Provider`] for one cell's nodes, and [`Machine`](crate::machine::Machine) for one node.

mod addresses;
mod backend;
mod docker;
pub mod doctor;
mod lease;
mod outfit;
mod resources;
pub mod ssh;
mod vagrant;

pub use addresses::AddressRange;
pub use backend::{
    Backend, BackendOptions, Backends, ClusterRequest, ConnectedHost, ExistingCluster, Fetching, ImageSource,
    OpenedCluster, Snapshots, Storage, backend,
};
pub use docker::{MirrorOf, PullThroughMirror, pin_engine};
pub use lease::Lease;
pub use resources::Usage;

use std::net::Ipv4Addr;

use anyhow::{Context, Result, bail};
use async_trait::async_trait;

use crate::machine::Node;

/// The folder with what is known of the clusters that exist. It is not in the cache, which people delete.
pub fn state_folder() -> Result<std::path::PathBuf> {
    Ok(dirs::state_dir().or_else(dirs::data_local_dir).context("this user has no home folder")?.join("hopcheck"))
}

/// Whose nodes these are.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Owner {
    pub run: String,
    pub cell: String,
    /// The cluster's id, which is short and unique. Names start with it.
    pub cluster: String,
}

/// A /24, in which node N has the address N + 10.
#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
pub struct Subnet(pub [u8; 3]);

impl Subnet {
    const FIRST_NODE_HOST: u8 = 10;
    /// Addresses from here on are for what is no node.
    const FIRST_GUEST_HOST: u8 = 240;

    fn host(self, host: u8) -> Ipv4Addr {
        Ipv4Addr::new(self.0[0], self.0[1], self.0[2], host)
    }

    fn address_of(self, request: &NodeRequest) -> Result<Ipv4Addr> {
        let host = Self::FIRST_NODE_HOST.checked_add(request.number).filter(|host| *host < Self::FIRST_GUEST_HOST);
        Ok(self.host(host.context("a cell can make at most 229 nodes")?))
    }
}

impl std::fmt::Display for Subnet {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/24", self.host(0))
    }
}

/// What a cell asks of a node.
pub struct NodeRequest {
    pub name: String,
    pub hostname: String,
    /// The node's number, which is unique in the cell and counts from 1. It decides the node's address.
    pub number: u8,
    pub memory: Option<i64>,
    pub cpus: Option<u8>,
}

/// Where the nodes of one checkpoint are stored: in this folder, or elsewhere under this name.
pub struct CheckpointLocation {
    pub name: String,
    pub folder: std::path::PathBuf,
}

/// One cell's nodes, and the private network between them.
#[async_trait]
pub trait Provider: Send + Sync {
    /// Makes the nodes side by side, and returns once the systemd of each is up.
    async fn create(&self, requests: &[&NodeRequest]) -> Result<Vec<Node>>;

    async fn remove(&self, name: &str) -> Result<()>;

    /// Saves the nodes as they are now. They run no more after it. Only a provider with [`Snapshots`] has this.
    async fn save(&self, _names: &[&str], _location: &CheckpointLocation) -> Result<()> {
        bail!("this provider cannot save nodes")
    }

    /// Makes nodes as `create` does, from what was saved. They have the addresses that they had.
    async fn restore(&self, _requests: &[&NodeRequest], _location: &CheckpointLocation) -> Result<Vec<Node>> {
        bail!("this provider cannot restore nodes")
    }

    /// Measures what these nodes have taken of the host in the `time` since they were made, if the provider can.
    async fn measure(&self, _names: &[&str], _time: std::time::Duration) -> Option<Usage> {
        None
    }

    /// The ranges that hold the nodes and their neighbours.
    fn subnets(&self) -> Vec<String>;
}

/// The provider of a cluster that an earlier run has kept. Its nodes are all there.
pub struct FixedNodes;

#[async_trait]
impl Provider for FixedNodes {
    async fn create(&self, _: &[&NodeRequest]) -> Result<Vec<Node>> {
        bail!("no node can be added to a cluster that was kept")
    }

    async fn remove(&self, _: &str) -> Result<()> {
        bail!("no node can be removed from a cluster that was kept")
    }

    fn subnets(&self) -> Vec<String> {
        Vec::new()
    }
}
