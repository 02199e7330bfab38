//! A machine that a cluster has locked. Whatever hopcheck changes on it goes into the machine's journal first.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use async_trait::async_trait;
use hopcheck_core::base::TimeScale;
use parking_lot::Mutex;
use tokio::io::AsyncReadExt;
use tokio::sync::OnceCell;
use tokio::time::Instant;

use super::facts::Facts;
use super::hosts::Power;
use super::inventory::{Inventory, Item, NodePlan};
use super::login::{Login, node_of};
use super::{Host, journal, lock};
use crate::live;
use crate::machine::ssh::Transfer;
use crate::machine::{Duplex, File, HOST, Invocation, Machine, Node, Process, helper, host};

/// How long a lost connection is waited for.
const PATIENCE: Duration = Duration::from_secs(45);
const RETRY_PAUSE: Duration = Duration::from_secs(1);
const POWER_DEADLINE: Duration = Duration::from_secs(300);
/// What start.sh says once someone has removed the cluster.
const NOT_LOCKED: &str = "no longer locked for this cluster";

pub struct Locked {
    pub login: Arc<Login>,
    cluster: String,
    /// The node's name.
    name: String,
    pub first_places: Mutex<BTreeMap<String, BTreeMap<String, String>>>,
    /// The files and folders that the journal is known to have a note of.
    pub noted: Mutex<Vec<String>>,
    ssh_port: u16,
    /// Whether its sshd forwards connections. Hardened systems have that switched off.
    forwards: OnceCell<bool>,
    is_off: AtomicBool,
    has_lost_its_lock: AtomicBool,
}

/// Returns a node that an earlier hopcheck may have made.
pub fn attach(item: &Item, cluster: &str, plan: &NodePlan, time_scale: TimeScale) -> Result<Node> {
    let machine = Locked::new(Arc::new(Login::new(&item.host, time_scale)?), cluster, &plan.name, &plan.facts);
    machine.is_off.store(item.is_off, Relaxed);
    machine.first_places.lock().clone_from(&plan.first_places);
    Ok(node_of(&plan.name, &plan.facts, time_scale, machine))
}

/// Switches a machine on if a fault of this cluster has left it off, and waits until it has booted.
pub async fn give_power_back(cluster: &str, login: &Login) -> Result<()> {
    let items = Inventory::find(cluster)?.map_or(Vec::new(), |inventory| inventory.machines);
    if items.iter().any(|item| item.is_off && item.host.name == login.host.name) {
        switch_power(&login.host, |power| &power.on).await?;
        let booted = tokio::time::timeout(login.client.time_scale.of(POWER_DEADLINE), login.client.await_boot()).await;
        booted.with_context(|| format!("{} does not answer after its `power.on`", login.host.name))?;
        Inventory::update(cluster, &login.host, |item| item.is_off = false)?;
    }
    Ok(())
}

/// Runs one of the hosts file's commands for power.
async fn switch_power(host: &Host, which: fn(&Power) -> &Vec<String>) -> Result<()> {
    let power = host.power.as_ref().with_context(|| format!("the hosts file has no `power` for {}", host.name))?;
    let argv = which(power);
    let mut command = host::tied(&argv[0]);
    command.args(&argv[1..]).current_dir(&power.folder);
    command.env("HOPCHECK_MACHINE", &host.name).env("HOPCHECK_MACHINE_ADDRESS", &host.address);
    let running = async { Ok(host::run_bounded(&mut command, POWER_DEADLINE).await?.output) };
    // The command may hold a password.
    Invocation::new(HOST, "power", &[&host.name]).run(running).await.map(drop)
}

impl Locked {
    pub fn new(login: Arc<Login>, cluster: &str, name: &str, facts: &Facts) -> Arc<Self> {
        Arc::new(Self {
            login,
            cluster: cluster.to_owned(),
            name: name.to_owned(),
            first_places: Mutex::default(),
            noted: Mutex::new(vec![lock::FOLDER.to_owned()]),
            ssh_port: facts.ssh_port,
            forwards: OnceCell::new(),
            is_off: false.into(),
            has_lost_its_lock: false.into(),
        })
    }

    /// Connects, and tries again for a while if it cannot.
    async fn reach_patiently(&self) -> Result<()> {
        let patience = self.login.client.time_scale.of(PATIENCE);
        let deadline = Instant::now() + patience;
        let mut why = anyhow!("it does not answer");
        while !self.is_off.load(Relaxed) {
            match tokio::time::timeout_at(deadline, self.login.reach()).await {
                Ok(Ok(())) => return Ok(()),
                Ok(Err(error)) if Instant::now() < deadline => why = error,
                _ => {
                    let (name, host, seconds) = (&self.name, &self.login.host.name, patience.as_secs());
                    let lost = format!("the SSH connection to {name} ({host}) was lost");
                    bail!("{lost}, and could not be made again in {seconds} s: {why:#}")
                }
            }
            tokio::time::sleep(RETRY_PAUSE).await;
        }
        bail!("it is powered off")
    }

    fn warn_of_gaps(&self) {
        let (name, host) = (&self.name, &self.login.host.name);
        if let Some((gap, history)) = self.login.client.take_gaps().into_iter().max().zip(live::current_history()) {
            let delay = if gap < RETRY_PAUSE { String::new() } else { format!(" after {} s or more", gap.as_secs()) };
            history.warn(format!("the SSH connection to {name} ({host}) was lost, and made again{delay}"));
        }
    }

    /// Asks sshd for a connection to itself, the only port that is sure to answer.
    async fn try_forwarding(&self) -> Result<bool> {
        Ok(self.login.client.connect(self.ssh_port).await?.read_u8().await.is_ok())
    }

    fn set_off(&self, is_off: bool) -> Result<()> {
        Inventory::update(&self.cluster, &self.login.host, |item| item.is_off = is_off)
    }
}

#[async_trait]
impl Machine for Locked {
    /// A command waits for a lost connection. A helper does not: it observes, and must say at once that it cannot.
    async fn spawn(&self, argv: Vec<String>) -> Result<Process> {
        if !helper::is_run_by(&argv) || self.is_off.load(Relaxed) {
            self.reach_patiently().await?;
        }
        let spawned = self.login.client.spawn_under(&lock::file_of(&self.cluster), &argv).await;
        if spawned.as_ref().is_err_and(|error| error.to_string().contains(NOT_LOCKED)) {
            self.has_lost_its_lock.store(true, Relaxed);
        }
        spawned
    }

    async fn upload(&self, files: Vec<File>) -> Result<()> {
        self.will_change(&files.iter().map(|file| file.path.as_str()).collect::<Vec<_>>()).await?;
        let transfer = Transfer::of(files).await?;
        let process = self.spawn(transfer.command.clone()).await?;
        transfer.send(process, None).await
    }

    async fn will_change(&self, paths: &[&str]) -> Result<()> {
        let is_noted = |path: &str| self.noted.lock().iter().any(|noted| std::path::Path::new(path).starts_with(noted));
        let paths: Vec<_> = paths.iter().copied().filter(|path| path.contains("/../") || !is_noted(path)).collect();
        if !paths.is_empty() {
            let noting = async { self.spawn(journal::command("note", &paths)).await?.finish().await };
            // This is no finding about the cluster, however it fails.
            let noted = Invocation::new(&self.name, "journal note", &paths).run(noting).await;
            noted.map_err(|error| anyhow!("{error:#}"))?;
        }
        Ok(())
    }

    fn installing(&self, argv: Vec<String>) -> Vec<String> {
        journal::command("install", &argv)
    }

    fn first_places(&self, helper: &str) -> BTreeMap<String, String> {
        self.first_places.lock().get(helper).cloned().unwrap_or_default()
    }

    fn resolv_conf(&self) -> &'static str {
        "/etc/hopcheck/resolv.conf"
    }

    async fn connect(&self, port: u16) -> Result<Box<dyn Duplex>> {
        if self.is_off.load(Relaxed) {
            bail!("it is powered off");
        }
        match self.forwards.get_or_try_init(|| self.try_forwarding()).await? {
            true => self.login.client.connect(port).await,
            false => helper::relay(self, port).await,
        }
    }

    /// Only SSH tells of the machine, so one that stays out of reach is an error.
    async fn is_on(&self) -> Result<bool> {
        let (name, host) = (&self.name, &self.login.host.name);
        if self.has_lost_its_lock.load(Relaxed) {
            bail!("{name} ({host}) is {NOT_LOCKED}; `hopcheck down` has removed that, or a run took it for abandoned");
        }
        if let Err(error) = self.reach_patiently().await {
            return if self.is_off.load(Relaxed) { Ok(false) } else { Err(error) };
        }
        self.warn_of_gaps();
        Ok(true)
    }

    async fn power_off(&self) -> Result<()> {
        self.set_off(true)?;
        switch_power(&self.login.host, |power| &power.off).await?;
        // A cloud's command may return before the machine has stopped. The step's deadline ends the wait.
        loop {
            self.login.client.disconnect().await;
            if self.login.reach().await.is_err() {
                self.is_off.store(true, Relaxed);
                return Ok(());
            }
            tokio::time::sleep(RETRY_PAUSE).await;
        }
    }

    async fn power_on(&self) -> Result<()> {
        switch_power(&self.login.host, |power| &power.on).await?;
        self.login.client.await_boot().await;
        self.login.client.take_gaps();
        self.is_off.store(false, Relaxed);
        self.set_off(false)
    }

    async fn reboot(&self) -> Result<()> {
        // This fails if the machine has become another cluster's.
        self.spawn(vec!["true".into()]).await?.finish().await?;
        // A gap from before the reboot must not pass for the reboot's own.
        self.warn_of_gaps();
        self.login.client.reboot().await?;
        self.login.client.take_gaps();
        Ok(())
    }
}
