//! A pull-through mirror of one registry, which the cells of a run share.

use std::str::FromStr;

use anyhow::{Context, Result};
use bollard::models::NetworkConnectRequest;
use hopcheck_core::base::ProviderName;
use testcontainers::core::WaitFor;
use testcontainers::runners::AsyncRunner;
use testcontainers::{ContainerAsync, GenericImage, ImageExt};

use super::{CLUSTER_LABEL, Engine, RUN_LABEL};
use crate::fetch::Egress;
use crate::provider::Lease;

const PORT: u16 = 5000;

/// `HOST`, or `HOST=URL` when the registry is not at `https://HOST`.
#[derive(Clone, Debug)]
pub struct MirrorOf {
    pub host: String,
    pub url: String,
}

impl FromStr for MirrorOf {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (host, url) = match text.split_once('=') {
            Some((host, url)) => (host, url.to_owned()),
            None if text == "docker.io" => (text, "https://registry-1.docker.io".to_owned()),
            None => (text, format!("https://{text}")),
        };
        if host.is_empty() || host.contains('/') {
            return Err("write a registry's host, such as docker.io, or HOST=URL".into());
        }
        Ok(Self { host: host.to_owned(), url })
    }
}

/// A mirror that runs. Its container is removed when this is dropped.
pub struct PullThroughMirror {
    pub host: String,
    container: ContainerAsync<GenericImage>,
}

impl PullThroughMirror {
    /// Takes the lease on all the mirrors of a run. Call it before the first one starts.
    pub fn lease(run: &str) -> Result<Lease> {
        Lease::take(run, ProviderName::Docker)
    }

    pub async fn start(of: &MirrorOf, image: &str, run: &str, egress: &Egress) -> Result<Self> {
        let (name, tag) = image.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((image, "latest"));
        let mut request = GenericImage::new(name, tag)
            .with_wait_for(WaitFor::message_on_either_std("listening on"))
            // Without a port of its own choosing, testcontainers publishes every exposed one to the world.
            .with_host_config_modifier(|host| host.publish_all_ports = Some(false))
            .with_label(RUN_LABEL, run)
            .with_label(CLUSTER_LABEL, run)
            .with_env_var("REGISTRY_PROXY_REMOTEURL", &of.url);
        for (name, value) in egress.variables(&[]) {
            request = request.with_env_var(name, value);
        }
        if let Some(ca) = &egress.ca {
            request = request.with_copy_to("/etc/ssl/certs/hopcheck.pem", ca.clone().into_bytes());
        }
        tracing::debug!("Docker: starting the mirror of {} from {image}", of.host);
        let container = request.start().await.with_context(|| format!("cannot start the mirror of {}", of.host))?;
        Ok(Self { host: of.host.clone(), container })
    }

    /// Joins a cell's network, and returns the URL at which its nodes find the mirror.
    pub(super) async fn join(&self, engine: &Engine, network: &str) -> Result<String> {
        tracing::debug!("Docker: connecting the mirror of {} to the network {network}", self.host);
        let id = self.container.id();
        engine
            .docker
            .connect_network(network, NetworkConnectRequest { container: id.to_owned(), ..Default::default() })
            .await?;
        Ok(format!("http://{}:{PORT}", engine.address_on(network, id).await?))
    }
}
