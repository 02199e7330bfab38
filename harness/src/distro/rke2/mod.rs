//! RKE2: a supervisor that runs the components from images. What it shares with k3s is in `rancher`.

mod images;
mod interface;
mod static_pods;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use hopcheck_core::base::Role;
use hopcheck_core::base::object::{Object, list};
use hopcheck_core::base::version::Version;
use hopcheck_core::check::Answer;
use hopcheck_core::history::{State, kinds};
use hopcheck_core::scenario::cluster::Cis;
use hopcheck_core::yaml::to_yaml;
use serde_json::Value;

use super::rancher::{Asset, Config, Flavour, STAGE, Traits};
use super::{Layout, Member, Release, Settings, Site, cis, proof};
use crate::fetch::Arch;
use crate::machine::{File, script};

/// The image of the control plane's static pods, up to its tag.
const KUBERNETES_IMAGE: &str = "/hardened-kubernetes:";

pub struct Rke2;

#[async_trait]
impl Flavour for Rke2 {
    fn traits(&self) -> Traits {
        Traits {
            repository: "rancher/rke2",
            version_file: "scripts/version.sh",
            version_pattern: r"KUBERNETES_VERSION:-(v\d+\.\d+\.\d+)",
            join_port: 9345,
            always_uses_etcd: true,
            can_pull_images_of_commits: false,
            advice_for_commits: None,
            interface_key: None,
            further_paths: &[
                "/usr/local/lib/systemd/system/rke2-*",
                "/usr/local/share/rke2",
                "/opt/rke2",
                "/etc/fapolicyd/rules.d/80-rke2.rules",
                "/var/lib/calico",
                "/var/log/calico",
                "/run/calico",
                "/run/cilium",
                // useradd keeps these copies.
                "/etc/passwd-",
                "/etc/shadow-",
                "/etc/group-",
                "/etc/gshadow-",
            ],
            users: &["etcd"],
        }
    }

    fn layout(&self, role: Role) -> Layout {
        let server = Layout {
            stages: &[&["rke2-server"]],
            api_unit: Some("rke2-server"),
            kept_running: &[],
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
        match role {
            Role::Server | Role::ControlPlane => server,
            Role::Etcd => Layout { api_unit: None, programs: &["rke2", "kubelet"], ..server },
            Role::Agent => Layout {
                stages: &[&["rke2-agent"]],
                api_unit: None,
                hosted: &[("rke2", "rke2-agent")],
                programs: &["rke2", "kubelet"],
                ..server
            },
        }
    }

    fn program(&self, arch: Arch) -> Asset {
        Asset { stem: format!("rke2.linux-{arch}"), endings: &[".tar.gz"] }
    }

    fn staged_program(&self, arch: Arch) -> String {
        format!("rke2.linux-{arch}.tar.gz")
    }

    fn image_archives(&self, release: &Release, settings: &Settings, site: &Site, arch: Arch) -> Vec<Asset> {
        let archive = |part: &String| Asset {
            stem: format!("rke2-images{part}.linux-{arch}"),
            endings: &[".tar.zst", ".tar.gz"],
        };
        images::parts(release, settings, site).iter().map(archive).collect()
    }

    async fn run_installer(&self, member: &Member, site: &Site, arch: Arch) -> Result<()> {
        let release = &member.release;
        let can_use_rpms = !site.is_isolated && release.is_published();
        if site.install_env.get("INSTALL_RKE2_METHOD").is_some_and(|method| method == "rpm") {
            let has_yum = member.node.output(&["sh", "-c", "command -v yum"]).await?.code == 0;
            ensure!(
                can_use_rpms && has_yum,
                "INSTALL_RKE2_METHOD=rpm needs a published release, `network: open`, and a box with yum"
            );
        }
        let rpm_version = if can_use_rpms { release.version.to_string() } else { String::new() };
        let values = [STAGE, &member.role.to_string(), &rpm_version, &arch.to_string()];
        member.node.install(script!("install-rke2.sh"), &values).await.map(drop)
    }

    fn harden(&self, config: &mut Config, cis: &Cis, version: &Version) {
        config.set("profile", cis.profile.as_deref().unwrap_or(profile(version)));
        if !cis::uses_psp(version) && !cis.exempt.is_empty() {
            config.set("pod-security-admission-config-file", cis::ADMISSION_FILE);
        }
    }

    async fn prepare_config(&self, member: &Member) -> Result<Vec<File>> {
        require_bridge_netfilter(member).await?;
        let mut files = Vec::new();
        if let Some(interface) = &member.node.private_interface
            && member.is_server()
        {
            for (plugin, chart_config) in interface::chart_configs(&member.settings.words("cni"), interface) {
                let path = format!("/var/lib/rancher/rke2/server/manifests/hopcheck-{plugin}.yaml");
                files.push(File::config(path, to_yaml(&chart_config)?));
            }
        }
        if member.role.holds_data() && member.settings.cis.is_some() {
            member.node.script(script!("add-etcd-user.sh"), &[]).await?;
        }
        Ok(files)
    }

    fn policies(&self, server: &Member) -> Vec<Value> {
        let Some(profile) = &server.settings.cis else { return Vec::new() };
        let mut policies = Vec::new();
        if cis::uses_psp(&server.release.version) {
            policies.push(cis::exemptions(profile, "system-unrestricted-psp-role"));
        }
        if !runs_flannel(&server.settings) {
            policies.extend(crate::distro::built_in_objects(include_str!("../../../manifests/own-pods-policy.yaml")));
        }
        policies
    }

    /// RKE2 says that it is up before this hardening, which is fatal if it fails.
    fn started_line(&self, member: &Member) -> Option<&'static str> {
        (member.role.serves_api() && member.settings.cis.is_some()).then_some("Applying network policies complete")
    }

    fn programs(&self, member: &Member) -> Vec<&'static str> {
        let settings = &member.settings;
        let is_off =
            settings.is_on("disable-kube-proxy") || settings.words("disable").contains(&"rke2-kube-proxy".into());
        let is_disabled = |program: &&str| {
            program.strip_prefix("kube-").is_some_and(|rest| settings.is_on(&format!("disable-{rest}")))
        };
        let always = self.layout(member.role).programs.iter().copied().filter(|program| !is_disabled(program));
        always.chain((!is_off).then_some("kube-proxy")).collect()
    }

    fn prove(&self, state: &State, member: &Member) -> Answer {
        let has_stand_ins = member.release.components() != &member.release.version;
        let programs = proof::runs_its_programs(state, member, &self.programs(member));
        programs.and_then(|| if has_stand_ins { has_its_image_tags(state, member) } else { Answer::met("") })
    }

    async fn prove_settings(&self, member: &Member) -> Answer {
        static_pods::are_current(member, &self.programs(member)).await
    }
}

/// Whether the pod network is Canal, as it is unless `cni` says otherwise, or Flannel alone.
fn runs_flannel(settings: &Settings) -> bool {
    let plugins = settings.words("cni");
    plugins.is_empty() || plugins.iter().any(|plugin| plugin == "canal" || plugin == "flannel")
}

/// Newer versions of Flannel exit without this module, which a container cannot load for itself.
async fn require_bridge_netfilter(member: &Member) -> Result<()> {
    if member.node.is_container && member.release.version.line() >= (1, 29) && runs_flannel(&member.settings) {
        ensure!(
            member.node.output(&["test", "-d", "/proc/sys/net/bridge"]).await?.code == 0,
            "RKE2's pod network needs the kernel module br_netfilter; run `sudo modprobe br_netfilter` on the host"
        );
    }
    Ok(())
}

/// The name of the CIS profile that this version accepts. Any other is fatal.
fn profile(version: &Version) -> &'static str {
    match (version.minor, version.patch) {
        (..=24, _) => "cis-1.6",
        (25, ..=14) | (26, ..=9) | (27, ..=6) | (28, ..=1) => "cis-1.23",
        _ => "cis",
    }
}

/// Stand-in images hold other versions, so the static pods prove a hop by their tags.
fn has_its_image_tags(state: &State, member: &Member) -> Answer {
    let version = &member.release.version;
    let tag = format!("{KUBERNETES_IMAGE}{}-", version.without_prerelease().image_tag());
    let on_node = state.objects(kinds::POD).filter(|pod| pod.text("/spec/nodeName") == member.hostname);
    let static_pods: Vec<_> =
        on_node.filter(|pod| pod.text("/spec/containers/0/image").contains(KUBERNETES_IMAGE)).collect();
    let flaw = |pod: &&Value| {
        let mut images = list(&pod["spec"]["containers"]).iter().map(|container| container.text("/image"));
        match images.find(|image| !image.contains(&tag)) {
            Some(image) => Some(format!("{} had {image}, which is no image of {version}", pod.name())),
            None => (!pod.has_condition("Ready")).then(|| format!("{} was not ready", pod.name())),
        }
    };
    match static_pods.iter().find_map(flaw) {
        Some(flaw) => Answer::pending(flaw),
        None if member.role.serves_api() && static_pods.len() < 3 => {
            Answer::pending(format!("{} lacked some of its static pods", member.name()))
        }
        None => Answer::met(""),
    }
}
