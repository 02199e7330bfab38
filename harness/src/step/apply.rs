//! `apply`: manifests, in one pass.

use anyhow::Result;
use hopcheck_core::history::Done;
use hopcheck_core::scenario::Cell;
use hopcheck_core::values::Document;
use hopcheck_core::yaml::{Spanned, manifest};
use serde_json::Value;

use super::{Context, kustomize};
use crate::environment::Environment;
use crate::fetch::Artifact;

pub async fn perform(context: Context<'_>, documents: &[Spanned<Document>]) -> Done {
    let mut objects = objects_of(context, documents).await?;
    super::controller::use_loaded_images(context, &mut objects);
    context.session.apply(&objects).await
}

/// Returns the objects of these documents in order, with each kustomize folder built.
pub async fn objects_of(context: Context<'_>, documents: &[Spanned<Document>]) -> Done<Vec<Value>> {
    let mut objects = Vec::new();
    for document in documents {
        objects.extend(match kustomize::folder_of(context.cell, document) {
            Some(folder) => kustomize::build(context, &folder).await?,
            None => load(context.cell, context.environment, std::slice::from_ref(document)).await?,
        });
    }
    Ok(objects)
}

/// Reads the objects that can be known with no cluster, in order. Those of kustomize folders cannot.
pub async fn load(cell: &Cell, environment: &Environment, documents: &[Spanned<Document>]) -> Result<Vec<Value>> {
    let mut objects = Vec::new();
    for document in documents.iter().filter(|document| kustomize::folder_of(cell, document).is_none()) {
        match &document.value {
            Document::Inline(object) => objects.push(object.clone()),
            Document::Path(path) => objects.extend(manifest::read(&cell.beside(path, document.span))?),
            Document::Url(url) => objects.extend(manifest::read(&environment.store.fetch(&Artifact::web(url)).await?)?),
        }
    }
    objects.iter().for_each(|object| environment.redactor.learn_from(object));
    Ok(objects)
}
