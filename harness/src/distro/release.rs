//! Settles what a version, a channel, a commit or a build stands for, once for a whole run.

use std::collections::HashMap;

use anyhow::{Context, Result, bail};
use hopcheck_core::base::DistroName;
use hopcheck_core::base::version::{Version, Wanted};
use hopcheck_core::yaml::{self, Source};
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

use super::{Build, definition};
use crate::fetch::{Missing, Store};

const CHANNELS: &str = "channels";
const STAND_INS: &str = "stand-ins.yaml";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Release {
    pub version: Version,
    pub commit: Option<String>,
    pub build: Option<Build>,
    pub stand_ins: Option<StandIns>,
}

/// `stand-ins.yaml` in a release's artifact folder: its images are not the release's own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StandIns {
    /// The version that the Kubernetes components in those images report, if not the release's.
    pub kubernetes: Option<Version>,
    /// What stands in for what. Reports repeat it.
    pub about: String,
}

impl Release {
    /// The published release of this version.
    pub fn of(version: Version) -> Self {
        Self { version, commit: None, build: None, stand_ins: None }
    }

    /// The release's tag or commit: the name of its folder among artifacts, and of its source in git.
    pub fn reference(&self) -> String {
        let tag = self.build.as_ref().map_or(&self.version, |build| &build.base);
        self.commit.clone().unwrap_or_else(|| tag.to_string())
    }

    /// Whether upstream has published it, and so has packages of it.
    pub fn is_published(&self) -> bool {
        self.commit.is_none() && self.build.is_none()
    }

    /// The version that its kubelet and control plane must report.
    pub fn components(&self) -> &Version {
        self.stand_ins.as_ref().and_then(|declared| declared.kubernetes.as_ref()).unwrap_or(&self.version)
    }
}

/// The releases that a run has settled so far.
#[derive(Default)]
pub struct Releases(Mutex<HashMap<(DistroName, Wanted), Release>>);

impl Releases {
    /// `read_build` is awaited for a file or an image, the first time that it is asked for.
    pub async fn resolve(
        &self,
        distro: DistroName,
        wanted: &Wanted,
        store: &Store,
        read_build: impl Future<Output = Result<Release>>,
    ) -> Result<Release> {
        let mut settled = self.0.lock().await;
        let key = (distro, wanted.clone());
        if let Some(release) = settled.get(&key) {
            return Ok(release.clone());
        }
        let mut release = match wanted {
            Wanted::Exact(version) => Release::of(version.clone()),
            Wanted::Channel(channel) => Release::of(of_channel(distro, channel, store).await?),
            Wanted::Commit(commit) => {
                let version = definition(distro).version_of_commit(commit, store).await?;
                Release { commit: Some(commit.clone()), ..Release::of(version) }
            }
            Wanted::File(_) | Wanted::Image(_) => read_build.await?,
        };
        let of_build = release.build.as_ref().and_then(|build| build.beside(STAND_INS));
        if let Some(path) = of_build.or(store.in_folder(&format!("{distro}/{}/{STAND_INS}", release.reference()))) {
            release.stand_ins = read_stand_ins(&Source::read(&path)?)?;
        }
        if !distro.facts().runs_components_from_images && release.components() != &release.version {
            bail!(
                "stand-ins.yaml of {distro} {} declares `kubernetes`, but only RKE2 runs its components from images; remove that key",
                release.version
            );
        }
        Ok(settled.entry(key).or_insert(release).clone())
    }
}

fn read_stand_ins(source: &Source) -> Result<Option<StandIns>> {
    Ok(source.documents()?.first().map(yaml::read).transpose().map_err(|problem| source.explain(problem))?)
}

/// Finds the version that a channel stands for. The answer is kept as a file, so that an artifact folder can pin it
/// and `--offline` can repeat it.
async fn of_channel(distro: DistroName, channel: &str, store: &Store) -> Result<Version> {
    let definition = definition(distro);
    let folder = format!("{distro}/{CHANNELS}");
    let url = definition.channel_url(channel);
    let parse = |text: &str| {
        text.parse::<Version>()
            .map_err(anyhow::Error::msg)
            .with_context(|| format!("the {distro} channel {channel} names no version"))
    };
    if let Some(pinned) = store.in_folder(&format!("{folder}/{channel}")) {
        return parse(&std::fs::read_to_string(pinned)?);
    }
    let _lock = store.cache.lock(&folder).await?;
    if store.offline {
        let last = store.cache.get(&folder, channel).await?;
        let last = last.ok_or_else(|| Missing { place: format!("{folder}/{channel}"), origin: url })?;
        return parse(&std::fs::read_to_string(store.remember(&folder, last))?);
    }
    let answer = definition.ask_channel(&url, store).await;
    let version = parse(&answer.with_context(|| format!("cannot resolve the {distro} channel {channel}"))?)?;
    store.remember(&folder, store.cache.store(&folder, channel, version.to_string().as_bytes())?);
    Ok(version)
}
