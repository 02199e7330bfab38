//! One cell's locked machines: making nodes of them, and restoring those whose node has left.

use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use futures::future::try_join_all;
use hopcheck_core::base::TimeScale;
use parking_lot::Mutex;
use tokio_util::task::AbortOnDropHandle;

use super::facts::Facts;
use super::inventory::{Inventory, NodePlan};
use super::journal;
use super::lock::Holder;
use super::locked::{Locked, give_power_back};
use super::login::{Login, node_of};
use crate::fetch::{Egress, busybox};
use crate::live;
use crate::machine::{File, Footprint, Node, script, systemd};
use crate::provider::{ClusterRequest, NodeRequest, Provider, outfit};

const FIREWALL_SCRIPT: &str = "/usr/local/sbin/hopcheck-firewall";

pub struct SshProvider {
    holder: Holder,
    machines: Vec<Slot>,
    footprint: Footprint,
    needs_runtime: bool,
    is_isolated: bool,
    egress: Egress,
    /// Debian's static busybox on the host, or why it is not there, if any machine needs it.
    busybox: Option<Result<PathBuf, String>>,
}

struct Slot {
    login: Arc<Login>,
    facts: Facts,
    /// The name of the node that the machine is now.
    node: Mutex<Option<String>>,
    _renewing: AbortOnDropHandle<()>,
}

/// Adds what this provider and its scripts change to what the cluster does.
pub fn whole_footprint(of_cluster: Footprint) -> Footprint {
    let paths = [
        "/etc/systemd/journald.conf.d/zz-hopcheck.conf",
        FIREWALL_SCRIPT,
        "/usr/local/bin/python3",
        "/usr/local/bin/ctr",
        "/etc/systemd/system/NetworkManager.service.wants/nm-cloud-setup.service",
        "/etc/systemd/system/timers.target.wants/nm-cloud-setup.timer",
    ];
    of_cluster.and(&paths, &["hopcheck-firewall", "nm-cloud-setup.timer"])
}

impl SshProvider {
    pub async fn new(request: &ClusterRequest<'_>, holder: Holder, locked: Vec<(Arc<Login>, Facts)>) -> Self {
        let slot = |(login, facts): (Arc<Login>, Facts)| {
            let (renewed, cluster) = (login.clone(), holder.owner.cluster.clone());
            let what = format!("the renewal of the lock on {}", login.host.name);
            let renewing = live::spawn(what, async move { renewed.keep_renewing(&cluster).await });
            Slot { login, facts, node: Mutex::default(), _renewing: renewing }
        };
        let machines: Vec<_> = locked.into_iter().map(slot).collect();
        let mut busybox = None;
        if machines.iter().any(|slot| !slot.facts.has_busybox) {
            busybox = Some(busybox::fetch(request.store).await.map_err(|error| format!("{error:#}")));
        }
        Self {
            machines,
            busybox,
            holder,
            footprint: whole_footprint(request.footprint.clone()),
            needs_runtime: request.needs_container_runtime,
            is_isolated: request.is_isolated,
            egress: request.egress.clone(),
        }
    }

    fn assign(&self, name: &str) -> Result<&Slot> {
        let slot = self.machines.iter().find(|slot| slot.node.lock().is_none());
        let slot = slot
            .with_context(|| format!("every machine that the cell has locked is a node, so none is left for {name}"))?;
        *slot.node.lock() = Some(name.to_owned());
        Ok(slot)
    }

    async fn prepare(&self, slot: &Slot, request: &NodeRequest) -> Result<Node> {
        let Slot { login, facts, .. } = slot;
        let time_scale = TimeScale(self.holder.time_scale);
        let machine = Locked::new(login.clone(), &self.holder.owner.cluster, &request.name, facts);
        let node = node_of(&request.name, facts, time_scale, machine.clone());
        // What was lost before the machine was a node is none of its history.
        login.client.take_gaps();
        let history = live::current_history();
        let told = format!("{} is {} ({}, {})", request.name, login.host.name, facts.system, facts.address);
        history.iter().for_each(|history| history.progress.announce(&told));
        tracing::info!("{told}. It changes these, and restores them afterwards:\n{}", self.footprint);

        node.upload(journal::files()).await?;
        let begin = journal::command("begin", &[serde_json::to_string(&self.footprint)?]);
        node.run_as("journal", &["begin"], &begin).await?;
        machine.noted.lock().extend(self.footprint.paths.iter().cloned());

        // The script makes this link where the packages have another folder.
        node.machine.will_change(&["/usr/lib/cni"]).await?;
        let installed = outfit::install_missing(&node, Some(&self.egress), self.needs_runtime).await;
        installed.context("it lacks packages that a node needs, and cannot install them")?;
        if let Some(busybox) = self.busybox.as_ref().filter(|_| !facts.has_busybox) {
            outfit::supply_busybox(&node, busybox.as_ref()).await?;
        }
        // Nothing answers at an isolated node's own address, so a lookup fails at once.
        let name_servers = if self.is_isolated { &[facts.address.into()][..] } else { &self.egress.dns };
        let values: Vec<_> =
            [self.needs_runtime.to_string()].into_iter().chain(name_servers.iter().map(IpAddr::to_string)).collect();
        let firewalls =
            node.script(script!("prepare.sh"), &values.iter().map(String::as_str).collect::<Vec<_>>()).await?;
        for (history, firewall) in history.iter().zip(firewalls.lines()) {
            let name = &login.host.name;
            history.warn(format!("{firewall} runs on {name}, and may block nodes and pods; hopcheck leaves it on"));
        }
        self.add_rules(&node, slot).await?;

        let present = node.run_as("journal", &["present"], &journal::command("present", &[] as &[&str])).await?;
        let first_places = serde_json::from_str(&present)?;
        machine.first_places.lock().clone_from(&first_places);
        let plan = NodePlan { name: request.name.clone(), number: request.number, facts: facts.clone(), first_places };
        self.describe(slot, Some(plan)).await?;
        Ok(node)
    }

    async fn add_rules(&self, node: &Node, Slot { login, facts, .. }: &Slot) -> Result<()> {
        let network = if self.is_isolated { "isolated" } else { "open" };
        let command = [FIREWALL_SCRIPT, &facts.ssh_port.to_string(), &facts.interface, network].map(String::from);
        let command: Vec<_> = command.into_iter().chain(self.subnets()).collect();
        let order = "Type=oneshot\nRestart=no\n[Unit]\nWants=network-online.target";
        let unit = systemd::service("hopcheck-firewall", "network-online.target", &command, order);
        node.upload(vec![File::text(FIREWALL_SCRIPT, include_str!("firewall.sh")).executable(), unit]).await?;
        node.run(&command).await?;
        // If the rules lock hopcheck out, only the connection that is still open can take them away.
        if self.is_isolated
            && let Err(error) = Login::new(&login.host, node.time_scale)?.reach().await
        {
            login.restore(&self.holder.owner.cluster).await?;
            bail!("with its way out closed it takes no login, so write `network: open`: {error:#}");
        }
        node.run(&["systemctl", "enable", "--quiet", "--no-reload", "hopcheck-firewall"]).await.map(drop)
    }

    /// Writes down which node a machine is, both here and on the machine.
    async fn describe(&self, slot: &Slot, node: Option<NodePlan>) -> Result<()> {
        Inventory::update(&self.holder.owner.cluster, &slot.login.host, |item| item.node.clone_from(&node))?;
        slot.login.describe_lock(&Holder { node, ..self.holder.clone() }).await
    }
}

#[async_trait]
impl Provider for SshProvider {
    async fn create(&self, requests: &[&NodeRequest]) -> Result<Vec<Node>> {
        let mut preparing = Vec::new();
        for request in requests {
            let slot = self.assign(&request.name)?;
            let failed = || format!("cannot make {} of {}", request.name, slot.login.host.name);
            preparing.push(async move { self.prepare(slot, request).await.with_context(failed) });
        }
        try_join_all(preparing).await
    }

    /// The machine stays locked, and may become a later node of the cell.
    async fn remove(&self, name: &str) -> Result<()> {
        let Some(slot) = self.machines.iter().find(|slot| slot.node.lock().as_deref() == Some(name)) else {
            return Ok(());
        };
        let cluster = &self.holder.owner.cluster;
        give_power_back(cluster, &slot.login).await?;
        slot.login.restore(cluster).await?;
        self.describe(slot, None).await?;
        *slot.node.lock() = None;
        Ok(())
    }

    fn subnets(&self) -> Vec<String> {
        self.machines.iter().map(|slot| slot.facts.address.to_string()).collect()
    }
}
