//! Keeps run.json up to date while cells end.

use anyhow::Result;
use hopcheck_core::report::{self, RunResult};
use tokio::time::Instant;

use super::RunSettings;

/// The file holds every cell, so writing it after each would take time by the square of their number. Instead a
/// write is followed by a rest that is this many times as long.
const REST_AFTER_A_WRITE: u32 = 20;

#[derive(Default)]
pub struct Results {
    is_behind: bool,
    rests_until: Option<Instant>,
}

impl Results {
    pub fn note_a_change(&mut self) {
        self.is_behind = true;
    }

    /// Returns once there is a change to write, and the rest is over.
    pub async fn until_due(&self) {
        match self.rests_until {
            _ if !self.is_behind => std::future::pending().await,
            Some(end) if end > Instant::now() => tokio::time::sleep_until(end).await,
            _ => {}
        }
    }

    pub fn write(&mut self, run: &mut RunResult, settings: &RunSettings) -> Result<()> {
        let began = Instant::now();
        run.artifacts = settings.environment.store.used();
        let written = report::write_results(run, &settings.folder);
        (self.is_behind, self.rests_until) = (false, Some(Instant::now() + began.elapsed() * REST_AFTER_A_WRITE));
        written
    }
}
