//! What a cluster changes on a machine, whatever its distro.

use crate::machine::{Footprint, helper};

/// What hopcheck's own scripts and tools write.
const OF_HOPCHECK: &[&str] = &[
    helper::FOLDER,
    "/etc/hopcheck",
    "/var/lib/hopcheck",
    "/var/lib/hopcheck-proof",
    "/var/log/hopcheck-*",
    "/run/hopcheck-*",
    "/etc/crictl.yaml",
    "/etc/selinux/config",
    "/usr/local/share/ca-certificates/hopcheck.crt",
    "/etc/pki/ca-trust/source/anchors/hopcheck.crt",
    "/etc/pki/trust/anchors/hopcheck.crt",
    "/root/.kube",
    "/root/.cache/helm",
    "/root/.config/helm",
];

/// What a kubelet, a container runtime and a pod network write.
const OF_ANY_NODE: &[&str] = &[
    "/var/lib/kubelet",
    "/usr/libexec/kubernetes",
    "/var/log/pods",
    "/var/log/containers",
    "/run/containerd",
    "/run/nri",
    "/etc/cni",
    "/opt/cni",
    "/var/lib/cni",
    "/run/cni",
    "/run/netns/cni-*",
];

pub fn of_any_cluster() -> Footprint {
    Footprint::default().and(OF_HOPCHECK, &["hopcheck-runc"]).and(OF_ANY_NODE, &[])
}
