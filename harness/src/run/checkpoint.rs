//! Checkpoints in the cache, each named by a digest of everything that went into it.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::SystemTime;

use anyhow::{Result, bail};
use hopcheck_core::base::ProviderName;
use hopcheck_core::base::text::sha256_of_text;
use hopcheck_core::scenario::Cell;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{gather, hosting, needs};
use crate::distro::{Secrets, cis};
use crate::environment::Environment;
use crate::fetch::Cache;
use crate::provider::CheckpointLocation;
use crate::provider::docker::Engine;
use crate::provider::vagrant::{self, Hypervisor};
use crate::step;

pub const FOLDER: &str = "checkpoints";
/// Written last, so that a checkpoint that has it is whole.
const SAVED_FILE: &str = "saved.json";
/// A larger file is known by its size and its time.
const LARGEST_FILE_READ: u64 = 16 << 20;

pub struct Checkpoint {
    pub location: CheckpointLocation,
    /// The cell with just the steps before it, and with just those after.
    pub before: Cell,
    pub after: Cell,
}

#[derive(Serialize, Deserialize)]
pub struct Saved {
    /// The cell that built it.
    pub cell: String,
    pub secrets: Secrets,
    pub ready_pods: Vec<String>,
}

fn fingerprint(path: &Path) -> Result<Value> {
    let found = path.metadata()?;
    if found.is_dir() {
        let entries = path.read_dir()?.map(|entry| {
            let entry = entry?;
            Ok((entry.file_name().display().to_string(), fingerprint(&entry.path())?))
        });
        return Ok(json!(entries.collect::<Result<std::collections::BTreeMap<_, _>>>()?));
    }
    Ok(if found.len() > LARGEST_FILE_READ {
        json!([found.len(), found.modified()?])
    } else {
        sha256_of_text(std::fs::read(path)?).into()
    })
}

/// What the steps read from files and URLs.
async fn inputs(cell: &Cell, environment: &Environment, uses_psp: bool) -> Result<Vec<Value>> {
    let mut inputs = Vec::new();
    for action in cell.actions() {
        inputs.extend(step::load(cell, environment, &action.manifests().cloned().collect::<Vec<_>>()).await?);
        if action.controller().is_some() {
            inputs.extend(step::controller_manifests(cell, environment, action.controller()).await?);
        }
        for values in action.values() {
            inputs.push(sha256_of_text(step::helm_values(cell, environment, values).await?).into());
        }
        for chart in needs::charts_of(action, uses_psp).into_iter().flatten() {
            inputs.push(fingerprint(&chart.fetch(cell, &environment.store, &environment.egress).await?)?);
        }
    }
    Ok(inputs)
}

impl Checkpoint {
    /// `place` is how many of the file's steps are before it.
    pub async fn of(cell: &Cell, place: usize, environment: &Environment) -> Result<Self> {
        let has_vms = cell.scenario.cluster.provider == ProviderName::Vagrant;
        if has_vms && Hypervisor::find() != Ok(Hypervisor::Libvirt) {
            bail!("VMs are saved only on libvirt");
        }
        let (needs, (before, after)) =
            (gather(cell, environment, &|doing| environment.console.progress(doing)).await?, cell.divided_at(place));
        let (release, store, resolved) = (&needs.releases[0].1, &environment.store, cell.resolved());
        let mut files = Vec::new();
        for artifact in &needs.first_files {
            files.push(store.fetch_with_digest(artifact).await?.sha256);
        }
        let system = match vagrant::box_folder(&needs.node_image).filter(|_| has_vms) {
            Some(folder) => json!([
                fingerprint(&folder)?,
                hosting::is_emulated(cell, environment),
                std::env::var("LIBVIRT_DEFAULT_URI").ok()
            ]),
            None => {
                json!([environment.engine()?.image_id(&needs.node_image).await?, std::env::var("DOCKER_HOST").ok()])
            }
        };
        let (site, egress) = (&needs.site, &environment.egress);
        let makings = json!({
            "hopcheck": fingerprint(&std::env::current_exe()?)?,
            "system": system,
            "time_scale": hosting::time_scale(cell, environment).0,
            "cluster": [resolved["cluster"], release.version, files],
            "site": [site.is_isolated, site.is_highly_available, needs.supplies.needs_python],
            "images": needs.supplies.image_archives.iter().map(|path| fingerprint(path)).collect::<Result<Vec<_>>>()?,
            "egress": (!site.is_isolated).then(|| json!([egress.proxy, egress.no_proxy, egress.ca, egress.dns])),
            "mirrors": environment.mirrors.iter().map(|mirror| &mirror.host).collect::<Vec<_>>(),
            "steps": hopcheck_core::base::object::list(&resolved["steps"])[..before.steps().count()],
            "inputs": inputs(&before, environment, cis::uses_psp(&release.version)).await?,
        });
        Ok(Self { location: location(&store.cache, &sha256_of_text(makings.to_string())[..12]), before, after })
    }

    /// Whoever holds this lock of the cache may build or remove it.
    pub fn lock_name(&self) -> String {
        lock_name(&self.location)
    }

    /// Also marks it as used now.
    pub fn saved(&self) -> Option<Saved> {
        let (saved, _) = read(&self.location)?;
        let _ = std::fs::File::open(self.location.folder.join(SAVED_FILE))
            .and_then(|file| file.set_modified(SystemTime::now()));
        Some(saved)
    }

    /// Makes an empty location. It will hold the cluster's keys.
    pub async fn clear(&self, environment: &Environment) -> Result<()> {
        discard(&self.location, environment.docker.as_deref()).await?;
        std::fs::create_dir_all(&self.location.folder)?;
        Ok(std::fs::set_permissions(&self.location.folder, Permissions::from_mode(0o700))?)
    }

    pub fn keep(&self, secrets: Secrets, ready_pods: Vec<String>) -> Result<()> {
        let saved = Saved { cell: self.before.id.clone(), secrets, ready_pods };
        hopcheck_core::base::files::write_whole(&self.location.folder.join(SAVED_FILE), serde_json::to_vec(&saved)?)
    }

    /// The next cell builds it again.
    pub fn forget(&self) {
        let _ = std::fs::remove_file(self.location.folder.join(SAVED_FILE));
    }
}

fn location(cache: &Cache, name: &str) -> CheckpointLocation {
    CheckpointLocation { name: name.to_owned(), folder: cache.path(FOLDER).join(name) }
}

pub fn lock_name(location: &CheckpointLocation) -> String {
    format!("{FOLDER}/.locks/{}", location.name)
}

pub fn locations(cache: &Cache) -> Vec<CheckpointLocation> {
    let names = hopcheck_core::base::files::names_in(&cache.path(FOLDER));
    names.iter().filter(|name| !name.starts_with('.')).map(|name| location(cache, name)).collect()
}

/// With when it was last used. `None` if it is not whole.
pub fn read(location: &CheckpointLocation) -> Option<(Saved, SystemTime)> {
    let path = location.folder.join(SAVED_FILE);
    Some((serde_json::from_slice(&std::fs::read(&path).ok()?).ok()?, path.metadata().ok()?.modified().ok()?))
}

pub async fn discard(location: &CheckpointLocation, engine: Option<&Engine>) -> Result<()> {
    if let Some(engine) = engine {
        engine.discard(&location.prefix()).await?;
    }
    hopcheck_core::base::files::remove_folder(&location.folder)
}
