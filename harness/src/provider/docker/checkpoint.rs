//! A saved node: an image of its root and a volume with its /var, both of one name. node/boot.sh copies the volume.

use anyhow::{Context, Result};
use bollard::models::{ContainerConfig, HostConfig, Mount};
use bollard::query_parameters::CommitContainerOptions;
use futures::future::try_join_all;

use super::container::{Container, nearly_privileged};
use super::{DockerProvider, Engine, kept_files};
use crate::machine::Machine;
use crate::provider::CheckpointLocation;

pub fn name(location: &CheckpointLocation, node: &str) -> String {
    format!("{}{node}", location.prefix())
}

impl CheckpointLocation {
    /// What the names of its images and volumes start with.
    pub fn prefix(&self) -> String {
        format!("hopcheck-checkpoint-{}-", self.name)
    }
}

pub fn mount(volume: &str, is_read_only: bool) -> Mount {
    kept_files::mount(volume, "/checkpoint", is_read_only)
}

pub async fn save(provider: &DockerProvider, names: &[&str], location: &CheckpointLocation) -> Result<()> {
    let engine = &provider.engine;
    let nodes: Vec<_> =
        names.iter().map(|node| Container { engine: engine.clone(), id: provider.container_name(node) }).collect();
    try_join_all(nodes.iter().map(Container::power_off).collect::<Vec<_>>()).await?;
    for (node, saved) in nodes.iter().zip(names.iter().map(|node| name(location, node))) {
        // The runtime's layers have devices and attributes that only a node's powers can copy.
        let host = HostConfig {
            volumes_from: Some(vec![node.id.clone()]),
            mounts: Some(vec![mount(&saved, false)]),
            ..nearly_privileged()
        };
        let copier = engine.errand(&provider.image, provider.labels.clone(), host).await?;
        let bytes =
            copier.script("cp --archive --reflink=auto /var/. /checkpoint; du -sB1 /checkpoint | cut -f1", &[]).await?;
        engine.remove_container(&copier.id).await?;
        let labels = Some([(kept_files::SIZE_LABEL.to_owned(), bytes.trim().to_owned())].into());
        let image = CommitContainerOptions {
            container: Some(node.id.clone()),
            repo: Some(saved.clone()),
            ..Default::default()
        };
        engine.docker.commit_container(image, ContainerConfig { labels, ..Default::default() }).await?;
    }
    Ok(())
}

/// Docker would mount an empty volume in place of one that is gone.
pub async fn confirm_saved(engine: &Engine, location: &CheckpointLocation, node: &str) -> Result<()> {
    let saved = name(location, node);
    engine.docker.inspect_volume(&saved).await.with_context(|| format!("the volume {saved} is gone"))?;
    engine.image_id(&saved).await?.with_context(|| format!("the image {saved} is gone")).map(drop)
}
