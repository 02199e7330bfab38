//! Where k3s and RKE2 publish their releases, and the files of each under their upstream names.

use anyhow::{Context, Result};
use async_trait::async_trait;
use hopcheck_core::base::version::Version;
use hopcheck_core::base::{DistroName, Role};
use regex::Regex;

use super::{Flavour, Rancher, Traits};
use crate::distro::{Definition, Distro, Release, Settings, Site};
use crate::fetch::{Arch, Artifact, Checksum, Form, Store};
use crate::machine::{Footprint, script};

/// One distro of the family.
#[derive(Clone, Copy)]
pub struct Project {
    pub name: DistroName,
    pub flavour: &'static dyn Flavour,
}

/// A release file whose name is `stem` and one of `endings`. A build by commit has its hash between the two.
pub struct Asset {
    pub stem: String,
    pub endings: &'static [&'static str],
}

impl Project {
    /// The installer as it was at this release, so that a run can be repeated.
    pub fn installer(self, release: &Release) -> Artifact {
        self.source_file(&release.reference(), "install.sh")
    }

    pub fn program(self, release: &Release, arch: Arch) -> Artifact {
        self.artifact(release, arch, &self.flavour.program(arch))
    }

    pub fn image_archives(self, release: &Release, settings: &Settings, site: &Site, arch: Arch) -> Vec<Artifact> {
        let assets = self.flavour.image_archives(release, settings, site, arch);
        assets.iter().map(|asset| self.artifact(release, arch, asset)).collect()
    }

    /// A file of the project's source at a tag or a commit.
    fn source_file(self, reference: &str, file: &str) -> Artifact {
        let repository = self.flavour.traits().repository;
        let url = format!("https://raw.githubusercontent.com/{repository}/{}/{file}", reference.replace('+', "%2B"));
        Artifact::single(format!("{}/{reference}", self.name), Form::at(url, Checksum::None))
    }

    fn artifact(self, release: &Release, arch: Arch, Asset { stem, endings }: &Asset) -> Artifact {
        let form = |ending: &&str| match &release.commit {
            Some(commit) => {
                let url = format!("https://{}-ci-builds.s3.amazonaws.com/{stem}-{commit}{ending}", self.name);
                Form::at(url.clone(), Checksum::ListedAt(format!("{url}.sha256sum")))
            }
            None => {
                let tag = release.reference().replace('+', "%2B");
                let page = format!("https://github.com/{}/releases/download/{tag}", self.flavour.traits().repository);
                Form::at(format!("{page}/{stem}{ending}"), Checksum::ListedAt(format!("{page}/sha256sum-{arch}.txt")))
            }
        };
        Artifact {
            folder: format!("{}/{}", self.name, release.reference()),
            forms: endings.iter().map(form).collect(),
            advice: release.commit.as_ref().and(self.flavour.traits().advice_for_commits),
            ..Artifact::default()
        }
    }
}

#[async_trait]
impl Definition for Project {
    fn open(&self, site: Site) -> Result<Box<dyn Distro>> {
        Ok(Box::new(Rancher { project: *self, site }))
    }

    fn footprint(&self, common: Footprint) -> Footprint {
        let name = self.name.as_str();
        let named = [
            format!("/etc/rancher/{name}"),
            format!("/var/lib/rancher/{name}"),
            format!("/usr/local/bin/{name}"),
            format!("/usr/local/bin/{name}-*"),
            format!("/etc/yum.repos.d/rancher-{name}*.repo"),
            format!("/etc/zypp/repos.d/rancher-{name}*.repo"),
        ];
        let shared =
            ["/etc/rancher/node", "/usr/local/bin/kubectl", "/usr/local/bin/crictl", "/run/k3s", "/run/flannel"];
        let units = [Role::Server, Role::Agent].map(|role| self.flavour.layout(role).main_unit());
        let Traits { further_paths, users, .. } = self.flavour.traits();
        Footprint {
            users: users.iter().map(|user| (*user).to_owned()).collect(),
            uninstall: script!("uninstall.sh").command_line(&[name]),
            ..common.and(&named.each_ref().map(String::as_str), &units).and(&shared, &[]).and(further_paths, &[])
        }
    }

    fn channel_url(&self, channel: &str) -> String {
        format!("https://update.{}.io/v1-release/channels/{channel}", self.name)
    }

    /// A channel redirects to its release's page, whose address ends with the tag.
    async fn ask_channel(&self, url: &str, store: &Store) -> Result<String> {
        let page = store.downloader.redirect_target(url).await?;
        Ok(page.rsplit('/').next().unwrap_or_default().replace("%2B", "+"))
    }

    /// A build's version is the Kubernetes version in its source, and the start of its hash.
    async fn version_of_commit(&self, commit: &str, store: &Store) -> Result<Version> {
        let traits = self.flavour.traits();
        let file = traits.version_file;
        let source = std::fs::read_to_string(store.fetch(&self.source_file(commit, file)).await?)?;
        let found = Regex::new(traits.version_pattern)?
            .captures(&source)
            .with_context(|| format!("{file} at {commit} names no Kubernetes version"))?;
        let upstream: Version = found[1].parse().map_err(anyhow::Error::msg)?;
        let facts = self.name.facts();
        let is_bare = facts.last_line_with_bare_commits.is_some_and(|last| upstream.line() <= last);
        let middle = if is_bare { "-dev+".into() } else { format!("+{}", facts.commit_prefix.unwrap_or_default()) };
        format!("{upstream}{middle}{}", &commit[..8]).parse().map_err(anyhow::Error::msg)
    }
}
