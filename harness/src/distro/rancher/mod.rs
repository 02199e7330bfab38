//! k3s and RKE2, which share their layout and most of their procedures. Their own installers do the work.

mod config;
mod files;
#[cfg(test)]
mod tests;

pub use files::source_url;

use anyhow::Result;
use async_trait::async_trait;
use hopcheck_core::base::{DistroName, Role};
use hopcheck_core::yaml::to_yaml;
use serde_json::Value;

use super::{Distro, Layout, Member, Release, Settings, Site, cis};
use crate::fetch::{Artifact, Store};
use crate::machine::File;

const STAGE: &str = "/var/lib/hopcheck/release";
const RELEASE_IMAGES: &str = "hopcheck-release-";

const INSTALL_K3S: &str = r#"
cd "$1"
install -m 755 k3s /usr/local/bin/k3s
INSTALL_K3S_SKIP_DOWNLOAD=true INSTALL_K3S_SKIP_START=true INSTALL_K3S_SELINUX_WARN=true sh install.sh "$2"
rm -r "$1""#;

/// The installer picks RPMs where there is yum, unless it is given a folder. They need the network.
const INSTALL_RKE2: &str = r#"
cd "$1"
export INSTALL_RKE2_TYPE="$2"
if [ -n "$3" ] && command -v yum >/dev/null; then
    INSTALL_RKE2_METHOD=rpm INSTALL_RKE2_VERSION=$3 sh install.sh
else
    sha256sum rke2.linux-*.tar.gz >"sha256sum-$4.txt"
    INSTALL_RKE2_ARTIFACT_PATH=$1 sh install.sh
fi
ln -sf /var/lib/rancher/rke2/bin/kubectl /usr/local/bin/kubectl || true
[ ! -e /sys/fs/selinux/enforce ] || restorecon -iRF /usr/local/bin /usr/local/lib/systemd /opt/rke2
rm -r "$1""#;

const SNAPSHOT_ETCD: &str = r#"
PATH=$PATH:/opt/rke2/bin
distro=$1 file=$2
shift 2
"$distro" etcd-snapshot "$@" --name hopcheck-snapshot
mv "/var/lib/rancher/$distro/server/db/snapshots/"hopcheck-snapshot-* "$file""#;

/// A plain copy of a database that is being written could be torn.
const SNAPSHOT_SQLITE: &str = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).backup(sqlite3.connect(sys.argv[2]))";

/// A reset that worked asks for a restart, and some releases then exit 1.
const RESTORE_ETCD: &str = r#"
PATH=$PATH:/opt/rke2/bin
"$1" server --cluster-reset --cluster-reset-restore-path="$2" >/var/log/hopcheck-restore.log 2>&1 </dev/null || true
grep -qi 'restart without --cluster-reset' /var/log/hopcheck-restore.log || { tail /var/log/hopcheck-restore.log; exit 1; }"#;

/// Once its member is removed a server exits, and if it were started again it would rejoin.
const STAY_DOWN: &str = r#"
mkdir -p "/etc/systemd/system/$1.service.d"
printf '[Service]\nRestart=no\n' >"/etc/systemd/system/$1.service.d/leaving.conf"
systemctl daemon-reload"#;

pub struct Rancher {
    pub name: DistroName,
    pub site: Site,
}

impl Rancher {
    fn is_rke2(&self) -> bool {
        self.name == DistroName::Rke2
    }

    fn uses_etcd(&self, server: &Member) -> bool {
        self.is_rke2()
            || self.site.is_highly_available
            || server.settings.config.get("cluster-init") == Some(&Value::Bool(true))
    }

    fn database(&self) -> String {
        format!("/var/lib/rancher/{}/server/db", self.name)
    }

    /// Open nodes pull their images, unless the artifact folder holds them or no registry does.
    fn image_archives(&self, release: &Release, settings: &Settings, store: &Store) -> Vec<Artifact> {
        let is_needed = self.site.is_isolated || (self.is_rke2() && release.commit.is_some());
        let is_given = |archive: &Artifact| {
            archive.forms.iter().any(|form| store.in_folder(&format!("{}/{}", archive.folder, form.name)).is_some())
        };
        files::image_archives(self.name, release, settings, store.arch)
            .into_iter()
            .filter(|archive| is_needed || is_given(archive))
            .collect()
    }
}

#[async_trait]
impl Distro for Rancher {
    fn layout(&self, role: Role) -> Layout {
        let k3s = Layout {
            stages: &[&["k3s"]],
            api_unit: Some("k3s"),
            lasting: &[],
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
        let rke2 = Layout {
            stages: &[&["rke2-server"]],
            api_unit: Some("rke2-server"),
            lasting: &[],
            hosted: &[("rke2", "rke2-server")],
            log_files: &[
                "kubelet=/var/lib/rancher/rke2/agent/logs/kubelet.log",
                "containerd=/var/lib/rancher/rke2/agent/containerd/containerd.log",
            ],
            programs: &["rke2", "kubelet", "kube-apiserver", "kube-controller-manager", "kube-scheduler"],
            kubeconfig: "/etc/rancher/rke2/rke2.yaml",
            image_folder: "/var/lib/rancher/rke2/agent/images",
            runc: "/var/lib/rancher/rke2/data/*/bin/runc",
        };
        match (self.is_rke2(), role) {
            (false, Role::Server) => k3s,
            (false, Role::Agent) => Layout {
                stages: &[&["k3s-agent"]],
                api_unit: None,
                hosted: &[("k3s", "k3s-agent"), ("kubelet", "k3s-agent"), ("kube-proxy", "k3s-agent")],
                ..k3s
            },
            (true, Role::Server) => rke2,
            (true, Role::Agent) => Layout {
                stages: &[&["rke2-agent"]],
                api_unit: None,
                hosted: &[("rke2", "rke2-agent")],
                programs: &["rke2", "kubelet"],
                ..rke2
            },
        }
    }

    fn artifacts(&self, release: &Release, _: Role, settings: &Settings, store: &Store) -> Vec<Artifact> {
        let mut artifacts = vec![files::installer(self.name, release), files::program(self.name, release, store.arch)];
        artifacts.extend(self.image_archives(release, settings, store));
        artifacts
    }

    async fn install(&self, member: &Member, store: &Store) -> Result<()> {
        let (node, release, role) = (&member.node, &member.release, member.role.to_string());
        // Every archive is imported again at each start, and the last release's are in containerd already.
        node.script(r#"rm -f "$1/$2"*"#, &[self.layout(member.role).image_folder, RELEASE_IMAGES]).await?;
        self.stage_images(member, store).await?;
        let program = if self.is_rke2() { format!("rke2.linux-{}.tar.gz", store.arch) } else { "k3s".into() };
        node.upload(vec![
            File::from_host(format!("{STAGE}/install.sh"), store.fetch(&files::installer(self.name, release)).await?),
            File::from_host(
                format!("{STAGE}/{program}"),
                store.fetch(&files::program(self.name, release, store.arch)).await?,
            ),
        ])
        .await?;
        if !self.is_rke2() {
            return node.script(INSTALL_K3S, &[STAGE, &role]).await.map(drop);
        }
        let rpm_version =
            if self.site.is_isolated || release.commit.is_some() { String::new() } else { release.version.to_string() };
        node.script(INSTALL_RKE2, &[STAGE, &role, &rpm_version, &store.arch.to_string()]).await.map(drop)
    }

    async fn stage_images(&self, member: &Member, store: &Store) -> Result<()> {
        let prefix =
            format!("{}/{RELEASE_IMAGES}{}", self.layout(member.role).image_folder, member.release.version.image_tag());
        for archive in self.image_archives(&member.release, &member.settings, store) {
            let path = store.fetch(&archive).await?;
            member
                .node
                .upload(vec![File::from_host(
                    format!("{prefix}-{}", path.file_name().unwrap_or_default().display()),
                    path,
                )])
                .await?;
        }
        Ok(())
    }

    async fn configure(&self, member: &Member, servers: &[Member]) -> Result<()> {
        let folder = format!("/etc/rancher/{}", self.name);
        let mut files =
            vec![File::text(format!("{folder}/config.yaml"), to_yaml(&config::generate(self, member, servers))?)];
        let registries = &self.site.registries;
        if !registries.mirrors.is_empty() || !registries.configs.is_empty() {
            files.push(File::text(format!("{folder}/registries.yaml"), to_yaml(registries)?));
        }
        if let Some(interface) =
            member.node.private_interface.as_deref().filter(|_| self.is_rke2() && member.is_server())
        {
            let path = "/var/lib/rancher/rke2/server/manifests/hopcheck-canal.yaml";
            files.push(File::text(path, to_yaml(&config::canal_settings(interface))?));
        }
        if member.is_server() && member.settings.cis.is_some() {
            if self.is_rke2() {
                member
                    .node
                    .script("id etcd || useradd --system --user-group --no-create-home --shell /sbin/nologin etcd", &[])
                    .await?;
            } else {
                files.push(File::text(config::AUDIT_POLICY_FILE, config::AUDIT_POLICY));
            }
        }
        member.node.upload(files).await
    }

    /// Deleting a server's Node object is what removes its etcd member.
    async fn dismiss(&self, member: &Member, _: &[Member]) -> Result<()> {
        member.node.script(STAY_DOWN, &[self.layout(member.role).stages[0][0]]).await.map(drop)
    }

    fn policies(&self, server: &Member) -> Vec<Value> {
        let (profile, version) = (server.settings.cis.as_ref(), &server.release.version);
        if !self.is_rke2() {
            return cis::policies(profile, version);
        }
        profile
            .filter(|_| cis::uses_psp(version))
            .map(|profile| cis::exemptions(profile, "system-unrestricted-psp-role"))
            .into_iter()
            .collect()
    }

    /// RKE2 says that it is up before this hardening, which is fatal if it fails.
    fn started_line(&self, member: &Member) -> Option<&'static str> {
        (self.is_rke2() && member.is_server() && member.settings.cis.is_some())
            .then_some("Applying network policies complete")
    }

    async fn snapshot(&self, server: &Member, file: &str) -> Result<()> {
        if !self.uses_etcd(server) {
            return server
                .node
                .run(&["python3", "-c", SNAPSHOT_SQLITE, &format!("{}/state.db", self.database()), file])
                .await
                .map(drop);
        }
        let save: &[&str] = if server.release.version.line() >= (1, 22) { &["save"] } else { &[] };
        server.node.script(SNAPSHOT_ETCD, &[&[self.name.as_str(), file], save].concat()).await.map(drop)
    }

    async fn halt(&self, member: &Member) -> Result<()> {
        member.node.script(r#"PATH=$PATH:/opt/rke2/bin; "$1-killall.sh""#, &[self.name.as_str()]).await.map(drop)
    }

    async fn restore(&self, server: &Member, file: &str) -> Result<()> {
        if self.uses_etcd(server) {
            return server.node.script(RESTORE_ETCD, &[self.name.as_str(), file]).await.map(drop);
        }
        server.node.script(r#"rm -f "$1"/state.db*; cp "$2" "$1/state.db""#, &[&self.database(), file]).await.map(drop)
    }

    async fn forget_data(&self, server: &Member) -> Result<()> {
        server.node.run(&["rm", "-rf", &self.database()]).await.map(drop)
    }
}
