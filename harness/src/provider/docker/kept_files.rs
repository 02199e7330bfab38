//! The images and volumes that outlast runs: the node image, the programs and the checkpoints.

use anyhow::{Context, Result};
use bollard::models::{Mount, MountType, MountVolumeOptions};
use bollard::query_parameters::{ListImagesOptions, ListVolumesOptions, RemoveImageOptions, RemoveVolumeOptions};

use super::{CACHE_LABEL, Engine};

/// On a checkpoint's image: the bytes in its volume, which an engine is slow to count.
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
    /// Those whose names start so: the images and then the volumes.
    pub async fn kept(&self, prefix: &str) -> Result<[Vec<String>; 2]> {
        let images =
            self.docker.list_images(None::<ListImagesOptions>).await?.into_iter().flat_map(|image| image.repo_tags);
        let is_ours = |name: &String| name.starts_with("hopcheck-checkpoint-") || name.starts_with("hopcheck-node:");
        let volumes = self.docker.list_volumes(None::<ListVolumesOptions>).await?.volumes.unwrap_or_default();
        let volumes =
            volumes.into_iter().filter(|volume| volume.labels.contains_key(CACHE_LABEL)).map(|volume| volume.name);
        let mut kept = [images.filter(is_ours).collect::<Vec<_>>(), volumes.collect()];
        for names in &mut kept {
            names.retain(|name| name.starts_with(prefix));
            names.sort();
        }
        Ok(kept)
    }

    /// What those volumes take up. Their images add little to the node image.
    pub async fn size_of_kept(&self, prefix: &str) -> Result<u64> {
        let [images, _] = self.kept(prefix).await?;
        let mut size = 0;
        for image in images {
            let labels =
                self.docker.inspect_image(&image).await?.config.and_then(|config| config.labels).unwrap_or_default();
            size += labels.get(SIZE_LABEL).and_then(|bytes| bytes.parse::<u64>().ok()).unwrap_or_default();
        }
        Ok(size)
    }

    /// The engine refuses to remove what a cluster is using.
    pub async fn discard(&self, prefix: &str) -> Result<()> {
        let [images, volumes] = self.kept(prefix).await?;
        for volume in volumes {
            let removed = self.docker.remove_volume(&volume, None::<RemoveVolumeOptions>).await;
            removed.with_context(|| format!("cannot remove the volume {volume}"))?;
        }
        for image in images {
            let removed = self.docker.remove_image(&image, None::<RemoveImageOptions>, None).await;
            removed.with_context(|| format!("cannot remove the image {image}"))?;
        }
        Ok(())
    }
}
