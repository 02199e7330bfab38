//! What the engine does for a build under test: it takes the program out of an image, and runs it apart from the host.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use bollard::models::{ContainerCreateBody, HostConfig};
use bollard::query_parameters::DownloadFromContainerOptions;
use futures::TryStreamExt;
use hopcheck_core::base::{ProviderName, Used};
use tokio_util::io::{StreamReader, SyncIoBridge};

use super::Engine;
use crate::fetch::Store;
use crate::machine::{File, Machine};
use crate::provider::Lease;

impl Engine {
    pub(super) async fn file_of_image(&self, image: &str, path: &str, store: &Store) -> Result<Used> {
        let id = self.obtain(image, store).await?;
        let folder = format!("builds/{}", id.trim_start_matches("sha256:"));
        let name = path.rsplit('/').next().unwrap_or_default().to_owned();
        let _lock = store.cache.lock(&folder).await?;
        if let Some(file) = store.cache.get(&folder, &name).await? {
            return Ok(file);
        }
        let lease = Lease::take(&self.own_id, ProviderName::Docker)?;
        // The container is never started.
        let body = ContainerCreateBody {
            image: Some(id),
            entrypoint: Some(vec![path.into()]),
            labels: Some(self.own_labels()),
            ..Default::default()
        };
        let container = self.docker.create_container(None, body).await?.id;
        let options = DownloadFromContainerOptions { path: path.into() };
        let download = self.docker.download_from_container(&container, Some(options)).map_err(std::io::Error::other);
        let mut archive = tar::Archive::new(SyncIoBridge::new(StreamReader::new(Box::pin(download))));
        let cache = store.cache.clone();
        let copy = move || cache.store(&folder, &name, archive.entries()?.next().context("it is empty")??);
        let file = tokio::task::spawn_blocking(copy).await?;
        self.remove_container(&container).await?;
        lease.release();
        file.with_context(|| format!("the image {image} has no {path}, as an upgrade image does"))
    }

    pub(super) async fn output_of_program(
        self: &Arc<Self>,
        image: &str,
        program: &Path,
        command: &[&str],
    ) -> Result<String> {
        // k3s and RKE2 name themselves after their file.
        let (name, arguments) = command.split_first().context("the command is empty")?;
        let place = format!("/opt/{name}");
        let lease = Lease::take(&self.own_id, ProviderName::Docker)?;
        let container = self.start_helper_container(image, self.own_labels(), HostConfig::default()).await?;
        container.upload(vec![File::from_host(&place, program.to_owned()).executable()]).await?;
        // A file that is no program may wait for input, or never end.
        let command = ["timeout", "60", &place].into_iter().chain(arguments.iter().copied());
        let output = container.spawn(command.map(str::to_owned).collect()).await?.finish().await?;
        self.remove_container(&container.id).await?;
        lease.release();
        Ok(output.both())
    }
}
