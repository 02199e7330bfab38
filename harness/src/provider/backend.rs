//! What a provider does for the whole host, and the list of providers.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail};
use async_trait::async_trait;
use hopcheck_core::base::Used;
use hopcheck_core::base::{ProviderName, TimeScale};
use hopcheck_core::scenario::Cell;
use hopcheck_core::scenario::cluster::{ClusterSpec, Database};
use hopcheck_core::yaml::{Invalid, Validation};

use super::docker::DockerBackend;
use super::doctor::Finding;
use super::ssh::{Hosts, SshBackend};
use super::vagrant::VagrantBackend;
use super::{CheckpointLocation, Owner, Provider, PullThroughMirror, Usage};
use crate::fetch::{Arch, Egress, Store};
use crate::machine::{Footprint, Node};

/// Makes a provider's backend, which asks nothing of the host yet. Each provider has a line here.
pub fn backend(name: ProviderName, options: &BackendOptions) -> Box<dyn Backend> {
    match name {
        ProviderName::Docker => Box::new(DockerBackend::new(options)),
        ProviderName::Vagrant => Box::new(VagrantBackend::new(options)),
        ProviderName::Ssh => Box::new(SshBackend::new(options)),
    }
}

/// The flags that only providers read.
#[derive(Default)]
pub struct BackendOptions {
    /// The image to build the node image on, if the user chose one.
    pub node_base: Option<String>,
    /// VMs do without KVM even if the host has it.
    pub emulate: bool,
    pub address_range: super::AddressRange,
    /// The machines that `--hosts` lists.
    pub hosts: Option<Hosts>,
}

/// A provider as a whole: it opens, lists, destroys and examines its own clusters.
///
/// The methods that have a default are optional. Each default says that the provider has no such thing.
#[async_trait]
pub trait Backend: Send + Sync {
    fn name(&self) -> ProviderName;

    /// Where this process would look for the provider's clusters, if not in the usual place. A lease records it,
    /// so that a process that looks elsewhere does not take the cluster for gone.
    fn address(&self) -> Option<String>;

    /// Why this host cannot run such a cluster, if it cannot. It needs no connection.
    fn skip_reason(&self, spec: &ClusterSpec) -> Option<String>;

    /// Refuses a cell that asks for what the user's own machines lack. It needs no connection.
    fn verify(&self, _cell: &Cell) -> Validation {
        Ok(())
    }

    /// All that changes on the user's own machines, if it has such and a cluster changes `of_cluster`.
    fn changes(&self, _of_cluster: Footprint) -> Option<Footprint> {
        None
    }

    /// The architecture of these cells' nodes, if that is not their host's.
    async fn arch_for(&self, _cells: &[&Cell]) -> Result<Option<Arch>> {
        Ok(None)
    }

    /// Reaches the service that makes the nodes, if there is one to keep a connection to.
    async fn connect(&self) -> Result<()> {
        Ok(())
    }

    /// The host that `connect` has reached, which may not be hopcheck's own.
    fn connected_host(&self) -> Option<ConnectedHost> {
        None
    }

    /// How much slower than usual the nodes are, unless the user says otherwise.
    fn time_scale(&self) -> TimeScale;

    /// How many such clusters there is room for at once. It may be 0.
    fn capacity(&self, spec: &ClusterSpec) -> usize;

    /// How many clusters that each take this much there is room for. Only a provider that measures its nodes knows.
    fn room_for(&self, _usage: Usage) -> Option<usize> {
        None
    }

    /// Whether nodes that have booted and run nothing yet take next to nothing from other cells.
    fn has_cheap_nodes(&self) -> bool {
        false
    }

    /// Returns the name of the image or the box that nodes start from, once the host has it.
    async fn node_image(&self, spec: &ClusterSpec, fetching: Fetching<'_>) -> Result<String>;

    /// Makes what a cluster's nodes share, such as their network.
    async fn open(&self, request: ClusterRequest<'_>) -> Result<OpenedCluster>;

    /// Is told that a cluster will outlive this process.
    async fn keep(&self, _cluster: &str) -> Result<()> {
        Ok(())
    }

    /// Lists the clusters that exist now, whichever hopcheck made them.
    async fn clusters(&self) -> Result<Vec<ExistingCluster>>;

    /// Removes whatever exists of a cluster, which may be nothing.
    async fn destroy(&self, cluster: &str) -> Result<()>;

    /// Returns the program that runs `command` as root on a node, or else a shell.
    fn shell(&self, cluster: &str, node: &str, command: &[String], has_terminal: bool) -> Result<Command>;

    /// Makes all of `doctor`'s checks. Some are slow, so each finding is reported as soon as it is known.
    async fn examine(&self, fetching: Fetching<'_>, report: &mut (dyn FnMut(Finding) + Send));

    /// Makes the checks that are quick enough for every run. Its largest cluster here has `most_nodes`.
    fn examine_quickly(&self, most_nodes: usize) -> Vec<Finding>;

    /// Whether its machines implement `Machine::power_off` and `Machine::power_on`.
    fn has_power(&self) -> bool {
        false
    }

    /// The provider's snapshots, or why it has none. With them, it implements `Provider::save` and `restore`.
    fn snapshots(&self) -> Result<&dyn Snapshots> {
        bail!("its provider cannot save nodes")
    }

    /// What the provider stores outside hopcheck's cache folder. The error is a warning that this is out of reach.
    fn storage(&self) -> Option<Result<&dyn Storage, String>> {
        None
    }

    /// The provider's way to get images by name, which the nodes of any provider may then load.
    fn image_source(&self) -> Option<&dyn ImageSource> {
        None
    }
}

/// The capability to save a cluster's nodes, and to make copies of them.
#[async_trait]
pub trait Snapshots: Sync {
    /// Returns all that saved nodes depend on here. It goes into the digest that names their checkpoint.
    async fn identity(&self, node_image: &str) -> Result<serde_json::Value>;
}

/// What a provider stores between runs outside hopcheck's cache folder.
#[async_trait]
pub trait Storage: Sync {
    /// Where that is, as `hopcheck cache` calls it.
    fn title(&self) -> &'static str;

    /// Lists the kind and the name of each thing.
    async fn contents(&self) -> Result<Vec<(&'static str, String)>>;

    /// Returns the bytes that a checkpoint takes up here.
    async fn size_of_checkpoint(&self, location: &CheckpointLocation) -> Result<u64>;

    async fn discard_checkpoint(&self, location: &CheckpointLocation) -> Result<()>;

    /// Removes everything, and returns what that was apart from checkpoints, in words.
    async fn discard_all(&self) -> Result<&'static str>;
}

/// The capability to get container images by name.
#[async_trait]
pub trait ImageSource: Sync {
    /// Returns the path of an archive of the image.
    async fn image_archive(&self, image: &str, store: &Store) -> Result<PathBuf>;

    /// Copies one file of an image into the cache.
    async fn file_of_image(&self, image: &str, path: &str, store: &Store) -> Result<Used>;

    /// Runs a program of this host in a container with no network, and returns all that it printed.
    ///
    /// The first word of `command` is the name that the program gets there.
    async fn output_of_program(&self, program: &Path, command: &[&str], fetching: Fetching<'_>) -> Result<String>;
}

pub struct ConnectedHost {
    pub arch: Arch,
    /// How reports name it.
    pub description: String,
}

/// What a backend needs to download or build a node image.
#[derive(Clone, Copy)]
pub struct Fetching<'a> {
    pub store: &'a Store,
    pub egress: &'a Egress,
    /// Tells the user of work that takes long.
    pub tell: &'a (dyn Fn(&str) + Sync),
}

/// What a cell asks of its cluster, before any node exists.
pub struct ClusterRequest<'a> {
    pub owner: &'a Owner,
    pub cell: &'a Cell,
    pub footprint: Footprint,
    pub node_image: String,
    pub is_isolated: bool,
    /// The nodes will be saved, or are copies of saved ones.
    pub has_checkpoint: bool,
    /// The distro brings no container runtime of its own.
    pub needs_container_runtime: bool,
    pub time_scale: TimeScale,
    pub egress: &'a Egress,
    pub mirrors: &'a [PullThroughMirror],
    /// The database to start on the cell's network, if it needs one.
    pub database: Option<&'a Database>,
    pub store: &'a Store,
}

pub struct OpenedCluster {
    pub provider: Box<dyn Provider>,
    /// The registry's host and the mirror's URL, for each mirror that the nodes can reach.
    pub mirror_endpoints: Vec<(String, String)>,
    /// The address of the database that was asked for, with its password.
    pub datastore_endpoint: Option<String>,
}

/// A cluster that exists now.
pub struct ExistingCluster {
    pub provider: ProviderName,
    pub owner: Owner,
    /// The nodes, with the servers first.
    pub nodes: Vec<Node>,
    pub status: String,
}

/// The backend of every provider, in the order of `ProviderName::ALL`.
pub struct Backends(Vec<Box<dyn Backend>>);

impl Backends {
    pub fn new(options: &BackendOptions) -> Self {
        Self(ProviderName::ALL.into_iter().map(|name| backend(name, options)).collect())
    }

    /// Connects every backend that answers. It fails only if one of those that are `needed` does not.
    pub async fn connect(options: &BackendOptions, needed: &[ProviderName]) -> Result<Self> {
        let backends = Self::new(options);
        for backend in backends.iter() {
            if let Err(error) = backend.connect().await
                && needed.contains(&backend.name())
            {
                return Err(error);
            }
        }
        Ok(backends)
    }

    pub fn iter(&self) -> impl Iterator<Item = &dyn Backend> {
        self.0.iter().map(|backend| &**backend)
    }

    pub fn get(&self, name: ProviderName) -> &dyn Backend {
        self.iter().find(|backend| backend.name() == name).expect("every provider is in ProviderName::ALL")
    }

    /// The architecture of nodes: that of a connected host, or else hopcheck's own.
    pub fn arch(&self) -> Result<Arch> {
        match self.iter().find_map(Backend::connected_host) {
            Some(host) => Ok(host.arch),
            None => Arch::of_this_host(),
        }
    }

    /// The architecture of these cells' nodes. A run fetches its files for one.
    pub async fn arch_for(&self, cells: &[Cell]) -> Result<Arch> {
        for backend in self.iter() {
            let own: Vec<_> = cells.iter().filter(|cell| cell.scenario.cluster.provider == backend.name()).collect();
            let local = self.arch();
            let Some(arch) = backend.arch_for(&own).await? else { continue };
            if own.len() < cells.len() && local? != arch {
                let fix = "run the cells of other providers apart";
                bail!(Invalid(format!(
                    "the machines are {arch} and this host is not, but a run is for one architecture\n  help: {fix}"
                )));
            }
            return Ok(arch);
        }
        self.arch()
    }

    /// Refuses the first cell that its provider could never run, at its place.
    pub fn verify<'a>(&self, cells: impl IntoIterator<Item = &'a Cell>) -> Result<(), Invalid> {
        let verify = |cell: &Cell| self.get(cell.scenario.cluster.provider).verify(cell);
        cells.into_iter().try_for_each(|cell| verify(cell).map_err(|problem| cell.file.explain(problem)))
    }

    /// The storage of each provider that has one within reach.
    pub fn storages(&self) -> Vec<&dyn Storage> {
        self.iter().filter_map(|backend| backend.storage()?.ok()).collect()
    }

    /// Lists the clusters of every provider. Few hosts have them all, so one that does not answer is an error only
    /// if the others have no cluster.
    pub async fn clusters(&self) -> Result<Vec<ExistingCluster>> {
        let mut clusters = Vec::new();
        let mut unreachable = None;
        // `ps` shows the default provider's clusters last.
        for backend in self.0.iter().rev() {
            match backend.connect().await {
                Ok(()) => clusters.extend(backend.clusters().await?),
                Err(error) => unreachable = Some(error),
            }
        }
        match unreachable {
            Some(error) if clusters.is_empty() => Err(error),
            _ => Ok(clusters),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_provider_has_the_backend_of_its_name() {
        let backends = Backends::new(&BackendOptions::default());
        assert_eq!(backends.iter().map(Backend::name).collect::<Vec<_>>(), ProviderName::ALL);
    }
}
