//! What a cell asks of its provider: whether this host can run it, a cluster, and the cluster's removal.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use hopcheck_core::base::TimeScale;
use hopcheck_core::scenario::Cell;
use hopcheck_core::scenario::step::Action;

use super::{Checkpoints, RunSettings};
use crate::distro::{self, Site};
use crate::environment::Environment;
use crate::live::WARNING_TARGET;
use crate::provider::{Backends, ClusterRequest, Fetching, Lease, Owner, Provider};

const TEARDOWN_DEADLINE: Duration = Duration::from_secs(120);
/// Restoring a machine may begin with its boot, and includes an uninstall.
const RESTORE_DEADLINE: Duration = Duration::from_secs(600);

/// Why this host cannot run the cell, if it cannot.
pub fn skip_reason(cell: &Cell, backends: &Backends) -> Option<String> {
    let spec = &cell.scenario.cluster;
    if spec.is_external() {
        return None;
    }
    let backend = backends.get(spec.provider);
    if !backend.has_power() && cell.actions().any(|action| matches!(action, Action::PowerOff(_))) {
        return Some("`power-off` needs a provider that can switch a machine's power".into());
    }
    backend.skip_reason(spec)
}

/// Whether the cell's nodes may boot before its turn. One that starts from a checkpoint would start its cluster too.
pub fn may_run_ahead(cell: &Cell, settings: &RunSettings) -> bool {
    let is_fresh = cell.checkpoint().is_none() && settings.checkpoints != Some(Checkpoints::All);
    is_fresh
        && !settings.keep.cluster
        && !cell.scenario.cluster.is_external()
        && skip_reason(cell, &settings.environment.backends).is_none()
        && settings.environment.backend_of(cell).has_cheap_nodes()
}

pub fn time_scale(cell: &Cell, environment: &Environment) -> TimeScale {
    environment.time_scale.unwrap_or_else(|| environment.backend_of(cell).time_scale())
}

/// Returns the name of the image or the box that nodes start from, once the host has it.
pub async fn node_image(cell: &Cell, environment: &Environment, tell: &(dyn Fn(&str) + Sync)) -> Result<String> {
    let fetching = Fetching { store: &environment.store, egress: &environment.egress, tell };
    environment.backend_of(cell).node_image(&cell.scenario.cluster, fetching).await
}

/// Makes the cell's network, and tells `site` of the mirrors and the database on it.
pub async fn open(
    cell: &Cell,
    environment: &Environment,
    owner: &Owner,
    image: String,
    site: &mut Site,
    has_checkpoint: bool,
) -> Result<Box<dyn Provider>> {
    ensure!(
        !site.is_isolated || site.datastore_endpoint.is_none(),
        "isolated nodes cannot reach the address of `datastore`; write `network: open`, or `datastore: postgres`"
    );
    let request = ClusterRequest {
        owner,
        cell,
        footprint: distro::footprint(cell.scenario.cluster.distro),
        node_image: image,
        is_isolated: site.is_isolated,
        has_checkpoint,
        needs_container_runtime: cell.scenario.cluster.distro.facts().needs_container_runtime,
        time_scale: time_scale(cell, environment),
        egress: &environment.egress,
        mirrors: &environment.mirrors,
        database: cell.scenario.cluster.datastore.as_ref().and_then(|datastore| datastore.database()),
        store: &environment.store,
    };
    let opened = environment.backend_of(cell).open(request).await?;
    for (host, endpoint) in opened.mirror_endpoints {
        site.registries.mirrors.entry(host).or_default().get_or_insert_default().endpoint.push(endpoint);
    }
    site.datastore_endpoint = opened.datastore_endpoint.or(site.datastore_endpoint.take());
    Ok(opened.provider)
}

/// Tells the provider that the cluster outlives this run.
pub async fn keep(cell: &Cell, environment: &Environment, cluster: &str) {
    if let Err(error) = environment.backend_of(cell).keep(cluster).await {
        tracing::warn!(target: WARNING_TARGET, "another run may take the cluster {cluster} for abandoned: {error:#}");
    }
}

/// Removes whatever exists of the cluster, in the background. `Teardowns::finish` says how that went.
pub fn tear_down(cell: &Cell, environment: &Environment, cluster: String, lease: Lease) {
    let usual = if cell.scenario.cluster.provider.has_pool() { RESTORE_DEADLINE } else { TEARDOWN_DEADLINE };
    let deadline = time_scale(cell, environment).of(usual);
    environment.teardowns.add(async move {
        let destroyed = tokio::time::timeout(deadline, lease.end()).await;
        destroyed.unwrap_or_else(|_| Err(anyhow!("the provider hangs"))).with_context(|| {
            format!(
                "cannot remove the cluster {cluster}; hopcheck tries again in the background, and when it next starts"
            )
        })
    });
}
