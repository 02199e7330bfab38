//! The cache on disk. A file appears whole or not at all, and one that has changed since is not served.

use std::fs::{self, File, TryLockError};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use hopcheck_core::base::Used;
use hopcheck_core::base::text::hex;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

#[derive(Clone)]
pub struct Cache {
    root: PathBuf,
    /// This is in the names of its locks and its drafts. It is empty for the whole cache.
    part: String,
}

/// A receipt lies beside each file. While size and time match, the file is not hashed again.
#[derive(Serialize, Deserialize, PartialEq)]
struct Receipt {
    sha256: String,
    size: u64,
    modified: SystemTime,
}

impl Receipt {
    fn of(path: &Path, sha256: String) -> std::io::Result<Self> {
        let metadata = fs::metadata(path)?;
        Ok(Self { sha256, size: metadata.len(), modified: metadata.modified()? })
    }

    fn beside(path: &Path) -> PathBuf {
        path.with_added_extension("receipt")
    }

    fn write(&self, path: &Path, draft_prefix: &str) -> Result<()> {
        let mut draft =
            NamedTempFile::with_prefix_in(draft_prefix, path.parent().context("a cache path has a folder")?)?;
        serde_json::to_writer(&mut draft, self)?;
        draft.persist(Self::beside(path))?;
        Ok(())
    }
}

impl Cache {
    pub fn new(root: PathBuf) -> Self {
        Self { root, part: String::new() }
    }

    pub fn for_arch(root: &Path, arch: super::Arch) -> Self {
        Self::new(root.join(arch.to_string()))
    }

    /// The same cache, for files that nothing else writes. It locks a folder against only the same part.
    pub fn part(&self, name: &str) -> Self {
        Self { root: self.root.clone(), part: format!(".{name}") }
    }

    fn draft_prefix(&self) -> String {
        format!("{}.draft-", self.part)
    }

    pub fn path(&self, folder: &str) -> PathBuf {
        self.root.join(folder)
    }

    fn made(&self, folder: &str) -> Result<PathBuf> {
        let path = self.path(folder);
        fs::create_dir_all(&path)
            .with_context(|| format!("cannot write to the cache at {}; choose another with --cache", path.display()))?;
        Ok(path)
    }

    /// Holds a folder against other tasks and processes until dropped.
    pub async fn lock(&self, folder: &str) -> Result<File> {
        let path = self.made(folder)?;
        let lock = File::create(path.join(format!("{}.lock", self.part)))
            .with_context(|| format!("cannot lock {}", path.display()))?;
        // Polled, since a blocking wait could not be interrupted.
        while let Err(error) = lock.try_lock() {
            match error {
                TryLockError::WouldBlock => tokio::time::sleep(Duration::from_millis(50)).await,
                TryLockError::Error(error) => {
                    return Err(error).with_context(|| format!("cannot lock {}", path.display()));
                }
            }
        }
        // With the lock held, any draft was left by a process that was killed.
        for entry in fs::read_dir(&path)?.flatten() {
            if entry.file_name().to_string_lossy().starts_with(&self.draft_prefix()) {
                fs::remove_file(entry.path())?;
            }
        }
        Ok(lock)
    }

    pub async fn get(&self, folder: &str, name: &str) -> Result<Option<Used>> {
        let path = self.path(folder).join(name);
        let receipt =
            fs::read(Receipt::beside(&path)).ok().and_then(|bytes| serde_json::from_slice::<Receipt>(&bytes).ok());
        let Some(receipt) = receipt else { return Ok(None) };
        let Ok(now) = Receipt::of(&path, receipt.sha256.clone()) else { return Ok(None) };
        if now != receipt {
            if sha256_of_file(&path).await? != receipt.sha256 {
                return Ok(None);
            }
            now.write(&path, &self.draft_prefix())?;
        }
        Ok(Some(Used { path, sha256: receipt.sha256 }))
    }

    /// Makes a file to fill and then `keep`. Hold the folder's lock meanwhile.
    pub fn draft(&self, folder: &str) -> Result<NamedTempFile> {
        Ok(NamedTempFile::with_prefix_in(self.draft_prefix(), self.made(folder)?)?)
    }

    pub fn keep(&self, draft: NamedTempFile, folder: &str, name: &str, sha256: String) -> Result<Used> {
        let path = self.path(folder).join(name);
        draft.as_file().sync_all()?;
        draft.persist(&path)?;
        Receipt::of(&path, sha256.clone())?.write(&path, &self.draft_prefix())?;
        Ok(Used { path, sha256 })
    }

    pub fn store(&self, folder: &str, name: &str, content: impl Read) -> Result<Used> {
        let mut draft = self.draft(folder)?;
        let sha256 = copy_hashing(content, &mut draft)?;
        self.keep(draft, folder, name, sha256)
    }

    pub fn remove(&self, path: &Path) -> Result<()> {
        fs::remove_file(Receipt::beside(path))?;
        Ok(fs::remove_file(path)?)
    }
}

fn copy_hashing(mut from: impl Read, to: &mut impl Write) -> std::io::Result<String> {
    let mut hasher = Sha256::new();
    let mut buffer = vec![0; 1 << 18];
    loop {
        let length = from.read(&mut buffer)?;
        if length == 0 {
            return Ok(hex(hasher));
        }
        hasher.update(&buffer[..length]);
        to.write_all(&buffer[..length])?;
    }
}

pub async fn sha256_of_file(path: &Path) -> Result<String> {
    let owned = path.to_owned();
    let hash = tokio::task::spawn_blocking(move || copy_hashing(File::open(owned)?, &mut std::io::sink())).await?;
    hash.with_context(|| format!("cannot read {}", path.display()))
}
