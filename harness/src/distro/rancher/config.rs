//! A node's config.yaml: what joins it to its cluster, then the CIS profile, then the user's keys.

use hopcheck_core::base::{Role, TimeScale};
use hopcheck_core::scenario::cluster::Component;
use hopcheck_core::scenario::config_keys;
use serde_json::{Map, Value};

use super::Rancher;
use crate::distro::{FIRST_LINE_WITHOUT_CGROUP_V1, Member, grace_for_slow_nodes};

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
    // The servers of k3s find each other in an external datastore.
    let joins_by_datastore = member.is_server() && distro.has_external_datastore(member) && !traits.always_uses_etcd;
    if servers[0].number != member.number && !joins_by_datastore {
        // An agent of an older release cannot join through a server that has only etcd.
        let entrance = servers.iter().find(|server| member.is_server() || server.role.serves_api());
        config.set("server", format!("https://{}:{}", entrance.unwrap_or(&servers[0]).node.address, traits.join_port));
    } else if distro.uses_etcd(member) && !traits.always_uses_etcd {
        config.set("cluster-init", true);
    }
    if let Some(endpoint) = &distro.site.datastore_endpoint {
        config.set("datastore-endpoint", endpoint.as_str());
    }
    split_roles(&mut config, member);
    let taints: Vec<Value> = member.settings.taints.iter().map(|taint| taint.to_string().into()).collect();
    config.append("node-taint", &taints);
    if distro.site.has_selinux {
        config.set("selinux", true);
    }
    if let Some((key, interface)) = traits.interface_key.zip(member.node.private_interface.as_deref()) {
        config.set(key, interface);
    }
    if member.node.is_container || distro.site.is_isolated {
        // Otherwise pods may be given a public resolver.
        config.set("resolv-conf", member.node.machine.resolv_conf());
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
        if member.release.version.line() >= FIRST_LINE_WITHOUT_CGROUP_V1 {
            config.pass(Component::Kubelet, &["fail-cgroupv1=false"]);
        }
    }
    if let Some(cis) = &member.settings.cis {
        flavour.harden(&mut config, cis, &member.release.version);
    }
    for (key, value) in &member.settings.config {
        let adds = key.ends_with('+') || key.ends_with("-arg") || key == "node-taint";
        if adds { config.append(key.trim_end_matches('+'), items(value)) } else { config.set(key, value.clone()) }
    }
    for component in Component::ALL {
        config.pass(component, member.settings.args(component));
    }
    if !member.is_server() {
        // Old agents refuse to start on a key that only servers know.
        config.0.retain(|key, _| !config_keys::find(distro.project.name, key).is_some_and(|key| key.is_for_servers));
    }
    config.0
}

/// Leaves out the components of the roles that a server does not have, and taints it as Rancher would.
fn split_roles(config: &mut Config, member: &Member) {
    let left_out: &[&str] = match member.role {
        Role::Etcd => &["disable-apiserver", "disable-controller-manager", "disable-scheduler"],
        Role::ControlPlane => &["disable-etcd"],
        Role::Server | Role::Agent => &[],
    };
    left_out.iter().for_each(|key| config.set(key, true));
    if member.settings.repels_pods {
        let taint = if member.role.serves_api() { "control-plane:NoSchedule" } else { "etcd:NoExecute" };
        let taint = format!("node-role.kubernetes.io/{taint}");
        // The API refuses a Node that has a taint twice.
        if !member.settings.taints.iter().any(|own| format!("{}:{}", own.key, own.effect) == taint) {
            config.append("node-taint", &[taint.into()]);
        }
    }
}
