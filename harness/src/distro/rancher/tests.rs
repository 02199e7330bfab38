//! What is generated for releases that CI cannot run, pinned to what upstream's sources say.

use hopcheck_core::base::DistroName;
use serde_json::{Value, json};

use super::*;
use crate::distro::k3s::K3s;
use crate::distro::rke2::Rke2;
use crate::fetch::{Checksum, Downloader, Egress};
use crate::machine::{Duplex, Machine, Process};

fn project(name: DistroName) -> Project {
    Project { name, flavour: if name == DistroName::K3s { &K3s } else { &Rke2 } }
}

fn member(name: &str, distro: DistroName, version: &str, cluster: &str) -> Member {
    Member::example(name, &format!("v{version}+{}1", if distro == DistroName::K3s { "k3s" } else { "rke2r" }), cluster)
}

fn config_of(name: &str, distro: DistroName, version: &str, cluster: &str) -> Value {
    let site = Site {
        is_highly_available: true,
        secrets: crate::distro::Secrets { token: "TOKEN".into(), ..Default::default() },
        ..Site::default()
    };
    let servers = [member("server-1", distro, version, cluster)];
    let rancher = Rancher { project: project(distro), site };
    Value::Object(config::generate(&rancher, &member(name, distro, version, cluster), &servers))
}

fn urls(artifacts: &[Artifact]) -> Vec<&str> {
    artifacts.iter().map(|artifact| artifact.forms[0].url.as_str()).collect()
}

fn minors() -> impl Iterator<Item = (u32, String)> {
    (24..=36).map(|minor| (minor, format!("1.{minor}.1")))
}

/// From each project's install.sh and packaging scripts.
#[test]
fn release_files_have_upstreams_urls() {
    for (_, version) in minors() {
        let k3s = member("server-1", DistroName::K3s, &version, "");
        let rke2 = member("server-1", DistroName::Rke2, &version, "");
        let all = |distro, member: &Member, arch| {
            let programs =
                vec![project(distro).installer(&member.release), project(distro).program(&member.release, arch)];
            [programs, project(distro).image_archives(&member.release, &member.settings, &Site::default(), arch)]
                .concat()
        };
        let page = format!("https://github.com/k3s-io/k3s/releases/download/v{version}%2Bk3s1");
        let installer = format!("https://raw.githubusercontent.com/k3s-io/k3s/v{version}%2Bk3s1/install.sh");
        assert_eq!(
            urls(&all(DistroName::K3s, &k3s, Arch::Amd64)),
            [installer, format!("{page}/k3s"), format!("{page}/k3s-airgap-images-amd64.tar.zst")]
        );
        let on_arm = &all(DistroName::K3s, &k3s, Arch::Arm64)[1].forms[0];
        assert_eq!(
            (&on_arm.url, &on_arm.checksum),
            (&format!("{page}/k3s-arm64"), &Checksum::ListedAt(format!("{page}/sha256sum-arm64.txt")))
        );

        let page = format!("https://github.com/rancher/rke2/releases/download/v{version}%2Brke2r1");
        let installer = format!("https://raw.githubusercontent.com/rancher/rke2/v{version}%2Brke2r1/install.sh");
        let expected =
            [installer, format!("{page}/rke2.linux-amd64.tar.gz"), format!("{page}/rke2-images.linux-amd64.tar.zst")];
        assert_eq!(urls(&all(DistroName::Rke2, &rke2, Arch::Amd64)), expected);
    }
}

#[test]
fn rke2_image_archives_follow_the_cni() {
    for (cni, parts) in [
        ("canal", &[""][..]),
        ("none", &["-core"]),
        ("cilium", &["-core", "-cilium"]),
        ("[multus, calico]", &["-core", "-multus", "-calico"]),
    ] {
        let server = member("server-1", DistroName::Rke2, "1.33.4", &format!("config: {{cni: {cni}}}"));
        let archives =
            project(DistroName::Rke2).image_archives(&server.release, &server.settings, &Site::default(), Arch::Amd64);
        let names: Vec<_> = archives.iter().map(|archive| archive.forms[0].name.clone()).collect();
        assert_eq!(
            names,
            parts.iter().map(|part| format!("rke2-images{part}.linux-amd64.tar.zst")).collect::<Vec<_>>()
        );
    }
}

#[test]
fn builds_by_commit_come_from_the_installers_buckets() {
    let release = Release { commit: Some("HASH".into()), ..Release::of("v1.33.4+k3s-1a2b3c4d".parse().unwrap()) };
    let programs = [DistroName::K3s, DistroName::Rke2].map(|distro| project(distro).program(&release, Arch::Amd64));
    let rke2 = "https://rke2-ci-builds.s3.amazonaws.com/rke2.linux-amd64-HASH.tar.gz";
    assert_eq!(urls(&programs), ["https://k3s-ci-builds.s3.amazonaws.com/k3s-HASH", rke2]);
    assert_eq!(programs[1].forms[0].checksum, Checksum::ListedAt(format!("{rke2}.sha256sum")));
}

/// The last release of each line without `cis`, and the first with it, from RKE2's source at those tags.
#[test]
fn rke2_gets_a_profile_that_its_version_accepts() {
    let table = [
        ("1.24.17", "cis-1.6"),
        ("1.25.14", "cis-1.23"),
        ("1.25.15", "cis"),
        ("1.26.9", "cis-1.23"),
        ("1.26.10", "cis"),
        ("1.27.6", "cis-1.23"),
        ("1.27.7", "cis"),
        ("1.28.1", "cis-1.23"),
        ("1.28.2", "cis"),
    ];
    let later = (29..=36).map(|minor| (format!("1.{minor}.0"), "cis"));
    for (version, profile) in table.into_iter().map(|(version, profile)| (version.to_owned(), profile)).chain(later) {
        assert_eq!(config_of("agent-1", DistroName::Rke2, &version, "cis: true")["profile"], profile, "{version}");
        assert_eq!(config_of("server-1", DistroName::Rke2, &version, "cis: {profile: pinned}")["profile"], "pinned");
        assert_eq!(config_of("server-1", DistroName::Rke2, &version, "cis: false")["profile"], Value::Null);
    }
}

#[test]
fn the_admission_policy_changes_at_1_25() {
    for (minor, version) in minors() {
        let rke2 = config_of("server-1", DistroName::Rke2, &version, "cis: {exempt: [trusted]}");
        assert_eq!(rke2["pod-security-admission-config-file"].is_string(), minor >= 25);
        let k3s = config_of("server-1", DistroName::K3s, &version, "cis: true");
        let expected = match minor {
            24 => "enable-admission-plugins=NodeRestriction,PodSecurityPolicy",
            _ => "admission-control-config-file=/etc/hopcheck/pod-security.yaml",
        };
        assert_eq!((&k3s["kube-apiserver-arg"][0], &k3s["protect-kernel-defaults"]), (&json!(expected), &json!(true)));
    }
}

#[test]
fn nodes_join_the_first_server_and_agents_get_no_server_keys() {
    let cluster = "config: {disable: [x], write-kubeconfig-mode: 0644, kubelet-arg: max-pods=9}\nargs: {kubelet: [--v=4], kube-apiserver: [--v=5]}";
    for (_, version) in minors() {
        for (distro, port) in [(DistroName::K3s, 6443), (DistroName::Rke2, 9345)] {
            let config = |name| config_of(name, distro, &version, cluster);
            let join = json!(format!("https://192.0.2.1:{port}"));
            let agent = json!({
                "token": "TOKEN",
                "node-name": "agent-1",
                "node-ip": "192.0.2.4",
                "server": join,
                "kubelet-arg": ["max-pods=9", "v=4"],
            });
            assert_eq!(config("agent-1"), agent);
            assert_eq!((&config("server-2")["server"], &config("server-2")["cluster-init"]), (&join, &Value::Null));
            let first = config("server-1");
            assert_eq!((first["server"].is_null(), first["cluster-init"] == true), (true, distro == DistroName::K3s));
            assert_eq!(first["kube-apiserver-arg"], json!(["v=5"]));
            // Unquoted, the distro would read this as an octal number.
            assert!(
                to_yaml(&first)
                    .unwrap()
                    .lines()
                    .any(|line| line.replace('\'', "\"") == "write-kubeconfig-mode: \"0644\"")
            );
        }
    }
}

#[test]
fn rke2_gets_the_archive_of_an_ingress_that_its_core_lacks() {
    for (began, version, config, parts) in [
        (33, "1.33.4", "{ingress-controller: traefik}", "-traefik"),
        (35, "1.36.3", "{}", "-ingress-nginx"),
        (35, "1.36.3", "{disable: [rke2-ingress-nginx]}", ""),
        (35, "1.36.3", "{ingress-controller: traefik}", ""),
        (36, "1.36.3", "{}", ""),
        (36, "1.36.3", "{ingress-controller: [traefik, ingress-nginx]}", "-ingress-nginx"),
    ] {
        let agent = member("agent-1", DistroName::Rke2, version, &format!("nodes: {{servers: {{config: {config}}}}}"));
        let site = Site { first_line: Some((1, began)), ..Site::default() };
        let archives = Rke2.image_archives(&agent.release, &agent.settings, &site, Arch::Amd64);
        let others: String = archives[1..].iter().map(|archive| archive.stem.as_str()).collect();
        assert_eq!(others.replace("rke2-images", "").replace(".linux-amd64", ""), parts, "{version} {config}");
    }
}

#[test]
fn rke2_must_run_kube_proxy_unless_its_servers_turn_that_off() {
    let needs_it =
        |cluster| Rke2.programs(&member("agent-1", DistroName::Rke2, "1.33.4", cluster)).contains(&"kube-proxy");
    assert!(needs_it("") && needs_it("config: {disable-kube-proxy: false}"));
    assert!(!needs_it("nodes: {servers: {config: {disable-kube-proxy: true}}}"));
}

#[test]
fn a_server_leaves_out_the_roles_that_it_does_not_have() {
    let cluster = "nodes: {server-1: {roles: etcd}, server-2: {roles: [control-plane, worker]}}";
    let [etcd, api] = ["server-1", "server-2"].map(|name| config_of(name, DistroName::K3s, "1.33.4", cluster));
    assert!(etcd["disable-apiserver"] == true && etcd["cluster-init"] == true && etcd["disable-etcd"].is_null());
    assert_eq!(etcd["node-taint"], json!(["node-role.kubernetes.io/etcd:NoExecute"]));
    assert!(api["disable-etcd"] == true && api["disable-apiserver"].is_null() && api["node-taint"].is_null());
}

#[test]
fn a_kubelet_in_a_container_is_told_to_take_cgroup_v1_from_1_35_on() {
    for (minor, version) in minors() {
        let mut server = member("server-1", DistroName::K3s, &version, "");
        server.node.is_container = true;
        let rancher = Rancher { project: project(DistroName::K3s), site: Site::default() };
        let config = config::generate(&rancher, &server, &[server.clone()]);
        assert_eq!(items(&config["kubelet-arg"]).contains(&json!("fail-cgroupv1=false")), minor >= 35);
    }
}

/// A machine that takes any file, and on which only the installer goes wrong: it exits 1, or cannot be started.
struct BadInstaller {
    starts: bool,
}

#[async_trait]
impl Machine for BadInstaller {
    async fn spawn(&self, argv: Vec<String>) -> Result<Process> {
        let is_installer = argv.iter().any(|word| word.starts_with("install-"));
        anyhow::ensure!(self.starts || !is_installer, "no engine");
        let exit = Box::pin(async move { Ok(i64::from(is_installer)) });
        Ok(Process { stdin: Box::pin(tokio::io::sink()), output: Box::pin(futures::stream::empty()), exit })
    }

    async fn upload(&self, _: Vec<File>) -> Result<()> {
        Ok(())
    }

    async fn connect(&self, _: u16) -> Result<Box<dyn Duplex>> {
        anyhow::bail!("it has no ports")
    }

    async fn is_on(&self) -> Result<bool> {
        Ok(true)
    }

    async fn reboot(&self) -> Result<()> {
        anyhow::bail!("it cannot reboot")
    }
}

#[tokio::test]
async fn only_an_installer_that_ran_and_refused_is_a_finding() {
    for distro in [DistroName::K3s, DistroName::Rke2] {
        let folder = tempfile::tempdir().unwrap();
        let rancher = Rancher { project: project(distro), site: Site::default() };
        let install = async |starts| {
            let downloader = Downloader::new(&Egress::default(), Vec::new(), Default::default()).unwrap();
            let store =
                Store::new(Some(folder.path().into()), &folder.path().join("cache"), downloader, Arch::Amd64, true);
            let mut server = member("server-1", distro, "1.33.4", "");
            server.node.machine = std::sync::Arc::new(BadInstaller { starts });
            rancher.install(&server, &store).await.unwrap_err()
        };
        assert!(matches!(install(true).await, Stop::Broken(_)), "a missing file is no finding");

        let release = member("server-1", distro, "1.33.4", "").release;
        for artifact in [rancher.project.installer(&release), rancher.project.program(&release, Arch::Amd64)] {
            let place = folder.path().join(&artifact.folder);
            std::fs::create_dir_all(&place).unwrap();
            std::fs::write(place.join(&artifact.forms[0].name), "a file").unwrap();
        }
        let (refused, not_run) = (install(true).await, install(false).await);
        assert!(matches!(refused, Stop::Failed(_)) && refused.to_string().contains("it exited 1"), "{refused}");
        assert!(matches!(not_run, Stop::Broken(_)) && not_run.to_string().contains("no engine"), "{not_run}");
    }
}
