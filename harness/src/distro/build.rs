//! The build under test: a distro's program that no release has, from a file or an image.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use hopcheck_core::base::text::clipped;
use hopcheck_core::base::version::{Version, Wanted};
use hopcheck_core::base::{DistroName, Used};

use super::Release;
use crate::fetch::{Store, sha256_of_file, take_out};

const CACHE_FOLDER: &str = "builds";

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Build {
    /// The distro's program.
    pub program: PathBuf,
    /// The tarball that the program came in, if it came in one.
    pub tarball: Option<PathBuf>,
    /// The image that the program came in, if it came in one.
    pub image: Option<String>,
    /// The SHA-256 of the file that the scenario names, or of the program in its image.
    pub digest: String,
    /// The release that lends the installer and the images that do not lie beside the build.
    pub base: Version,
    /// The folder of the file that the scenario names.
    folder: Option<PathBuf>,
}

impl Build {
    /// The file of this name that lies beside the build, if there is one.
    pub fn beside(&self, name: &str) -> Option<PathBuf> {
        Some(self.folder.as_ref()?.join(name)).filter(|path| path.is_file())
    }
}

/// What a container engine does for a build.
#[async_trait]
pub trait Sandbox: Sync {
    /// Copies one file of an image into the cache.
    async fn file_of_image(&self, image: &str, path: &str) -> Result<Used>;

    /// Runs a program under the first word of `command` as its name, and returns all that it printed.
    async fn output_of(&self, program: &Path, command: &[&str]) -> Result<String>;
}

/// Finds the program of a build, and asks it for its version.
pub async fn read(distro: DistroName, wanted: &Wanted, sandbox: &dyn Sandbox, store: &Store) -> Result<Release> {
    let name = distro.as_str();
    let (program, digest, file, image) = match wanted {
        Wanted::Image(image) => {
            let program = sandbox.file_of_image(image, &format!("/opt/{name}")).await?;
            (program.path, program.sha256, None, Some(image.clone()))
        }
        Wanted::File(path) => {
            let path = Path::new(path);
            let digest = sha256_of_file(path).await.with_context(|| format!("cannot read {}", path.display()))?;
            let program = if is_tarball(path) {
                let folder = format!("{CACHE_FOLDER}/{digest}");
                let _lock = store.cache.lock(&folder).await?;
                take_out(&store.cache, path, &folder, &[name], name).await.with_context(|| wanted.to_string())?.path
            } else {
                path.to_owned()
            };
            (program, digest, Some(path), None)
        }
        _ => bail!("{wanted} is no build"),
    };
    let said = sandbox.output_of(&program, &[name, "--version"]).await?;
    let version = version_in(&said, name).with_context(|| {
        format!(
            "the {wanted} is no build of {name} for {}: asked for its version, it said `{}`",
            store.arch,
            clipped(said.trim(), 200)
        )
    })?;
    let build = Build {
        program,
        tarball: file.filter(|path| is_tarball(path)).map(Path::to_owned),
        image,
        digest,
        base: base_of(&version, distro)?,
        folder: file.and_then(Path::parent).map(Path::to_owned),
    };
    Ok(Release { build: Some(build), ..Release::of(version) })
}

fn is_tarball(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "gz" || ending == "tgz")
}

/// Reads a line such as `k3s version v1.33.4+k3s1 (1a2b3c4d)`.
fn version_in(said: &str, program: &str) -> Option<Version> {
    let rest = said.lines().find_map(|line| line.strip_prefix(&format!("{program} version ")))?;
    rest.split(' ').next()?.parse().ok()
}

/// The release whose version the build reports, or else the first release of its Kubernetes version.
fn base_of(version: &Version, distro: DistroName) -> Result<Version> {
    let revision = distro.facts().revision.unwrap_or_default();
    let number = version.build().and_then(|build| build.strip_prefix(revision));
    if number.is_some_and(|number| number.parse::<u32>().is_ok()) {
        return Ok(version.clone());
    }
    format!("{}+{revision}1", version.upstream()).parse().map_err(anyhow::Error::msg)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_build_borrows_from_the_release_nearest_to_it() {
        for (distro, reported, base) in [
            (DistroName::K3s, "v1.33.4+k3s2", "v1.33.4+k3s2"),
            (DistroName::K3s, "v1.33.4+k3s-12345678", "v1.33.4+k3s1"),
            (DistroName::K3s, "v1.33.4+k3s-1a2b3c4d-dirty", "v1.33.4+k3s1"),
            (DistroName::Rke2, "v1.33.4+dev.1a2b3c4d.dirty", "v1.33.4+rke2r1"),
            (DistroName::Rke2, "v1.24.9-dev+1a2b3c4d", "v1.24.9+rke2r1"),
        ] {
            let said = format!("{distro} version {reported} (1a2b3c4d)\ngo version go1.24.4\n");
            let version = version_in(&said, distro.as_str()).unwrap();
            assert_eq!(
                (version.to_string(), base_of(&version, distro).unwrap().to_string()),
                (reported.into(), base.into())
            );
        }
        assert_eq!(version_in("rke2 version v1.33.4+rke2r1 (1a2b3c4d)", "k3s"), None);
    }
}
