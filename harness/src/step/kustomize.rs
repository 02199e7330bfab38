//! Kustomize folders, which the cluster's own kubectl builds on the first server.

use std::path::{Path, PathBuf};

use anyhow::Result;
use hopcheck_core::base::files::{all_under, resolved};
use hopcheck_core::history::{Done, Stop};
use hopcheck_core::scenario::Cell;
use hopcheck_core::values::Document;
use hopcheck_core::yaml::{Source, Spanned, kustomization, manifest};
use serde_json::Value;

use super::Context;
use crate::machine::{File, script};

/// kustomize.sh prints this first. Only the end of a long output is kept, so without it objects are missing.
const FIRST_LINE: &str = "# built\n";

/// The folder that this document names, if it is one for kustomize.
pub fn folder_of(cell: &Cell, document: &Spanned<Document>) -> Option<PathBuf> {
    let Document::Path(path) = &document.value else { return None };
    Some(cell.beside(path, document.span)).filter(|folder| kustomization::file_in(folder).is_some())
}

/// Every file that a build of this folder may read, by its absolute path.
pub fn sources(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for folder in kustomization::folders(folder)? {
        let is_of_git = |file: &PathBuf| file.starts_with(folder.join(".git"));
        files.extend(all_under(&folder)?.into_iter().filter(|file| !is_of_git(file)));
    }
    Ok(files)
}

/// Returns the folder's objects, in the order that kustomize gives them.
pub async fn build(context: Context<'_>, folder: &Path) -> Done<Vec<Value>> {
    let node = context.nodes()?.first_server().node;
    context.session.waiter.doing("kubectl had not built the kustomization");
    // The files keep their whole paths, so that each `../` leads where it does on the host.
    let stage = format!("/var/lib/hopcheck/kustomize/{:08x}", fastrand::u32(..));
    let staged = |path: &Path| format!("{stage}{}", path.display());
    node.upload(sources(folder)?.into_iter().map(|file| File::from_host(staged(&file), file)).collect()).await?;

    // What it prints may hold Secrets that nothing else has told of.
    let built = node.secret_script(script!("kustomize.sh"), &[&stage, &staged(&resolved(folder))]).await;
    let built = built.map_err(Stop::of_command)?;
    if !built.starts_with(FIRST_LINE) {
        return Err(Stop::broken(format!("{} builds to too much text; apply it in parts", folder.display())));
    }
    let objects = manifest::parse(&Source::new(folder, &built)).map_err(anyhow::Error::from)?;
    if objects.is_empty() {
        return Err(Stop::failed(format!("{} builds to no objects", folder.display())));
    }
    objects.iter().for_each(|object| context.environment.redactor.learn_from(object));
    Ok(objects)
}
