//! The one namespace that hopcheck makes in an external cluster, and its removal however the run ends.
//!
//! Like a cluster, it has a lease: a file that its owner keeps locked, and by which a later process removes it.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use hopcheck_core::base::labels::OWN_LABEL;
use hopcheck_core::base::object::Object;
use hopcheck_core::history::Redactor;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::timeout;

use super::POLL;
use crate::api::{Api, ApiError, KubeContext, Resource};
use crate::provider::state_folder;

const LABEL_VALUE: &str = "namespace";
/// How long the API has to take the deletion, and then to finish it.
const DELETION_DEADLINE: Duration = Duration::from_secs(15);
const REMOVAL_DEADLINE: Duration = Duration::from_secs(60);
/// A cluster that has not answered for this long is taken to be gone, so that no later command waits for it.
const LEASE_LIFE: Duration = Duration::from_secs(24 * 3600);

pub struct OwnNamespace {
    pub name: String,
    made: OnceLock<(Api, Lease)>,
}

struct Lease {
    path: PathBuf,
    _lock: File,
}

/// What a lease's file holds. It has no credential.
#[derive(Serialize, Deserialize)]
struct Terms {
    context: KubeContext,
    address: String,
}

fn folder() -> Result<PathBuf> {
    Ok(state_folder()?.join("namespaces"))
}

fn namespaces() -> Resource {
    Resource::built_in("v1", "Namespace")
}

impl OwnNamespace {
    /// Names the namespace, and does not make it yet.
    pub fn named_after(id: &str) -> Self {
        Self { name: format!("hopcheck-{id}"), made: OnceLock::new() }
    }

    pub(super) async fn create(&self, api: &Api, context: &KubeContext, address: &str) -> Result<()> {
        let lease = Lease::take(&self.name, &Terms { context: context.clone(), address: address.to_owned() })?;
        let (_, lease) = self.made.get_or_init(|| (api.clone(), lease));
        let namespace = json!({"metadata": {"name": self.name, "labels": {OWN_LABEL: LABEL_VALUE}}});
        let made = api.try_post(&namespaces().path(None), &namespace).await;
        if matches!(made, Err(ApiError::Refused { code: ..500, .. })) {
            lease.release();
        }
        made.map(drop)
            .context("cannot make a namespace for probes; grant the role hopcheck-probes, or do without probes")
    }

    /// Removes the namespace if it was made, and waits until it is gone.
    pub async fn remove(self) -> Result<()> {
        let Some((api, lease)) = self.made.into_inner().filter(|(_, lease)| lease.path.exists()) else { return Ok(()) };
        let name = &self.name;
        delete(&api, name).await.with_context(|| {
            format!(
                "cannot remove the namespace {name}; hopcheck tries again in the background, and when it next starts"
            )
        })?;
        lease.release();
        let gone = async {
            while api.get(&namespaces().object_path(None, name)).await.is_ok() {
                tokio::time::sleep(4 * POLL).await;
            }
        };
        if timeout(REMOVAL_DEADLINE, gone).await.is_err() {
            tracing::warn!("the namespace {name} is deleted, and the cluster has not finished removing it");
        }
        Ok(())
    }

    /// Deletes the namespaces of this user's hopchecks that ended without doing so. Returns the name of each, with
    /// what went wrong if it is still there.
    pub async fn reap(redactor: &Arc<Redactor>) -> Vec<(String, Result<()>)> {
        let entries = folder().into_iter().flat_map(|folder| folder.read_dir()).flatten().flatten();
        let leases: Vec<_> = entries.filter_map(|entry| Lease::take_over(entry.path())).collect();
        let mut reaped = Vec::new();
        for (lease, name, terms) in leases {
            let age = lease.path.metadata().and_then(|file| file.modified()).ok().and_then(|time| time.elapsed().ok());
            let is_last_try = age.is_some_and(|age| age > LEASE_LIFE) || !terms.context.file.exists();
            let deleted = async {
                let (api, address) = Api::external(terms.context, redactor.clone()).await?;
                ensure!(address == terms.address, "its context now leads to another cluster");
                delete(&api, &name).await
            };
            let deleted = deleted.await.map_err(|error| {
                anyhow!("{error:#}; run `kubectl delete namespace {name}` on the cluster at {}", terms.address)
            });
            if deleted.is_ok() || is_last_try {
                lease.release();
            }
            reaped.push((name, deleted));
        }
        reaped
    }
}

/// Deletes the namespace, unless it is gone or lacks hopcheck's label.
async fn delete(api: &Api, name: &str) -> Result<()> {
    let path = namespaces().object_path(None, name);
    let deleting = async {
        let namespace = api.get(&path).await?;
        if namespace.label(OWN_LABEL) == Some(LABEL_VALUE) && !namespace.is_terminating() {
            api.delete(&path).await?;
        }
        Ok::<_, ApiError>(())
    };
    match timeout(DELETION_DEADLINE, deleting).await.map_err(|_| anyhow!("the API does not answer"))? {
        Err(error) if error.code() != Some(404) => Err(error.into()),
        _ => Ok(()),
    }
}

impl Lease {
    fn take(name: &str, terms: &Terms) -> Result<Self> {
        let folder = folder()?;
        let path = folder.join(name);
        let write_locked = || -> Result<File> {
            std::fs::create_dir_all(&folder)?;
            // It gets its name only once it is locked, so that nobody finds it free.
            let mut draft = tempfile::NamedTempFile::new_in(&folder)?;
            draft.as_file().lock()?;
            draft.write_all(&serde_json::to_vec(terms)?)?;
            Ok(draft.persist(&path)?)
        };
        let lock = write_locked().with_context(|| format!("cannot write to {}", folder.display()))?;
        Ok(Self { path, _lock: lock })
    }

    /// Takes over the lease in this file if it has no owner, and returns it with its namespace and its terms.
    fn take_over(path: PathBuf) -> Option<(Self, String, Terms)> {
        let name = path.file_name()?.to_str().filter(|name| !name.starts_with('.'))?.to_owned();
        let lock = File::open(&path).ok()?;
        lock.try_lock().ok()?;
        let terms = serde_json::from_slice(&std::fs::read(&path).ok()?).ok()?;
        Some((Self { path, _lock: lock }, name, terms))
    }

    fn release(&self) {
        let _ = std::fs::remove_file(&self.path);
    }
}
