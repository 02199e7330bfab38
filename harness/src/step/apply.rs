//! `apply`: manifests, in one pass.

use anyhow::Result;
use hopcheck_core::history::Done;
use hopcheck_core::scenario::Cell;
use hopcheck_core::values::Document;
use hopcheck_core::yaml::{Spanned, manifest};
use serde_json::Value;

use super::Context;
use crate::environment::Environment;
use crate::fetch::Artifact;

pub async fn perform(context: Context<'_>, documents: &[Spanned<Document>]) -> Done {
    let mut objects = load(context.cell, context.environment, documents).await?;
    super::controller::use_loaded_images(context, &mut objects);
    context.session.apply(&objects).await
}

/// Reads the objects of these documents, in order.
pub async fn load(cell: &Cell, environment: &Environment, documents: &[Spanned<Document>]) -> Result<Vec<Value>> {
    let mut objects = Vec::new();
    for document in documents {
        match &document.value {
            Document::Inline(object) => objects.push(object.clone()),
            Document::Path(path) => objects.extend(manifest::read(&cell.beside(path, document.span))?),
            Document::Url(url) => objects.extend(manifest::read(&environment.store.fetch(&Artifact::web(url)).await?)?),
        }
    }
    objects.iter().for_each(|object| environment.redactor.learn_from(object));
    Ok(objects)
}
