//! The list of a cluster's machines, by which a hopcheck that has no hosts file finds them again.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};
use hopcheck_core::base::files::{names_in, write_whole};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::Host;
use super::facts::Facts;
use crate::provider::Owner;

/// The nodes of one cluster change its inventory side by side.
static TURN: Mutex<()> = Mutex::new(());

#[derive(Clone, Serialize, Deserialize)]
pub struct Inventory {
    pub owner: Owner,
    pub time_scale: f64,
    /// Every machine that the cluster may have locked.
    pub machines: Vec<Item>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Item {
    pub host: Host,
    pub node: Option<NodePlan>,
    /// A fault has switched it off, so it must get its power back before it can be restored.
    pub is_off: bool,
}

/// A machine as a node.
#[derive(Clone, Serialize, Deserialize)]
pub struct NodePlan {
    pub name: String,
    pub number: u8,
    pub facts: Facts,
    /// For each helper that follows logs, how far those had got when the node was made.
    pub first_places: BTreeMap<String, BTreeMap<String, String>>,
}

impl Inventory {
    pub fn path(cluster: &str) -> Result<PathBuf> {
        Ok(super::folder()?.join(format!("{cluster}.json")))
    }

    pub fn find(cluster: &str) -> Result<Option<Self>> {
        let path = Self::path(cluster)?;
        let Ok(text) = std::fs::read(&path) else { return Ok(None) };
        serde_json::from_slice(&text).with_context(|| format!("cannot read {}", path.display()))
    }

    /// Lists this user's clusters.
    pub fn all() -> Vec<Self> {
        let names = super::folder().map(|folder| names_in(&folder)).unwrap_or_default();
        names.iter().filter_map(|name| Self::find(name.strip_suffix(".json")?).ok()?).collect()
    }

    pub fn save(&self) -> Result<()> {
        write_whole(&Self::path(&self.owner.cluster)?, serde_json::to_string_pretty(self)?)
    }

    /// Changes what is stored of one machine, if this user has the cluster's inventory.
    pub fn update(cluster: &str, host: &Host, change: impl FnOnce(&mut Item)) -> Result<()> {
        let _turn = TURN.lock();
        let Some(mut inventory) = Self::find(cluster)? else { return Ok(()) };
        inventory.machines.iter_mut().find(|item| item.host.name == host.name).map(change);
        inventory.save()
    }

    pub fn forget(cluster: &str) -> Result<()> {
        let _ = std::fs::remove_file(Self::path(cluster)?);
        Ok(())
    }
}
