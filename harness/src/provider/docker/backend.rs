//! Docker as a whole: its engine, the node image and the clusters on it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use hopcheck_core::base::{ProviderName, TimeScale, Used};
use hopcheck_core::scenario::cluster::ClusterSpec;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::endpoint::Endpoint;
use super::{DockerProvider, Engine, container, container_name, database, doctor, network_name};
use crate::fetch::Store;
use crate::provider::doctor::{Finding, Grade};
use crate::provider::resources::{GIBIBYTE, Resources};
use crate::provider::{
    AddressRange, Backend, BackendOptions, ClusterRequest, ConnectedHost, ExistingCluster, Fetching, ImageSource,
    OpenedCluster, Snapshots, Storage, Usage,
};

pub struct DockerBackend {
    /// The engine, once it has answered.
    engine: OnceCell<Arc<Engine>>,
    /// The image to build the node image on, if the user chose one.
    node_base: Option<String>,
    address_range: AddressRange,
}

impl DockerBackend {
    pub fn new(options: &BackendOptions) -> Self {
        Self { engine: OnceCell::new(), node_base: options.node_base.clone(), address_range: options.address_range }
    }

    /// Returns the engine, and connects to it unless that has been done.
    async fn engine(&self) -> Result<&Arc<Engine>> {
        self.engine.get_or_try_init(Engine::connect).await
    }
}

#[async_trait]
impl Backend for DockerBackend {
    fn name(&self) -> ProviderName {
        ProviderName::Docker
    }

    fn address(&self) -> Option<String> {
        // A choice that cannot be followed is not the default engine either.
        Endpoint::find().map_or_else(|error| Some(error.to_string()), |endpoint| endpoint.host)
    }

    fn skip_reason(&self, spec: &ClusterSpec) -> Option<String> {
        let mode = spec.selinux_mode()?;
        Some(format!(
            "`selinux: {mode}` needs a kernel of its own, and containers share the host's; use `provider: vagrant`"
        ))
    }

    async fn connect(&self) -> Result<()> {
        self.engine().await.map(drop)
    }

    fn connected_host(&self) -> Option<ConnectedHost> {
        let engine = self.engine.get()?;
        Some(ConnectedHost {
            arch: engine.arch,
            description: format!("Docker {} on {}", engine.version, engine.system),
        })
    }

    fn time_scale(&self) -> TimeScale {
        TimeScale::USUAL
    }

    fn capacity(&self, spec: &ClusterSpec) -> usize {
        let weight = spec.distro.facts().weight;
        let cores_for_servers = weight.cores_for_each_server * usize::from(spec.servers);
        let cores_for_agents = weight.cores_for_each_agent * usize::from(spec.agents);
        let needed = Resources {
            cores: 1 + cores_for_servers + cores_for_agents,
            memory: weight.gibibytes_for_each_node * GIBIBYTE * spec.node_names().count() as u64,
        };
        let host = match self.engine.get() {
            Some(engine) => Resources { cores: engine.cores, memory: engine.memory },
            None => Resources::of_this_host(),
        };
        host.room_for(needed)
    }

    fn room_for(&self, usage: Usage) -> Option<usize> {
        let engine = self.engine.get()?;
        Some(Resources { cores: engine.cores, memory: engine.memory }.room_for_measured(usage))
    }

    fn has_cheap_nodes(&self) -> bool {
        true
    }

    async fn node_image(&self, _: &ClusterSpec, fetching: Fetching<'_>) -> Result<String> {
        self.engine().await?.node_image(self.node_base.as_deref(), fetching).await
    }

    async fn open(&self, request: ClusterRequest<'_>) -> Result<OpenedCluster> {
        let engine = self.engine().await?;
        doctor::require_kernel(engine, &request).await?;
        let provider = DockerProvider::new(engine.clone(), &request, self.address_range).await?;
        let mut mirror_endpoints = Vec::new();
        if !request.is_isolated {
            for mirror in request.mirrors {
                mirror_endpoints.push((mirror.host.clone(), mirror.join(engine, &provider.network).await?));
            }
        }
        let datastore_endpoint = match request.database {
            Some(wanted) => Some(database::start(&provider, wanted, request.store).await?),
            None => None,
        };
        Ok(OpenedCluster { provider: Box::new(provider), mirror_endpoints, datastore_endpoint })
    }

    async fn clusters(&self) -> Result<Vec<ExistingCluster>> {
        let engine = self.engine().await?;
        let mut clusters = Vec::new();
        for nodes in engine.nodes().await?.chunk_by(|a, b| a.owner.cluster == b.owner.cluster) {
            clusters.push(ExistingCluster {
                provider: self.name(),
                owner: nodes[0].owner.clone(),
                nodes: nodes.iter().map(|node| container::attach(engine.clone(), node)).collect(),
                status: nodes[0].status.clone(),
            });
        }
        Ok(clusters)
    }

    async fn destroy(&self, cluster: &str) -> Result<()> {
        self.engine().await?.destroy(cluster).await
    }

    fn shell(&self, cluster: &str, node: &str, command: &[String], has_terminal: bool) -> Result<Command> {
        let mut docker = Command::new("docker");
        // A tunnel would end when this process gives way to the client, which speaks SSH itself.
        docker.envs(Endpoint::pinned()?.host.map(|host| ("DOCKER_HOST", host)));
        docker.args(["exec", if has_terminal { "-it" } else { "-i" }, &container_name(&network_name(cluster), node)]);
        docker.args(command).args(command.is_empty().then_some("bash"));
        Ok(docker)
    }

    async fn examine(&self, fetching: Fetching<'_>, report: &mut (dyn FnMut(Finding) + Send)) {
        let engine = match self.engine().await {
            Ok(engine) => engine,
            Err(error) => {
                let what = format!("{error:#}");
                let fix = "`docker info` must work; DOCKER_HOST or `docker context use` chooses the engine";
                return report(Finding::new(false, Grade::Broken, what, fix));
            }
        };
        doctor::of_engine(engine).into_iter().for_each(&mut *report);
        if engine.is_podman {
            return;
        }
        crate::provider::doctor::of_routes(self.address_range).into_iter().for_each(&mut *report);
        match engine.node_image(self.node_base.as_deref(), fetching).await {
            Ok(image) => doctor::of_kernel(engine, &image).await.into_iter().for_each(report),
            Err(error) => {
                let fix = "let the host reach Debian's packages, or give --node-base";
                report(Finding::new(false, Grade::Broken, format!("{error:#}"), fix));
            }
        }
    }

    fn examine_quickly(&self, most_nodes: usize) -> Vec<Finding> {
        let Some(engine) = self.engine.get() else { return Vec::new() };
        doctor::of_engine(engine).into_iter().chain(doctor::of_inotify_here(engine, most_nodes)).collect()
    }

    fn has_power(&self) -> bool {
        true
    }

    fn snapshots(&self) -> Result<&dyn Snapshots> {
        Ok(self)
    }

    fn storage(&self) -> Option<Result<&dyn Storage, String>> {
        Some(match self.engine.get() {
            Some(engine) => Ok(&**engine),
            None => Err("no Docker engine answers, so its images and volumes are left out".into()),
        })
    }

    fn image_source(&self) -> Option<&dyn ImageSource> {
        self.engine.get().map(|_| self as &dyn ImageSource)
    }
}

#[async_trait]
impl ImageSource for DockerBackend {
    async fn image_archive(&self, image: &str, store: &Store) -> Result<PathBuf> {
        self.engine().await?.image_archive(image, store).await
    }

    async fn file_of_image(&self, image: &str, path: &str, store: &Store) -> Result<Used> {
        self.engine().await?.file_of_image(image, path, store).await
    }

    async fn output_of_program(&self, program: &Path, command: &[&str], fetching: Fetching<'_>) -> Result<String> {
        let engine = self.engine().await?;
        let image = engine.node_image(self.node_base.as_deref(), fetching).await?;
        engine.output_of_program(&image, program, command).await
    }
}

#[async_trait]
impl Snapshots for DockerBackend {
    async fn identity(&self, node_image: &str) -> Result<Value> {
        let image_id = self.engine().await?.image_id(node_image).await?;
        Ok(json!([image_id, self.address(), self.address_range.to_string()]))
    }
}
