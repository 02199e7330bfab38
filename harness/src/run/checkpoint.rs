//! Checkpoints in the cache, each named by a digest of everything that went into it.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::time::SystemTime;

use anyhow::Result;
use hopcheck_core::base::text::sha256_of_text;
use hopcheck_core::scenario::Cell;
use hopcheck_core::scenario::step::Action;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{gather, hosting, needs};
use crate::distro::{Image, Secrets, cis};
use crate::environment::Environment;
use crate::fetch::{Cache, fingerprint};
use crate::provider::{Backends, CheckpointLocation};
use crate::step;

pub const FOLDER: &str = "checkpoints";
/// This file is written last, so that a checkpoint that has it is whole.
const SAVED_FILE: &str = "saved.json";

pub struct Checkpoint {
    pub location: CheckpointLocation,
    /// The cell with just the steps before the checkpoint.
    pub before: Cell,
    /// The cell with just the steps after it.
    pub after: Cell,
}

#[derive(Serialize, Deserialize)]
pub struct Saved {
    /// The cell that built it.
    pub cell: String,
    pub secrets: Secrets,
    pub ready_pods: Vec<String>,
}

/// Returns what the steps read from files and URLs.
async fn inputs(cell: &Cell, environment: &Environment, uses_psp: bool) -> Result<Vec<Value>> {
    let mut inputs = Vec::new();
    for action in cell.actions() {
        inputs.extend(step::load(cell, environment, &action.manifests().cloned().collect::<Vec<_>>()).await?);
        for folder in action.manifests().filter_map(|document| step::kustomize_folder(cell, document)) {
            for file in step::kustomize_sources(&folder)? {
                inputs.push(json!([file.display().to_string(), fingerprint(&file)?]));
            }
        }
        if action.controller().is_some() {
            inputs.extend(step::controller_manifests(cell, environment, action.controller()).await?);
        }
        if let Action::Put(put) = action {
            inputs.push(step::put_fingerprint(cell, put).await?);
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

fn fingerprint_of_image(image: &Image) -> Result<Value> {
    match image {
        Image::Archive(path) => fingerprint(path),
        Image::Busybox(name) => Ok(name.as_str().into()),
    }
}

impl Checkpoint {
    /// Names the cell's checkpoint, which need not exist yet. `steps_before` is how many of the file's steps it holds.
    pub async fn of(cell: &Cell, steps_before: usize, environment: &Environment) -> Result<Self> {
        let snapshots = environment.backend_of(cell).snapshots()?;
        let needs = gather(cell, environment, &|doing| environment.console.progress(doing)).await?;
        let (before, after) = cell.divided_at(steps_before);
        let release = &needs.releases[0].1;
        let store = &environment.store;
        let resolved = cell.resolved();
        let mut files = Vec::new();
        for artifact in &needs.first_files {
            files.push(store.fetch_with_digest(artifact).await?.sha256);
        }
        let first_releases = needs.releases.iter().take(cell.scenario.cluster.versions().count());
        let builds: Vec<_> = first_releases.filter_map(|(_, release)| Some(&release.build.as_ref()?.digest)).collect();
        let system = snapshots.identity(&needs.node_image).await?;
        let site = &needs.site;
        let egress = &environment.egress;
        let images = needs.supplies.images.iter().chain(needs.supplies.images_of_nodes.values());
        let makings = json!({
            "hopcheck": fingerprint(&std::env::current_exe()?)?,
            "system": system,
            "time_scale": hosting::time_scale(cell, environment).0,
            "cluster": [resolved["cluster"], release.version, files, builds],
            "site": [site.is_isolated, site.is_highly_available, needs.supplies.needs_python],
            "images": images.map(fingerprint_of_image).collect::<Result<Vec<_>>>()?,
            "tools": needs.supplies.tools.iter().map(|(_, program)| &program.sha256).collect::<Vec<_>>(),
            "egress": (!site.is_isolated).then(|| json!([egress.proxy, egress.no_proxy, egress.ca, egress.dns])),
            "mirrors": environment.mirrors.iter().map(|mirror| &mirror.host).collect::<Vec<_>>(),
            "steps": hopcheck_core::base::object::list(&resolved["steps"])[..before.steps().count()],
            "inputs": inputs(&before, environment, cis::uses_psp(&release.version)).await?,
        });
        Ok(Self { location: location(&store.cache, &sha256_of_text(makings.to_string())[..12]), before, after })
    }

    /// Names the lock in the cache whose holder may build or remove the checkpoint.
    pub fn lock_name(&self) -> String {
        lock_name(&self.location)
    }

    /// Reads what was saved, if the checkpoint is whole, and marks it as used now.
    pub fn saved(&self) -> Option<Saved> {
        let (saved, _) = read(&self.location)?;
        let _ = std::fs::File::open(self.location.folder.join(SAVED_FILE))
            .and_then(|file| file.set_modified(SystemTime::now()));
        Some(saved)
    }

    /// Removes what exists of the checkpoint, and makes its folder. That is private, for the cluster's keys.
    pub async fn clear(&self, environment: &Environment) -> Result<()> {
        discard(&self.location, &environment.backends).await?;
        std::fs::create_dir_all(&self.location.folder)?;
        Ok(std::fs::set_permissions(&self.location.folder, Permissions::from_mode(0o700))?)
    }

    /// Marks the checkpoint as whole, once its nodes have been saved.
    pub fn keep(&self, secrets: Secrets, ready_pods: Vec<String>) -> Result<()> {
        let saved = Saved { cell: self.before.id.clone(), secrets, ready_pods };
        hopcheck_core::base::files::write_whole(&self.location.folder.join(SAVED_FILE), serde_json::to_vec(&saved)?)
    }

    /// Marks the checkpoint as not whole, so that the next cell builds it again.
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

/// Reads what a checkpoint saved and when it was last used, if it is whole.
pub fn read(location: &CheckpointLocation) -> Option<(Saved, SystemTime)> {
    let path = location.folder.join(SAVED_FILE);
    let saved = serde_json::from_slice(&std::fs::read(&path).ok()?).ok()?;
    let used = path.metadata().ok()?.modified().ok()?;
    Some((saved, used))
}

/// Removes a checkpoint's folder, and what any provider stores of it elsewhere.
pub async fn discard(location: &CheckpointLocation, backends: &Backends) -> Result<()> {
    for storage in backends.storages() {
        storage.discard_checkpoint(location).await?;
    }
    hopcheck_core::base::files::remove_folder(&location.folder)
}
