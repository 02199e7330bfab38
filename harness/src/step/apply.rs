//! `apply`: manifests, in one pass.

#[cfg(test)]
mod tests;
#[cfg(test)]
mod typist;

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
            None => {
                let mut warnings = Vec::new();
                let objects = load_one(context.cell, context.environment, document, &mut warnings).await?;
                warnings.into_iter().for_each(|warning| context.session.history().warn(warning));
                objects
            }
        });
    }
    Ok(objects)
}

/// Reads the objects that can be known with no cluster, in order. Those of kustomize folders cannot.
pub async fn load(cell: &Cell, environment: &Environment, documents: &[Spanned<Document>]) -> Result<Vec<Value>> {
    let mut objects = Vec::new();
    for document in documents.iter().filter(|document| kustomize::folder_of(cell, document).is_none()) {
        objects.extend(load_one(cell, environment, document, &mut Vec::new()).await?);
    }
    Ok(objects)
}

async fn load_one(
    cell: &Cell,
    environment: &Environment,
    document: &Spanned<Document>,
    warnings: &mut Vec<String>,
) -> Result<Vec<Value>> {
    let objects = match &document.value {
        Document::Inline(object) => manifest::inline(object)?,
        Document::Path(path) => manifest::read_with_warnings(&cell.beside(path, document.span), warnings)?,
        Document::Url(url) => {
            manifest::read_with_warnings(&environment.store.fetch(&Artifact::web(url)).await?, warnings)?
        }
    };
    objects.iter().for_each(|object| environment.redactor.learn_from(object));
    Ok(objects)
}
