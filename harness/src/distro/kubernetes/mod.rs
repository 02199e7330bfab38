//! Upstream Kubernetes: its own binaries, etcd and containerd, each a systemd unit.

mod credentials;
mod etcd;
mod files;
mod units;

use std::collections::HashMap;

use anyhow::Result;
use async_trait::async_trait;
use futures::future::try_join_all;
use hopcheck_core::base::Role;
use hopcheck_core::base::version::Version;
use hopcheck_core::check::Answer;
use hopcheck_core::history::{Done, State};
use hopcheck_core::scenario::cluster::Component;
use parking_lot::{Mutex, MutexGuard};
use serde_json::Value;

use super::{Definition, Distro, Layout, Member, Release, SelinuxPolicy, Settings, Site, Tool, as_config, cis, proof};
use crate::fetch::{Arch, Artifact, Store};
use crate::machine::{File, Footprint, helper, script, systemd};
use credentials::Credentials;

const CONFIG: &str = "/etc/kubernetes";
const BIN: &str = "/usr/local/bin";
const IMAGES: &str = "/var/lib/hopcheck/images";
const PAUSE_IMAGE: &str = "hopcheck.local/pause:1";

const POD_RANGE: &str = "10.42.0.0/16";
const SERVICE_RANGE: &str = "10.43.0.0/16";

/// The releases of the Kubernetes project itself.
pub struct Upstream;

#[async_trait]
impl Definition for Upstream {
    fn open(&self, site: Site) -> Result<Box<dyn Distro>> {
        Ok(Box::new(Kubernetes::new(site)?))
    }

    /// It has no uninstaller. pod-network.sh writes /etc/hosts, and a machine's own containerd makes way.
    fn footprint(&self, common: Footprint) -> Footprint {
        let of_containerd = ["/etc/containerd", "/var/lib/containerd", "/opt/containerd"];
        let units: Vec<_> =
            Component::ALL.map(Component::name).into_iter().chain(["containerd", "hopcheck-network"]).collect();
        common.and(&[CONFIG, etcd::DATA, "/etc/hosts"], &units).and(&of_containerd, &[])
    }

    fn channel_url(&self, channel: &str) -> String {
        match channel {
            "stable" | "latest" => "https://dl.k8s.io/release/stable.txt".into(),
            "testing" => "https://dl.k8s.io/release/latest.txt".into(),
            line => format!("https://dl.k8s.io/release/stable-{}.txt", line.trim_start_matches('v')),
        }
    }

    async fn ask_channel(&self, url: &str, store: &Store) -> Result<String> {
        store.downloader.text(url).await
    }

    async fn version_of_commit(&self, commit: &str, _: &Store) -> Result<Version> {
        anyhow::bail!("upstream Kubernetes has no build of the commit {commit}; give a version")
    }
}

pub struct Kubernetes {
    site: Site,
    credentials: Credentials,
    /// This has an entry for the number of each member that has its programs and certificates. The entry holds the
    /// other files that the member was given, if they are known.
    configured: Mutex<HashMap<u8, Vec<File>>>,
}

impl Kubernetes {
    pub fn new(site: Site) -> Result<Self> {
        let configured = Mutex::new((1..=site.restored_nodes).map(|number| (number, Vec::new())).collect());
        Ok(Self { credentials: Credentials::new(&site.secrets.keys)?, configured, site })
    }

    fn configured(&self) -> MutexGuard<'_, HashMap<u8, Vec<File>>> {
        self.configured.lock()
    }
}

#[async_trait]
impl Distro for Kubernetes {
    fn prove(&self, state: &State, member: &Member) -> Answer {
        proof::runs_its_programs(state, member, self.layout(member.role).programs)
    }

    fn reconfigured_units(&self, before: &Member, after: &Member) -> &'static [&'static str] {
        let is_etcd_changed = before.settings.args(Component::Etcd) != after.settings.args(Component::Etcd);
        if is_etcd_changed { &["etcd"] } else { &[] }
    }

    fn address_ranges(&self) -> [&'static str; 2] {
        [POD_RANGE, SERVICE_RANGE]
    }

    fn selinux_policy(&self) -> Option<SelinuxPolicy> {
        None
    }

    fn role_label(&self, role: Role) -> Option<&'static str> {
        role.serves_api().then_some("node-role.kubernetes.io/control-plane")
    }

    /// The pod network is up before any kubelet starts.
    fn early_pod_event(&self) -> Option<&'static str> {
        None
    }

    fn layout(&self, role: Role) -> Layout {
        let agent = Layout {
            stages: &[&["containerd", "kubelet", "kube-proxy"]],
            api_unit: None,
            kept_running: &["etcd", "containerd"],
            hosted: &[],
            log_files: &[],
            programs: &["kubelet", "kube-proxy"],
            kubeconfig: "/etc/kubernetes/admin.conf",
            image_folder: IMAGES,
            runc: "/usr/sbin/runc",
        };
        match role {
            Role::Agent => agent,
            Role::Server | Role::Etcd | Role::ControlPlane => Layout {
                stages: &[
                    &["etcd", "containerd", "kube-apiserver"],
                    &["kube-controller-manager", "kube-scheduler", "kubelet", "kube-proxy"],
                ],
                programs: &["kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "kube-proxy"],
                api_unit: Some("kube-apiserver"),
                ..agent
            },
        }
    }

    fn artifacts(&self, release: &Release, role: Role, _: &Settings, store: &Store) -> Vec<Artifact> {
        [files::of_release(&release.version, role, store.arch), files::of_every_release(role, store.arch)].concat()
    }

    fn tools(&self, arch: Arch) -> Vec<Tool> {
        vec![Tool::helm(arch), files::crictl(arch)]
    }

    async fn install(&self, member: &Member, store: &Store) -> Done {
        let node = &member.node;
        let is_first_install = !self.configured().contains_key(&member.number);
        let mut artifacts = files::of_release(&member.release.version, member.role, store.arch);
        if is_first_install {
            artifacts.extend(files::of_every_release(member.role, store.arch));
        }
        let found = try_join_all(artifacts.iter().map(|artifact| store.fetch_with_digest(artifact))).await?;
        let programs = found.into_iter().map(|file| {
            File::shared_program(format!("{BIN}/{}", file.path.file_name().unwrap_or_default().display()), file)
        });
        node.upload(programs.collect()).await?;
        if is_first_install {
            let pause =
                helper::command("image", &[&format!("{IMAGES}/pause.tar"), PAUSE_IMAGE, r#"["sleep", "2147483647"]"#]);
            node.script(script!("install-kubernetes.sh"), &pause.iter().map(String::as_str).collect::<Vec<_>>())
                .await?;
        }
        Ok(())
    }

    fn import_command(&self) -> Vec<String> {
        ["ctr", "--namespace", "k8s.io", "images", "import"].map(String::from).into()
    }

    async fn configure(&self, member: &Member, servers: &[Member]) -> Result<()> {
        let mut files = units::files(member, &self.site)?;
        if member.role.holds_data() {
            files.push(etcd::unit(member, servers));
        }
        // Running components watch their certificates, and a hop keeps them. As a package would, it writes only what
        // differs.
        let mut missing = files.clone();
        // Until the upload has ended, it is not known which files the member has.
        let earlier = self.configured().get_mut(&member.number).map(std::mem::take);
        match earlier {
            Some(earlier) => missing.retain(|file| !earlier.contains(file)),
            None => missing.extend(self.credentials.files(member)?),
        }
        if !missing.is_empty() {
            member.node.upload(missing).await?;
        }
        self.configured().insert(member.number, files);
        Ok(())
    }

    async fn announce(&self, server: &Member, servers: &[Member]) -> Result<()> {
        etcd::add(server, &servers[0]).await
    }

    async fn connect(&self, member: &Member, members: &[Member]) -> Result<()> {
        let path = format!("{}/pod-network.sh", helper::FOLDER);
        let describe = |each: &Member| format!("{}:{}:{}", each.number, each.node.address, each.role);
        let mut command = vec![path.clone(), describe(member)];
        command.extend(members.iter().filter(|other| other.number != member.number).map(describe));

        let program = File::text(&path, include_str!("../../../node/pod-network.sh")).executable();
        // The unit is for the node's next boot.
        let unit = systemd::service("hopcheck-network", "network.target", &command, "Type=oneshot\nRestart=no");
        member.node.upload(vec![program, as_config(unit)]).await?;
        let words: Vec<_> = command.iter().map(String::as_str).collect();
        member.node.script(script!("connect-pods.sh"), &words).await.map(drop)
    }

    async fn dismiss(&self, member: &Member, remaining_servers: &[Member]) -> Result<()> {
        member.node.run(&["systemctl", "stop", "kubelet"]).await?;
        if member.role.serves_api() {
            // Stopped in order, the API server takes its address out of the `kubernetes` Service.
            let stop = ["systemctl", "stop", "kube-apiserver", "kube-controller-manager", "kube-scheduler"];
            member.node.run(&stop).await?;
        }
        if member.role.holds_data() {
            etcd::remove(member, &remaining_servers[0]).await?;
        }
        Ok(())
    }

    fn policies(&self, server: &Member) -> Vec<Value> {
        cis::policies(server.settings.cis.as_ref(), &server.release.version)
    }

    fn addons(&self) -> Vec<Value> {
        let mut objects = super::built_in_objects(include_str!("../../../manifests/kubernetes-addons.yaml"));
        if self.site.wants_storage {
            objects.extend(super::built_in_objects(include_str!("../../../manifests/kubernetes-storage.yaml")));
        }
        objects
    }

    async fn snapshot(&self, server: &Member, file: &str) -> Result<()> {
        etcd::snapshot(server, file).await
    }

    async fn halt(&self, member: &Member) -> Result<()> {
        let units = self.layout(member.role).units().filter(|unit| *unit != "containerd");
        member.node.run(&["systemctl", "stop"].into_iter().chain(units).collect::<Vec<_>>()).await.map(drop)
    }

    async fn restore(&self, server: &Member, file: &str) -> Result<()> {
        self.forget_data(server).await?;
        etcd::restore(server, file).await
    }

    async fn forget_data(&self, server: &Member) -> Result<()> {
        server.node.run(&["rm", "-rf", etcd::DATA]).await.map(drop)
    }
}
