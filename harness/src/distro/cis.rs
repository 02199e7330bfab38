//! The CIS profile's parts that the distros share: kernel settings and the admission policy for pods.

use anyhow::Result;
use hopcheck_core::base::version::Version;
use hopcheck_core::scenario::cluster::Cis;
use serde_json::{Value, json};

use crate::machine::{File, Node};

pub const ADMISSION_FILE: &str = "/etc/hopcheck/pod-security.yaml";

/// What a kubelet with `protect-kernel-defaults` insists on.
const KERNEL_SETTINGS: &str = "vm.overcommit_memory=1\nvm.panic_on_oom=0\nkernel.panic=10\nkernel.panic_on_oops=1\n\
    kernel.keys.root_maxkeys=1000000\nkernel.keys.root_maxbytes=25000000\n";

/// RKE2's own exemptions, under their old and new names.
const SYSTEM_NAMESPACES: [&str; 4] =
    ["kube-system", "cis-operator-system", "compliance-operator-system", "tigera-operator"];

/// PodSecurityPolicy was removed in 1.25, where Pod Security Admission took over.
pub fn uses_psp(version: &Version) -> bool {
    version.line() < (1, 25)
}

/// Writes the kernel settings and the admission policy. In a container the settings land in plain files, and the host
/// keeps its own.
pub async fn prepare(node: &Node, cis: &Cis) -> Result<()> {
    let settings = "/etc/sysctl.d/60-hopcheck-cis.conf";
    node.upload(vec![
        File::config(settings, KERNEL_SETTINGS).public(),
        File::config(ADMISSION_FILE, hopcheck_core::yaml::to_yaml(&admission(cis))?),
    ])
    .await?;
    node.run(&["sysctl", "--load", settings]).await.map(drop)
}

pub fn admission(cis: &Cis) -> Value {
    let exempt: Vec<_> = SYSTEM_NAMESPACES.into_iter().chain(cis.exempt.iter().map(|name| name.0.as_str())).collect();
    let pod_security = json!({
        "apiVersion": "pod-security.admission.config.k8s.io/v1",
        "kind": "PodSecurityConfiguration",
        "defaults": {"enforce": "restricted", "audit": "restricted", "warn": "restricted"},
        "exemptions": {"namespaces": exempt},
    });
    json!({
        "apiVersion": "apiserver.config.k8s.io/v1",
        "kind": "AdmissionConfiguration",
        "plugins": [{"name": "PodSecurity", "configuration": pod_security}],
    })
}

/// The API server's arguments that turn the policy on.
pub fn admission_argument(version: &Version) -> String {
    if uses_psp(version) {
        "--enable-admission-plugins=NodeRestriction,PodSecurityPolicy".into()
    } else {
        format!("--admission-control-config-file={ADMISSION_FILE}")
    }
}

/// Policies and bindings, for a distro that brings none of its own.
pub fn policies(cis: Option<&Cis>, version: &Version) -> Vec<Value> {
    let Some(cis) = cis.filter(|_| uses_psp(version)) else { return Vec::new() };
    let mut objects = super::built_in_objects(include_str!("../../manifests/pod-security-policies.yaml"));
    objects.push(exemptions(cis, "hopcheck-psp-unrestricted"));
    objects
}

/// Lets the service accounts of exempt namespaces use the permissive policy. The namespaces need not exist yet.
pub fn exemptions(cis: &Cis, role: &str) -> Value {
    let rbac = "rbac.authorization.k8s.io";
    let groups = cis.exempt.iter().map(|namespace| {
        let name = format!("system:serviceaccounts:{}", namespace.0);
        json!({"apiGroup": rbac, "kind": "Group", "name": name})
    });
    json!({
        "apiVersion": format!("{rbac}/v1"),
        "kind": "ClusterRoleBinding",
        "metadata": {"name": "hopcheck-psp-exempt"},
        "roleRef": {"apiGroup": rbac, "kind": "ClusterRole", "name": role},
        "subjects": groups.collect::<Vec<_>>(),
    })
}
