//! A node's config.yaml: what joins it to its cluster, then the CIS profile, then the user's keys.

use hopcheck_core::base::TimeScale;
use hopcheck_core::scenario::cluster::Component;
use serde_json::{Map, Value};

use super::Rancher;
use crate::distro::{Member, grace_for_slow_nodes};

/// Old agents refuse to start on a key that only servers know. One ending in `-` is a prefix.
const SERVER_KEYS: &[&str] = &[
    "advertise-",
    "agent-token",
    "agent-token-file",
    "cluster-",
    "cni",
    "datastore-",
    "default-local-storage-path",
    "disable",
    "disable-agent",
    "disable-apiserver",
    "disable-cloud-controller",
    "disable-controller-manager",
    "disable-etcd",
    "disable-helm-controller",
    "disable-kube-proxy",
    "disable-network-policy",
    "disable-scheduler",
    "egress-selector-mode",
    "embedded-registry",
    "enable-servicelb",
    "etcd-",
    "flannel-backend",
    "flannel-external-ip",
    "flannel-ipv6-masq",
    "helm-job-image",
    "https-listen-port",
    "ingress-controller",
    "kube-apiserver-arg",
    "kube-cloud-controller-manager-arg",
    "kube-controller-manager-arg",
    "kube-scheduler-arg",
    "secrets-encryption",
    "service-",
    "servicelb-namespace",
    "supervisor-metrics",
    "system-default-registry",
    "tls-san",
    "tls-san-security",
    "write-kubeconfig",
    "write-kubeconfig-",
];

/// The items of a value that may be a list, or one item alone.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// The keys of a config.yaml.
#[derive(Default)]
pub struct Config(Map<String, Value>);

impl Config {
    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.0.insert(key.to_owned(), value.into());
    }

    fn append(&mut self, key: &str, values: &[Value]) {
        let all = [self.0.get(key).map_or(&[][..], items), values].concat();
        if !all.is_empty() {
            self.set(key, all);
        }
    }

    /// Adds to the arguments that the distro passes on to a component.
    pub fn pass(&mut self, component: Component, arguments: &[impl AsRef<str>]) {
        let bare: Vec<Value> =
            arguments.iter().map(|argument| argument.as_ref().trim_start_matches('-').into()).collect();
        self.append(&format!("{}-arg", component.name()), &bare);
    }
}

pub fn generate(distro: &Rancher, member: &Member, servers: &[Member]) -> Map<String, Value> {
    let flavour = distro.project.flavour;
    let traits = flavour.traits();
    let mut config = Config::default();
    config.set("token", distro.site.secrets.token.as_str());
    config.set("node-name", member.hostname.as_str());
    config.set("node-ip", member.node.address.to_string());
    if servers[0].number != member.number {
        config.set("server", format!("https://{}:{}", servers[0].node.address, traits.join_port));
    } else if distro.site.is_highly_available && !traits.always_uses_etcd {
        config.set("cluster-init", true);
    }
    if distro.site.has_selinux {
        config.set("selinux", true);
    }
    if let Some((key, interface)) = traits.interface_key.zip(member.node.private_interface.as_deref()) {
        config.set(key, interface);
    }
    if member.node.is_container || distro.site.is_isolated {
        // Otherwise pods may be given a public resolver.
        config.set("resolv-conf", "/etc/resolv.conf");
    }
    if member.role.serves_api() && member.node.time_scale != TimeScale::USUAL {
        config.pass(Component::KubeControllerManager, &[grace_for_slow_nodes(member.node.time_scale)]);
    }
    if member.node.is_container {
        // The disk and the connection table are the host's.
        config.pass(
            Component::Kubelet,
            &["image-gc-high-threshold=100", "eviction-hard=nodefs.available<0%,imagefs.available<0%"],
        );
        config.pass(Component::KubeProxy, &["conntrack-max-per-core=0"]);
    }
    if let Some(cis) = &member.settings.cis {
        flavour.harden(&mut config, cis, &member.release.version);
    }
    for (key, value) in &member.settings.config {
        if key.ends_with("-arg") { config.append(key, items(value)) } else { config.set(key, value.clone()) }
    }
    for component in Component::ALL {
        config.pass(component, member.settings.args(component));
    }
    if !member.is_server() {
        config.0.retain(|key, _| !is_for_servers(key));
    }
    config.0
}

fn is_for_servers(key: &str) -> bool {
    SERVER_KEYS.iter().any(|listed| key == *listed || (listed.ends_with('-') && key.starts_with(listed)))
}
