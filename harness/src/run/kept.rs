//! What a later run must know to take steps on a cluster that was kept.
//!
//! Each kept cluster has a file in the user's state folder. A run on the cluster locks and empties that file, and
//! fills it again as it ends. So a run that was killed leaves nothing that could be out of date.

use std::fs::{File, OpenOptions};
use std::io::{Read, Seek, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use hopcheck_core::base::text::sha256_of_text;
use hopcheck_core::history::PhaseKind;
use hopcheck_core::report::CellResult;
use hopcheck_core::scenario::Cell;
use hopcheck_core::yaml::{Invalid, Problem};
use indexmap::{IndexMap, IndexSet};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::lifecycle::Origin;
use crate::cluster::KeptNodes;
use crate::distro::{Secrets, Site};
use crate::machine::Node;
use crate::provider::state_folder;

const FORMAT: u32 = 1;

#[derive(Clone, Serialize, Deserialize)]
pub struct Kept {
    format: u32,
    /// A digest of each key of the `cluster` that it was made from. The keys themselves may hold passwords.
    cluster: IndexMap<String, String>,
    site: KeptSite,
    pub nodes: KeptNodes,
    /// A digest of the action of each step that has passed there.
    actions: IndexSet<String>,
}

/// The part of a `Site` that does not follow from `cluster` alone.
#[derive(Clone, Serialize, Deserialize)]
struct KeptSite {
    secrets: Secrets,
    is_isolated: bool,
    is_highly_available: bool,
    datastore_endpoint: Option<String>,
    first_line: Option<(u32, u32)>,
}

/// A kept cluster that this run has taken for its own.
pub struct KeptCluster {
    pub id: String,
    pub kept: Kept,
    /// The nodes as their provider found them.
    pub nodes: Vec<Node>,
    pub warnings: Vec<String>,
    file: Mutex<File>,
}

fn path_of(cluster: &str) -> Result<PathBuf> {
    Ok(state_folder()?.join("kept").join(cluster))
}

fn digests_of_cluster(cell: &Cell) -> IndexMap<String, String> {
    let mut cluster = cell.cluster_as_typed();
    cluster.sort_all_objects();
    let keys = cluster.as_object().into_iter().flatten();
    keys.map(|(key, value)| (key.clone(), sha256_of_text(value.to_string()))).collect()
}

/// Tells what a step does from what others do, whatever its name and its checks.
fn digest_of_action(cell: &Cell, number: usize) -> String {
    sha256_of_text(cell.action_as_typed(number).to_string())
}

impl Kept {
    pub fn new(cell: &Cell, site: &Site, nodes: KeptNodes) -> Self {
        let site = KeptSite {
            secrets: site.secrets.clone(),
            is_isolated: site.is_isolated,
            is_highly_available: site.is_highly_available,
            datastore_endpoint: site.datastore_endpoint.clone(),
            first_line: site.first_line,
        };
        Self { format: FORMAT, cluster: digests_of_cluster(cell), site, nodes, actions: IndexSet::new() }
    }

    /// Notes the steps that the cluster has taken: those that passed in `result`, and those that its `origin` holds.
    pub(super) fn note_steps(&mut self, cell: &Cell, origin: Origin<'_>, result: &CellResult) {
        let passed = result.phases.iter().filter(|phase| phase.ok).filter_map(|phase| match phase.kind {
            Some(PhaseKind::Step { number, .. }) => Some(number),
            _ => None,
        });
        self.actions = passed.map(|number| digest_of_action(cell, number)).collect();
        match origin {
            Origin::Kept(cluster) => self.actions.extend(cluster.kept.actions.iter().cloned()),
            Origin::Restored(checkpoint, _) => {
                self.actions.extend(checkpoint.before.steps().map(|(number, _)| digest_of_action(cell, number)))
            }
            Origin::Fresh | Origin::ToSave(_) => {}
        }
    }

    /// Writes the file of a cluster that has just been kept. It is private, for the cluster's keys.
    pub fn store(&self, cluster: &str) -> Result<()> {
        let path = path_of(cluster)?;
        let write = || -> Result<()> {
            std::fs::create_dir_all(path.parent().expect("the path has a folder"))?;
            let mut file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(&path)?;
            Ok(file.write_all(&serde_json::to_vec(self)?)?)
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }

    /// Removes the file of a cluster that is gone, if it has one.
    pub fn forget(cluster: &str) {
        let _ = path_of(cluster).map(std::fs::remove_file);
    }

    /// Makes `site` that of the kept cluster.
    pub fn settle(&self, site: &mut Site) -> Result<()> {
        if site.is_isolated != self.site.is_isolated {
            let flag = if self.site.is_isolated { "with" } else { "without" };
            bail!("the kept cluster was made {flag} --offline, which decides its network; run {flag} it again");
        }
        site.secrets = self.site.secrets.clone();
        site.is_highly_available = self.site.is_highly_available;
        site.datastore_endpoint = self.site.datastore_endpoint.clone();
        site.first_line = self.site.first_line;
        site.restored_nodes = self.nodes.count_made();
        Ok(())
    }

    /// Refuses a cell that would have made another cluster.
    fn require_same_cluster(&self, cell: &Cell, id: &str) -> Result<(), Invalid> {
        let wanted = digests_of_cluster(cell);
        let mut keys = wanted.keys().chain(self.cluster.keys());
        let Some(key) = keys.find(|key| wanted.get(*key) != self.cluster.get(*key)) else { return Ok(()) };
        let problem =
            Problem::at(cell.scenario.cluster.span, format!("the cluster {id} was made with another `{key}`"));
        Err(cell.file.explain(problem.fix("put that key back as it was, or run without --on")))
    }

    /// Says what a verdict on this cluster leaves out. The run skips the `place` steps at the start of `cell`.
    fn warnings(&self, cell: &Cell, place: usize, id: &str) -> Vec<String> {
        let skipped = cell.steps().filter(|(number, step)| *number <= place && step.action.facets().may_change_cluster);
        let lacking = skipped.filter(|(number, _)| !self.actions.contains(&digest_of_action(cell, *number)));
        let lacking = lacking.map(|(number, step)| {
            format!(
                "step {number} ({}) was skipped, and has not passed on this cluster as it is now written",
                step.title()
            )
        });
        let start = place + 1;
        let past =
            format!("it ran from step {start} on the kept cluster {id}, whose past may have changed its verdict");
        [past].into_iter().chain(lacking).collect()
    }
}

impl KeptCluster {
    /// Takes the cluster for a run of this cell without its first `place` steps, unless another run has it.
    pub fn take(id: &str, nodes: Vec<Node>, cell: &Cell, place: usize) -> Result<Self> {
        let refuse = |why: &str| Invalid(format!("--on: the cluster {id} {why}"));
        let path = path_of(id)?;
        let Ok(mut file) = OpenOptions::new().read(true).write(true).open(&path) else {
            return Err(refuse(
                "takes no steps: its run is still going, it never started, or another user or an earlier hopcheck \
                 kept it; make one with `hopcheck up`",
            )
            .into());
        };
        file.try_lock().map_err(|_| refuse("is in use by another run; wait until that ends"))?;
        let mut text = String::new();
        file.read_to_string(&mut text).with_context(|| format!("cannot read {}", path.display()))?;
        let kept = serde_json::from_str::<Kept>(&text).ok().filter(|kept| kept.format == FORMAT).ok_or_else(|| {
            refuse(
                "is in a state that hopcheck does not know, since a run on it was killed or another version kept it; \
                 make a new one with `hopcheck up`",
            )
        })?;
        kept.require_same_cluster(cell, id)?;
        let warnings = kept.warnings(cell, place, id);
        Ok(Self { id: id.to_owned(), kept, nodes, warnings, file: Mutex::new(file) })
    }

    /// Marks what is known of the cluster as out of date. Call it before the first change to the cluster.
    pub fn begin(&self) -> Result<()> {
        self.file.lock().set_len(0).context("cannot mark the kept cluster as in use")
    }

    /// Notes how the run has left the cluster.
    pub fn end(&self, kept: &Kept) -> Result<()> {
        let mut file = self.file.lock();
        file.rewind()?;
        file.write_all(&serde_json::to_vec(kept)?).context("cannot note the state of the kept cluster")
    }
}
