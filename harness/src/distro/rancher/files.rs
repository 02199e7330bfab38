//! Which files of a release a node needs, where they come from, and how they get onto it.

use std::path::PathBuf;

use anyhow::Result;

use super::{Rancher, STAGE};
use crate::distro::{Distro, Member, RELEASE_IMAGES, Release, Settings, image};
use crate::fetch::{Artifact, Store};
use crate::machine::{File, script};

/// The file that a build has beside it in place of this one of its base release.
fn beside_build(release: &Release, artifact: &Artifact) -> Option<PathBuf> {
    artifact.forms.iter().find_map(|form| release.build.as_ref()?.beside(&form.name))
}

async fn fetch(release: &Release, artifact: &Artifact, store: &Store) -> Result<PathBuf> {
    match beside_build(release, artifact) {
        Some(path) => Ok(path),
        None => store.fetch(artifact).await,
    }
}

impl Rancher {
    /// The files that must be fetched for a node with these settings.
    pub(super) fn downloads(&self, release: &Release, settings: &Settings, store: &Store) -> Vec<Artifact> {
        let mut artifacts = vec![self.project.installer(release)];
        if self.own_program(release, store).is_none() {
            artifacts.push(self.project.program(release, store.arch));
        }
        artifacts.extend(self.image_archives(release, settings, store));
        artifacts.retain(|artifact| beside_build(release, artifact).is_none());
        artifacts
    }

    /// The file of a build that takes the place of the release's program or tarball, if it has one of that kind.
    fn own_program<'a>(&self, release: &'a Release, store: &Store) -> Option<&'a PathBuf> {
        let build = release.build.as_ref()?;
        let is_bare = self.project.flavour.staged_program(store.arch) == self.name();
        if is_bare { Some(&build.program) } else { build.tarball.as_ref() }
    }

    /// Open nodes pull their images, unless an archive is at hand or no registry has them.
    fn image_archives(&self, release: &Release, settings: &Settings, store: &Store) -> Vec<Artifact> {
        let is_in_no_registry = release.commit.is_some() && !self.project.flavour.traits().can_pull_images_of_commits;
        let is_given = |archive: &Artifact| {
            archive.forms.iter().any(|form| store.in_folder(&format!("{}/{}", archive.folder, form.name)).is_some())
                || beside_build(release, archive).is_some()
        };
        let mut archives = self.project.image_archives(release, settings, &self.site, store.arch);
        archives.retain(|archive| self.site.is_isolated || is_in_no_registry || is_given(archive));
        archives
    }

    /// Puts all that the installer needs on the node.
    pub(super) async fn stage_release(&self, member: &Member, store: &Store) -> Result<()> {
        let Member { node, release, .. } = member;
        // Every archive is imported again at each start, and the last release's are in containerd already.
        let folder = self.project.flavour.layout(member.role).image_folder;
        node.script(script!("remove-archives.sh"), &[folder, RELEASE_IMAGES]).await?;
        self.stage_archives(member, store).await?;

        let installer = fetch(release, &self.project.installer(release), store).await?;
        let mut files = vec![
            File::from_host(format!("{STAGE}/install.sh"), installer),
            File::text(format!("{STAGE}/install.env"), self.installer_variables()?),
        ];
        let staged = format!("{STAGE}/{}", self.project.flavour.staged_program(store.arch));
        if let Some(own) = self.own_program(release, store) {
            files.push(File::from_host(staged, own.clone()));
        } else {
            let published = fetch(release, &self.project.program(release, store.arch), store).await?;
            files.push(File::from_host(staged, published));
            let bare = release.build.iter().map(|build| build.program.clone());
            files.extend(bare.map(|program| File::from_host(format!("{STAGE}/{}", self.name()), program)));
        }
        node.upload(files).await
    }

    /// The scenario's `install-env`, for a shell to read. On a command line its values would be recorded.
    fn installer_variables(&self) -> Result<String> {
        let line = |(name, value): (&String, &String)| Ok(format!("export {name}={}\n", shlex::try_quote(value)?));
        self.site.install_env.iter().map(line).collect()
    }

    /// Puts the release's images where the distro loads them from as it starts.
    pub(super) async fn stage_archives(&self, member: &Member, store: &Store) -> Result<()> {
        let folder = self.project.flavour.layout(member.role).image_folder;
        let prefix = format!("{folder}/{RELEASE_IMAGES}{}", member.release.version.image_tag());
        for archive in self.image_archives(&member.release, &member.settings, store) {
            let source = fetch(&member.release, &archive, store).await?;
            let target = format!("{prefix}-{}", source.file_name().unwrap_or_default().display());
            member.node.upload(vec![File::from_host(target, source)]).await?;
        }
        Ok(())
    }

    /// Loads the release's images into the containerd that runs on the member.
    pub(super) async fn import_archives(&self, member: &Member, store: &Store) -> Result<()> {
        for archive in self.image_archives(&member.release, &member.settings, store) {
            let archive = fetch(&member.release, &archive, store).await?;
            image::import(&member.node, &self.import_command(), &archive).await?;
        }
        Ok(())
    }
}
