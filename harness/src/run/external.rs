//! What happens to an external cluster: it is reached, and then takes the steps. Nothing is made or torn down.

use std::collections::HashMap;

use anyhow::{Context as _, Result};
use hopcheck_core::base::DistroName;
use hopcheck_core::base::version::Wanted;
use hopcheck_core::history::{Done, PhaseKind, Record};
use hopcheck_core::scenario::Cell;
use hopcheck_core::yaml::Invalid;

use super::needs::{gather_for_external, site};
use super::{Keep, Turn, steps};
use crate::api::KubeContext;
use crate::cluster::{Machines, OwnNamespace, Session};
use crate::distro;
use crate::environment::Environment;
use crate::live::Waiter;
use crate::step::Context;

/// The context that the cell names, or none if hopcheck makes its cluster. It reads the file, and runs no plugin.
pub fn kube_context(cell: &Cell) -> Result<Option<KubeContext>, Invalid> {
    cell.kubeconfig().map(|file| KubeContext::choose(&file, cell.scenario.cluster.context.as_deref())).transpose()
}

/// Returns what stopped the cell outside its steps. They record their own verdict.
pub async fn run(
    cell: &Cell,
    environment: &Environment,
    waiter: &Waiter,
    namespace: &OwnNamespace,
    keep: &Keep,
) -> Done {
    let history = &waiter.history;
    let context = kube_context(cell).map_err(anyhow::Error::from)?.context("the cell names no kubeconfig")?;
    // All is fetched first, so that no step stops halfway through changing a cluster that is not ours.
    for (wanted, release) in history.phase(PhaseKind::Fetch, "fetch", gather_for_external(cell, environment)).await? {
        if !matches!(wanted, Wanted::Exact(_)) {
            history.record(Record::Resolved { wanted: wanted.to_string(), version: release.version, digest: None });
        }
    }
    let mut distros = HashMap::new();
    for name in DistroName::ALL.into_iter().filter(|_| !environment.hosts.is_empty()) {
        distros.insert(name, distro::new(name, site(cell, environment)?)?);
    }
    let machines = Machines { hosts: &environment.hosts, layouts: &|name, role| distros[&name].layout(role) };
    let session = Session::new(waiter);
    let title = format!("reach the context {}", context.name);
    history.phase(PhaseKind::Start, title, Box::pin(session.reach(cell, context, machines, namespace))).await?;
    Box::pin(steps::run(Context::new(cell, environment, &session, None), keep, &Turn::at_once())).await;
    Ok(())
}
