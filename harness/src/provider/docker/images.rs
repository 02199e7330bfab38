//! The engine's own images, as archives for nodes.

use std::path::PathBuf;

use anyhow::{Context, Result};
use bollard::query_parameters::{CreateImageOptions, ImportImageOptions};
use futures::TryStreamExt;
use tokio_util::io::{ReaderStream, StreamReader, SyncIoBridge};

use super::Engine;
use super::engine::status_of;
use crate::fetch::{Missing, Store, image_archive};

const FOLDER: &str = "images";

/// An image without a tag would be pulled with every tag it has.
fn with_tag(image: &str) -> String {
    let name = image.rsplit('/').next().unwrap_or_default();
    if name.contains([':', '@']) { image.to_owned() } else { format!("{image}:latest") }
}

fn archive_name(image: &str) -> String {
    format!("{}.tar", hopcheck_core::base::text::file_name(with_tag(image).trim_start_matches("docker.io/")))
}

impl Engine {
    pub async fn image_id(&self, image: &str) -> Result<Option<String>> {
        match self.docker.inspect_image(image).await {
            Ok(found) => Ok(found.id),
            Err(error) if status_of(&error) == Some(404) => Ok(None),
            Err(error) => Err(error).with_context(|| format!("cannot look up the image {image}")),
        }
    }

    pub(super) async fn pull(&self, image: &str) -> Result<()> {
        tracing::debug!("Docker: pulling {image}");
        let options = CreateImageOptions { from_image: Some(with_tag(image)), ..Default::default() };
        let pulled = self.docker.create_image(Some(options), None, None).try_for_each(|_| async { Ok(()) }).await;
        pulled.with_context(|| format!("cannot pull {image}; if it needs a login, run `docker pull` yourself first"))
    }

    /// Returns the id of an image. If the engine lacks it, it is loaded from the artifact folder, or else pulled.
    pub(super) async fn obtain(&self, image: &str, store: &Store) -> Result<String> {
        if let Some(id) = self.image_id(image).await? {
            return Ok(id);
        }
        let place = format!("{FOLDER}/{}", archive_name(image));
        match store.in_folder(&place) {
            Some(archive) => {
                tracing::debug!("Docker: loading {image}");
                let content = ReaderStream::new(tokio::fs::File::open(&archive).await?);
                let loading =
                    self.docker.import_image(ImportImageOptions::default(), bollard::body_try_stream(content), None);
                let loaded = loading.try_for_each(|_| async { Ok(()) }).await;
                loaded.with_context(|| format!("cannot load {}", archive.display()))?
            }
            None if store.offline => return Err(Missing { place, origin: format!("the image {image}") }.into()),
            None => self.pull(image).await?,
        }
        self.image_id(image).await?.with_context(|| format!("the engine has no {image} after it was brought in"))
    }

    /// The archive comes from the artifact folder or from this engine, which pulls the image if it must.
    pub(super) async fn image_archive(&self, image: &str, store: &Store) -> Result<PathBuf> {
        image_archive::loadable(self.saved_image(image, store).await?, &store.cache).await
    }

    async fn saved_image(&self, image: &str, store: &Store) -> Result<PathBuf> {
        let image = &with_tag(image);
        let name = archive_name(image);
        let relative_path = format!("{FOLDER}/{name}");
        if let Some(path) = store.in_folder(&relative_path) {
            return Ok(crate::fetch::held_to_list(path).await?.path);
        }
        let id = self.obtain(image, store).await?;
        // A tag can move, so the cache goes by id.
        let folder = format!("{FOLDER}/{}", id.trim_start_matches("sha256:"));
        let _lock = store.cache.lock(&folder).await?;
        let archive = match store.cache.get(&folder, &name).await? {
            Some(archive) => archive,
            None => {
                tracing::debug!("Docker: exporting {image}");
                let exported = self.docker.export_image(image).map_err(std::io::Error::other);
                let content = SyncIoBridge::new(StreamReader::new(Box::pin(exported)));
                let cache = store.cache.clone();
                tokio::task::spawn_blocking(move || cache.store(&folder, &name, content)).await??
            }
        };
        Ok(store.remember(FOLDER, archive))
    }
}
