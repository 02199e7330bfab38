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

use super::docker::Engine;
use super::vagrant::Project;

pub struct Lease {
    path: PathBuf,
    _lock: File,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Terms {
    is_docker: bool,
    /// The cluster can be found only where this leads.
    address: Option<String>,
}

impl Terms {
    fn here(is_docker: bool) -> Self {
        Self { is_docker, address: std::env::var(if is_docker { "DOCKER_HOST" } else { "LIBVIRT_DEFAULT_URI" }).ok() }
    }
}

fn folder() -> Result<PathBuf> {
    Ok(super::state_folder()?.join("leases"))
}

impl Lease {
    /// Before anything of the cluster exists.
    pub fn take(cluster: &str, provider: ProviderName) -> Result<Self> {
        let folder = folder()?;
        let taken = || -> Result<File> {
            std::fs::create_dir_all(&folder)?;
            // It gets its name only once it is locked, so that nobody finds it free.
            let mut draft = tempfile::NamedTempFile::new_in(&folder)?;
            draft.as_file().lock()?;
            draft.write_all(&serde_json::to_vec(&Terms::here(provider == ProviderName::Docker))?)?;
            Ok(draft.persist(folder.join(cluster))?)
        };
        Ok(Self {
            _lock: taken().with_context(|| format!("cannot write to {}", folder.display()))?,
            path: folder.join(cluster),
        })
    }

    /// The cluster is gone, or is to be kept. A lease that is only dropped leaves its cluster to be reaped.
    pub fn release(self) {
        let _ = std::fs::remove_file(&self.path);
    }

    /// Removes whatever exists of the cluster, and then the lease.
    pub async fn end(self, cluster: &str, is_docker: bool) -> Result<()> {
        if is_docker {
            Engine::connect().await?.destroy(cluster).await?;
        } else if let Some(project) = Project::find(cluster)? {
            project.destroy().await?;
        }
        self.release();
        Ok(())
    }

    /// Removes the clusters of this user's hopchecks that ended without doing so. Returns the id of each, with
    /// what went wrong if it is still there.
    pub async fn reap() -> Vec<(String, Result<()>)> {
        let mut reaped = Vec::new();
        for entry in
            folder().iter().flat_map(|folder| folder.read_dir().into_iter().flatten().flatten()).collect::<Vec<_>>()
        {
            let cluster = entry.file_name().to_string_lossy().into_owned();
            let Some(lock) =
                File::open(entry.path()).ok().filter(|lock| !cluster.starts_with('.') && lock.try_lock().is_ok())
            else {
                continue;
            };
            // Its owner may have released it between the opening and the locking.
            let terms = std::fs::read(entry.path()).ok().and_then(|bytes| serde_json::from_slice::<Terms>(&bytes).ok());
            let Some(terms) = terms.filter(|terms| *terms == Terms::here(terms.is_docker)) else { continue };
            let removed = Self { path: entry.path(), _lock: lock }.end(&cluster, terms.is_docker).await;
            reaped.push((cluster, removed));
        }
        reaped
    }
}
