//! Kubernetes distributions behind one interface. They know nodes, and nothing of what provides them.

pub mod cis;
mod kubernetes;
mod member;
mod rancher;
mod release;
pub mod suc;

pub use member::{Member, Settings};
pub use release::{Release, Releases};

use anyhow::Result;
use async_trait::async_trait;
use hopcheck_core::base::{DistroName, Role};
use hopcheck_core::scenario::cluster::Registries;
use serde_json::Value;

use crate::fetch::{Artifact, Store};

/// What holds for every node of a cluster, for as long as it lives.
#[derive(Clone, Default)]
pub struct Site {
    pub is_isolated: bool,
    /// It has, or will have, more than one server.
    pub is_highly_available: bool,
    pub secrets: Secrets,
    /// How many nodes came from a checkpoint, with their certificates.
    pub restored_nodes: u8,
    pub registries: Registries,
    /// The container runtime labels pods.
    pub has_selinux: bool,
}

/// What lets a node into its cluster.
#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct Secrets {
    pub token: String,
    /// For a distro that makes none itself: of the cluster's, etcd's and the front proxy's authority, and for service accounts.
    keys: [String; 4],
}

impl Secrets {
    pub fn new() -> Result<Self> {
        use crate::pki::{new_key, random_token};
        Ok(Self { token: random_token(), keys: [new_key()?, new_key()?, new_key()?, new_key()?] })
    }
}

/// Where a distro keeps things on a node of one role.
pub struct Layout {
    /// Its units, in stages. On a server, the API answers after the first.
    pub stages: &'static [&'static [&'static str]],
    /// The one that serves the API.
    pub api_unit: Option<&'static str>,
    /// Units that a hop leaves running.
    pub lasting: &'static [&'static str],
    /// Components with no unit of their own, and the unit that they run inside.
    pub hosted: &'static [(&'static str, &'static str)],
    /// Logs outside the journal, as `UNIT=PATH`.
    pub log_files: &'static [&'static str],
    /// The programs that must be found running, each on the member's version.
    pub programs: &'static [&'static str],
    pub kubeconfig: &'static str,
    /// Archives put here are loaded when the node starts.
    pub image_folder: &'static str,
    /// A glob that finds its runc.
    pub runc: &'static str,
}

impl Layout {
    pub fn units(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.stages.iter().copied().flatten().copied()
    }
}

/// `servers` is always the cluster's servers, oldest first, with the member itself if it is one.
#[async_trait]
pub trait Distro: Send + Sync {
    fn layout(&self, role: Role) -> Layout;

    /// The release files that a node with these settings needs.
    fn artifacts(&self, release: &Release, role: Role, settings: &Settings, store: &Store) -> Vec<Artifact>;

    /// Puts the member's release on its disk, and starts nothing.
    async fn install(&self, member: &Member, store: &Store) -> Result<()>;

    /// Puts only the release's own images there, for a hop that something else will make.
    async fn stage_images(&self, _member: &Member, _store: &Store) -> Result<()> {
        Ok(())
    }

    /// Writes the member's settings, to take effect at its next start.
    async fn configure(&self, member: &Member, servers: &[Member]) -> Result<()>;

    /// Tells the running servers of a server that is about to start with an empty datastore.
    async fn announce(&self, _server: &Member, _servers: &[Member]) -> Result<()> {
        Ok(())
    }

    /// Lets a member know of the others, also after one has come or gone.
    async fn connect(&self, _member: &Member, _members: &[Member]) -> Result<()> {
        Ok(())
    }

    /// Readies a member to leave. Its Node object is deleted next, and then it is destroyed.
    async fn dismiss(&self, member: &Member, remaining_servers: &[Member]) -> Result<()>;

    /// Policy objects that this server's settings call for, and that it does not make by itself.
    fn policies(&self, server: &Member) -> Vec<Value>;

    /// Objects to apply once, when the first server is up.
    fn addons(&self) -> Vec<Value> {
        Vec::new()
    }

    /// A line that the member's unit logs once the risky part of its start is over.
    fn started_line(&self, _member: &Member) -> Option<&'static str> {
        None
    }

    /// Saves the datastore to a file on this server.
    async fn snapshot(&self, server: &Member, file: &str) -> Result<()>;

    /// Stops everything on the member, as its rollback procedure says.
    async fn halt(&self, member: &Member) -> Result<()>;

    /// Makes a halted server the only one, holding the snapshot's data.
    async fn restore(&self, server: &Member, file: &str) -> Result<()>;

    /// Empties a halted server's datastore, so that it joins anew.
    async fn forget_data(&self, server: &Member) -> Result<()>;
}

pub fn new(name: DistroName, site: Site) -> Result<Box<dyn Distro>> {
    Ok(match name {
        DistroName::Kubernetes => Box::new(kubernetes::Kubernetes::new(site)?),
        DistroName::K3s | DistroName::Rke2 => Box::new(rancher::Rancher { name, site }),
    })
}

/// For the controller manager, which would otherwise take a late heartbeat for a lost node.
fn grace_for_slow_nodes(time_scale: hopcheck_core::base::TimeScale) -> String {
    format!("--node-monitor-grace-period={}s", 50.0 * time_scale.0)
}

/// The objects of a manifest that the binary carries.
fn built_in_objects(manifest: &'static str) -> Vec<Value> {
    hopcheck_core::yaml::manifest::parse(&hopcheck_core::yaml::Source::new("built-in", manifest))
        .expect("built-in manifests are valid")
}
