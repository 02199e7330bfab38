//! The `cluster` key.

mod datastore;
mod registries;
mod taint;

pub use datastore::{Database, DatabaseProduct, Datastore};
pub use registries::Registries;
pub use taint::Taint;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::pasted::OrFile;
use crate::base::version::Wanted;
use crate::base::{DistroName, ProviderName, Role, Selinux};
use crate::values::{Argument, Command, Name, yes};
use crate::yaml::{OneOrMany, Spanned};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct ClusterSpec {
    #[serde(default)]
    pub distro: DistroName,
    /// A version, a channel (`stable`, `latest`, `1.33`), a full commit hash, `{file: PATH}` or `{image: NAME}`.
    pub version: Spanned<Wanted>,
    #[serde(default)]
    pub provider: ProviderName,
    /// For `vagrant`: the box. `hopcheck/debian13`, which `hopcheck build-box` builds, unless given.
    #[serde(rename = "box")]
    pub box_name: Option<Spanned<String>>,
    /// Where Vagrant gets `box` if it lacks it: the address of a .box file, or of a catalogue in JSON.
    pub box_url: Option<Spanned<String>>,
    /// Unless given, the box's mode is left alone and pods get no labels.
    pub selinux: Option<Selinux>,
    /// For `ssh`: the labels that a machine of `--hosts` must have. Any machine will do, unless given.
    #[serde(default)]
    pub hosts: Spanned<std::collections::BTreeMap<String, String>>,
    /// Named server-1, server-2 and so on.
    #[serde(default = "one")]
    pub servers: u8,
    /// Named agent-1, agent-2 and so on.
    #[serde(default)]
    pub agents: u8,
    /// `isolated` for kubernetes and under `--offline`, otherwise `open`.
    pub network: Option<Network>,
    #[serde(default)]
    pub cis: Option<Cis>,
    /// Unless given, k3s has SQLite for one server and etcd for more, and the other distros have etcd.
    pub datastore: Option<Spanned<Datastore>>,
    /// For `kubernetes`: what it gets besides DNS.
    #[serde(default)]
    pub addons: OneOrMany<Spanned<Addon>>,
    /// Variables for the installer of k3s or RKE2.
    #[serde(default)]
    pub install_env: Spanned<IndexMap<String, String>>,
    /// Keys of the distro's config.yaml, or a file with them; for kubernetes, keys of the kubelet's.
    #[serde(default)]
    #[schemars(with = "OrFile<Map<String, Value>>")]
    pub config: Map<String, Value>,
    #[serde(default)]
    pub args: Args,
    /// Commands run on each node before the install.
    #[serde(default)]
    pub prepare: Vec<Command>,
    /// Settings for one node, or for `servers` or `agents`.
    #[serde(default)]
    pub nodes: Spanned<IndexMap<String, NodeSpec>>,
    /// Image names, or archives beside this file, loaded into every node.
    #[serde(default)]
    pub images: Vec<Spanned<String>>,
    /// Mirrors and credentials, in the form of k3s's registries.yaml, or that file.
    #[serde(default)]
    #[schemars(with = "OrFile<Registries>")]
    pub registries: Registries,
}

fn one() -> u8 {
    1
}

impl ClusterSpec {
    /// The mode that the cluster starts in, if it has SELinux.
    pub fn selinux_mode(&self) -> Option<Selinux> {
        self.selinux.filter(|mode| *mode != Selinux::Off)
    }

    /// The nodes that the cluster starts with, servers first.
    pub fn node_names(&self) -> impl Iterator<Item = (String, Role)> {
        let named = |role, count| (1..=count).map(move |n| (format!("{role}-{n}"), role));
        let all = named(Role::Server, self.servers).chain(named(Role::Agent, self.agents));
        all.map(|(name, usual)| {
            let role = self.role_of(&name, usual);
            (name, role)
        })
    }

    /// The entries of `nodes` that apply to a node, from the widest to its own.
    pub fn overlays(&self, name: &str, role: Role) -> impl DoubleEndedIterator<Item = &NodeSpec> + use<'_> {
        ["all", &format!("{role}s"), name].map(|key| self.nodes.get(key)).into_iter().flatten()
    }

    fn duties_of(&self, name: &str, role: Role) -> Option<&[Duty]> {
        Some(&self.overlays(name, role).rev().find_map(|node| node.roles.as_ref())?.value)
    }

    /// The role of a node, which its `roles` may narrow if it would otherwise be a whole server.
    pub fn role_of(&self, name: &str, usual: Role) -> Role {
        let has = |duty| self.duties_of(name, usual).is_none_or(|duties| duties.contains(&duty));
        // With an external datastore, a server has no etcd to leave out.
        match (usual, has(Duty::Etcd) || self.has_external_datastore(), has(Duty::ControlPlane)) {
            (Role::Server, true, false) => Role::Etcd,
            (Role::Server, false, true) => Role::ControlPlane,
            _ => usual,
        }
    }

    /// Whether ordinary pods may run on a node.
    pub fn is_worker(&self, name: &str, role: Role) -> bool {
        let is_usually = matches!(role, Role::Server | Role::Agent);
        self.duties_of(name, role).map_or(is_usually, |duties| duties.contains(&Duty::Worker))
    }

    /// A node's taints. Of two with the same key and effect, the one that is given more narrowly counts.
    pub fn taints_of(&self, name: &str, role: Role) -> Vec<Taint> {
        let all = self.overlays(name, role).flat_map(|node| node.taints.iter());
        let distinct: IndexMap<_, _> = all.map(|taint| ((&taint.key, &taint.effect), taint.clone())).collect();
        distinct.into_values().collect()
    }

    /// The version that `nodes` gives a node, if it gives one.
    pub fn own_version(&self, name: &str, role: Role) -> Option<&Spanned<Wanted>> {
        self.overlays(name, role).rev().find_map(|node| node.version.as_ref())
    }

    /// The version that each of the first nodes starts with.
    pub fn starting_versions(&self) -> impl Iterator<Item = &Wanted> {
        self.node_names().map(|(name, role)| &self.own_version(&name, role).unwrap_or(&self.version).value)
    }

    /// The cluster's version, and then each one that `nodes` gives.
    pub fn versions(&self) -> impl Iterator<Item = &Spanned<Wanted>> {
        [&self.version].into_iter().chain(self.nodes.values().filter_map(|node| node.version.as_ref()))
    }

    /// The images that `nodes` gives to some of the nodes.
    pub fn images_of_nodes(&self) -> impl Iterator<Item = &Spanned<String>> {
        self.nodes.values().flat_map(|node| node.images.iter())
    }

    pub fn has_addon(&self, addon: Addon) -> bool {
        self.addons.iter().any(|own| own.value == addon)
    }

    pub fn has_external_datastore(&self) -> bool {
        self.datastore.as_ref().is_some_and(|datastore| datastore.is_external())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Network {
    Isolated,
    Open,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Addon {
    /// A default StorageClass, whose volumes are folders on nodes.
    Storage,
}

/// `true`, or `{profile, exempt}`.
#[derive(Clone, Debug, PartialEq, Deserialize, serde::Serialize, JsonSchema)]
#[serde(rename = "Cis|enabled", deny_unknown_fields)]
pub struct Cis {
    #[serde(default = "yes")]
    pub enabled: bool,
    /// Pins RKE2's profile name, which otherwise follows the version.
    pub profile: Option<String>,
    /// Namespaces that the admission policy leaves alone, besides the system's own.
    #[serde(default)]
    pub exempt: Vec<Name>,
}

/// Extra arguments by component. At a hop a list replaces the component's earlier one, and null removes it.
pub type Args = IndexMap<Component, Option<OneOrMany<Argument>>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, serde::Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Component {
    Etcd,
    KubeApiserver,
    KubeControllerManager,
    KubeScheduler,
    Kubelet,
    KubeProxy,
}

impl Component {
    pub const ALL: [Self; 6] = [
        Self::Etcd,
        Self::KubeApiserver,
        Self::KubeControllerManager,
        Self::KubeScheduler,
        Self::Kubelet,
        Self::KubeProxy,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Etcd => "etcd",
            Self::KubeApiserver => "kube-apiserver",
            Self::KubeControllerManager => "kube-controller-manager",
            Self::KubeScheduler => "kube-scheduler",
            Self::Kubelet => "kubelet",
            Self::KubeProxy => "kube-proxy",
        }
    }

    pub fn runs_on(self, role: Role) -> bool {
        match self {
            Self::Etcd => role.holds_data(),
            Self::KubeApiserver | Self::KubeControllerManager | Self::KubeScheduler => role.serves_api(),
            Self::Kubelet | Self::KubeProxy => true,
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NodeSpec {
    /// Also its name in Kubernetes.
    pub hostname: Option<Name>,
    /// What a server of k3s or RKE2 runs. It has all three, unless given.
    pub roles: Option<Spanned<OneOrMany<Duty>>>,
    /// The version that the node starts with, in place of the cluster's.
    pub version: Option<Spanned<Wanted>>,
    #[serde(default)]
    #[schemars(with = "OrFile<Map<String, Value>>")]
    pub config: Map<String, Value>,
    #[serde(default)]
    pub args: Args,
    #[serde(default)]
    pub labels: IndexMap<String, String>,
    /// The taints that the node registers with, such as `pool=db:NoSchedule`.
    #[serde(default)]
    pub taints: OneOrMany<Taint>,
    /// Image names, or archives beside this file, loaded into these nodes only.
    #[serde(default)]
    pub images: OneOrMany<Spanned<String>>,
    pub memory: Option<Memory>,
    pub cpus: Option<std::num::NonZeroU8>,
}

/// One of a node's `roles`, by Rancher's names.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Duty {
    Etcd,
    #[serde(alias = "controlplane")]
    ControlPlane,
    Worker,
}

/// A limit such as `2Gi` or `1500M`.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct Memory(pub i64);

impl TryFrom<String> for Memory {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let number = text.trim_end_matches(char::is_alphabetic);
        let shift = match text[number.len()..].to_lowercase().trim_end_matches('b').trim_end_matches('i') {
            "m" => Some(20),
            "g" => Some(30),
            _ => None,
        };
        match (number.trim().parse::<f64>(), shift) {
            (Ok(amount), Some(shift)) if amount > 0.0 => Ok(Self((amount * f64::from(1 << shift)) as i64)),
            _ => Err(format!("`{text}` is not a size; write it like 2Gi or 1500Mi")),
        }
    }
}
