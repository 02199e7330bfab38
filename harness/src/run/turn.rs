//! A cell's turn on the host. A cell that runs ahead of its turn boots its nodes, and starts nothing on them.

use std::sync::{Arc, OnceLock};

use hopcheck_core::history::{Done, Stop};
use tokio::sync::{Notify, SetOnce};

use crate::provider::Usage;

pub const FAIL_FAST: &str = "--fail-fast ended the run before this cell";

pub struct Turn {
    /// It is set when the turn comes, to whether the cell is still wanted.
    come: SetOnce<bool>,
    /// The run's cells all share this one.
    ending: Arc<Notify>,
    /// Whether the schedule wants `usage`. Asking Docker for it takes up to a second.
    pub is_measured: bool,
    /// What the cell's cluster took of the host, if the provider could tell.
    pub usage: OnceLock<Usage>,
}

impl Turn {
    /// The turn of a cell that waits for no other.
    pub fn at_once() -> Arc<Self> {
        let turn = Self::later(Arc::default(), false);
        turn.begin(true);
        turn
    }

    /// `ending` is notified when this cell is about to end.
    pub fn later(ending: Arc<Notify>, is_measured: bool) -> Arc<Self> {
        Arc::new(Self { come: SetOnce::new(), ending, is_measured, usage: OnceLock::new() })
    }

    pub fn begin(&self, is_wanted: bool) {
        let _it_has_begun_already = self.come.set(is_wanted);
    }

    pub fn has_come(&self) -> bool {
        self.come.initialized()
    }

    pub async fn wait(&self) -> Done {
        if *self.come.wait().await { Ok(()) } else { Err(Stop::Skipped(FAIL_FAST.into())) }
    }

    /// Lets the next cell run ahead.
    pub fn is_ending(&self) {
        self.ending.notify_waiters();
    }
}
