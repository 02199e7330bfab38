//! Settles what a version, a channel or a commit stands for, once for a whole run.

use std::collections::HashMap;

use anyhow::{Context, Result, bail};
use hopcheck_core::base::DistroName;
use hopcheck_core::base::version::{Version, Wanted};
use hopcheck_core::yaml::{self, Source};
use regex::Regex;
use serde::Deserialize;
use tokio::sync::Mutex;

use crate::fetch::{Artifact, Checksum, Form, Missing, Store};

const CHANNELS: &str = "channels";

#[derive(Clone, Debug, PartialEq)]
pub struct Release {
    pub version: Version,
    pub commit: Option<String>,
    pub stand_ins: Option<StandIns>,
}

/// `stand-ins.yaml` in a release's artifact folder: its images are not the release's own.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StandIns {
    /// The version that the Kubernetes components in those images report, if not the release's.
    pub kubernetes: Option<Version>,
    /// What stands in for what. Reports repeat it.
    pub about: String,
}

impl Release {
    /// Its tag or commit: the name of its folder among artifacts, and of its source in git.
    pub fn reference(&self) -> String {
        self.commit.clone().unwrap_or_else(|| self.version.to_string())
    }

    /// The version that its kubelet and control plane must report.
    pub fn components(&self) -> &Version {
        self.stand_ins.as_ref().and_then(|declared| declared.kubernetes.as_ref()).unwrap_or(&self.version)
    }
}

#[derive(Default)]
pub struct Releases(Mutex<HashMap<(DistroName, Wanted), Release>>);

impl Releases {
    pub async fn resolve(&self, distro: DistroName, wanted: &Wanted, store: &Store) -> Result<Release> {
        let mut settled = self.0.lock().await;
        let key = (distro, wanted.clone());
        if let Some(release) = settled.get(&key) {
            return Ok(release.clone());
        }
        let (version, commit) = match wanted {
            Wanted::Exact(version) => (version.clone(), None),
            Wanted::Channel(channel) => (of_channel(distro, channel, store).await?, None),
            Wanted::Commit(commit) => (of_commit(distro, commit, store).await?, Some(commit.clone())),
        };
        let mut release = Release { version, commit, stand_ins: None };
        if let Some(path) = store.in_folder(&format!("{distro}/{}/stand-ins.yaml", release.reference())) {
            release.stand_ins = read_stand_ins(&Source::read(&path)?)?;
        }
        if distro != DistroName::Rke2 && release.components() != &release.version {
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

pub fn channel_url(distro: DistroName, channel: &str) -> String {
    match (distro, channel) {
        (DistroName::Kubernetes, "stable" | "latest") => "https://dl.k8s.io/release/stable.txt".into(),
        (DistroName::Kubernetes, "testing") => "https://dl.k8s.io/release/latest.txt".into(),
        (DistroName::Kubernetes, line) => {
            format!("https://dl.k8s.io/release/stable-{}.txt", line.trim_start_matches('v'))
        }
        _ => format!("https://update.{distro}.io/v1-release/channels/{channel}"),
    }
}

/// The answer is kept as a file, so that an artifact folder can pin it and `--offline` can repeat it.
async fn of_channel(distro: DistroName, channel: &str, store: &Store) -> Result<Version> {
    let (folder, url) = (format!("{distro}/{CHANNELS}"), channel_url(distro, channel));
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
    let answer = match distro {
        DistroName::Kubernetes => store.downloader.text(&url).await,
        _ => store
            .downloader
            .redirect_target(&url)
            .await
            .map(|page| page.rsplit('/').next().unwrap_or_default().replace("%2B", "+")),
    };
    let version = parse(&answer.with_context(|| format!("cannot resolve the {distro} channel {channel}"))?)?;
    store.remember(&folder, store.cache.store(&folder, channel, version.to_string().as_bytes())?);
    Ok(version)
}

/// A build's version is the Kubernetes version in its source, and the start of its hash.
async fn of_commit(distro: DistroName, commit: &str, store: &Store) -> Result<Version> {
    let (file, pattern, build) = match distro {
        DistroName::K3s => ("go.mod", r"k8s\.io/kubernetes => \S+ (v\d+\.\d+\.\d+)", "k3s-"),
        _ => ("scripts/version.sh", r"KUBERNETES_VERSION:-(v\d+\.\d+\.\d+)", "dev."),
    };
    let source = Form::at(super::rancher::source_url(distro, commit, file), Checksum::None);
    let source = std::fs::read_to_string(store.fetch(&Artifact::single(format!("{distro}/{commit}"), source)).await?)?;
    let found = Regex::new(pattern)?
        .captures(&source)
        .with_context(|| format!("{file} at {commit} names no Kubernetes version"))?;
    format!("{}+{build}{}", &found[1], &commit[..8]).parse().map_err(anyhow::Error::msg)
}
