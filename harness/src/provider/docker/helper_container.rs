//! Helper containers. Each has no network, and does one job on the engine's side.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use bollard::models::{ContainerCreateBody, HostConfig};
use hopcheck_core::base::ProviderName;

use super::container::{Container, nearly_privileged};
use super::{CLUSTER_LABEL, Engine, NODE_LABEL, RUN_LABEL};
use crate::machine::{HOST, Script};
use crate::provider::Lease;

impl Engine {
    /// Starts a helper container. With a cluster's labels, it is removed with that cluster if its job is interrupted.
    pub(super) async fn start_helper_container(
        self: &Arc<Self>,
        image: &str,
        mut labels: HashMap<String, String>,
        host: HostConfig,
    ) -> Result<Container> {
        labels.remove(NODE_LABEL);
        let body = ContainerCreateBody {
            image: Some(image.to_owned()),
            entrypoint: Some(vec!["sleep".into(), "infinity".into()]),
            labels: Some(labels),
            host_config: Some(HostConfig { network_mode: Some("none".into()), ..host }),
            ..Default::default()
        };
        tracing::debug!("Docker: starting a helper container of {image}");
        let id = self.docker.create_container(None, body).await?.id;
        let container = Container { engine: self.clone(), id, name: HOST.into() };
        self.docker.start_container(&container.id, None).await?;
        Ok(container)
    }

    /// The labels of a container that belongs to no cluster.
    pub(super) fn own_labels(&self) -> HashMap<String, String> {
        [RUN_LABEL, CLUSTER_LABEL].map(|label| (label.to_owned(), self.own_id.clone())).into()
    }

    /// Returns what a script prints in a container that has a node's powers.
    pub async fn try_as_a_node(self: &Arc<Self>, image: &str, script: Script) -> Result<String> {
        let lease = Lease::take(&self.own_id, ProviderName::Docker)?;
        let labels = self.own_labels();
        let container = self.start_helper_container(image, labels, nearly_privileged(self)).await?;
        let said = container.script(script, &[]).await?;
        self.remove_container(&container.id).await?;
        lease.release();
        Ok(said)
    }
}
