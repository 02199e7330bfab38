//! The programs of the upstream distro, and where each comes from.

use hopcheck_core::base::Role;
use hopcheck_core::base::version::Version;

use crate::distro::Tool;
use crate::fetch::{Arch, Artifact, Checksum, CondaPackage, Form};
use crate::machine::File;

/// This etcd serves every Kubernetes from 1.20 to 1.34, so a hop never has to change it.
const ETCD: &str = "3.4.16";
const COREDNS: &str = "1.8.4";
/// crictl speaks only to containerd, which no hop changes.
const CRICTL: &str = "1.33.0";

/// The programs of this version that a node of this role runs.
pub fn of_release(version: &Version, role: Role, arch: Arch) -> Vec<Artifact> {
    let packages: &[(&'static str, &'static [&'static str])] = &[
        ("kubernetes-node", &["kubelet", "kube-proxy"]),
        ("kubernetes-server", &["kube-apiserver", "kube-controller-manager", "kube-scheduler"]),
        ("kubernetes-client", &["kubectl"]),
    ];
    let mut artifacts = Vec::new();
    for (name, programs) in &packages[..if role.serves_api() { 3 } else { 1 }] {
        for program in *programs {
            let url = format!("https://dl.k8s.io/release/{version}/bin/linux/{arch}/{program}");
            let form = Form::at(url.clone(), Checksum::ListedAt(format!("{url}.sha256")));
            let conda = CondaPackage { name, version: version.to_string()[1..].to_owned(), programs };
            artifacts.push(Artifact { conda: Some(conda), ..Artifact::single(format!("kubernetes/{version}"), form) });
        }
    }
    artifacts
}

/// The programs that stay the same across hops.
pub fn of_every_release(role: Role, arch: Arch) -> Vec<Artifact> {
    let from_archive = |name: &'static str, version: &str, programs: &'static [&'static str], form: Form| {
        let conda = CondaPackage { name, version: version.to_owned(), programs };
        let archive = Artifact { conda: Some(conda), ..Artifact::single(format!("{name}/v{version}"), form) };
        programs.iter().map(move |program| Artifact { member: Some((*program).to_owned()), ..archive.clone() })
    };
    let coredns =
        format!("https://github.com/coredns/coredns/releases/download/v{COREDNS}/coredns_{COREDNS}_linux_{arch}.tgz");
    let coredns = Form::at(coredns.clone(), Checksum::ListedAt(format!("{coredns}.sha256")));
    let mut artifacts: Vec<_> = from_archive("coredns", COREDNS, &["coredns"], coredns).collect();
    if role.holds_data() {
        let release = format!("https://github.com/etcd-io/etcd/releases/download/v{ETCD}");
        let etcd = Form::at(
            format!("{release}/etcd-v{ETCD}-linux-{arch}.tar.gz"),
            Checksum::ListedAt(format!("{release}/SHA256SUMS")),
        );
        artifacts.extend(from_archive("etcd", ETCD, &["etcd", "etcdctl"], etcd));
    }
    artifacts
}

pub fn crictl(arch: Arch) -> Tool {
    let release = format!("https://github.com/kubernetes-sigs/cri-tools/releases/download/v{CRICTL}");
    let url = format!("{release}/crictl-v{CRICTL}-linux-{arch}.tar.gz");
    let form = Form::at(url.clone(), Checksum::ListedAt(format!("{url}.sha256")));
    let program = Artifact { member: Some("crictl".into()), ..Artifact::single(format!("crictl/v{CRICTL}"), form) };
    let settings = File::text("/etc/crictl.yaml", "runtime-endpoint: unix:///run/containerd/containerd.sock\n");
    Tool { name: "crictl", program, settings: vec![settings.public()] }
}
