//! Which provider a cell gets, whether this host can give it, and taking it away again.

use std::sync::Arc;

use anyhow::{Result, anyhow};

use crate::distro::Site;
use crate::environment::Environment;
use crate::pace::Pace;
use crate::provider::docker::DockerProvider;
use crate::provider::vagrant::{self, Hypervisor, Project, VagrantProvider};
use crate::provider::{Owner, Provider};
use crate::scenario::Cell;
use crate::scenario::cluster::{DistroName, ProviderName};

/// Why this host cannot run the cell, if it cannot.
pub fn hindrance(cell: &Cell) -> Option<String> {
    let spec = &cell.scenario.cluster;
    match spec.provider {
        ProviderName::Docker => spec.selinux_mode().map(|mode| {
            format!(
                "`selinux: {mode}` needs a kernel of its own, and containers share the host's; use `provider: vagrant`"
            )
        }),
        ProviderName::Vagrant => Hypervisor::find().err(),
    }
}

fn is_emulated(cell: &Cell, environment: &Environment) -> bool {
    cell.scenario.cluster.provider == ProviderName::Vagrant
        && Hypervisor::find() == Ok(Hypervisor::Libvirt)
        && (environment.emulate || vagrant::is_emulated())
}

pub fn pace(cell: &Cell, environment: &Environment) -> Pace {
    environment.pace.unwrap_or(if is_emulated(cell, environment) { Pace::EMULATED } else { Pace::USUAL })
}

/// The name of the image or the box that nodes start from, once the host has it.
pub async fn node_image(cell: &Cell, environment: &Environment, tell: &(dyn Fn(&str) + Sync)) -> Result<String> {
    let (spec, store) = (&cell.scenario.cluster, &environment.store);
    if spec.provider == ProviderName::Docker {
        return environment
            .engine()?
            .node_image(environment.node_base.as_deref(), store, &environment.egress, tell)
            .await;
    }
    let name = spec.box_name.as_ref().map_or(vagrant::LOCAL_BOX, |name| name.as_str());
    Hypervisor::find().map_err(|why| anyhow!(why))?.fetch_box(name, store, tell).await?;
    Ok(name.to_owned())
}

/// Makes the cell's network, and tells `site` of the mirrors on it.
pub async fn open(
    cell: &Cell,
    environment: &Environment,
    owner: &Owner,
    image: String,
    site: &mut Site,
) -> Result<Box<dyn Provider>> {
    let (spec, pace, dns) = (&cell.scenario.cluster, pace(cell, environment), &environment.egress.dns);
    if spec.provider == ProviderName::Vagrant {
        let hypervisor = Hypervisor::find().map_err(|why| anyhow!(why))?;
        let project =
            Project::new(owner.clone(), hypervisor, image, site.is_isolated, is_emulated(cell, environment), pace)
                .await?;
        return Ok(Box::new(VagrantProvider {
            project: Arc::new(project),
            cache: environment.store.cache.clone(),
            needs_runtime: spec.distro == DistroName::Kubernetes,
            dns: dns.clone(),
        }));
    }
    let engine = environment.engine()?;
    let provider = DockerProvider::new(engine.clone(), image, owner, site.is_isolated, dns, pace).await?;
    for mirror in environment.mirrors.iter().filter(|_| !site.is_isolated) {
        let endpoint = mirror.join(engine, provider.network()).await?;
        site.registries.mirrors.entry(mirror.host.clone()).or_default().endpoint.push(endpoint);
    }
    Ok(Box::new(provider))
}

/// Removes whatever exists of the cluster.
pub async fn destroy(cell: &Cell, environment: &Environment, cluster: &str) -> Result<()> {
    match cell.scenario.cluster.provider {
        ProviderName::Docker => environment.engine()?.destroy(cluster).await,
        ProviderName::Vagrant => match Project::find(cluster)? {
            Some(project) => project.destroy().await,
            None => Ok(()),
        },
    }
}
