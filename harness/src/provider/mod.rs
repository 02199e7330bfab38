//! Where nodes come from. Nothing here knows about Kubernetes.

pub mod docker;
mod node;

pub use node::{Chunk, Content, File, Machine, Node, Output, Process};

use anyhow::Result;
use async_trait::async_trait;

/// What a cell asks of a node.
pub struct NodeRequest {
    pub name: String,
    pub hostname: String,
    /// Unique in the cell, from 1. It decides the node's address.
    pub number: u8,
    pub memory: Option<i64>,
}

/// One cell's nodes, and the private network between them.
#[async_trait]
pub trait Provider: Send + Sync {
    /// Returns once the node's systemd is up.
    async fn create(&self, request: &NodeRequest) -> Result<Node>;

    async fn remove(&self, name: &str) -> Result<()>;

    /// The network's addresses, such as `10.213.4.0/24`.
    fn subnet(&self) -> String;
}
