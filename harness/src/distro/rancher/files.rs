//! The release files of k3s and RKE2, under their upstream names.

use hopcheck_core::base::DistroName;
use hopcheck_core::yaml::plain;

use crate::distro::{Release, Settings};
use crate::fetch::{Arch, Artifact, Checksum, Form};

fn repository(distro: DistroName) -> &'static str {
    if distro == DistroName::K3s { "k3s-io/k3s" } else { "rancher/rke2" }
}

pub fn source_url(distro: DistroName, reference: &str, file: &str) -> String {
    format!("https://raw.githubusercontent.com/{}/{}/{file}", repository(distro), reference.replace('+', "%2B"))
}

/// A file called `stem` and one of `endings`. A build by commit has its hash between the two.
fn asset(distro: DistroName, release: &Release, arch: Arch, stem: &str, endings: &[&str]) -> Artifact {
    let form = |ending: &&str| match &release.commit {
        Some(commit) => {
            let url = format!("https://{distro}-ci-builds.s3.amazonaws.com/{stem}-{commit}{ending}");
            Form::at(url.clone(), Checksum::ListedAt(format!("{url}.sha256sum")))
        }
        None => {
            let page = format!(
                "https://github.com/{}/releases/download/{}",
                repository(distro),
                release.reference().replace('+', "%2B")
            );
            Form::at(format!("{page}/{stem}{ending}"), Checksum::ListedAt(format!("{page}/sha256sum-{arch}.txt")))
        }
    };
    Artifact {
        folder: format!("{distro}/{}", release.reference()),
        forms: endings.iter().map(form).collect(),
        ..Artifact::default()
    }
}

/// The installer as it was at this release, so that a run can be repeated.
pub fn installer(distro: DistroName, release: &Release) -> Artifact {
    let reference = release.reference();
    Artifact::single(
        format!("{distro}/{reference}"),
        Form::at(source_url(distro, &reference, "install.sh"), Checksum::None),
    )
}

pub fn program(distro: DistroName, release: &Release, arch: Arch) -> Artifact {
    match (distro, arch) {
        (DistroName::K3s, Arch::Amd64) => asset(distro, release, arch, "k3s", &[""]),
        (DistroName::K3s, Arch::Arm64) => asset(distro, release, arch, "k3s-arm64", &[""]),
        _ => asset(distro, release, arch, &format!("rke2.linux-{arch}"), &[".tar.gz"]),
    }
}

pub fn image_archives(distro: DistroName, release: &Release, settings: &Settings, arch: Arch) -> Vec<Artifact> {
    if distro == DistroName::K3s {
        // k3s reads compressed archives from 1.21 on.
        let endings: &[&str] =
            if release.version.line() >= (1, 21) { &[".tar.zst", ".tar.gz", ".tar"] } else { &[".tar"] };
        return vec![asset(distro, release, arch, &format!("k3s-airgap-images-{arch}"), endings)];
    }
    let archive =
        |part: &str| asset(distro, release, arch, &format!("rke2-images{part}.linux-{arch}"), &[".tar.zst", ".tar.gz"]);
    let chosen =
        settings.config.get("cni").map_or(Vec::new(), |cni| super::config::items(cni).iter().map(plain).collect());
    let plugins: Vec<_> = chosen.iter().flat_map(|list| list.split(',')).map(str::trim).collect();
    if plugins.is_empty() || plugins == ["canal"] || release.commit.is_some() {
        return vec![archive("")];
    }
    ["core"]
        .into_iter()
        .chain(plugins)
        .filter(|part| *part != "none")
        .map(|part| archive(&format!("-{part}")))
        .collect()
}
