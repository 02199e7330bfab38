//! What all the cells of a run share.

use std::sync::Arc;

use anyhow::{Context, Result};
use hopcheck_core::base::TimeScale;
use hopcheck_core::history::Redactor;
use hopcheck_core::scenario::Cell;
use tokio::task::JoinHandle;

use crate::distro::Releases;
use crate::fetch::{Egress, Store};
use crate::live::Console;
use crate::provider::{Backend, Backends, ImageSource, PullThroughMirror};

pub struct Environment {
    /// Every provider's backend. Those that a cell needs are connected.
    pub backends: Backends,
    /// The time scale that the user asked for, if any.
    pub time_scale: Option<TimeScale>,
    pub store: Store,
    pub releases: Releases,
    pub egress: Egress,
    pub mirrors: Vec<PullThroughMirror>,
    pub redactor: Arc<Redactor>,
    pub console: Arc<dyn Console>,
    pub teardowns: parking_lot::Mutex<Vec<JoinHandle<Result<()>>>>,
}

impl Environment {
    pub fn backend_of(&self, cell: &Cell) -> &dyn Backend {
        self.backends.get(cell.scenario.cluster.provider)
    }

    /// Describes hopcheck's own system, and each host that a backend has connected to.
    pub fn host(&self) -> String {
        let mut parts = vec![format!("{}/{}", std::env::consts::OS, std::env::consts::ARCH)];
        parts.extend(self.backends.iter().filter_map(Backend::connected_host).map(|host| host.description));
        parts.join(", ")
    }

    pub fn add_teardown(&self, task: JoinHandle<Result<()>>) {
        self.teardowns.lock().push(task);
    }

    /// Waits for the removal of every cluster, and returns the first failure.
    pub async fn await_teardowns(&self) -> Result<()> {
        let tasks = std::mem::take(&mut *self.teardowns.lock());
        futures::future::join_all(tasks).await.into_iter().try_for_each(|ended| ended?)
    }

    /// Returns the container engine that gets images by name, for the nodes of any provider.
    pub fn engine(&self) -> Result<&dyn ImageSource> {
        let engine = self.backends.iter().find_map(Backend::image_source);
        engine.context("images by name come through Docker, and no engine answers")
    }
}
