//! A node as part of a cluster: its role, its release and its settings.

use hopcheck_core::base::Role;
use hopcheck_core::scenario::cluster::{Args, Cis, ClusterSpec, Component, Taint};
use hopcheck_core::yaml::{boolean, plain};
use indexmap::{IndexMap, IndexSet};
use serde_json::{Map, Value};

use super::rancher::items;
use super::{Image, Release};
use crate::machine::Node;

#[derive(Clone)]
pub struct Member {
    pub node: Node,
    /// The node's name in Kubernetes.
    pub hostname: String,
    pub role: Role,
    /// The number is unique in the cluster, and counts from 1.
    pub number: u8,
    pub release: Release,
    pub settings: Settings,
}

impl Member {
    pub fn name(&self) -> &str {
        &self.node.name
    }

    /// Whether the two have the same release and the same settings.
    pub fn runs_as(&self, other: &Self) -> bool {
        self.release == other.release && self.settings == other.settings
    }

    /// Whether the member is a server of any kind. [`Role`] answers narrower questions.
    pub fn is_server(&self) -> bool {
        self.role.is_server()
    }
}

#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Settings {
    pub config: Map<String, Value>,
    args: IndexMap<Component, Vec<String>>,
    pub labels: IndexMap<String, String>,
    pub taints: Vec<Taint>,
    /// The images that the node has besides those of every node. They are fetched, so `of_node` leaves them out.
    pub images: IndexSet<Image>,
    pub memory: Option<i64>,
    pub cpus: Option<u8>,
    pub cis: Option<Cis>,
    /// The node's `roles` leave out `worker`, so ordinary pods must keep off it.
    pub repels_pods: bool,
}

/// Keys that only servers read, and that decide what every node runs.
const CLUSTER_WIDE_KEYS: [&str; 4] = ["cni", "disable", "disable-kube-proxy", "ingress-controller"];

impl Settings {
    /// The cluster's settings, overlaid by the node's groups' and then by its own.
    pub fn of_node(cluster: &ClusterSpec, name: &str, role: Role) -> Self {
        let mut settings = Self {
            repels_pods: !cluster.is_worker(name, role),
            taints: cluster.taints_of(name, role),
            ..Self::default()
        };
        settings.merge(&cluster.config, &cluster.args, cluster.cis.as_ref());
        for overlay in cluster.overlays(name, role) {
            settings.merge(&overlay.config, &overlay.args, None);
            settings.labels.extend(overlay.labels.clone());
            settings.memory = overlay.memory.map(|memory| memory.0).or(settings.memory);
            settings.cpus = overlay.cpus.map(u8::from).or(settings.cpus);
        }
        if !role.is_server() {
            let first_server = Self::of_node(cluster, "server-1", Role::Server);
            let is_cluster_wide = |(key, _): &(String, Value)| CLUSTER_WIDE_KEYS.contains(&key.as_str());
            settings.config.extend(first_server.config.into_iter().filter(is_cluster_wide));
        }
        settings
    }

    /// Lays changes over these settings. Maps merge, anything else replaces, and null removes.
    pub fn merge(&mut self, config: &Map<String, Value>, args: &Args, cis: Option<&Cis>) {
        for (key, change) in config {
            json_patch::merge(self.config.entry(key).or_insert(Value::Null), change);
        }
        self.config.retain(|_, value| !value.is_null());
        for (component, list) in args {
            let arguments = list.iter().flat_map(|list| list.iter());
            self.args.insert(*component, arguments.map(|argument| argument.0.clone()).collect());
        }
        self.args.retain(|_, list| !list.is_empty());
        if let Some(cis) = cis {
            self.cis = cis.enabled.then(|| cis.clone());
        }
    }

    /// The words of a key that may hold one, a list, or several with commas between them.
    pub fn words(&self, key: &str) -> Vec<String> {
        let values = [key, &format!("{key}+")].map(|key| self.config.get(key));
        let texts: Vec<_> = values.into_iter().flatten().flat_map(items).map(plain).collect();
        texts.iter().flat_map(|text| text.split(',')).map(|word| word.trim().to_owned()).collect()
    }

    /// Whether a key of the config is switched on.
    pub fn is_on(&self, key: &str) -> bool {
        self.config.get(key).is_some_and(|value| boolean(&plain(value)) == Some(true))
    }

    pub fn args(&self, component: Component) -> &[String] {
        self.args.get(&component).map_or(&[], Vec::as_slice)
    }
}

#[cfg(test)]
impl Member {
    /// A member for testing what is generated for it. Nothing can be run on it.
    pub fn example(name: &str, version: &str, cluster: &str) -> Self {
        use crate::machine::{File, Machine, Process};

        struct Absent;
        #[async_trait::async_trait]
        impl Machine for Absent {
            async fn spawn(&self, _: Vec<String>) -> anyhow::Result<Process> {
                anyhow::bail!("no machine")
            }
            async fn upload(&self, _: Vec<File>) -> anyhow::Result<()> {
                anyhow::bail!("no machine")
            }
            async fn connect(&self, _: u16) -> anyhow::Result<Box<dyn crate::machine::Duplex>> {
                anyhow::bail!("no machine")
            }
            async fn is_on(&self) -> anyhow::Result<bool> {
                Ok(false)
            }
            async fn power_off(&self) -> anyhow::Result<()> {
                anyhow::bail!("no machine")
            }
            async fn power_on(&self) -> anyhow::Result<()> {
                anyhow::bail!("no machine")
            }
            async fn reboot(&self) -> anyhow::Result<()> {
                anyhow::bail!("no machine")
            }
        }

        let text = format!("version: {version}\n{cluster}");
        let cluster: ClusterSpec =
            hopcheck_core::yaml::read(&hopcheck_core::yaml::Source::new("example", &text).documents().unwrap()[0])
                .unwrap();
        let role = cluster.role_of(name, if name.starts_with("server") { Role::Server } else { Role::Agent });
        let number = name.rsplit('-').next().unwrap().parse::<u8>().unwrap() + if role == Role::Agent { 3 } else { 0 };
        let address = [192, 0, 2, number].into();
        let node = Node {
            name: name.into(),
            address,
            is_container: false,
            is_restricted: false,
            private_interface: None,
            time_scale: hopcheck_core::base::TimeScale::USUAL,
            machine: std::sync::Arc::new(Absent),
        };
        let release = Release::of(version.parse().unwrap());
        Self { node, hostname: name.into(), role, number, release, settings: Settings::of_node(&cluster, name, role) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_overrides_its_group_which_overrides_the_cluster() {
        let cluster = "
config: {a: {x: 1, y: 1}, b: 1, c: 1}
args: {kubelet: [--v=1], kube-proxy: [--v=1]}
nodes:
  agent-1: {config: {a: {y: 3}}, args: {kube-proxy: null}}
  agents: {config: {a: {y: 2}, b: null}, args: {kubelet: [--v=2]}}
  servers: {config: {c: 2}}";
        let settings = Member::example("agent-1", "1.33.4", cluster).settings;
        assert_eq!(Value::Object(settings.config.clone()), serde_json::json!({"a": {"x": 1, "y": 3}, "c": 1}));
        assert_eq!(settings.args(Component::Kubelet), ["--v=2"]);
        assert!(settings.args(Component::KubeProxy).is_empty());
    }
}
