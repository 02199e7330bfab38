//! What k3s and RKE2 share: most of their procedures. Their own installers do the work, and each says how it differs
//! from the other by its [`Flavour`].

mod config;
mod files;
mod project;
#[cfg(test)]
mod tests;

pub use config::{Config, items};
pub use project::{Asset, Project};

use anyhow::Result;
use async_trait::async_trait;
use hopcheck_core::base::Role;
use hopcheck_core::base::version::Version;
use hopcheck_core::check::Answer;
use hopcheck_core::history::{Done, State, Stop};
use hopcheck_core::scenario::cluster::Cis;
use hopcheck_core::yaml::to_yaml;
use serde_json::Value;

use super::{Distro, Layout, Member, Release, SelinuxPolicy, Settings, Site};
use crate::fetch::{Arch, Artifact, Store};
use crate::machine::{File, script};

/// The folder of a node in which the installer finds its release.
pub const STAGE: &str = "/var/lib/hopcheck/release";

/// The plain facts in which the distros of the family differ.
pub struct Traits {
    /// The distro's repository on GitHub.
    pub repository: &'static str,
    /// The file of its source that names the Kubernetes version.
    pub version_file: &'static str,
    /// A regular expression whose first group is that version.
    pub version_pattern: &'static str,
    /// The port of a server at which other nodes join.
    pub join_port: u16,
    /// Whether even a lone server runs etcd, in place of SQLite.
    pub always_uses_etcd: bool,
    /// Whether a registry has the images of a build by commit.
    pub can_pull_images_of_commits: bool,
    /// What to do if a build by commit cannot be downloaded, where the project no longer uploads them.
    pub advice_for_commits: Option<&'static str>,
    /// The key of config.yaml that chooses the interface of the pod network, if there is one.
    pub interface_key: Option<&'static str>,
    /// What it writes on a machine, besides what the whole family does.
    pub further_paths: &'static [&'static str],
    /// The users that it may need on a machine.
    pub users: &'static [&'static str],
}

/// All that one distro of the family does in its own way. A method with a namesake in [`Distro`] answers for that.
#[async_trait]
pub trait Flavour: Send + Sync {
    fn traits(&self) -> Traits;

    fn layout(&self, role: Role) -> Layout;

    /// The release file that holds the distro's program.
    fn program(&self, arch: Arch) -> Asset;

    /// The name that the program's file must have in [`STAGE`]. If that is a tarball, a build that is only a program
    /// is put beside it, under the distro's name.
    fn staged_program(&self, arch: Arch) -> String;

    /// The release files with the images that a node with these settings runs.
    fn image_archives(&self, release: &Release, settings: &Settings, site: &Site, arch: Arch) -> Vec<Asset>;

    /// Runs the installer, which is in [`STAGE`] with the program.
    async fn run_installer(&self, member: &Member, site: &Site, arch: Arch) -> Result<()>;

    /// Adds the keys of the CIS profile to a config.yaml.
    fn harden(&self, config: &mut Config, cis: &Cis, version: &Version);

    /// Readies the node for its config.yaml, and returns the files that must go with that.
    async fn prepare_config(&self, member: &Member) -> Result<Vec<File>>;

    fn policies(&self, server: &Member) -> Vec<Value>;

    fn started_line(&self, member: &Member) -> Option<&'static str>;

    fn programs(&self, member: &Member) -> Vec<&'static str>;

    fn prove(&self, state: &State, member: &Member) -> Answer;

    async fn prove_settings(&self, _member: &Member) -> Answer {
        Answer::met("")
    }
}

/// A cluster's distro, if that is of the family.
struct Rancher {
    project: Project,
    site: Site,
}

impl Rancher {
    fn name(&self) -> &'static str {
        self.project.name.as_str()
    }

    fn uses_etcd(&self, server: &Member) -> bool {
        let needs_it = self.site.is_highly_available || self.site.wants_etcd || server.settings.is_on("cluster-init");
        !self.has_external_datastore(server) && (self.project.flavour.traits().always_uses_etcd || needs_it)
    }

    fn has_external_datastore(&self, server: &Member) -> bool {
        self.site.datastore_endpoint.is_some() || server.settings.config.contains_key("datastore-endpoint")
    }

    fn database(&self) -> String {
        format!("/var/lib/rancher/{}/server/db", self.name())
    }
}

#[async_trait]
impl Distro for Rancher {
    fn prove(&self, state: &State, member: &Member) -> Answer {
        self.project.flavour.prove(state, member)
    }

    async fn prove_settings(&self, member: &Member) -> Answer {
        self.project.flavour.prove_settings(member).await
    }

    fn programs(&self, member: &Member) -> Vec<&'static str> {
        self.project.flavour.programs(member)
    }

    fn manifest_folder(&self) -> Option<String> {
        Some(format!("/var/lib/rancher/{}/server/manifests", self.name()))
    }

    async fn await_joinable(&self, server: &Member) -> Result<()> {
        let port = self.project.flavour.traits().join_port.to_string();
        server.node.script(script!("await-port.sh"), &[&port]).await.map(drop)
    }

    fn layout(&self, role: Role) -> Layout {
        self.project.flavour.layout(role)
    }

    fn address_ranges(&self) -> [&'static str; 2] {
        ["10.42.0.0/16", "10.43.0.0/16"]
    }

    fn selinux_policy(&self) -> Option<SelinuxPolicy> {
        let name = self.name();
        let definition = [
            &format!("[rancher-{name}-common-stable]"),
            &format!("name=Rancher {name} Common (stable)"),
            &format!("baseurl=https://rpm.rancher.io/{name}/stable/common/@SYSTEM@/noarch"),
            "enabled=1",
            "gpgcheck=1",
            "repo_gpgcheck=0",
            "gpgkey=https://rpm.rancher.io/public.key",
        ]
        .join("\n");
        Some(SelinuxPolicy {
            package: format!("{name}-selinux"),
            repository: format!("rancher-{name}-common"),
            definition,
            sandboxes: format!("/var/lib/rancher/{name}/agent/containerd/io.containerd.grpc.v1.cri/sandboxes"),
        })
    }

    fn role_label(&self, _: Role) -> Option<&'static str> {
        None
    }

    /// A node is Ready a second before flannel is.
    fn early_pod_event(&self) -> Option<&'static str> {
        Some("flannel/subnet.env")
    }

    fn artifacts(&self, release: &Release, _: Role, settings: &Settings, store: &Store) -> Vec<Artifact> {
        self.downloads(release, settings, store)
    }

    async fn install(&self, member: &Member, store: &Store) -> Done {
        self.stage_release(member, store).await?;
        self.project.flavour.run_installer(member, &self.site, store.arch).await.map_err(Stop::of_command)
    }

    async fn stage_images(&self, member: &Member, store: &Store) -> Result<()> {
        self.stage_archives(member, store).await
    }

    async fn load_images(&self, member: &Member, store: &Store) -> Result<()> {
        self.import_archives(member, store).await
    }

    fn import_command(&self) -> Vec<String> {
        script!("import-images.sh").command_line(&[self.name()])
    }

    async fn configure(&self, member: &Member, servers: &[Member]) -> Result<()> {
        let folder = format!("/etc/rancher/{}", self.name());
        let config = to_yaml(&config::generate(self, member, servers))?;
        let mut files = vec![File::config(format!("{folder}/config.yaml"), config)];
        let registries = &self.site.registries;
        if !registries.is_empty() {
            files.push(File::config(format!("{folder}/registries.yaml"), to_yaml(registries)?));
        }
        files.extend(self.project.flavour.prepare_config(member).await?);
        member.node.upload(files).await
    }

    /// Deleting a server's Node object is what removes its etcd member.
    async fn dismiss(&self, member: &Member, _: &[Member]) -> Result<()> {
        member.node.script(script!("stay-down.sh"), &[self.layout(member.role).main_unit()]).await.map(drop)
    }

    fn policies(&self, server: &Member) -> Vec<Value> {
        self.project.flavour.policies(server)
    }

    fn started_line(&self, member: &Member) -> Option<&'static str> {
        self.project.flavour.started_line(member)
    }

    async fn snapshot(&self, server: &Member, file: &str) -> Result<()> {
        if !self.uses_etcd(server) {
            let database = format!("{}/state.db", self.database());
            return server.node.script(script!("snapshot-sqlite.sh"), &[&database, file]).await.map(drop);
        }
        let usual = format!("{}/snapshots", self.database());
        let folder = server.settings.config.get("etcd-snapshot-dir").and_then(Value::as_str).unwrap_or(&usual);
        let mut values = vec![self.name(), folder, file];
        if server.release.version.line() >= (1, 22) {
            values.push("save");
        }
        server.node.script(script!("snapshot-etcd.sh"), &values).await.map(drop)
    }

    async fn halt(&self, member: &Member) -> Result<()> {
        member.node.script(script!("halt.sh"), &[self.name()]).await.map(drop)
    }

    async fn restore(&self, server: &Member, file: &str) -> Result<()> {
        if self.uses_etcd(server) {
            return server.node.script(script!("restore-etcd.sh"), &[self.name(), file]).await.map(drop);
        }
        server.node.script(script!("restore-sqlite.sh"), &[&self.database(), file]).await.map(drop)
    }

    async fn forget_data(&self, server: &Member) -> Result<()> {
        server.node.run(&["rm", "-rf", &self.database()]).await.map(drop)
    }
}
