//! The lock on a machine, by which one cluster at a time has it. The other end is lock.sh.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use hopcheck_core::base::TimeScale;
use serde::{Deserialize, Serialize};

use super::inventory::NodePlan;
use super::login::Login;
use crate::live::WARNING_TARGET;
use crate::machine::script;
use crate::provider::Owner;

/// The folder of the lock, and of the journal of changes.
pub const FOLDER: &str = "/var/lib/hopcheck-lock";
const RENEWAL: Duration = Duration::from_secs(30);
/// A lock that has not been renewed for this long is abandoned. Its run has given the machine up long before.
const EXPIRY: Duration = Duration::from_secs(300);

/// Who holds a lock. Other users' hopchecks read this, and so do later releases.
#[derive(Clone, Serialize, Deserialize)]
pub struct Holder {
    #[serde(flatten)]
    pub owner: Owner,
    /// The user and the host that run hopcheck.
    pub by: String,
    pub time_scale: f64,
    /// The node that the machine is now. It has none while it waits for a later step.
    pub node: Option<NodePlan>,
}

pub enum Status {
    Free,
    /// The machine has a cluster that no hopcheck made, of which this is the sign.
    Foreign(String),
    Held(Holder),
    /// Its cluster stays until someone removes it.
    Kept(Holder),
    /// Its run has stopped renewing it, or could not restore the machine.
    Abandoned(Holder),
}

impl Holder {
    pub fn new(owner: &Owner, time_scale: TimeScale) -> Self {
        let said = |program, flag| {
            let printed = std::process::Command::new(program).arg(flag).output().map(|output| output.stdout);
            String::from_utf8_lossy(&printed.unwrap_or_default()).trim().to_owned()
        };
        let by = format!("{}@{}", std::env::var("USER").unwrap_or_else(|_| said("id", "-un")), said("uname", "-n"));
        Self { owner: owner.clone(), by, time_scale: time_scale.0, node: None }
    }
}

impl std::fmt::Display for Holder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "the cluster {} of {} ({})", self.owner.cluster, self.by, self.owner.cell)
    }
}

impl Status {
    fn parse(said: &str) -> Result<Self> {
        let (word, rest) = said.trim().split_once(' ').unwrap_or((said.trim(), ""));
        let holder = || serde_json::from_str(rest).with_context(|| format!("{FOLDER}/holder.json cannot be read"));
        Ok(match word {
            "free" => Self::Free,
            "foreign" => Self::Foreign(rest.to_owned()),
            "held" => Self::Held(holder()?),
            "kept" => Self::Kept(holder()?),
            "abandoned" => Self::Abandoned(holder()?),
            _ => bail!("lock.sh printed `{said}`"),
        })
    }
}

impl std::fmt::Display for Status {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Free => write!(f, "it is free"),
            Self::Foreign(sign) => write!(f, "it holds a cluster or containers that hopcheck did not make: {sign}"),
            Self::Held(holder) => write!(f, "it is in use by {holder}"),
            Self::Kept(holder) => {
                write!(f, "{holder} is kept on it; `hopcheck down {} --hosts FILE` frees it", holder.owner.cluster)
            }
            Self::Abandoned(holder) => write!(f, "{holder} was left on it"),
        }
    }
}

/// The file that exists for as long as this cluster may run commands on the machine.
pub fn file_of(cluster: &str) -> String {
    format!("{FOLDER}/held-by-{cluster}")
}

impl Login {
    async fn lock_script(&self, values: &[&str]) -> Result<String> {
        self.run(&format!("lock.sh {}", values[0]), &script!("lock.sh").command_line(values)).await
    }

    /// With `needs_runtime`, containers that the machine runs count as a foreign cluster.
    pub async fn lock_status(&self, needs_runtime: bool) -> Result<Status> {
        Status::parse(&self.lock_script(&["status", &needs_runtime.to_string()]).await?)
    }

    /// Returns whether the machine was still free.
    pub async fn take_lock(&self, holder: &Holder, needs_runtime: bool) -> Result<bool> {
        let expiry = EXPIRY.max(TimeScale(holder.time_scale).of(EXPIRY)).as_secs().to_string();
        let text = serde_json::to_string(holder)?;
        let said =
            self.lock_script(&["take", &needs_runtime.to_string(), &holder.owner.cluster, &expiry, &text]).await?;
        Ok(said.trim() == "taken")
    }

    pub async fn describe_lock(&self, holder: &Holder) -> Result<()> {
        self.lock_script(&["describe", &holder.owner.cluster, &serde_json::to_string(holder)?]).await.map(drop)
    }

    pub async fn keep_lock(&self, cluster: &str) -> Result<()> {
        self.lock_script(&["keep", cluster]).await.map(drop)
    }

    /// Keeps the lock from being taken for abandoned. It never returns.
    pub async fn keep_renewing(&self, cluster: &str) {
        let touch = ["touch", "--no-create", &file_of(cluster)].map(String::from);
        loop {
            tokio::time::sleep(RENEWAL).await;
            // The machine may be rebooting, or off.
            if let Ok(process) = self.client.spawn(&touch).await {
                let _ = process.finish().await;
            }
        }
    }

    /// Undoes the cluster's changes, and keeps its lock.
    pub async fn restore(&self, cluster: &str) -> Result<()> {
        self.undo(&["restore", cluster]).await
    }

    /// Undoes the cluster's changes and frees the machine, if that cluster has it.
    pub async fn release(&self, cluster: &str) -> Result<()> {
        self.undo(&["release", cluster]).await
    }

    /// As `release`, unless the lock has been renewed in the meantime.
    pub async fn release_abandoned(&self, cluster: &str) -> Result<()> {
        self.undo(&["release", cluster, "abandoned"]).await
    }

    async fn undo(&self, values: &[&str]) -> Result<()> {
        let name = &self.host.name;
        let left = self.lock_script(values).await.with_context(|| format!("cannot restore {name}"))?;
        left.lines().for_each(|line| tracing::warn!(target: WARNING_TARGET, "on {name}, {line}"));
        Ok(())
    }
}
