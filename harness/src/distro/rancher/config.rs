//! A node's config.yaml: what joins it to its cluster, then the CIS profile, then the user's keys.

use hopcheck_core::base::version::Version;
use hopcheck_core::scenario::cluster::{Cis, Component};
use serde_json::{Map, Value};

use super::Rancher;
use crate::distro::{Member, cis};

pub const AUDIT_POLICY_FILE: &str = "/etc/hopcheck/audit-policy.yaml";
pub const AUDIT_POLICY: &str = "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules:\n  - level: Metadata\n";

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

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

#[derive(Default)]
struct Config(Map<String, Value>);

impl Config {
    fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.0.insert(key.to_owned(), value.into());
    }

    fn append(&mut self, key: &str, values: &[Value]) {
        let all = [self.0.get(key).map_or(&[][..], items), values].concat();
        if !all.is_empty() {
            self.set(key, all);
        }
    }

    fn pass(&mut self, component: Component, arguments: &[impl AsRef<str>]) {
        let bare: Vec<Value> =
            arguments.iter().map(|argument| argument.as_ref().trim_start_matches('-').into()).collect();
        self.append(&format!("{}-arg", component.name()), &bare);
    }
}

pub fn generate(distro: &Rancher, member: &Member, servers: &[Member]) -> Map<String, Value> {
    let mut config = Config::default();
    config.set("token", distro.site.secrets.token.as_str());
    config.set("node-name", member.hostname.as_str());
    config.set("node-ip", member.node.address.to_string());
    if servers[0].number != member.number {
        config.set(
            "server",
            format!("https://{}:{}", servers[0].node.address, if distro.is_rke2() { 9345 } else { 6443 }),
        );
    } else if distro.site.is_highly_available && !distro.is_rke2() {
        config.set("cluster-init", true);
    }
    if distro.site.has_selinux {
        config.set("selinux", true);
    }
    if let Some(interface) = member.node.private_interface.as_deref().filter(|_| !distro.is_rke2()) {
        config.set("flannel-iface", interface);
    }
    if member.node.is_container || distro.site.is_isolated {
        // Otherwise pods may be given a public resolver.
        config.set("resolv-conf", "/etc/resolv.conf");
    }
    if member.is_server() && member.node.time_scale != hopcheck_core::base::TimeScale::USUAL {
        config.pass(Component::KubeControllerManager, &[crate::distro::grace_for_slow_nodes(member.node.time_scale)]);
    }
    if member.node.is_container {
        // The disk and the connection table are the host's.
        config.pass(
            Component::Kubelet,
            &["image-gc-high-threshold=100", "eviction-hard=nodefs.available<0%,imagefs.available<0%"],
        );
        config.pass(Component::KubeProxy, &["conntrack-max-per-core=0"]);
    }
    match &member.settings.cis {
        Some(cis) if distro.is_rke2() => harden_rke2(&mut config, cis, &member.release.version),
        Some(_) => harden_k3s(&mut config, &member.release.version),
        None => {}
    }
    for (key, value) in &member.settings.config {
        if key.ends_with("-arg") { config.append(key, items(value)) } else { config.set(key, value.clone()) }
    }
    for component in Component::ALL {
        config.pass(component, member.settings.args(component));
    }
    if !member.is_server() {
        config.0.retain(|key, _| {
            !SERVER_KEYS
                .iter()
                .any(|server_key| key == server_key || (server_key.ends_with('-') && key.starts_with(server_key)))
        });
    }
    config.0
}

/// The name that this version accepts. Any other is fatal.
pub fn rke2_profile(version: &Version) -> &'static str {
    match (version.minor, version.patch) {
        (..=24, _) => "cis-1.6",
        (25, ..=14) | (26, ..=9) | (27, ..=6) | (28, ..=1) => "cis-1.23",
        _ => "cis",
    }
}

fn harden_rke2(config: &mut Config, cis: &Cis, version: &Version) {
    config.set("profile", cis.profile.as_deref().unwrap_or(rke2_profile(version)));
    if !cis::uses_psp(version) && !cis.exempt.is_empty() {
        config.set("pod-security-admission-config-file", cis::ADMISSION_FILE);
    }
}

/// k3s has no profile. These are the settings of its hardening guide, but for network policies and event limits.
fn harden_k3s(config: &mut Config, version: &Version) {
    config.set("protect-kernel-defaults", true);
    config.set("secrets-encryption", true);
    config.pass(
        Component::KubeApiserver,
        &[cis::admission_argument(version), format!("audit-policy-file={AUDIT_POLICY_FILE}")],
    );
    let audit = [
        "audit-log-path=/var/lib/rancher/k3s/server/logs/audit.log",
        "audit-log-maxage=30",
        "audit-log-maxbackup=10",
        "audit-log-maxsize=100",
    ];
    config.pass(Component::KubeApiserver, &audit);
    config.pass(Component::Kubelet, &["streaming-connection-idle-timeout=5m"]);
    if version.line() >= (1, 29) {
        config.pass(Component::KubeApiserver, &["service-account-extend-token-expiration=false"]);
        config.pass(Component::KubeControllerManager, &["terminated-pod-gc-threshold=100"]);
    } else {
        config.pass(Component::KubeControllerManager, &["terminated-pod-gc-threshold=10"]);
    }
}

/// Canal would otherwise take the interface of the default route, which on VirtualBox leads to no other node.
pub fn canal_settings(interface: &str) -> Value {
    serde_json::json!({
        "apiVersion": "helm.cattle.io/v1",
        "kind": "HelmChartConfig",
        "metadata": {"name": "rke2-canal", "namespace": "kube-system"},
        "spec": {"valuesContent": serde_json::json!({"flannel": {"iface": interface}}).to_string()},
    })
}
