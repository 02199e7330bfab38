//! Many cells: several at once, repeated or retried, with run.json kept up to date.

use std::cell::{Cell as Flag, RefCell};
use std::time::Duration;

use anyhow::Result;
use futures::{StreamExt, stream};
use hopcheck_core::base::Verdict;
use hopcheck_core::report::{self, CellResult, RunResult};
use hopcheck_core::scenario::Cell;
use tokio::time::Instant;

use super::{RunSettings, run_cell};

/// Control planes that start at the same moment take the CPU from each other just when they need it most.
const STAGGER: Duration = Duration::from_secs(5);

pub struct Schedule {
    pub jobs: usize,
    pub repeat: usize,
    pub retries: usize,
    pub fail_fast: bool,
}

impl Schedule {
    /// `run` comes with an unfinished result for each cell. Each is replaced as its cell ends.
    pub async fn run(&self, cells: &[Cell], run: &mut RunResult, settings: &RunSettings) -> Result<()> {
        let unfinished = run.cells.clone();
        let environment = &settings.environment;
        let has_failed = Flag::new(false);
        let next_start = Flag::new(Instant::now());
        let may_start = || !(settings.interrupt.is_cancelled() || (self.fail_fast && has_failed.get()));
        let attempts = RefCell::new(vec![Vec::new(); cells.len()]);
        let try_once = async |place: usize, number: usize| {
            let mut result = unfinished[place].clone();
            if number > 1 {
                result.folder += &format!("/attempt-{number}");
            }
            let outcome = run_cell(&cells[place], result, settings).await;
            let is_bad = outcome.verdict.is_bad();
            if self.repeat > 1 || (is_bad && number <= self.retries) {
                let cause = outcome.cause.as_ref().map_or(String::new(), |cause| format!(": {cause}"));
                environment
                    .console
                    .progress(&format!("attempt {number} of {}: {}{cause}", outcome.id, outcome.verdict));
            }
            attempts.borrow_mut()[place].push((number, outcome));
            is_bad
        };
        let job = async |(place, repetition): (usize, usize)| {
            if self.jobs > 1 && may_start() && super::skip_reason(&cells[place], &environment.backends).is_none() {
                let start = next_start.get().max(Instant::now());
                next_start.set(start + STAGGER);
                settings.interrupt.run_until_cancelled(tokio::time::sleep_until(start)).await;
            }
            if !may_start() {
                return None;
            }
            let mut number = repetition;
            let mut is_bad = try_once(place, number).await;
            while is_bad && number <= self.retries && !settings.interrupt.is_cancelled() {
                number += 1;
                is_bad = try_once(place, number).await;
            }
            has_failed.set(has_failed.get() || is_bad);
            Some(place)
        };
        let all = (0..cells.len()).flat_map(|place| (1..=self.repeat).map(move |repetition| (place, repetition)));
        let mut ended = stream::iter(all).map(job).buffer_unordered(self.jobs);
        let mut trouble = Ok(());
        let mut told = vec![false; cells.len()];
        while let Some(place) = ended.next().await {
            let Some(place) = place else { continue };
            let mut so_far = attempts.borrow()[place].clone();
            so_far.sort_by_key(|(number, _)| *number);
            let is_complete = so_far.len() >= self.repeat;
            run.cells[place] =
                CellResult::of_attempts(so_far.into_iter().map(|(_, attempt)| attempt).collect(), self.retries > 0);
            run.cells[place].finished &= is_complete;
            run.artifacts = environment.store.used();
            if is_complete {
                environment.console.cell_ended(&run.cells[place]);
                told[place] = true;
            }
            // The other cells must still be cleaned up after.
            if let Err(error) = report::write_results(run, &settings.folder) {
                settings.interrupt.cancel();
                trouble = Err(error);
            }
        }
        for (place, cell) in run.cells.iter_mut().enumerate().filter(|(place, _)| !told[*place]) {
            if !attempts.borrow()[place].is_empty() {
                environment.console.cell_ended(cell);
            } else if !settings.interrupt.is_cancelled() {
                cell.conclude(Verdict::Skipped, Some("--fail-fast ended the run before this cell".into()));
            }
        }
        trouble
    }
}
