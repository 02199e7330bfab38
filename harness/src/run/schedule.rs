//! Many cells: several at once, repeated or retried, with run.json kept up to date.

use std::cell::{Cell as Flag, RefCell};
use std::time::Duration;

use anyhow::Result;
use futures::{StreamExt, stream};
use tokio::time::Instant;

use super::{Conditions, Verdict, run_cell};
use crate::environment::Environment;
use crate::report::{self, CellResult, RunResult};
use crate::scenario::Cell;
use crate::scenario::cluster::{DistroName, ProviderName};

/// Control planes that start at the same moment take the CPU from each other just when they need it most.
const STAGGER: Duration = Duration::from_secs(5);
const GIBIBYTE: u64 = 1 << 30;

pub struct Schedule {
    pub jobs: usize,
    pub repeat: usize,
    pub retries: usize,
    pub fail_fast: bool,
}

/// How many of the heaviest of these cells the host has room for.
pub fn fitting_jobs(cells: &[Cell], environment: &Environment) -> usize {
    let fitting = |cell: &Cell| {
        let spec = &cell.scenario.cluster;
        let nodes = spec.node_names().count();
        let (cores, memory) = match environment.docker.as_ref().filter(|_| spec.provider == ProviderName::Docker) {
            Some(engine) => (engine.cores, engine.memory),
            None => (std::thread::available_parallelism().map_or(1, usize::from), own_memory()),
        };
        let (cores_needed, gibibytes_a_node) = match (spec.provider, spec.distro) {
            (ProviderName::Vagrant, _) => (2 * nodes, 4),
            (_, DistroName::Rke2) => (1 + nodes, 3),
            _ => (1 + usize::from(spec.servers), 1),
        };
        (cores / cores_needed)
            .min((memory.saturating_sub(2 * GIBIBYTE) / (gibibytes_a_node * nodes as u64 * GIBIBYTE)) as usize)
    };
    cells.iter().map(fitting).min().unwrap_or_default().max(1)
}

/// 0 where the system does not say.
fn own_memory() -> u64 {
    let listed = std::fs::read_to_string("/proc/meminfo").unwrap_or_default();
    listed.split_whitespace().nth(1).and_then(|kibibytes| kibibytes.parse::<u64>().ok()).unwrap_or_default() << 10
}

impl Schedule {
    /// `run` comes with an unfinished result for each cell. Each is replaced as its cell ends.
    pub async fn run(&self, cells: &[Cell], run: &mut RunResult, conditions: &Conditions<'_>) -> Result<()> {
        let (unfinished, environment) = (run.cells.clone(), conditions.environment);
        let (has_failed, next_start) = (Flag::new(false), Flag::new(Instant::now()));
        let may_start = || !(conditions.interrupt.is_cancelled() || (self.fail_fast && has_failed.get()));
        let attempts = RefCell::new(vec![Vec::new(); cells.len()]);
        let try_once = async |place: usize, number: usize| {
            let mut result = unfinished[place].clone();
            if number > 1 {
                result.folder += &format!("/attempt-{number}");
            }
            let outcome = run_cell(&cells[place], result.clone(), conditions).await.unwrap_or_else(|error| {
                result.conclude(Verdict::Error, Some(format!("{error:#}")));
                result
            });
            let is_bad = outcome.verdict.is_bad();
            if self.repeat > 1 || (is_bad && number <= self.retries) {
                let cause = outcome.cause.as_ref().map_or(String::new(), |cause| format!(": {cause}"));
                environment
                    .terminal
                    .progress(&format!("attempt {number} of {}: {}{cause}", outcome.id, outcome.verdict));
            }
            attempts.borrow_mut()[place].push((number, outcome));
            is_bad
        };
        let job = async |(place, repetition): (usize, usize)| {
            if self.jobs > 1 && may_start() && super::hindrance(&cells[place]).is_none() {
                let start = next_start.get().max(Instant::now());
                next_start.set(start + STAGGER);
                conditions.interrupt.run_until_cancelled(tokio::time::sleep_until(start)).await;
            }
            if !may_start() {
                return None;
            }
            let mut number = repetition;
            let mut is_bad = try_once(place, number).await;
            while is_bad && number <= self.retries && !conditions.interrupt.is_cancelled() {
                number += 1;
                is_bad = try_once(place, number).await;
            }
            has_failed.set(has_failed.get() || is_bad);
            Some(place)
        };
        let all = (0..cells.len()).flat_map(|place| (1..=self.repeat).map(move |repetition| (place, repetition)));
        let (mut ended, mut trouble) = (stream::iter(all).map(job).buffer_unordered(self.jobs), Ok(()));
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
                environment.terminal.cell_ended(&run.cells[place]);
                told[place] = true;
            }
            // The other cells must still be cleaned up after.
            if let Err(error) = report::write_results(run, conditions.folder) {
                conditions.interrupt.cancel();
                trouble = Err(error);
            }
        }
        for (place, cell) in run.cells.iter_mut().enumerate().filter(|(place, _)| !told[*place]) {
            if !attempts.borrow()[place].is_empty() {
                environment.terminal.cell_ended(cell);
            } else if !conditions.interrupt.is_cancelled() {
                cell.conclude(Verdict::Skipped, Some("--fail-fast ended the run before this cell".into()));
            }
        }
        trouble
    }
}
