//! The hosts file's machines as a whole, and the clusters on them.

use std::collections::BTreeSet;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, anyhow, bail};
use async_trait::async_trait;
use futures::future::join_all;
use hopcheck_core::base::{ProviderName, TimeScale};
use hopcheck_core::scenario::Cell;
use hopcheck_core::scenario::cluster::ClusterSpec;
use hopcheck_core::yaml::{Invalid, Validation};
use indexmap::IndexMap;
use parking_lot::Mutex;

use super::demand::{self, Demand};
use super::inventory::{Inventory, Item};
use super::lock::{Holder, Status};
use super::login::Login;
use super::nodes::{SshProvider, whole_footprint};
use super::pool::{self, Search, Survey};
use super::{Host, Hosts, locked};
use crate::fetch::Arch;
use crate::live::WARNING_TARGET;
use crate::machine::Footprint;
use crate::provider::doctor::{Finding, Grade};
use crate::provider::{
    Backend, BackendOptions, ClusterRequest, ConnectedHost, ExistingCluster, Fetching, OpenedCluster,
};

pub struct SshBackend {
    hosts: Option<Hosts>,
    /// The architecture and the systems of the machines that the run's cells may take.
    surveyed: Mutex<Option<(Arch, BTreeSet<String>)>>,
    /// The clusters that `clusters` has listed, with those that only their machines told of.
    listed: Mutex<IndexMap<String, Inventory>>,
}

impl SshBackend {
    pub fn new(options: &BackendOptions) -> Self {
        Self { hosts: options.hosts.clone(), surveyed: Mutex::default(), listed: Mutex::default() }
    }

    async fn survey_all(&self) -> Result<Vec<Survey>> {
        let hosts: Vec<_> = self.hosts.iter().flat_map(|hosts| &hosts.machines).collect();
        Ok(pool::survey(&pool::log_in(&hosts, TimeScale::USUAL)?, false).await)
    }

    fn inventory(&self, cluster: &str) -> Result<Option<Inventory>> {
        let listed = self.listed.lock().get(cluster).cloned();
        if listed.is_some() { Ok(listed) } else { Inventory::find(cluster) }
    }

    fn logins(&self, cluster: &str) -> Result<Vec<Login>> {
        let Some(Inventory { machines, time_scale, .. }) = self.inventory(cluster)? else { return Ok(Vec::new()) };
        machines.iter().map(|item| Login::new(&item.host, TimeScale(time_scale))).collect()
    }

    fn existing(&self, inventory: &Inventory, state: Option<&String>) -> Result<ExistingCluster> {
        let Inventory { owner, machines, time_scale } = inventory;
        let mut plans: Vec<_> = machines.iter().filter_map(|item| Some((item, item.node.as_ref()?))).collect();
        plans.sort_by_key(|(_, plan)| (!plan.name.starts_with("server"), plan.number));
        let nodes = plans.iter().map(|(item, plan)| locked::attach(item, &owner.cluster, plan, TimeScale(*time_scale)));
        let names: Vec<_> = machines.iter().map(|item| item.host.name.as_str()).collect();
        Ok(ExistingCluster {
            provider: self.name(),
            owner: owner.clone(),
            nodes: nodes.collect::<Result<_>>()?,
            status: format!("over SSH on {}{}", names.join(", "), state.map_or("", String::as_str)),
        })
    }
}

#[async_trait]
impl Backend for SshBackend {
    fn name(&self) -> ProviderName {
        ProviderName::Ssh
    }

    /// A cluster's inventory says where its machines are.
    fn address(&self) -> Option<String> {
        None
    }

    fn skip_reason(&self, _: &ClusterSpec) -> Option<String> {
        self.hosts.is_none().then(|| "`provider: ssh` needs machines; list them in a file, and give --hosts".into())
    }

    fn verify(&self, cell: &Cell) -> Validation {
        demand::verify(cell, self.hosts.as_ref())
    }

    fn changes(&self, of_cluster: Footprint) -> Option<Footprint> {
        self.hosts.as_ref().map(|_| whole_footprint(of_cluster))
    }

    /// A machine that does not answer is left to the cells, which say why they cannot use it.
    async fn arch_for(&self, cells: &[&Cell]) -> Result<Option<Arch>> {
        let Some(hosts) = &self.hosts else { return Ok(None) };
        let wanted: BTreeSet<_> =
            cells.iter().flat_map(|cell| Demand::of(cell).among(hosts)).map(|host| &host.name).collect();
        let wanted: Vec<&Host> = hosts.machines.iter().filter(|host| wanted.contains(&host.name)).collect();
        let mut first: Option<(Arch, String)> = None;
        let mut systems = BTreeSet::new();
        for Survey { login, found } in pool::survey(&pool::log_in(&wanted, TimeScale::USUAL)?, false).await {
            let Ok((facts, _)) = found else { continue };
            let Ok(arch) = Arch::from_machine(&facts.machine) else { continue };
            let name = &login.host.name;
            let (usual, other) = first.get_or_insert((arch, name.clone()));
            if *usual != arch {
                bail!(Invalid(format!(
                    "{other} is {usual} and {name} is {arch}, but a run is for one architecture\n  \
                     help: label the machines, choose by `cluster.hosts`, and run each architecture with --only"
                )));
            }
            systems.insert(facts.system);
        }
        let arch = first.map(|(arch, _)| arch);
        *self.surveyed.lock() = arch.map(|arch| (arch, systems));
        Ok(arch)
    }

    fn connected_host(&self) -> Option<ConnectedHost> {
        let (arch, systems) = self.surveyed.lock().clone()?;
        Some(ConnectedHost {
            arch,
            description: format!("{} on {arch} over SSH", Vec::from_iter(systems).join(" and ")),
        })
    }

    fn time_scale(&self) -> TimeScale {
        TimeScale::USUAL
    }

    fn capacity(&self, spec: &ClusterSpec) -> usize {
        let demand = Demand::of_cluster(spec);
        self.hosts.as_ref().map_or(0, |hosts| demand.among(hosts).len() / demand.count)
    }

    async fn node_image(&self, _: &ClusterSpec, _: Fetching<'_>) -> Result<String> {
        Ok(String::new())
    }

    async fn open(&self, request: ClusterRequest<'_>) -> Result<OpenedCluster> {
        let hosts = self.hosts.as_ref().context("there is no hosts file")?;
        let demand = Demand::of(request.cell);
        let holder = Holder::new(request.owner, request.time_scale);
        let needs_runtime = request.needs_container_runtime;
        let search = Search {
            holder: &holder,
            count: demand.count,
            arch: request.store.arch,
            needs_runtime,
            began: Instant::now(),
        };
        let locked = search.lock(&demand.among(hosts)).await?;
        let provider = Box::new(SshProvider::new(&request, holder, locked).await);
        // Mirrors are containers, on networks that these machines cannot reach.
        Ok(OpenedCluster { provider, mirror_endpoints: Vec::new(), datastore_endpoint: None })
    }

    async fn keep(&self, cluster: &str) -> Result<()> {
        let logins = self.logins(cluster)?;
        let keep = async |login: &Login| login.keep_lock(cluster).await.with_context(|| login.host.name.clone());
        join_all(logins.iter().map(keep).collect::<Vec<_>>()).await.into_iter().collect()
    }

    /// Lists this user's clusters, and with a hosts file all that its machines hold.
    async fn clusters(&self) -> Result<Vec<ExistingCluster>> {
        let mut inventories: IndexMap<_, _> =
            Inventory::all().into_iter().map(|inventory| (inventory.owner.cluster.clone(), inventory)).collect();
        let own: Vec<_> = inventories.keys().cloned().collect();
        let mut states = IndexMap::new();
        for Survey { login, found } in self.survey_all().await? {
            let (state, holder) = match found {
                Ok((_, Status::Held(holder))) => ("in use", holder),
                Ok((_, Status::Kept(holder))) => ("kept", holder),
                Ok((_, Status::Abandoned(holder))) => ("abandoned", holder),
                Ok(_) => continue,
                Err(error) => {
                    tracing::warn!(target: WARNING_TARGET, "cannot look at {}: {error:#}", login.host.name);
                    continue;
                }
            };
            let Holder { owner, by, time_scale, node } = holder;
            let cluster = owner.cluster.clone();
            states.insert(cluster.clone(), format!("; {state} by {by}"));
            if !own.contains(&cluster) {
                let inventory =
                    inventories.entry(cluster).or_insert(Inventory { owner, time_scale, machines: Vec::new() });
                inventory.machines.push(Item { host: login.host.clone(), node, is_off: false });
            }
        }
        let clusters = inventories.iter().map(|(id, inventory)| self.existing(inventory, states.get(id))).collect();
        *self.listed.lock() = inventories;
        clusters
    }

    async fn destroy(&self, cluster: &str) -> Result<()> {
        let logins = self.logins(cluster)?;
        let release = async |login: &Login| {
            locked::give_power_back(cluster, login).await?;
            login.release(cluster).await
        };
        let released = join_all(logins.iter().map(release).collect::<Vec<_>>()).await;
        let failures: Vec<_> = released.into_iter().filter_map(Result::err).map(|error| format!("{error:#}")).collect();
        if failures.is_empty() {
            return Inventory::forget(cluster);
        }
        let inventory = Inventory::path(cluster)?;
        let advice =
            inventory.exists().then(|| format!("\nif that machine exists no more, delete {}", inventory.display()));
        Err(anyhow!("{}{}", failures.join("\n"), advice.unwrap_or_default()))
    }

    fn shell(&self, cluster: &str, node: &str, command: &[String], has_terminal: bool) -> Result<Command> {
        let inventory = self.inventory(cluster)?.with_context(|| format!("the cluster {cluster} is gone"))?;
        let item = inventory.machines.iter().find(|item| item.node.as_ref().is_some_and(|plan| plan.name == node));
        let host = &item.with_context(|| format!("{node} is gone"))?.host;
        Login::new(host, TimeScale::USUAL)?.client.shell_under(&super::lock::file_of(cluster), command, has_terminal)
    }

    async fn examine(&self, _: Fetching<'_>, report: &mut (dyn FnMut(Finding) + Send)) {
        let surveys = match self.survey_all().await {
            Ok(surveys) => surveys,
            Err(error) => return report(Finding::new(false, Grade::Broken, format!("{error:#}"), "make that folder")),
        };
        let is_usable =
            |survey: &Survey| survey.found.as_ref().is_ok_and(|(_, status)| !matches!(status, Status::Foreign(_)));
        let otherwise = if surveys.iter().any(is_usable) { Grade::Doubtful } else { Grade::Broken };
        for survey in &surveys {
            let name = &survey.login.host.name;
            let what = match &survey.found {
                Ok((facts, status)) => {
                    format!("{name} ({}, {}, {}): {status}", facts.system, facts.machine, facts.address)
                }
                Err(error) => format!("{name}: {error:#}"),
            };
            report(Finding::new(is_usable(survey), otherwise, what, "mend that, or take it out of the hosts file"));
        }
    }

    /// Each cell asks its machines as it chooses among them.
    fn examine_quickly(&self, _: usize) -> Vec<Finding> {
        Vec::new()
    }

    /// `verify` refuses a cell whose machines have no commands for it.
    fn has_power(&self) -> bool {
        true
    }
}
