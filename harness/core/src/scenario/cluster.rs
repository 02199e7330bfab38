//! The `cluster` key.

mod datastore;
mod probes;
mod registries;
mod taint;

pub use datastore::{Database, DatabaseProduct, Datastore};
pub use probes::Probes;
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
    /// The distribution of Kubernetes that the nodes run.
    #[serde(default)]
    pub distro: DistroName,
    /// The version that the cluster starts with. It is required, unless `kubeconfig` is given.
    pub version: Option<Spanned<Wanted>>,
    /// In place of `version`: the kubeconfig of a cluster that exists, beside this file. There is no default.
    pub kubeconfig: Option<Spanned<String>>,
    /// The context of `kubeconfig` to use. It must be given if that file has several.
    pub context: Option<String>,
    /// With `kubeconfig`: whether hopcheck may run pods of its own there, and their images.
    #[serde(default)]
    pub probes: Probes,
    /// What the nodes are, and what makes them.
    #[serde(default)]
    pub provider: ProviderName,
    /// For `vagrant`: the box that the VMs start from. Default: `hopcheck/debian13`.
    #[serde(rename = "box")]
    pub box_name: Option<Spanned<String>>,
    /// Where Vagrant gets `box` if it lacks it: the address of a .box file, or of a catalogue in JSON.
    pub box_url: Option<Spanned<String>>,
    /// The SELinux mode of the nodes. Default: their mode is left alone, and pods get no labels.
    pub selinux: Option<Selinux>,
    /// For `ssh`: the labels that a machine of `--hosts` must have. Default: any machine.
    #[serde(default)]
    pub hosts: Spanned<std::collections::BTreeMap<String, String>>,
    /// How many servers there are. They are named `server-1`, `server-2` and so on.
    #[serde(default = "one")]
    pub servers: u8,
    /// How many agents there are. They are named `agent-1`, `agent-2` and so on.
    #[serde(default)]
    pub agents: u8,
    /// Whether the nodes have no way out, or reach what the host does. Default: `isolated` for `kubernetes` and under
    /// `--offline`, and otherwise `open`.
    pub network: Option<Network>,
    /// Whether the cluster is hardened as the CIS benchmark asks. Default: `false`.
    #[serde(default)]
    pub cis: Option<Cis>,
    /// Where the cluster keeps its data. Default: SQLite for a lone k3s server, and otherwise etcd.
    pub datastore: Option<Spanned<Datastore>>,
    /// For `kubernetes`: what it gets besides a pod network and DNS.
    #[serde(default)]
    pub addons: OneOrMany<Spanned<Addon>>,
    /// Environment variables for the installer of k3s or RKE2.
    #[serde(default)]
    pub install_env: Spanned<IndexMap<String, String>>,
    /// Keys of the distro's config.yaml, or the path of that file. For `kubernetes` they are keys of the kubelet's
    /// configuration.
    #[serde(default)]
    #[schemars(with = "OrFile<Map<String, Value>>")]
    pub config: Map<String, Value>,
    /// Further arguments for `etcd`, `kube-apiserver`, `kube-controller-manager`, `kube-scheduler`, `kubelet` and
    /// `kube-proxy`.
    #[serde(default)]
    pub args: Args,
    /// Commands that run on each node before the install.
    #[serde(default)]
    pub prepare: Vec<Command>,
    /// Settings for one node by its name, or for `servers`, `agents` or `all`.
    #[serde(default)]
    pub nodes: Spanned<IndexMap<String, NodeSpec>>,
    /// Image names or archives that are loaded into every node.
    #[serde(default)]
    pub images: Vec<Spanned<String>>,
    /// Mirrors and credentials in the form of k3s's registries.yaml, or the path of that file.
    #[serde(default)]
    #[schemars(with = "OrFile<Registries>")]
    pub registries: Registries,
}

fn one() -> u8 {
    1
}

impl ClusterSpec {
    /// Whether the cluster exists already, so that hopcheck makes no node and knows none beforehand.
    pub fn is_external(&self) -> bool {
        self.kubeconfig.is_some()
    }

    /// The mode that the cluster starts in, if it has SELinux.
    pub fn selinux_mode(&self) -> Option<Selinux> {
        self.selinux.filter(|mode| *mode != Selinux::Off)
    }

    /// The nodes that the cluster starts with, servers first.
    pub fn node_names(&self) -> impl Iterator<Item = (String, Role)> {
        let named = |role, count| (1..=count).map(move |n| (format!("{role}-{n}"), role));
        let all = named(Role::Server, self.servers).chain(named(Role::Agent, self.agents));
        all.filter(|_| !self.is_external()).map(|(name, usual)| {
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
        self.node_names()
            .filter_map(|(name, role)| Some(&self.own_version(&name, role).or(self.version.as_ref())?.value))
    }

    /// The cluster's version, and then each one that `nodes` gives.
    pub fn versions(&self) -> impl Iterator<Item = &Spanned<Wanted>> {
        self.version.iter().chain(self.nodes.values().filter_map(|node| node.version.as_ref()))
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
    /// Whether the hardening applies.
    #[serde(default = "yes")]
    pub enabled: bool,
    /// For `rke2`: the name of its profile. Default: the one that fits the version.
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
    /// The node's host name, which is also its name in Kubernetes. Default: its name in the scenario.
    pub hostname: Option<Name>,
    /// What a server of k3s or RKE2 runs. Default: all three.
    pub roles: Option<Spanned<OneOrMany<Duty>>>,
    /// The version that the node starts with. Default: the cluster's.
    pub version: Option<Spanned<Wanted>>,
    /// Config for these nodes, merged into that of `cluster`.
    #[serde(default)]
    #[schemars(with = "OrFile<Map<String, Value>>")]
    pub config: Map<String, Value>,
    /// Arguments for the components of these nodes. A component's list replaces the one in `cluster`.
    #[serde(default)]
    pub args: Args,
    /// The labels that the node gets.
    #[serde(default)]
    pub labels: IndexMap<String, String>,
    /// The taints that the node registers with.
    #[serde(default)]
    pub taints: OneOrMany<Taint>,
    /// Image names or archives that are loaded into these nodes only.
    #[serde(default)]
    pub images: OneOrMany<Spanned<String>>,
    /// The node's memory. Default: no limit for a container, and 4Gi for a VM.
    pub memory: Option<Memory>,
    /// The node's CPUs. Default: no limit for a container, and 2 for a VM.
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
