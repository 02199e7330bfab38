//! Kubernetes distributions behind one interface. They know nodes, and nothing of what provides them.
//!
//! Each distro has a folder here, a line in [`definition`], and a file of facts in the core's `base/distro`.

pub mod build;
pub mod cis;
mod footprint;
pub mod image;
mod k3s;
mod kubernetes;
mod member;
mod proof;
mod rancher;
mod release;
mod rke2;
pub mod suc;
mod tool;

pub use build::Build;
pub use image::Image;
pub use member::{Member, Settings};
pub use release::{Release, Releases};
pub use tool::Tool;

use anyhow::Result;
use async_trait::async_trait;
use hopcheck_core::base::version::Version;
use hopcheck_core::base::{DistroName, Role};
use hopcheck_core::check::Answer;
use hopcheck_core::history::{Done, Position, State, Stop};
use hopcheck_core::scenario::cluster::Registries;
use indexmap::IndexMap;
use serde_json::Value;

use crate::fetch::{Arch, Artifact, Store};
use crate::machine::{File, Footprint};

/// From this minor line on, a kubelet refuses cgroup v1 unless told not to. A container has its host's cgroups.
const FIRST_LINE_WITHOUT_CGROUP_V1: (u32, u32) = (1, 35);

/// The list of distros.
fn definition(name: DistroName) -> Box<dyn Definition> {
    match name {
        DistroName::Kubernetes => Box::new(kubernetes::Upstream),
        DistroName::K3s => Box::new(rancher::Project { name, flavour: &k3s::K3s }),
        DistroName::Rke2 => Box::new(rancher::Project { name, flavour: &rke2::Rke2 }),
    }
}

/// Makes the distro of one cluster.
pub fn new(name: DistroName, site: Site) -> Result<Box<dyn Distro>> {
    definition(name).open(site)
}

/// Returns all that a cluster of this distro changes on a machine by commands, and how it is uninstalled.
pub fn footprint(name: DistroName) -> Footprint {
    definition(name).footprint(footprint::of_any_cluster())
}

/// A distro apart from any cluster: how its releases are found, and how a cluster of it begins.
#[async_trait]
trait Definition: Send + Sync {
    fn open(&self, site: Site) -> Result<Box<dyn Distro>>;

    /// Adds what is the distro's own to what any cluster changes.
    fn footprint(&self, common: Footprint) -> Footprint;

    /// The address that says which release a channel stands for.
    fn channel_url(&self, channel: &str) -> String;

    /// Asks a channel's address, and returns the version in its answer.
    async fn ask_channel(&self, url: &str, store: &Store) -> Result<String>;

    /// Finds the version that a build of this commit reports.
    async fn version_of_commit(&self, commit: &str, store: &Store) -> Result<Version>;
}

/// What holds for every node of a cluster, for as long as it lives.
#[derive(Clone, Default)]
pub struct Site {
    pub is_isolated: bool,
    /// The cluster has, or will have, more than one server.
    pub is_highly_available: bool,
    pub secrets: Secrets,
    /// How many nodes came from a checkpoint, with their certificates.
    pub restored_nodes: u8,
    pub registries: Registries,
    /// The container runtime labels pods.
    pub has_selinux: bool,
    /// A lone server runs etcd too, though its distro would not by itself.
    pub wants_etcd: bool,
    /// The address of the external datastore, if there is one.
    pub datastore_endpoint: Option<String>,
    /// The scenario asks for the add-on `storage`.
    pub wants_storage: bool,
    /// Variables for the distro's installer.
    pub install_env: IndexMap<String, String>,
    /// The minor line that the cluster starts on.
    pub first_line: Option<(u32, u32)>,
}

/// What lets a node into its cluster.
#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct Secrets {
    pub token: String,
    /// The keys for a distro that makes none itself: those of the cluster's, etcd's and the front proxy's authority,
    /// and the one that signs service accounts' tokens.
    keys: [String; 4],
}

impl Secrets {
    pub fn new() -> Result<Self> {
        use crate::pki::{new_key, random_token};
        Ok(Self { token: random_token(), keys: [new_key()?, new_key()?, new_key()?, new_key()?] })
    }
}

/// The names of a release's own image archives start with this on a node.
pub const RELEASE_IMAGES: &str = "hopcheck-release-";

/// Where a distro keeps things on a node of one role.
pub struct Layout {
    /// The node's units, in the stages in which they start. On a server, the API answers after the first.
    pub stages: &'static [&'static [&'static str]],
    /// The unit that serves the API.
    pub api_unit: Option<&'static str>,
    /// Units that a hop leaves running.
    pub kept_running: &'static [&'static str],
    /// Components with no unit of their own, and the unit that they run inside.
    pub hosted: &'static [(&'static str, &'static str)],
    /// Logs outside the journal, as `UNIT=PATH`.
    pub log_files: &'static [&'static str],
    /// The programs that must be found running, each on the member's version.
    pub programs: &'static [&'static str],
    pub kubeconfig: &'static str,
    /// Archives put here are loaded when the node starts.
    pub image_folder: &'static str,
    /// A glob that finds the distro's runc.
    pub runc: &'static str,
}

impl Layout {
    /// The unit that starts first.
    pub fn main_unit(&self) -> &'static str {
        self.stages[0][0]
    }

    pub fn units(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.stages.iter().copied().flatten().copied()
    }
}

/// When a member was started. What was said of it before then proves nothing.
#[derive(Clone, Copy)]
pub struct Started {
    pub position: Position,
    /// The time by the node's own clock, which its heartbeats follow.
    pub second: i64,
}

/// What a distro may ask of its cluster while it starts, joins or upgrades a member.
#[async_trait]
pub trait Operator: Sync {
    fn store(&self) -> &Store;

    /// Returns the cluster's servers, oldest first.
    fn servers(&self) -> Vec<Member>;

    /// Adds the member to the roster, or replaces what is known of it.
    fn enrol(&self, member: &Member);

    /// Writes what the member's settings depend on, and then calls [`Distro::configure`].
    async fn configure(&self, member: &Member, servers: &[Member]) -> Result<()>;

    /// Restarts the member's units stage by stage, but for those that are kept running and are not in `also`.
    async fn restart(&self, member: &Member, also: &[&str]) -> Done<Started>;
}

/// Where a distro's own SELinux policy comes from. These are the arguments of node/selinux-policy.sh.
pub struct SelinuxPolicy {
    pub package: String,
    /// The name of the RPM repository that has the package.
    pub repository: String,
    /// The text of that repository's `.repo` file.
    pub definition: String,
    /// The folder of the pods' sandboxes, which is labelled where the package cannot be installed.
    pub sandboxes: String,
}

/// The distro of one cluster.
///
/// `servers` is always the cluster's servers, oldest first, with the member itself if it is one.
///
/// Unless a distro says otherwise, `bootstrap`, `join` and `hop` write its configuration and restart its units. One
/// that has commands of its own for those, as kubeadm does, replaces them. The cluster waits for `prove` after each.
#[async_trait]
pub trait Distro: Send + Sync {
    /// Starts the only server of a new or a restored cluster. Its release is installed.
    async fn bootstrap(&self, operator: &dyn Operator, server: &Member) -> Done<Started> {
        operator.configure(server, std::slice::from_ref(server)).await?;
        operator.restart(server, &[]).await
    }

    /// Starts a member that is not yet part of the running cluster. Its release is installed.
    async fn join(&self, operator: &dyn Operator, member: &Member, servers: &[Member]) -> Done<Started> {
        operator.configure(member, servers).await?;
        if member.role.holds_data() {
            self.announce(member, servers).await.map_err(Stop::of_command)?;
        }
        operator.restart(member, &[]).await
    }

    /// Takes a running member to another release or to other settings, in place.
    ///
    /// `before` is how the member last proved to run, and then the aim of each hop since, which may be partly done.
    async fn hop(&self, operator: &dyn Operator, before: &[Member], after: &Member) -> Done<Started> {
        if before.iter().any(|before| before.release != after.release) {
            self.install(after, operator.store()).await?;
        }
        operator.enrol(after);
        operator.configure(after, &operator.servers()).await?;
        let reconfigured: Vec<_> =
            before.iter().flat_map(|before| self.reconfigured_units(before, after)).copied().collect();
        operator.restart(after, &reconfigured).await
    }

    /// Says whether the history shows that all of the member runs its release.
    fn prove(&self, state: &State, member: &Member) -> Answer;

    /// Says whether the components that outlive a restart of the member's units have taken its present settings.
    async fn prove_settings(&self, _member: &Member) -> Answer {
        Answer::met("")
    }

    /// The programs that must be found running on the member.
    fn programs(&self, member: &Member) -> Vec<&'static str> {
        self.layout(member.role).programs.to_vec()
    }

    /// The folder in which a server puts the manifests and charts that come with its release, if any do.
    fn manifest_folder(&self) -> Option<String> {
        None
    }

    /// Waits until a first server that serves no API lets the next one join.
    async fn await_joinable(&self, _server: &Member) -> Result<()> {
        Ok(())
    }

    /// The units that a hop would leave running, and that this one must restart since their settings change.
    fn reconfigured_units(&self, _before: &Member, _after: &Member) -> &'static [&'static str] {
        &[]
    }

    fn layout(&self, role: Role) -> Layout;

    /// The address ranges of pods and of Services, which must not go through a proxy.
    fn address_ranges(&self) -> [&'static str; 2];

    /// The distro's own SELinux policy, if it has one.
    fn selinux_policy(&self) -> Option<SelinuxPolicy>;

    /// The label that tells a member's role, if the distro does not put that on its Node by itself.
    fn role_label(&self, role: Role) -> Option<&'static str>;

    /// A part of the event by which a pod says that it came before the distro's network was up, if one can.
    fn early_pod_event(&self) -> Option<&'static str>;

    /// The release files that a node with these settings needs.
    fn artifacts(&self, release: &Release, role: Role, settings: &Settings, store: &Store) -> Vec<Artifact>;

    /// The programs that people expect on a node, and that the distro's own release does not bring.
    fn tools(&self, arch: Arch) -> Vec<Tool> {
        vec![Tool::helm(arch)]
    }

    /// Puts the member's release on its disk, and starts nothing.
    ///
    /// It is a failure if the distro's own installer refuses, and an error if a file cannot be fetched or copied.
    async fn install(&self, member: &Member, store: &Store) -> Done;

    /// Puts only the release's own images there, for a hop that something else will make.
    async fn stage_images(&self, _member: &Member, _store: &Store) -> Result<()> {
        Ok(())
    }

    /// Loads a release's own images into the running member, which may be given its pods before its own hop.
    async fn load_images(&self, _member: &Member, _store: &Store) -> Result<()> {
        Ok(())
    }

    /// The command that loads an image archive into a member's running container runtime. It takes one more
    /// argument: the archive's path, or `-` for its input.
    fn import_command(&self) -> Vec<String>;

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

/// Marks a generated unit file as configuration, which goes into the bundle.
pub fn as_config(unit: File) -> File {
    File { is_config: true, ..unit }
}

/// The argument without which the controller manager would take a late heartbeat for a lost node.
fn grace_for_slow_nodes(time_scale: hopcheck_core::base::TimeScale) -> String {
    format!("--node-monitor-grace-period={}s", 50.0 * time_scale.0)
}

/// The objects of a manifest that the binary carries.
fn built_in_objects(manifest: &'static str) -> Vec<Value> {
    hopcheck_core::yaml::manifest::parse(&hopcheck_core::yaml::Source::new("built-in", manifest))
        .expect("built-in manifests are valid")
}
