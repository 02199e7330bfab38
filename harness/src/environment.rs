//! What all the cells of a run share.

use std::sync::Arc;

use hopcheck_core::base::TimeScale;
use hopcheck_core::history::Redactor;
use tokio::task::JoinHandle;

use crate::distro::Releases;
use crate::fetch::{Egress, Store};
use crate::live::Console;
use crate::provider::docker::{Engine, PullThroughMirror};

pub struct Environment {
    /// Absent only where no cell needs containers.
    pub docker: Option<Arc<Engine>>,
    /// What the user asked for, if anything.
    pub time_scale: Option<TimeScale>,
    /// VMs do without KVM even if the host has it.
    pub emulate: bool,
    pub store: Store,
    pub releases: Releases,
    pub egress: Egress,
    /// The image to build the node image on, if the user chose one.
    pub node_base: Option<String>,
    pub mirrors: Vec<PullThroughMirror>,
    pub redactor: Arc<Redactor>,
    pub console: Arc<dyn Console>,
    pub teardowns: parking_lot::Mutex<Vec<JoinHandle<anyhow::Result<()>>>>,
}

impl Environment {
    pub fn host(&self) -> String {
        let system = format!("{}/{}", std::env::consts::OS, std::env::consts::ARCH);
        self.docker
            .as_ref()
            .map_or(system.clone(), |engine| format!("{system}, Docker {} on {}", engine.version, engine.system))
    }

    pub fn add_teardown(&self, task: JoinHandle<anyhow::Result<()>>) {
        self.teardowns.lock().push(task);
    }

    pub async fn await_teardowns(&self) -> anyhow::Result<()> {
        let tasks = std::mem::take(&mut *self.teardowns.lock());
        futures::future::join_all(tasks).await.into_iter().try_for_each(|ended| ended?)
    }

    pub fn engine(&self) -> anyhow::Result<&Arc<Engine>> {
        self.docker.as_ref().ok_or_else(|| anyhow::anyhow!("images by name come through Docker, and no engine answers"))
    }
}
