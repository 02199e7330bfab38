//! Vagrant as a whole: its hypervisor, its boxes and this user's projects.

use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use hopcheck_core::base::{ProviderName, TimeScale};
use hopcheck_core::scenario::cluster::ClusterSpec;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::{Hypervisor, Project, VagrantProvider, boxes, doctor, host, vm};
use crate::fetch::{Store, busybox, fingerprint};
use crate::provider::doctor::Finding;
use crate::provider::resources::{GIBIBYTE, Resources};
use crate::provider::{
    AddressRange, Backend, BackendOptions, ClusterRequest, ExistingCluster, Fetching, OpenedCluster, Snapshots,
};

/// What a VM takes of its host, whatever its distro.
const CORES_FOR_EACH_VM: usize = 2;
const MEMORY_FOR_EACH_VM: u64 = 4 * GIBIBYTE;

pub struct VagrantBackend {
    /// VMs do without KVM even if the host has it.
    emulate: bool,
    address_range: AddressRange,
    /// This is set once the hypervisor has been found usable.
    is_usable: OnceCell<()>,
    busybox: OnceCell<Result<PathBuf, String>>,
}

impl VagrantBackend {
    pub fn new(options: &BackendOptions) -> Self {
        Self {
            emulate: options.emulate,
            address_range: options.address_range,
            is_usable: OnceCell::new(),
            busybox: OnceCell::new(),
        }
    }

    /// Returns the busybox for a box's VMs, or why there is none. That matters only if the box lacks its own.
    async fn busybox_for(&self, box_name: &str, store: &Store) -> Result<PathBuf, String> {
        if box_name == host::LOCAL_BOX {
            return Err(format!("{box_name} is built with it"));
        }
        let fetch = async || busybox::fetch(store).await.map_err(|error| format!("{error:#}"));
        self.busybox.get_or_init(fetch).await.clone()
    }

    fn is_emulated(&self) -> bool {
        Hypervisor::find() == Ok(Hypervisor::Libvirt) && (self.emulate || host::is_emulated())
    }
}

#[async_trait]
impl Backend for VagrantBackend {
    fn name(&self) -> ProviderName {
        ProviderName::Vagrant
    }

    fn address(&self) -> Option<String> {
        std::env::var("LIBVIRT_DEFAULT_URI").ok()
    }

    fn skip_reason(&self, _: &ClusterSpec) -> Option<String> {
        Hypervisor::find().err().map(|why| why.to_string())
    }

    fn time_scale(&self) -> TimeScale {
        if self.is_emulated() { TimeScale::EMULATED } else { TimeScale::USUAL }
    }

    fn capacity(&self, spec: &ClusterSpec) -> usize {
        let nodes = spec.node_names().count();
        let needed = Resources { cores: CORES_FOR_EACH_VM * nodes, memory: MEMORY_FOR_EACH_VM * nodes as u64 };
        Resources::of_this_host().room_for(needed)
    }

    async fn node_image(&self, spec: &ClusterSpec, fetching: Fetching<'_>) -> Result<String> {
        let name = spec.box_name.as_ref().map_or(host::LOCAL_BOX, |name| name.as_str());
        let url = spec.box_url.as_ref().map(|url| url.as_str());
        boxes::fetch(Hypervisor::find()?, name, url, fetching).await?;
        if name != host::LOCAL_BOX
            && let Err(why) = self.busybox_for(name, fetching.store).await
        {
            (fetching.tell)(&format!("VMs will use their box's own busybox, for lack of Debian's: {why}"));
        }
        Ok(name.to_owned())
    }

    async fn open(&self, request: ClusterRequest<'_>) -> Result<OpenedCluster> {
        let hypervisor = Hypervisor::find()?;
        self.is_usable.get_or_try_init(|| doctor::require_usable(hypervisor)).await?;
        let project = Project::new(&request, hypervisor, self.is_emulated(), self.address_range).await?;
        let provider = VagrantProvider {
            project: Arc::new(project),
            cache: request.store.cache.clone(),
            needs_runtime: request.needs_container_runtime,
            egress: request.egress.clone(),
            busybox: self.busybox_for(&request.node_image, request.store).await,
        };
        // Mirrors are containers, on networks that VMs cannot reach.
        Ok(OpenedCluster { provider: Box::new(provider), mirror_endpoints: Vec::new(), datastore_endpoint: None })
    }

    async fn clusters(&self) -> Result<Vec<ExistingCluster>> {
        let mut clusters = Vec::new();
        for project in Project::all()?.into_iter().map(Arc::new) {
            let plan = project.plan().clone();
            clusters.push(ExistingCluster {
                provider: self.name(),
                nodes: plan.machines.iter().map(|machine| vm::attach(project.clone(), machine)).collect(),
                status: format!("{} VMs of {}", plan.hypervisor.name(), plan.box_name),
                owner: plan.owner,
            });
        }
        Ok(clusters)
    }

    async fn destroy(&self, cluster: &str) -> Result<()> {
        match Project::find(cluster)? {
            Some(project) => project.destroy().await,
            None => Ok(()),
        }
    }

    fn shell(&self, cluster: &str, node: &str, command: &[String], has_terminal: bool) -> Result<Command> {
        let project = Project::find(cluster)?.with_context(|| format!("the cluster {cluster} is gone"))?;
        vm::shell(Arc::new(project), node, command, has_terminal)
    }

    async fn examine(&self, _: Fetching<'_>, report: &mut (dyn FnMut(Finding) + Send)) {
        doctor::of_host().await.into_iter().for_each(report);
    }

    /// Vagrant takes seconds to answer anything, so `open` asks it, and `skip_reason` tells of missing programs.
    fn examine_quickly(&self, _: usize) -> Vec<Finding> {
        Vec::new()
    }

    fn has_power(&self) -> bool {
        true
    }

    fn snapshots(&self) -> Result<&dyn Snapshots> {
        ensure!(Hypervisor::find() == Ok(Hypervisor::Libvirt), "VMs are saved only on libvirt");
        Ok(self)
    }
}

#[async_trait]
impl Snapshots for VagrantBackend {
    async fn identity(&self, node_image: &str) -> Result<Value> {
        let folder = host::box_folder(node_image).context("this user has no home folder")?;
        Ok(json!([fingerprint(&folder)?, self.is_emulated(), self.address(), self.address_range.to_string()]))
    }
}
