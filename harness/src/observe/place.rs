//! Where hopcheck's own objects go, and what its pods there are like.

use hopcheck_core::base::labels::BUSYBOX_IMAGE;
use hopcheck_core::base::object::Object;
use hopcheck_core::scenario::cluster::Probes;
use serde_json::{Value, json};

use crate::api::Resource;

const NOBODY: u32 = 65534;

#[derive(Clone)]
pub struct OwnPlace {
    pub namespace: String,
    pub busybox_image: String,
    pub python_image: String,
    /// The `securityContext` of each container.
    security: Value,
}

/// The place in a cluster that hopcheck made. No CIS policy applies there, and RKE2's network policies let its pods
/// reach each other.
impl Default for OwnPlace {
    fn default() -> Self {
        let (namespace, busybox_image) = ("kube-system".into(), BUSYBOX_IMAGE.into());
        Self { namespace, busybox_image, python_image: String::new(), security: Value::Null }
    }
}

impl OwnPlace {
    /// A place in an external cluster, whose pods meet the `restricted` standard. PodSecurityPolicies may refuse
    /// any seccomp profile, so a cluster that can have those gets none.
    pub fn external(namespace: String, probes: &Probes, may_have_psp: bool) -> Self {
        let mut security = json!({
            "runAsNonRoot": true,
            "runAsUser": NOBODY,
            "allowPrivilegeEscalation": false,
            "capabilities": {"drop": ["ALL"]},
        });
        if !may_have_psp {
            security["seccompProfile"] = json!({"type": "RuntimeDefault"});
        }
        Self {
            namespace,
            busybox_image: probes.busybox_image.clone(),
            python_image: probes.python_image.clone(),
            security,
        }
    }

    pub fn can_run_on(node: &Value) -> bool {
        node.text("/status/nodeInfo/operatingSystem") != "windows"
    }

    pub fn pods(&self) -> String {
        Resource::built_in("v1", "Pod").path(Some(&self.namespace))
    }

    pub fn services(&self) -> String {
        Resource::built_in("v1", "Service").path(Some(&self.namespace))
    }

    pub fn replica_sets(&self) -> String {
        Resource::built_in("apps/v1", "ReplicaSet").path(Some(&self.namespace))
    }

    /// The spec of a pod that runs `command` and ends at once when it is deleted.
    pub fn pod_spec(&self, container: &str, image: &str, command: &[&str]) -> Value {
        let mut spec = json!({
            "terminationGracePeriodSeconds": 0,
            "containers": [{"name": container, "image": image, "command": command}],
        });
        if self.security.is_object() {
            spec["containers"][0]["securityContext"] = self.security.clone();
            spec["automountServiceAccountToken"] = false.into();
        }
        spec
    }
}
