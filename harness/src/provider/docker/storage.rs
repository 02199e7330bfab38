//! The images and volumes that outlast runs: the node image, the programs and the checkpoints.

use anyhow::{Context, Result};
use async_trait::async_trait;
use bollard::models::{Mount, MountType, MountVolumeOptions};
use bollard::query_parameters::{ListImagesOptions, ListVolumesOptions, RemoveImageOptions, RemoveVolumeOptions};

use super::{CACHE_LABEL, Engine, checkpoint};
use crate::provider::{CheckpointLocation, Storage};

/// On a checkpoint's image, this label has the bytes in its volume, which an engine is slow to count.
pub(super) const SIZE_LABEL: &str = "hopcheck.bytes";

pub(super) fn mount(volume: &str, folder: &str, is_read_only: bool) -> Mount {
    let labels = [(CACHE_LABEL.to_owned(), "true".to_owned())].into();
    Mount {
        source: Some(volume.into()),
        target: Some(folder.into()),
        typ: Some(MountType::VOLUME),
        read_only: Some(is_read_only),
        volume_options: Some(MountVolumeOptions { labels: Some(labels), ..Default::default() }),
        ..Default::default()
    }
}

impl Engine {
    /// Lists the images of ours whose names start with `prefix`.
    async fn stored_images(&self, prefix: &str) -> Result<Vec<String>> {
        let images = self.docker.list_images(None::<ListImagesOptions>).await?;
        let is_ours = |name: &String| name.starts_with("hopcheck-checkpoint-") || name.starts_with("hopcheck-node:");
        Ok(starting_with(prefix, images.into_iter().flat_map(|image| image.repo_tags).filter(is_ours)))
    }

    /// Lists the volumes of ours that outlast runs, and whose names start with `prefix`.
    async fn stored_volumes(&self, prefix: &str) -> Result<Vec<String>> {
        let volumes = self.docker.list_volumes(None::<ListVolumesOptions>).await?.volumes.unwrap_or_default();
        let ours = volumes.into_iter().filter(|volume| volume.labels.contains_key(CACHE_LABEL));
        Ok(starting_with(prefix, ours.map(|volume| volume.name)))
    }

    /// Removes the volumes and images whose names start with `prefix`. The engine refuses if a cluster uses one.
    async fn discard(&self, prefix: &str) -> Result<()> {
        for volume in self.stored_volumes(prefix).await? {
            tracing::debug!("Docker: removing the volume {volume}");
            let removed = self.docker.remove_volume(&volume, None::<RemoveVolumeOptions>).await;
            removed.with_context(|| format!("cannot remove the volume {volume}"))?;
        }
        for image in self.stored_images(prefix).await? {
            tracing::debug!("Docker: removing the image {image}");
            let removed = self.docker.remove_image(&image, None::<RemoveImageOptions>, None).await;
            removed.with_context(|| format!("cannot remove the image {image}"))?;
        }
        Ok(())
    }
}

/// Returns the names that start with `prefix`, in order.
fn starting_with(prefix: &str, names: impl Iterator<Item = String>) -> Vec<String> {
    let mut names: Vec<_> = names.filter(|name| name.starts_with(prefix)).collect();
    names.sort();
    names
}

#[async_trait]
impl Storage for Engine {
    fn title(&self) -> &'static str {
        "in Docker"
    }

    async fn contents(&self) -> Result<Vec<(&'static str, String)>> {
        let mut contents = Vec::new();
        for image in self.stored_images("").await? {
            contents.push(("image", image));
        }
        for volume in self.stored_volumes("").await? {
            contents.push(("volume", volume));
        }
        Ok(contents)
    }

    /// Only the volumes count, since the images add little to the node image.
    async fn size_of_checkpoint(&self, location: &CheckpointLocation) -> Result<u64> {
        let mut size = 0;
        for image in self.stored_images(&checkpoint::prefix(location)).await? {
            let config = self.docker.inspect_image(&image).await?.config;
            let labels = config.and_then(|config| config.labels).unwrap_or_default();
            size += labels.get(SIZE_LABEL).and_then(|bytes| bytes.parse::<u64>().ok()).unwrap_or_default();
        }
        Ok(size)
    }

    async fn discard_checkpoint(&self, location: &CheckpointLocation) -> Result<()> {
        self.discard(&checkpoint::prefix(location)).await
    }

    async fn discard_all(&self) -> Result<&'static str> {
        self.discard("").await?;
        Ok("the node image and the volume of programs")
    }
}
