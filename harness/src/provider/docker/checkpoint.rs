//! A saved node: an image of its root and a volume with its /var, both of one name. boot.sh copies the volume.

use anyhow::{Context, Result};
use bollard::models::{ContainerConfig, HostConfig, Mount};
use bollard::query_parameters::CommitContainerOptions;
use futures::future::try_join_all;

use super::container::{Container, nearly_privileged};
use super::{DockerProvider, Engine, storage};
use crate::machine::{Machine, script};
use crate::provider::CheckpointLocation;

/// Returns the name of a saved node's image and volume.
pub fn name(location: &CheckpointLocation, node: &str) -> String {
    format!("{}{node}", prefix(location))
}

/// Returns what the names of a checkpoint's images and volumes start with.
pub fn prefix(location: &CheckpointLocation) -> String {
    format!("hopcheck-checkpoint-{}-", location.name)
}

pub fn mount(volume: &str, is_read_only: bool) -> Mount {
    storage::mount(volume, "/checkpoint", is_read_only)
}

pub(super) async fn save(provider: &DockerProvider, names: &[&str], location: &CheckpointLocation) -> Result<()> {
    let engine = &provider.engine;
    let container_of =
        |node: &&str| Container { engine: engine.clone(), id: provider.container_name(node), name: (*node).to_owned() };
    let nodes: Vec<_> = names.iter().map(container_of).collect();
    try_join_all(nodes.iter().map(Container::power_off).collect::<Vec<_>>()).await?;
    for node in &nodes {
        let saved = name(location, &node.name);
        tracing::debug!("Docker: saving {} as the image and the volume {saved}", node.name);
        // The runtime's layers have devices and attributes that only a node's powers can copy.
        let host = HostConfig {
            volumes_from: Some(vec![node.id.clone()]),
            mounts: Some(vec![mount(&saved, false)]),
            ..nearly_privileged(engine)
        };
        let copier = engine.start_helper_container(&provider.image, provider.labels.clone(), host).await?;
        let bytes = copier.script(script!("save-var.sh"), &[]).await?;
        engine.remove_container(&copier.id).await?;
        let labels = Some([(storage::SIZE_LABEL.to_owned(), bytes.trim().to_owned())].into());
        let image = CommitContainerOptions {
            container: Some(node.id.clone()),
            repo: Some(saved.clone()),
            ..Default::default()
        };
        engine.docker.commit_container(image, ContainerConfig { labels, ..Default::default() }).await?;
    }
    Ok(())
}

/// Fails unless a saved node is whole. Docker would mount an empty volume in place of one that is gone.
pub async fn confirm_saved(engine: &Engine, location: &CheckpointLocation, node: &str) -> Result<()> {
    let saved = name(location, node);
    engine.docker.inspect_volume(&saved).await.with_context(|| format!("the volume {saved} is gone"))?;
    engine.image_id(&saved).await?.with_context(|| format!("the image {saved} is gone")).map(drop)
}
