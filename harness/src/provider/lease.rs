//! Leases: what lets a later process remove the nodes of one that was killed.
//!
//! A lease is a file that its owner keeps locked. The kernel frees the lock however the owner ends, so a lease
//! that can be locked has no owner. A cluster that is meant to be kept has no lease.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use hopcheck_core::base::ProviderName;
use serde::{Deserialize, Serialize};

use super::{Backend, BackendOptions};

/// What `is_docker` means to the releases that store no provider's name.
const IS_DOCKER: [(bool, ProviderName); 2] = [(true, ProviderName::Docker), (false, ProviderName::Vagrant)];

pub struct Lease {
    cluster: String,
    provider: ProviderName,
    path: PathBuf,
    _lock: File,
}

/// What a lease's file holds.
#[derive(Serialize, Deserialize)]
struct Terms {
    provider: Option<ProviderName>,
    /// Earlier releases know the provider only by this, and share the folder of leases. It is left out for a
    /// provider that they lack, so that they leave such a lease alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    is_docker: Option<bool>,
    /// The cluster can be found only where this leads.
    address: Option<String>,
}

impl Terms {
    fn new(provider: ProviderName, address: Option<String>) -> Self {
        let is_docker = IS_DOCKER.into_iter().find(|(_, name)| *name == provider).map(|(is_docker, _)| is_docker);
        Self { provider: Some(provider), is_docker, address }
    }

    fn provider(&self) -> Option<ProviderName> {
        let implied = IS_DOCKER.into_iter().find(|(is_docker, _)| self.is_docker == Some(*is_docker));
        self.provider.or(implied.map(|(_, name)| name))
    }
}

fn folder() -> Result<PathBuf> {
    Ok(super::state_folder()?.join("leases"))
}

/// The watchdog has none of the run's flags, so a lease must do without them.
fn backend_of(provider: ProviderName) -> Box<dyn Backend> {
    super::backend(provider, &BackendOptions::default())
}

impl Lease {
    /// Takes a cluster's lease. Call it before anything of the cluster exists.
    pub fn take(cluster: &str, provider: ProviderName) -> Result<Self> {
        let folder = folder()?;
        let path = folder.join(cluster);
        let terms = Terms::new(provider, backend_of(provider).address());
        let write_locked = || -> Result<File> {
            std::fs::create_dir_all(&folder)?;
            // It gets its name only once it is locked, so that nobody finds it free.
            let mut draft = tempfile::NamedTempFile::new_in(&folder)?;
            draft.as_file().lock()?;
            draft.write_all(&serde_json::to_vec(&terms)?)?;
            Ok(draft.persist(&path)?)
        };
        let lock = write_locked().with_context(|| format!("cannot write to {}", folder.display()))?;
        Ok(Self { cluster: cluster.to_owned(), provider, path, _lock: lock })
    }

    /// Takes over the lease in this file, if it has no owner and its cluster can be found from here.
    fn take_over(path: PathBuf) -> Option<Self> {
        let cluster = path.file_name()?.to_string_lossy().into_owned();
        let is_draft = cluster.starts_with('.');
        if is_draft {
            return None;
        }
        let lock = File::open(&path).ok()?;
        lock.try_lock().ok()?;
        // Its owner may have released it between the opening and the locking.
        let terms: Terms = serde_json::from_slice(&std::fs::read(&path).ok()?).ok()?;
        let provider = terms.provider()?;
        let is_within_reach = terms.address == backend_of(provider).address();
        is_within_reach.then_some(Self { cluster, provider, path, _lock: lock })
    }

    /// Gives the lease up, because its cluster is gone or is to be kept. A lease that is only dropped leaves its
    /// cluster to be reaped.
    pub fn release(self) {
        let _ = std::fs::remove_file(&self.path);
    }

    /// Removes whatever exists of the cluster, and then the lease.
    pub async fn end(self) -> Result<()> {
        backend_of(self.provider).destroy(&self.cluster).await?;
        self.release();
        Ok(())
    }

    /// Removes the clusters of this user's hopchecks that ended without doing so. Returns the id of each, with
    /// what went wrong if it is still there.
    pub async fn reap() -> Vec<(String, Result<()>)> {
        let Ok(folder) = folder() else { return Vec::new() };
        let paths: Vec<_> = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
        let mut reaped = Vec::new();
        for path in paths {
            if let Some(lease) = Self::take_over(path) {
                reaped.push((lease.cluster.clone(), lease.end().await));
            }
        }
        reaped
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn provider_in(text: &str) -> Option<ProviderName> {
        serde_json::from_str::<Terms>(text).ok()?.provider()
    }

    #[test]
    fn a_lease_of_an_earlier_release_is_read() {
        assert_eq!(provider_in(r#"{"is_docker":true,"address":null}"#), Some(ProviderName::Docker));
        assert_eq!(provider_in(r#"{"is_docker":false,"address":null}"#), Some(ProviderName::Vagrant));
    }

    #[test]
    fn a_lease_still_says_what_an_earlier_release_reads() {
        let written = |provider| serde_json::to_string(&Terms::new(provider, None)).unwrap();
        assert_eq!(written(ProviderName::Docker), r#"{"provider":"docker","is_docker":true,"address":null}"#);
        assert_eq!(written(ProviderName::Vagrant), r#"{"provider":"vagrant","is_docker":false,"address":null}"#);
    }

    #[test]
    fn a_lease_of_an_unknown_provider_is_left_alone() {
        assert_eq!(provider_in(r#"{"provider":"added-later","address":null}"#), None);
        assert_eq!(provider_in(r#"{"address":null}"#), None);
    }
}
