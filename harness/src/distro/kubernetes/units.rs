//! The unit and configuration files of the Kubernetes components and containerd.

use anyhow::Result;
use hopcheck_core::base::TimeScale;
use hopcheck_core::scenario::cluster::Component;
use hopcheck_core::yaml::to_yaml;
use serde_json::{Value, json};

use super::credentials::path;
use super::{BIN, CONFIG, IMAGES, PAUSE_IMAGE, POD_RANGE, SERVICE_RANGE};
use crate::distro::{Member, Site, as_config, cis};
use crate::machine::{File, systemd};

/// These lines are in every unit. Without the variable, old components ask for cloud metadata.
const COMMON_LINES: &str = "Environment=AWS_EC2_METADATA_DISABLED=true\nTimeoutStopSec=5";

pub fn files(member: &Member, site: &Site) -> Result<Vec<File>> {
    let mut files = vec![
        File::config(format!("{CONFIG}/kubelet.yaml"), to_yaml(&kubelet_config(member))?),
        File::config("/etc/containerd/config.toml", containerd_config(site)),
        File::config("/etc/cni/net.d/10-hopcheck.conflist", cni_config(member).to_string()),
        as_config(containerd_unit()),
    ];
    let components = [
        (Component::KubeApiserver, "etcd.service", api_server(member)),
        (
            Component::KubeControllerManager,
            "",
            [controller(Component::KubeControllerManager, site), controller_manager(member)].concat(),
        ),
        (Component::KubeScheduler, "", controller(Component::KubeScheduler, site)),
        (Component::Kubelet, "containerd.service hopcheck-network.service", kubelet(member)),
        (Component::KubeProxy, "hopcheck-network.service", proxy(member)),
    ];
    for (component, after, arguments) in components.into_iter().filter(|(component, ..)| component.runs_on(member.role))
    {
        // The user's arguments come last, where they win.
        let command =
            [&[format!("{BIN}/{}", component.name())], &arguments[..], member.settings.args(component)].concat();
        files.push(as_config(systemd::service(component.name(), after, &command, COMMON_LINES)));
    }
    Ok(files)
}

fn service_range() -> String {
    format!("--service-cluster-ip-range={SERVICE_RANGE}")
}

fn with_files(flags: &[(&str, &str)]) -> Vec<String> {
    flags.iter().map(|(flag, file)| format!("--{flag}={}", path(file))).collect()
}

fn api_server(member: &Member) -> Vec<String> {
    let version = &member.release.version;
    let mut arguments = with_files(&[
        ("client-ca-file", "ca.crt"),
        ("tls-cert-file", "apiserver.crt"),
        ("tls-private-key-file", "apiserver.key"),
        ("kubelet-certificate-authority", "ca.crt"),
        ("kubelet-client-certificate", "kubelet-client.crt"),
        ("kubelet-client-key", "kubelet-client.key"),
        ("service-account-key-file", "sa.pub"),
        ("service-account-signing-key-file", "sa.key"),
        ("requestheader-client-ca-file", "front-proxy-ca.crt"),
        ("proxy-client-cert-file", "front-proxy.crt"),
        ("proxy-client-key-file", "front-proxy.key"),
    ]);
    arguments.push(format!("--advertise-address={}", member.node.address));
    arguments.push(format!("--etcd-servers={}", super::etcd::CLIENT_URL));
    arguments.push(service_range());
    let fixed = [
        "--allow-privileged",
        "--authorization-mode=Node,RBAC",
        "--enable-admission-plugins=NodeRestriction",
        "--kubelet-preferred-address-types=InternalIP",
        "--requestheader-allowed-names=front-proxy",
        "--requestheader-extra-headers-prefix=X-Remote-Extra-",
        "--requestheader-group-headers=X-Remote-Group",
        "--requestheader-username-headers=X-Remote-User",
        "--service-account-issuer=https://kubernetes.default.svc.cluster.local",
    ];
    arguments.extend(fixed.map(String::from));
    if version.line() >= (1, 27) {
        // Otherwise open watches hold up every stop until systemd kills it.
        arguments.push("--shutdown-watch-termination-grace-period=1s".into());
    }
    arguments.extend(member.settings.cis.as_ref().map(|_| cis::admission_argument(version)));
    arguments
}

fn controller(component: Component, site: &Site) -> Vec<String> {
    let mut arguments = with_files(&[("tls-cert-file", "kubelet.crt"), ("tls-private-key-file", "kubelet.key")]);
    arguments.extend([
        format!("--kubeconfig={CONFIG}/{}.conf", component.name()),
        "--bind-address=127.0.0.1".into(),
        // A lone server would only wait out its own earlier lease after each restart.
        format!("--leader-elect={}", site.is_highly_available),
    ]);
    arguments
}

fn controller_manager(member: &Member) -> Vec<String> {
    let mut arguments = with_files(&[
        ("root-ca-file", "ca.crt"),
        ("cluster-signing-cert-file", "ca.crt"),
        ("cluster-signing-key-file", "ca.key"),
        ("service-account-private-key-file", "sa.key"),
    ]);
    // A new node is tainted until this controller next looks at it.
    let time_scale = member.node.time_scale;
    arguments.push(format!("--node-monitor-period={}s", time_scale.0));
    if time_scale != TimeScale::USUAL {
        arguments.push(crate::distro::grace_for_slow_nodes(time_scale));
    }
    arguments.extend([service_range(), "--use-service-account-credentials".into()]);
    // At the default rate, making each controller's account takes five seconds.
    arguments.extend(["--kube-api-qps=200", "--kube-api-burst=200"].map(String::from));
    arguments
}

fn kubelet(member: &Member) -> Vec<String> {
    let mut arguments = vec![
        format!("--config={CONFIG}/kubelet.yaml"),
        format!("--kubeconfig={CONFIG}/kubelet.conf"),
        format!("--hostname-override={}", member.hostname),
        format!("--node-ip={}", member.node.address),
        "--container-runtime-endpoint=unix:///run/containerd/containerd.sock".into(),
    ];
    let taints: Vec<_> = member.settings.taints.iter().map(ToString::to_string).collect();
    if !taints.is_empty() {
        arguments.push(format!("--register-with-taints={}", taints.join(",")));
    }
    if member.release.version.line() < (1, 24) {
        arguments.push("--container-runtime=remote".into());
    }
    arguments
}

fn kubelet_config(member: &Member) -> Value {
    let mut config = json!({
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "authentication": {"x509": {"clientCAFile": path("ca.crt")}},
        "tlsCertFile": path("kubelet.crt"),
        "tlsPrivateKeyFile": path("kubelet.key"),
        "cgroupDriver": "systemd",
        "clusterDNS": ["10.43.0.10"],
        "clusterDomain": "cluster.local",
        "staticPodPath": format!("{CONFIG}/manifests"),
        "failSwapOn": false,
        // The disk may be the host's, and an image that is collected cannot be pulled again.
        "imageGCHighThresholdPercent": 100,
        "evictionHard": {"nodefs.available": "0%", "imagefs.available": "0%"},
    });
    if member.node.is_container && member.release.version.line() >= crate::distro::FIRST_LINE_WITHOUT_CGROUP_V1 {
        config["failCgroupV1"] = false.into();
    }
    if !member.node.is_container {
        // install-kubernetes.sh makes this link.
        config["resolvConf"] = format!("{CONFIG}/resolv.conf").into();
    }
    json_patch::merge(&mut config, &Value::Object(member.settings.config.clone()));
    config
}

fn proxy(member: &Member) -> Vec<String> {
    vec![
        format!("--kubeconfig={CONFIG}/kube-proxy.conf"),
        format!("--hostname-override={}", member.hostname),
        format!("--cluster-cidr={POD_RANGE}"),
        // The size of the table is the host's to choose.
        "--conntrack-max-per-core=0".into(),
    ]
}

/// `ptp` routes each pod, so that Services work without the br_netfilter module.
fn cni_config(member: &Member) -> Value {
    let ipam = json!({
        "type": "host-local",
        "subnet": format!("10.42.{}.0/24", member.number),
        "routes": [{"dst": "0.0.0.0/0"}],
    });
    json!({
        "cniVersion": "0.4.0",
        "name": "hopcheck",
        "plugins": [
            {"type": "ptp", "mtu": 1450, "ipam": ipam},
            {"type": "portmap", "capabilities": {"portMappings": true}},
        ],
    })
}

fn containerd_unit() -> File {
    let import =
        format!("for archive in {IMAGES}/*; do zstd -dcf \"$$archive\" | ctr -n k8s.io images import - || exit; done");
    let lines = format!(
        "Type=notify\nDelegate=yes\nKillMode=process\nTasksMax=infinity\nTimeoutStartSec=0\n\
         ExecStartPre=mkdir -p {CONFIG}/manifests\nExecStartPost=sh -c '{import}'"
    );
    systemd::service("containerd", "network.target", &["containerd".into()], &lines)
}

/// Writes containerd's TOML. JSON's strings and lists of strings are also TOML's.
fn containerd_config(Site { registries, has_selinux, .. }: &Site) -> String {
    const CRI: &str = r#"plugins."io.containerd.grpc.v1.cri""#;
    let mut config = format!(
        "version = 2\n[{CRI}]\nsandbox_image = \"{PAUSE_IMAGE}\"\nenable_selinux = {has_selinux}\n\
         [{CRI}.cni]\nbin_dir = \"/usr/lib/cni\"\n\
         [{CRI}.containerd.runtimes.runc]\nruntime_type = \"io.containerd.runc.v2\"\noptions = {{SystemdCgroup = true}}\n"
    );
    let mut add_table = |name: String, keys: Value| {
        config += &format!("[{CRI}.registry.{name}]\n");
        for (key, value) in keys.as_object().into_iter().flatten() {
            config += &format!("{} = {value}\n", key.replace("identity_token", "identitytoken"));
        }
    };
    for (host, mirror) in registries.mirrors.iter().filter(|(_, mirror)| mirror.is_some()) {
        add_table(format!("mirrors.{}", json!(host)), json!(mirror));
    }
    for (host, credentials) in registries.credentials() {
        add_table(format!("configs.{}.auth", json!(host)), json!(credentials));
    }
    for (host, access) in registries.configs.iter().filter(|(_, access)| access.tls.is_some()) {
        add_table(format!("configs.{}.tls", json!(host)), json!(access.tls));
    }
    config
}
