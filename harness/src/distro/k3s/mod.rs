//! k3s: one program that is every component. What it shares with RKE2 is in `rancher`.

use anyhow::Result;
use async_trait::async_trait;
use hopcheck_core::base::Role;
use hopcheck_core::base::version::Version;
use hopcheck_core::check::Answer;
use hopcheck_core::history::State;
use hopcheck_core::scenario::cluster::{Cis, Component};
use serde_json::Value;

use super::rancher::{Asset, Config, Flavour, STAGE, Traits};
use super::{Layout, Member, Release, Settings, Site, cis, proof};
use crate::fetch::Arch;
use crate::machine::{File, script};

const AUDIT_POLICY_FILE: &str = "/etc/hopcheck/audit-policy.yaml";
const AUDIT_POLICY: &str = "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules:\n  - level: Metadata\n";

pub struct K3s;

#[async_trait]
impl Flavour for K3s {
    fn traits(&self) -> Traits {
        Traits {
            repository: "k3s-io/k3s",
            version_file: "go.mod",
            version_pattern: r"k8s\.io/kubernetes => \S+ (v\d+\.\d+\.\d+)",
            join_port: 6443,
            always_uses_etcd: false,
            can_pull_images_of_commits: true,
            advice_for_commits: Some(
                "k3s now keeps such builds only as artifacts of its GitHub workflows; download one and write {file: PATH}",
            ),
            interface_key: Some("flannel-iface"),
            further_paths: &["/usr/local/bin/ctr"],
            users: &[],
        }
    }

    fn layout(&self, role: Role) -> Layout {
        let server = Layout {
            stages: &[&["k3s"]],
            api_unit: Some("k3s"),
            kept_running: &[],
            hosted: &[
                ("etcd", "k3s"),
                ("kube-apiserver", "k3s"),
                ("kube-controller-manager", "k3s"),
                ("kube-scheduler", "k3s"),
                ("kubelet", "k3s"),
                ("kube-proxy", "k3s"),
            ],
            log_files: &["containerd=/var/lib/rancher/k3s/agent/containerd/containerd.log"],
            programs: &["k3s"],
            kubeconfig: "/etc/rancher/k3s/k3s.yaml",
            image_folder: "/var/lib/rancher/k3s/agent/images",
            runc: "/var/lib/rancher/k3s/data/[0-9a-f]*[0-9a-f]/bin/runc",
        };
        match role {
            Role::Server => server,
            Role::Etcd => Layout {
                api_unit: None,
                hosted: &[("etcd", "k3s"), ("kubelet", "k3s"), ("kube-proxy", "k3s")],
                ..server
            },
            Role::ControlPlane => Layout { hosted: &server.hosted[1..], ..server },
            Role::Agent => Layout {
                stages: &[&["k3s-agent"]],
                api_unit: None,
                hosted: &[("k3s", "k3s-agent"), ("kubelet", "k3s-agent"), ("kube-proxy", "k3s-agent")],
                ..server
            },
        }
    }

    fn program(&self, arch: Arch) -> Asset {
        let stem = match arch {
            Arch::Amd64 => "k3s",
            Arch::Arm64 => "k3s-arm64",
        };
        Asset { stem: stem.into(), endings: &[""] }
    }

    fn staged_program(&self, _: Arch) -> String {
        "k3s".into()
    }

    fn image_archives(&self, release: &Release, _: &Settings, _: &Site, arch: Arch) -> Vec<Asset> {
        // k3s reads compressed archives from 1.21 on.
        let endings: &[&str] =
            if release.version.line() >= (1, 21) { &[".tar.zst", ".tar.gz", ".tar"] } else { &[".tar"] };
        vec![Asset { stem: format!("k3s-airgap-images-{arch}"), endings }]
    }

    async fn run_installer(&self, member: &Member, _: &Site, _: Arch) -> Result<()> {
        member.node.script(script!("install-k3s.sh"), &[STAGE, &member.role.to_string()]).await.map(drop)
    }

    fn harden(&self, config: &mut Config, _: &Cis, version: &Version) {
        harden(config, version);
    }

    async fn prepare_config(&self, member: &Member) -> Result<Vec<File>> {
        let mut files = Vec::new();
        if member.role.serves_api() && member.settings.cis.is_some() {
            files.push(File::config(AUDIT_POLICY_FILE, AUDIT_POLICY));
        }
        Ok(files)
    }

    fn policies(&self, server: &Member) -> Vec<Value> {
        cis::policies(server.settings.cis.as_ref(), &server.release.version)
    }

    fn started_line(&self, _: &Member) -> Option<&'static str> {
        None
    }

    fn programs(&self, member: &Member) -> Vec<&'static str> {
        self.layout(member.role).programs.to_vec()
    }

    fn prove(&self, state: &State, member: &Member) -> Answer {
        proof::runs_its_programs(state, member, &self.programs(member))
    }
}

/// k3s has no profile. These are the settings of its hardening guide, but for network policies and event limits.
fn harden(config: &mut Config, version: &Version) {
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
