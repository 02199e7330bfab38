//! system-upgrade-controller: its release files, the Plans for a hop, and the images that those run.

use hopcheck_core::base::object::{Object, list};
use hopcheck_core::base::version::Version;
use hopcheck_core::base::{DistroName, Role};
use serde_json::{Value, json};

use super::{Member, Release};
use crate::fetch::{Artifact, Checksum, Form};

pub use hopcheck_core::base::labels::suc::{CONTROLLER_LABEL, PLAN_LABEL};

/// How long a Job may take. The controller's own limit of 15 minutes includes an agent's wait for all the servers,
/// and would end a hop before its step's deadline does.
const JOB_SECONDS: u32 = 24 * 60 * 60;

/// The newest controller that is known to run on this version of Kubernetes.
pub fn default_version(kubernetes: &Version) -> &'static str {
    match kubernetes.minor {
        ..=19 => "v0.6.2",
        // v0.20.1 has a CRD that 1.20 refuses.
        20..=24 => "v0.13.4",
        _ => "v0.20.1",
    }
}

/// The release's assets. The manifest in its source tree names an older image, and from v0.13.3 grants nothing.
pub fn manifests(version: &Version, with_crd: bool) -> Vec<Artifact> {
    let crd = (with_crd && version.line() >= (0, 9)).then_some("crd.yaml");
    let asset = |name| {
        let url = format!("https://github.com/rancher/system-upgrade-controller/releases/download/{version}/{name}");
        Artifact::single(format!("system-upgrade-controller/{version}"), Form::at(url, Checksum::None))
    };
    crd.into_iter().chain(["system-upgrade-controller.yaml"]).map(asset).collect()
}

/// Whether this workload runs a controller.
pub fn is_controller(workload: &Value) -> bool {
    workload["spec"]["template"].label(CONTROLLER_LABEL).is_some()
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
fn upgrade_image(distro: DistroName, to: &Release) -> String {
    to.build.as_ref().and_then(|build| build.image.clone()).unwrap_or_else(|| format!("rancher/{distro}-upgrade"))
}

/// The image that the Jobs of a hop to this release run.
pub fn tagged_upgrade_image(distro: DistroName, to: &Release) -> String {
    let image = upgrade_image(distro, to);
    if to.build.is_some() { image } else { format!("{image}:{}", to.version.image_tag()) }
}

/// Where a controller runs, which decides where its Plans must be.
pub struct Controller {
    pub namespace: String,
    /// Its own account, which may do all that its Jobs must.
    pub account: String,
    /// Whether its Plans can say how long their Jobs may take.
    pub has_job_deadlines: bool,
}

/// What Plans need to know of a node.
pub struct Planned {
    /// Its name in messages.
    pub name: String,
    /// The name of its Node.
    pub hostname: String,
    pub hostname_label: String,
    pub role: Role,
    /// The minor line that it runs.
    pub line: (u32, u32),
}

impl Planned {
    pub fn of(members: &[Member]) -> Vec<Self> {
        let planned = |member: &Member| Self {
            name: member.name().to_owned(),
            hostname: member.hostname.clone(),
            hostname_label: member.hostname.clone(),
            role: member.role,
            line: member.release.version.line(),
        };
        members.iter().map(planned).collect()
    }
}

/// One hop by generated Plans.
pub struct Hop<'a> {
    pub distro: DistroName,
    pub to: &'a Release,
    pub targets: &'a [Planned],
    pub cluster: &'a [Planned],
    pub drain: bool,
    pub controller: &'a Controller,
}

/// The nodes that one Plan is for.
#[derive(Clone, Copy, PartialEq)]
enum Group {
    Etcd,
    Server,
    Agent,
}

impl Group {
    fn of(role: Role) -> Self {
        match role {
            Role::Etcd => Self::Etcd,
            Role::Server | Role::ControlPlane => Self::Server,
            Role::Agent => Self::Agent,
        }
    }

    fn plan_name(self) -> &'static str {
        match self {
            Self::Etcd => "hopcheck-etcd",
            Self::Server => "hopcheck-server",
            Self::Agent => "hopcheck-agent",
        }
    }

    fn hostnames(self, nodes: &[Planned]) -> Vec<&str> {
        nodes.iter().filter(|node| Self::of(node.role) == self).map(|node| node.hostname_label.as_str()).collect()
    }
}

impl Hop<'_> {
    /// The Plans in waves, each of which must be complete before the next is applied.
    pub fn plans(&self) -> Vec<Vec<Value>> {
        let [etcd, servers, agents] = [Group::Etcd, Group::Server, Group::Agent].map(|group| self.plan(group));
        let waves = if self.can_prepare() {
            vec![vec![etcd], vec![servers, agents]]
        } else {
            vec![vec![etcd], vec![servers], vec![agents]]
        };
        let waves = waves.into_iter().map(|wave| wave.into_iter().flatten().collect::<Vec<_>>());
        waves.filter(|wave| !wave.is_empty()).collect()
    }

    /// Whether the agents' Plan can wait for the servers' by `prepare`, as upstream's does.
    ///
    /// That waits until every server's kubelet reports just the Plan's version. It would never end if some stay behind,
    /// or if the kubelet comes in an image of another version, as it does for an RKE2 release candidate.
    fn can_prepare(&self) -> bool {
        let Self { to, targets, cluster, .. } = *self;
        let is_in_its_images = to.is_published() && to.version == to.components().without_prerelease();
        let is_reported = !self.distro.facts().runs_components_from_images || is_in_its_images;
        is_reported && Group::Server.hostnames(targets) == Group::Server.hostnames(cluster)
    }

    fn selector(&self, group: Group) -> Vec<Value> {
        let oldest = self.cluster.iter().map(|node| node.line).min().unwrap_or_default();
        let role = if oldest < (1, 20) { "master" } else { "control-plane" };
        let operator = if group == Group::Server { "Exists" } else { "DoesNotExist" };
        let mut selector = vec![json!({"key": format!("node-role.kubernetes.io/{role}"), "operator": operator})];
        // Some releases fail to label a server that has only etcd, so only its name tells it from an agent.
        let is_mixed = group != Group::Server && !Group::Etcd.hostnames(self.cluster).is_empty();
        let chosen = group.hostnames(self.targets);
        if is_mixed || chosen != group.hostnames(self.cluster) {
            selector.push(json!({"key": "kubernetes.io/hostname", "operator": "In", "values": chosen}));
        }
        selector
    }

    fn plan(&self, group: Group) -> Option<Value> {
        let image = upgrade_image(self.distro, self.to);
        let mut spec = json!({
            "version": self.to.version,
            "concurrency": 1,
            "nodeSelector": {"matchExpressions": self.selector(group)},
            "serviceAccountName": self.controller.account,
            "tolerations": [{"operator": "Exists"}],
            "upgrade": {"image": image},
        });
        if self.drain {
            spec["drain"] = json!({"force": true, "skipWaitForDeleteTimeout": 60});
        } else {
            spec["cordon"] = true.into();
        }
        if group == Group::Agent && self.can_prepare() {
            spec["prepare"] = json!({"image": image, "args": ["prepare", Group::Server.plan_name()]});
        }
        if self.controller.has_job_deadlines {
            spec["jobActiveDeadlineSecs"] = JOB_SECONDS.into();
        }
        let metadata = json!({"name": group.plan_name(), "namespace": self.controller.namespace});
        (!group.hostnames(self.targets).is_empty())
            .then(|| json!({"apiVersion": "upgrade.cattle.io/v1", "kind": "Plan", "metadata": metadata, "spec": spec}))
    }
}

#[cfg(test)]
mod tests;
