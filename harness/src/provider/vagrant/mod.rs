//! Nodes as VMs, by Vagrant with libvirt or VirtualBox.

mod backend;
mod box_import;
mod boxes;
mod checkpoint;
mod doctor;
mod host;
mod lifecycle;
mod project;
mod vm;

pub use backend::VagrantBackend;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use async_trait::async_trait;
use futures::future::try_join_all;

use self::host::Hypervisor;
use self::project::Project;
use super::{CheckpointLocation, NodeRequest, Provider};
use crate::fetch::{Cache, Egress};
use crate::machine::Node;

struct VagrantProvider {
    project: Arc<Project>,
    cache: Cache,
    /// The distro brings no container runtime of its own.
    needs_runtime: bool,
    egress: Egress,
    /// Debian's static busybox on the host, or why it is not there.
    busybox: Result<PathBuf, String>,
}

#[async_trait]
impl Provider for VagrantProvider {
    async fn create(&self, requests: &[&NodeRequest]) -> Result<Vec<Node>> {
        let machines = requests.iter().map(|request| self.project.add(request)).collect::<Result<Vec<_>>>()?;
        let names: Vec<_> = machines.iter().map(|machine| machine.name.as_str()).collect();
        self.project.first_up(&names, &self.cache).await?;
        let preparing: Vec<_> = requests
            .iter()
            .zip(machines)
            .map(|(request, machine)| async move {
                vm::prepare(self, request, machine).await.with_context(|| format!("cannot prepare {}", request.name))
            })
            .collect();
        try_join_all(preparing).await
    }

    async fn remove(&self, name: &str) -> Result<()> {
        self.project.remove(name).await
    }

    async fn save(&self, names: &[&str], location: &CheckpointLocation) -> Result<()> {
        checkpoint::save(&self.project, names, location).await
    }

    async fn restore(&self, requests: &[&NodeRequest], location: &CheckpointLocation) -> Result<Vec<Node>> {
        checkpoint::restore(&self.project, requests, location).await
    }

    fn subnets(&self) -> Vec<String> {
        vec![self.project.plan().subnet.to_string()]
    }
}
