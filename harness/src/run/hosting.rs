//! Which provider a cell gets, whether this host can give it, and taking it away again.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use hopcheck_core::base::{DistroName, ProviderName, TimeScale};
use hopcheck_core::scenario::Cell;

use crate::distro::Site;
use crate::environment::Environment;
use crate::provider::docker::DockerProvider;
use crate::provider::vagrant::{self, Hypervisor, Project, VagrantProvider};
use crate::provider::{Lease, Owner, Provider};

const TEARDOWN_DEADLINE: std::time::Duration = std::time::Duration::from_secs(120);

/// Why this host cannot run the cell, if it cannot.
pub fn skip_reason(cell: &Cell) -> Option<String> {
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

pub fn is_emulated(cell: &Cell, environment: &Environment) -> bool {
    cell.scenario.cluster.provider == ProviderName::Vagrant
        && Hypervisor::find() == Ok(Hypervisor::Libvirt)
        && (environment.emulate || vagrant::is_emulated())
}

pub fn time_scale(cell: &Cell, environment: &Environment) -> TimeScale {
    environment.time_scale.unwrap_or(if is_emulated(cell, environment) {
        TimeScale::EMULATED
    } else {
        TimeScale::USUAL
    })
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
    has_checkpoint: bool,
) -> Result<Box<dyn Provider>> {
    let (spec, time_scale, dns) = (&cell.scenario.cluster, time_scale(cell, environment), &environment.egress.dns);
    if spec.provider == ProviderName::Vagrant {
        let hypervisor = Hypervisor::find().map_err(|why| anyhow!(why))?;
        let project = Project::new(
            owner.clone(),
            hypervisor,
            image,
            site.is_isolated,
            is_emulated(cell, environment),
            time_scale,
        )
        .await?;
        return Ok(Box::new(VagrantProvider {
            project: Arc::new(project),
            cache: environment.store.cache.clone(),
            needs_runtime: spec.distro == DistroName::Kubernetes,
            dns: dns.clone(),
        }));
    }
    let engine = environment.engine()?;
    let provider =
        DockerProvider::new(engine.clone(), image, owner, site.is_isolated, has_checkpoint, dns, time_scale).await?;
    for mirror in environment.mirrors.iter().filter(|_| !site.is_isolated) {
        let endpoint = mirror.join(engine, provider.network()).await?;
        site.registries.mirrors.entry(mirror.host.clone()).or_default().endpoint.push(endpoint);
    }
    Ok(Box::new(provider))
}

/// Removes whatever exists of the cluster, in the background. `Environment::await_teardowns` says how that went.
pub fn tear_down(cell: &Cell, environment: &Environment, cluster: String, lease: Lease) {
    let is_docker = cell.scenario.cluster.provider == ProviderName::Docker;
    let deadline = time_scale(cell, environment).of(TEARDOWN_DEADLINE);
    environment.add_teardown(tokio::spawn(async move {
        let destroy = lease.end(&cluster, is_docker);
        let destroyed =
            tokio::time::timeout(deadline, destroy).await.unwrap_or_else(|_| Err(anyhow!("the provider hangs")));
        destroyed.with_context(|| {
            format!(
                "cannot remove the cluster {cluster}; hopcheck tries again in the background, and when it next starts"
            )
        })
    }));
}
