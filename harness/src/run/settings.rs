//! What holds for every attempt at every cell of a run.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::{KeptCluster, Turn};
use crate::environment::Environment;

#[derive(Clone)]
pub struct RunSettings {
    pub environment: Arc<Environment>,
    /// The run's id.
    pub run: String,
    pub folder: PathBuf,
    pub keep: Keep,
    /// The cluster of `--on`, on which the run's only cell takes its steps.
    pub on: Option<Arc<KeptCluster>>,
    /// A cell that is still running after this long is an error.
    pub deadline: Option<Duration>,
    /// A history may grow to this many bytes.
    pub most_history: u64,
    pub checkpoints: Option<Checkpoints>,
    /// What `--set` gave, for the header of each history.
    pub set: Vec<(String, String)>,
    pub interrupt: CancellationToken,
    /// The schedule gives each cell its own.
    pub turn: Arc<Turn>,
}

/// What becomes of a cell's cluster.
#[derive(Clone, Default)]
pub struct Keep {
    pub cluster: bool,
    /// The cell stops after the step of this name. An empty name stops it before the first.
    pub after_step: Option<String>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Checkpoints {
    /// Also in scenarios that name none, as their clusters start
    All,
    /// Every cell gets a fresh cluster
    None,
}
