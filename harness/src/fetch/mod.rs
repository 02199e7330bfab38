//! Release files: found in the artifact folder, the cache, conda-forge or the release site, in that order.

pub mod busybox;
mod cache;
pub mod chart;
mod checksums;
mod conda;
mod download;
mod egress;
mod fingerprint;
pub mod image_archive;
mod unpack;

pub use cache::{Cache, sha256_of_file};
pub use checksums::{copy_listed, held_to_list};
pub use download::{Downloader, Rewrite, is_not_found};
pub use egress::Egress;
pub use fingerprint::fingerprint;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use hopcheck_core::base::Used;
use hopcheck_core::base::text::sha256_of_text;
use parking_lot::Mutex;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arch {
    Amd64,
    Arm64,
}

impl Arch {
    pub fn of_this_host() -> Result<Self> {
        Self::from_machine(std::env::consts::ARCH)
    }

    pub fn from_machine(machine: &str) -> Result<Self> {
        match machine {
            "x86_64" | "amd64" => Ok(Self::Amd64),
            "aarch64" | "arm64" => Ok(Self::Arm64),
            other => bail!("nodes run on amd64 and arm64, not on {other}"),
        }
    }
}

impl std::fmt::Display for Arch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(if *self == Self::Amd64 { "amd64" } else { "arm64" })
    }
}

/// A file that a cell needs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Artifact {
    /// Where the file lives in an artifact folder, such as `k3s/v1.21.2+k3s1`.
    pub folder: String,
    /// The forms in which upstream offers it, best first.
    pub forms: Vec<Form>,
    /// The program to take out, when the forms are archives.
    pub member: Option<String>,
    pub conda: Option<CondaPackage>,
    /// What its URL serves can change, so the cache is for `--offline` only.
    pub changes: bool,
    /// What to do instead, where upstream is known to have stopped offering such files.
    pub advice: Option<&'static str>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Form {
    pub name: String,
    pub url: String,
    pub checksum: Checksum,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Checksum {
    /// Upstream publishes none. The cache still notices a file that changes later.
    None,
    Known(String),
    /// The URL of a list of hashes and names, or of a lone hash.
    ListedAt(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct CondaPackage {
    pub name: &'static str,
    pub version: String,
    /// All that hopcheck uses of it, taken out in one pass.
    pub programs: &'static [&'static str],
}

impl Form {
    /// A file that keeps the name it has in its URL.
    pub fn at(url: String, checksum: Checksum) -> Self {
        Self { name: last_segment(&url).to_owned(), url, checksum }
    }
}

fn last_segment(url: &str) -> &str {
    let path = url.split(['?', '#']).next().unwrap_or_default();
    path.rsplit('/').next().filter(|name| !matches!(*name, "" | "." | "..")).unwrap_or("index")
}

impl Artifact {
    pub fn single(folder: String, form: Form) -> Self {
        Self { folder, forms: vec![form], ..Self::default() }
    }

    /// Whatever a URL serves today.
    pub fn web(url: &str) -> Self {
        let folder = format!("web/{}", &sha256_of_text(url)[..16]);
        Self { changes: true, ..Self::single(folder, Form::at(url.to_owned(), Checksum::None)) }
    }

    /// The names under which the wanted file may be stored.
    fn names(&self) -> Vec<&str> {
        match &self.member {
            Some(member) => vec![member],
            None => self.forms.iter().map(|form| form.name.as_str()).collect(),
        }
    }

    /// The file's path in an artifact folder.
    pub fn place(&self) -> String {
        format!("{}/{}", self.folder, self.names()[0])
    }
}

/// Something that `--offline` forbade fetching.
#[derive(Debug, thiserror::Error)]
#[error("{place} ({origin})")]
pub struct Missing {
    /// Its path in an artifact folder, or its name if it is no file.
    pub place: String,
    /// Where it would have come from.
    pub origin: String,
}

pub struct Store {
    pub folder: Option<PathBuf>,
    pub cache: Cache,
    pub downloader: Downloader,
    pub arch: Arch,
    pub offline: bool,
    /// The files that the run has used, by their paths in an artifact folder. A run settles each file once.
    used: Mutex<BTreeMap<String, Used>>,
}

impl Store {
    pub fn new(folder: Option<PathBuf>, cache: &Path, downloader: Downloader, arch: Arch, offline: bool) -> Self {
        let cache = Cache::for_arch(cache, arch);
        Self { folder, cache, downloader, arch, offline, used: Mutex::default() }
    }

    pub fn used(&self) -> BTreeMap<String, Used> {
        self.used.lock().clone()
    }

    /// Notes that the run has used a file, and returns its path.
    pub fn remember(&self, folder: &str, file: Used) -> PathBuf {
        let path = file.path.clone();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        self.used.lock().insert(format!("{folder}/{name}"), file);
        path
    }

    /// The file at this path in the artifact folder, if there is one.
    pub fn in_folder(&self, relative_path: &str) -> Option<PathBuf> {
        Some(self.folder.as_ref()?.join(relative_path)).filter(|path| path.is_file())
    }

    /// Whether the artifact can be had with no download.
    pub async fn holds(&self, artifact: &Artifact) -> Result<bool> {
        for name in artifact.names() {
            if self.in_folder(&format!("{}/{name}", artifact.folder)).is_some()
                || self.cache.get(&artifact.folder, name).await?.is_some()
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub async fn fetch(&self, artifact: &Artifact) -> Result<PathBuf> {
        Ok(self.fetch_with_digest(artifact).await?.path)
    }

    pub async fn fetch_with_digest(&self, artifact: &Artifact) -> Result<Used> {
        let relative_paths = || artifact.names().into_iter().map(|name| format!("{}/{name}", artifact.folder));
        let settled = self.used();
        if let Some(file) = relative_paths().find_map(|path| settled.get(&path)) {
            return Ok(file.clone());
        }
        let file = match relative_paths().find_map(|path| self.in_folder(&path)) {
            Some(path) => verify_in_folder(artifact, path).await?,
            None => self.fetch_into_cache(artifact).await?,
        };
        self.remember(&artifact.folder, file.clone());
        Ok(file)
    }

    /// The packages of one release are in one folder, and are still fetched side by side.
    fn cache_of(&self, artifact: &Artifact) -> Cache {
        artifact.conda.as_ref().map_or_else(|| self.cache.clone(), |package| self.cache.part(package.name))
    }

    async fn fetch_into_cache(&self, artifact: &Artifact) -> Result<Used> {
        let folder = &artifact.folder;
        let local_archive = artifact.forms.iter().find_map(|form| self.in_folder(&format!("{folder}/{}", form.name)));
        let _lock = self.cache_of(artifact).lock(folder).await?;
        if let (Some(archive), Some(member)) = (local_archive, &artifact.member) {
            let archive = verify_in_folder(artifact, archive).await?;
            return take_out(&self.cache_of(artifact), &archive.path, folder, &[member], member).await;
        }
        if self.offline || !artifact.changes {
            for name in artifact.names() {
                if let Some(file) = self.cache.get(folder, name).await? {
                    return Ok(file);
                }
            }
        }
        if self.offline {
            return Err(Missing { place: artifact.place(), origin: artifact.forms[0].url.clone() }.into());
        }
        let mut conda_trouble = String::new();
        if let Some(package) = &artifact.conda {
            match self.fetch_from_conda(artifact, package).await {
                Ok(Some(file)) => return Ok(file),
                Ok(None) => conda_trouble = format!(" (conda-forge has no {} {})", package.name, package.version),
                Err(error) => conda_trouble = format!(" (conda-forge: {error:#})"),
            }
        }
        let advice = artifact.advice.map_or(String::new(), |advice| format!(" ({advice})"));
        let fetched = self.fetch_from_site(artifact).await;
        fetched.with_context(|| format!("cannot get {}{conda_trouble}{advice}", artifact.place()))
    }

    async fn fetch_from_conda(&self, artifact: &Artifact, package: &CondaPackage) -> Result<Option<Used>> {
        let Some(form) = conda::find(self, package).await? else { return Ok(None) };
        let archive = self.download(artifact, &form).await?;
        let file =
            take_out(&self.cache_of(artifact), &archive.path, &artifact.folder, package.programs, artifact.names()[0])
                .await;
        self.cache.remove(&archive.path)?;
        file.map(Some)
    }

    async fn fetch_from_site(&self, artifact: &Artifact) -> Result<Used> {
        let mut forms = artifact.forms.iter().peekable();
        while let Some(form) = forms.next() {
            match (self.download(artifact, form).await, &artifact.member) {
                (Err(error), _) if is_not_found(&error) && forms.peek().is_some() => {}
                (Ok(archive), Some(member)) => {
                    let file =
                        take_out(&self.cache_of(artifact), &archive.path, &artifact.folder, &[member], member).await;
                    self.cache.remove(&archive.path)?;
                    return file;
                }
                (result, _) => return result,
            }
        }
        bail!("it has no download")
    }

    async fn download(&self, artifact: &Artifact, form: &Form) -> Result<Used> {
        let expected = match &form.checksum {
            Checksum::None => None,
            Checksum::Known(hash) => Some(hash.clone()),
            Checksum::ListedAt(url) => {
                let listed = listed_hash(&self.downloader.text(url).await?, &form.name);
                Some(listed.ok_or_else(|| download::NotFound(format!("{url} does not list {}", form.name)))?)
            }
        };
        let (cache, folder) = (self.cache_of(artifact), &artifact.folder);
        let draft = cache.draft(folder)?;
        let sha256 = self.downloader.to_file(&form.url, draft.path(), expected.as_deref()).await?;
        cache.keep(draft, folder, &form.name, sha256)
    }
}

/// Puts these programs of an archive into the cache, and returns the `wanted` one.
pub async fn take_out(cache: &Cache, archive: &Path, folder: &str, programs: &[&str], wanted: &str) -> Result<Used> {
    let archive = archive.to_owned();
    let owned_cache = cache.clone();
    let owned_folder = folder.to_owned();
    let programs: Vec<String> = programs.iter().map(|name| (*name).to_owned()).collect();
    tokio::task::spawn_blocking(move || {
        unpack::programs(&archive, &programs, &owned_cache, &owned_folder)
            .with_context(|| format!("cannot unpack {}", archive.display()))
    })
    .await??;
    cache.get(folder, wanted).await?.with_context(|| format!("the archive holds no {wanted}"))
}

/// Holds a file to upstream's checksum list and to hopcheck's own, if the folder has them.
async fn verify_in_folder(artifact: &Artifact, path: PathBuf) -> Result<Used> {
    let Used { path, sha256 } = held_to_list(path).await?;
    let form = artifact.forms.iter().find(|form| path.ends_with(&form.name));
    let (expected, by) = match form.map(|form| (form, &form.checksum)) {
        Some((form, Checksum::ListedAt(url))) => {
            let list = std::fs::read_to_string(path.with_file_name(last_segment(url))).unwrap_or_default();
            (listed_hash(&list, &form.name), last_segment(url))
        }
        Some((_, Checksum::Known(hash))) => (Some(hash.clone()), "its index"),
        _ => (None, ""),
    };
    if let Some(expected) = expected.filter(|expected| *expected != sha256) {
        bail!("{} has the SHA-256 {sha256}, but {by} says {expected}; copy it again", path.display());
    }
    Ok(Used { path, sha256 })
}

fn listed_hash(list: &str, name: &str) -> Option<String> {
    let lines: Vec<Vec<_>> =
        list.lines().map(|line| line.split_whitespace().collect()).filter(|words: &Vec<_>| !words.is_empty()).collect();
    let names_it =
        |words: &&Vec<&str>| words.get(1).is_some_and(|listed| last_segment(listed.trim_start_matches('*')) == name);
    // A list of one is about its own file, whatever it calls it.
    let line = lines.iter().find(names_it).or(lines.first().filter(|_| lines.len() == 1))?;
    Some(line[0].to_lowercase()).filter(|hash| hash.len() == 64)
}

#[cfg(test)]
mod tests;
