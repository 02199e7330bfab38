//! Choosing a cell's machines and locking them: all at once or none, so that no two runs wait for each other.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use futures::{StreamExt, stream};
use hopcheck_core::base::TimeScale;
use hopcheck_core::base::text::counted;

use super::Host;
use super::facts::Facts;
use super::inventory::{Inventory, Item};
use super::lock::{Holder, Status};
use super::login::Login;
use crate::fetch::Arch;
use crate::live;

/// sshd refuses logins beyond ten at a time, and a jump host gets them all.
const LOGINS_AT_ONCE: usize = 8;
const POLL: Duration = Duration::from_secs(4);
/// A machine that a cell has may be out of reach for this long, by a reboot or a power cut.
const LONGEST_ABSENCE: Duration = Duration::from_secs(900);
/// Any other may be new, or be rebooting for a run that this one does not know of.
const BOOT_GRACE: Duration = Duration::from_secs(60);

/// A listed machine, and how it was when last asked.
pub struct Survey {
    pub login: Arc<Login>,
    pub found: Result<(Facts, Status)>,
}

pub fn log_in(hosts: &[&Host], time_scale: TimeScale) -> Result<Vec<Arc<Login>>> {
    hosts.iter().map(|host| Login::new(host, time_scale).map(Arc::new)).collect()
}

/// Asks each machine how it is. It changes none.
pub async fn survey(logins: &[Arc<Login>], needs_runtime: bool) -> Vec<Survey> {
    let ask = |login: Arc<Login>| async move {
        let found = async { Ok((login.describe().await?, login.lock_status(needs_runtime).await?)) }.await;
        Survey { login, found }
    };
    stream::iter(logins.iter().cloned().map(ask).collect::<Vec<_>>()).buffered(LOGINS_AT_ONCE).collect().await
}

fn may_be_booting(error: &anyhow::Error) -> bool {
    let said = error.to_string();
    ["Connection ", "timed out", "No route to host", "booting up"].iter().any(|sign| said.contains(sign))
}

/// One cell's search for its machines.
pub struct Search<'a> {
    pub holder: &'a Holder,
    pub count: usize,
    pub arch: Arch,
    pub needs_runtime: bool,
    pub began: Instant,
}

/// The machines by what they are to a search. All but the free ones are a name and a reason.
#[derive(Default)]
struct Sorted {
    free: Vec<(Arc<Login>, Facts)>,
    busy: Vec<String>,
    unusable: Vec<String>,
    /// Another run has one of the busy machines.
    is_shared: bool,
}

impl Search<'_> {
    /// Waits until enough of these machines are free, and locks them. It fails once too few can ever be.
    pub async fn lock(&self, hosts: &[&Host]) -> Result<Vec<(Arc<Login>, Facts)>> {
        let logins = log_in(hosts, TimeScale(self.holder.time_scale))?;
        let history = live::current_history();
        let mut last_busy = HashMap::new();
        let mut has_told = false;
        loop {
            let Sorted { mut free, busy, unusable, is_shared } = self.sort(&logins, &mut last_busy).await;
            let wanted = counted(self.count, "machine");
            if free.len() + busy.len() < self.count {
                let usable = free.len() + busy.len();
                bail!("the cell needs {wanted}, and only {usable} can be used: {}", unusable.join("\n"));
            }
            if free.len() >= self.count {
                free.truncate(self.count);
                if self.take_all(&free).await? {
                    for (history, why) in
                        history.iter().flat_map(|history| unusable.iter().map(move |why| (history, why)))
                    {
                        history.warn(format!("passed over {why}"));
                    }
                    return Ok(free);
                }
            } else if let Some(history) = history.as_ref().filter(|_| !std::mem::replace(&mut has_told, true)) {
                let waiting = format!("waiting for {wanted} to be free; {}", busy.join("; "));
                // A cell that ends at its deadline must say what held it up.
                if is_shared { history.warn(waiting) } else { history.progress.announce(&waiting) }
            }
            // Two runs that have just got in each other's way do not try again at the same moment.
            tokio::time::sleep(POLL.mul_f64(0.5 + fastrand::f64())).await;
        }
    }

    /// `last_busy` holds when each machine was last known to be another cell's.
    async fn sort(&self, logins: &[Arc<Login>], last_busy: &mut HashMap<String, Instant>) -> Sorted {
        let mut sorted = Sorted::default();
        let mut addresses = HashMap::new();
        for Survey { login, found } in survey(logins, self.needs_runtime).await {
            let name = login.host.name.clone();
            let (facts, status) = match found {
                Ok(found) => found,
                Err(error) => {
                    if self.is_a_node_of_this_run(&login.host) {
                        last_busy.entry(name.clone()).or_insert_with(Instant::now);
                    }
                    let may_return = last_busy.get(&name).is_some_and(|seen| seen.elapsed() < LONGEST_ABSENCE)
                        || (may_be_booting(&error) && self.began.elapsed() < login.client.time_scale.of(BOOT_GRACE));
                    if may_return { &mut sorted.busy } else { &mut sorted.unusable }.push(format!("{name}: {error:#}"));
                    continue;
                }
            };
            let first = addresses.entry(facts.address).or_insert(name.clone());
            match self.clear(&login, status).await {
                _ if *first != name => {
                    sorted.unusable.push(format!("{name}: {first} has its address, {}", facts.address))
                }
                _ if Arch::from_machine(&facts.machine).ok() != Some(self.arch) => {
                    sorted.unusable.push(format!("{name}: it is {}, and the run is for {}", facts.machine, self.arch));
                }
                Ok(Status::Free) => sorted.free.push((login, facts)),
                Ok(ref status @ (Status::Held(ref holder) | Status::Abandoned(ref holder))) => {
                    sorted.is_shared |= holder.owner.run != self.holder.owner.run;
                    sorted.busy.push(format!("{name}: {status}"));
                    last_busy.insert(name, Instant::now());
                }
                Ok(status) => sorted.unusable.push(format!("{name}: {status}")),
                Err(error) => sorted.unusable.push(format!("{name}: {error:#}")),
            }
        }
        sorted
    }

    fn is_a_node_of_this_run(&self, host: &Host) -> bool {
        let others = Inventory::all().into_iter().filter(|other| other.owner.run == self.holder.owner.run);
        others.flat_map(|other| other.machines).any(|item| item.node.is_some() && item.host == *host)
    }

    /// Restores a machine whose lock is abandoned, and returns how it is then.
    async fn clear(&self, login: &Login, status: Status) -> Result<Status> {
        let Status::Abandoned(holder) = &status else { return Ok(status) };
        if let Some(history) = live::current_history().filter(|_| holder.owner.run != self.holder.owner.run) {
            history.progress.announce(&format!("restoring {}: {status}", login.host.name));
        }
        login.release_abandoned(&holder.owner.cluster).await?;
        login.lock_status(self.needs_runtime).await
    }

    /// Returns whether it got every lock. If not, it holds none.
    async fn take_all(&self, machines: &[(Arc<Login>, Facts)]) -> Result<bool> {
        let cluster = &self.holder.owner.cluster;
        let items = machines.iter().map(|(login, _)| Item { host: login.host.clone(), node: None, is_off: false });
        let (owner, time_scale) = (self.holder.owner.clone(), self.holder.time_scale);
        Inventory { owner, time_scale, machines: items.collect() }.save()?;
        for (taken, (login, _)) in machines.iter().enumerate() {
            if !login.take_lock(self.holder, self.needs_runtime).await? {
                for (login, _) in &machines[..taken] {
                    login.release(cluster).await?;
                }
                return Inventory::forget(cluster).map(|()| false);
            }
        }
        Ok(true)
    }
}
