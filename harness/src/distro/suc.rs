//! system-upgrade-controller: its release files, the Plans for a hop, and the images that those run.

use hopcheck_core::base::DistroName;
use hopcheck_core::base::object::{Object, list};
use hopcheck_core::base::version::Version;
use serde_json::{Value, json};

use super::{Member, Release};
use crate::fetch::{Artifact, Checksum, Form};

pub use hopcheck_core::base::labels::suc::{CONTROLLER_LABEL, NAMESPACE};

pub const DEFAULT_VERSION: &str = "v0.20.1";
const SERVER_PLAN: &str = "hopcheck-server";
const AGENT_PLAN: &str = "hopcheck-agent";

/// The release's assets. The manifest in its source tree names an older image, and from v0.13.3 grants nothing.
pub fn manifests(version: &Version, with_crd: bool) -> Vec<Artifact> {
    let crd = (with_crd && version.line() >= (0, 9)).then_some("crd.yaml");
    let asset = |name| {
        let url = format!("https://github.com/rancher/system-upgrade-controller/releases/download/{version}/{name}");
        Artifact::single(format!("system-upgrade-controller/{version}"), Form::at(url, Checksum::None))
    };
    crd.into_iter().chain(["system-upgrade-controller.yaml"]).map(asset).collect()
}

/// The controller's image, and the kubectl image that its Jobs cordon and drain with.
pub fn images_in(manifests: &[Value]) -> Vec<String> {
    let containers = manifests.iter().flat_map(|object| list(&object["spec"]["template"]["spec"]["containers"]));
    let kubectl = manifests.iter().map(|object| object.text("/data/SYSTEM_UPGRADE_JOB_KUBECTL_IMAGE"));
    containers
        .map(|container| container.text("/image"))
        .chain(kubectl)
        .filter(|image| !image.is_empty())
        .map(str::to_owned)
        .collect()
}

/// The controller gives an image with no tag the Plan's version.
pub fn upgrade_image(distro: DistroName) -> String {
    format!("rancher/{distro}-upgrade")
}

/// A Plan for the servers among `targets`, and one for the agents that waits for it.
pub fn plans(distro: DistroName, to: &Release, targets: &[Member], cluster: &[Member], drain: bool) -> Vec<Value> {
    let oldest = cluster.iter().map(|member| member.release.version.line()).min().unwrap_or_default();
    let role_label = format!("node-role.kubernetes.io/{}", if oldest < (1, 20) { "master" } else { "control-plane" });
    let of_role = |members: &[Member], is_server: bool| -> Vec<String> {
        members.iter().filter(|member| member.is_server() == is_server).map(|member| member.hostname.clone()).collect()
    };
    let plan = |name: &str, is_server: bool| {
        let chosen = of_role(targets, is_server);
        let operator = if is_server { "Exists" } else { "DoesNotExist" };
        let mut selector = vec![json!({"key": role_label, "operator": operator})];
        if chosen != of_role(cluster, is_server) {
            selector.push(json!({"key": "kubernetes.io/hostname", "operator": "In", "values": chosen}));
        }
        let mut spec = json!({
            "version": to.version,
            "concurrency": 1,
            "nodeSelector": {"matchExpressions": selector},
            "serviceAccountName": "system-upgrade",
            "tolerations": [{"operator": "Exists"}],
            "upgrade": {"image": upgrade_image(distro)},
        });
        if drain {
            spec["drain"] = json!({"force": true, "skipWaitForDeleteTimeout": 60});
        } else {
            spec["cordon"] = true.into();
        }
        // `prepare` waits until every server is on the version, so it would never end if some stay behind.
        if !is_server && of_role(targets, true) == of_role(cluster, true) {
            spec["prepare"] = json!({"image": upgrade_image(distro), "args": ["prepare", SERVER_PLAN]});
        }
        let metadata = json!({"name": name, "namespace": NAMESPACE});
        (!chosen.is_empty())
            .then(|| json!({"apiVersion": "upgrade.cattle.io/v1", "kind": "Plan", "metadata": metadata, "spec": spec}))
    };
    [plan(SERVER_PLAN, true), plan(AGENT_PLAN, false)].into_iter().flatten().collect()
}
