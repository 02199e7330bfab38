//! A container with no network that does one job on the engine's side.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use bollard::models::{ContainerCreateBody, HostConfig};
use hopcheck_core::base::ProviderName;

use super::container::{Container, nearly_privileged};
use super::{CLUSTER_LABEL, Engine, NODE_LABEL, RUN_LABEL};
use crate::provider::Lease;

impl Engine {
    /// With a cluster's labels, it is removed with that cluster if this is interrupted.
    pub(super) async fn errand(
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
        let container = Container { engine: self.clone(), id: self.docker.create_container(None, body).await?.id };
        self.docker.start_container(&container.id, None).await?;
        Ok(container)
    }

    /// What a script prints in a container that has a node's powers.
    pub async fn try_as_a_node(self: &Arc<Self>, image: &str, script: &'static str) -> Result<String> {
        let lease = Lease::take(&self.own_id, ProviderName::Docker)?;
        let labels = [RUN_LABEL, CLUSTER_LABEL].map(|label| (label.to_owned(), self.own_id.clone())).into();
        let container = self.errand(image, labels, nearly_privileged()).await?;
        let said = container.script(script, &[]).await?;
        self.remove_container(&container.id).await?;
        lease.release();
        Ok(said)
    }
}
