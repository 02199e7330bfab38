//! The `cluster` key.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::base::version::Wanted;
use crate::base::{DistroName, ProviderName, Role, Selinux};
use crate::values::{Argument, Command, Name, yes};
use crate::yaml::{OneOrMany, Spanned};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct ClusterSpec {
    #[serde(default)]
    pub distro: DistroName,
    /// A version, a channel (`stable`, `latest`, `1.33`) or a full commit hash.
    #[schemars(with = "String")]
    pub version: Spanned<Wanted>,
    #[serde(default)]
    pub provider: ProviderName,
    /// For `vagrant`: the box. `hopcheck/debian13`, which `hopcheck build-box` builds, unless given.
    #[serde(rename = "box")]
    pub box_name: Option<Spanned<String>>,
    /// Unless given, the box's mode is left alone and pods get no labels.
    pub selinux: Option<Selinux>,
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
    /// Keys of the distro's config.yaml; for kubernetes, of the kubelet's.
    #[serde(default)]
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
    /// Mirrors and credentials, in the form of k3s's registries.yaml.
    #[serde(default)]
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
        named(Role::Server, self.servers).chain(named(Role::Agent, self.agents))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Network {
    Isolated,
    Open,
}

/// `true`, or `{profile, exempt}`.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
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
        role == Role::Server || matches!(self, Self::Kubelet | Self::KubeProxy)
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NodeSpec {
    /// Also its name in Kubernetes.
    pub hostname: Option<Name>,
    #[serde(default)]
    pub config: Map<String, Value>,
    #[serde(default)]
    pub args: Args,
    #[serde(default)]
    pub labels: IndexMap<String, String>,
    pub memory: Option<Memory>,
    pub cpus: Option<std::num::NonZeroU8>,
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

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Registries {
    #[serde(default)]
    pub mirrors: IndexMap<String, Mirror>,
    #[serde(default)]
    pub configs: IndexMap<String, RegistryConfig>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Mirror {
    pub endpoint: Vec<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RegistryConfig {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auth: Option<Credentials>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tls: Option<RegistryTls>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Credentials {
    pub username: String,
    pub password: String,
}

/// A private CA is trusted through `--ca`.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RegistryTls {
    pub insecure_skip_verify: bool,
}
