//! Many cells: several at once, repeated or retried.

use std::cell::{Cell as Flag, RefCell};
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures::{FutureExt, StreamExt, stream};
use hopcheck_core::base::Verdict;
use hopcheck_core::report::{CellResult, RunResult};
use hopcheck_core::scenario::Cell;
use tokio::sync::{Notify, SemaphorePermit};
use tokio::time::Instant;

use super::capacity::Room;
use super::results::Results;
use super::turn::{FAIL_FAST, Turn};
use super::{RunSettings, hosting, order, run_cell};

/// Control planes that start at the same moment take the CPU from each other just when they need it most.
const STAGGER: Duration = Duration::from_secs(5);

pub struct Schedule {
    /// How many cells run at once. With none, it is as many as the host has room for.
    pub jobs: Option<usize>,
    pub repeat: usize,
    pub retries: usize,
    pub fail_fast: bool,
    /// What cells took in an earlier run, by their ids.
    pub seconds: HashMap<String, f64>,
}

/// A schedule while its cells run.
struct Running<'a> {
    schedule: &'a Schedule,
    cells: &'a [Cell],
    unfinished: Vec<CellResult>,
    settings: &'a RunSettings,
    room: Room,
    /// It is notified when a cell is about to end.
    ending: Arc<Notify>,
    /// The turn that was given out last. Turns come in the order in which they were given out.
    last_turn: RefCell<Arc<Turn>>,
    next_start: Flag<Instant>,
    has_failed: Flag<bool>,
    /// Each cell's results so far, with the number of each attempt.
    attempts: RefCell<Vec<Vec<(usize, CellResult)>>>,
}

impl Schedule {
    /// One cell at a time, each once.
    pub fn once() -> Self {
        Self { jobs: Some(1), repeat: 1, retries: 0, fail_fast: false, seconds: HashMap::new() }
    }

    /// `run` comes with an unfinished result for each cell. Each is replaced as its cell ends.
    pub async fn run(&self, cells: &[Cell], run: &mut RunResult, settings: &RunSettings) -> Result<()> {
        let environment = &settings.environment;
        let running = Running {
            schedule: self,
            cells,
            unfinished: run.cells.clone(),
            settings,
            room: Room::new(self.jobs, cells, environment),
            ending: Arc::default(),
            last_turn: Turn::at_once().into(),
            next_start: Instant::now().into(),
            has_failed: false.into(),
            attempts: vec![Vec::new(); cells.len()].into(),
        };
        let is_serial = running.room.jobs == 1;
        let places = if is_serial { (0..cells.len()).collect() } else { order::longest_first(cells, &self.seconds) };
        let all = places.into_iter().flat_map(|place| (1..=self.repeat).map(move |repetition| (place, repetition)));
        let jobs = stream::iter(all).then(|(place, repetition)| running.admit(place, repetition));
        let mut ended = std::pin::pin!(jobs.buffer_unordered(usize::MAX));
        let mut results = Results::default();
        let mut trouble = Ok(());
        let mut told = vec![false; cells.len()];
        loop {
            tokio::select! {
                biased;
                () = results.until_due() => {
                    // The other cells must still be cleaned up after.
                    if let Err(error) = results.write(run, settings) {
                        settings.interrupt.cancel();
                        trouble = Err(error);
                    }
                }
                job = ended.next() => {
                    let Some(job) = job else { break };
                    // The next cell gets the room only once this one's verdict has been printed.
                    if let Some((place, _room)) = job {
                        told[place] = running.gather_attempts(place, &mut run.cells[place]);
                        results.note_a_change();
                    }
                }
            }
        }
        run.artifacts = environment.store.used();
        for (place, cell) in run.cells.iter_mut().enumerate().filter(|(place, _)| !told[*place]) {
            if !running.attempts.borrow()[place].is_empty() {
                environment.console.cell_ended(cell);
            } else if !settings.interrupt.is_cancelled() {
                cell.conclude(Verdict::Skipped, Some(FAIL_FAST.into()));
            }
        }
        trouble
    }
}

impl Running<'_> {
    fn may_start(&self) -> bool {
        !(self.settings.interrupt.is_cancelled() || (self.schedule.fail_fast && self.has_failed.get()))
    }

    /// Waits until the cell may start or run ahead, and returns its job. That gives its place, unless it never ran.
    async fn admit(
        &self,
        place: usize,
        repetition: usize,
    ) -> impl Future<Output = Option<(usize, SemaphorePermit<'_>)>> {
        let cell = &self.cells[place];
        let has_others = self.cells.len() * self.schedule.repeat > 1;
        let turn = Turn::later(self.ending.clone(), has_others && self.room.lacks_a_measure_of(cell));
        let earlier = self.last_turn.replace(turn.clone());
        let _ = earlier.wait().await;
        let mut room = self.take_room(cell, turn.clone()).boxed_local();
        let may_run_ahead = hosting::may_run_ahead(cell, self.settings);
        let taken = tokio::select! {
            biased;
            taken = &mut room => Some(taken),
            () = self.ending.notified(), if may_run_ahead => None,
        };
        async move {
            let room = async { if let Some(taken) = taken { taken } else { room.await } };
            let (room, has_run) = tokio::join!(room, self.try_until_done(place, repetition, &turn));
            has_run.then_some((place, room))
        }
    }

    /// Waits until the host has room for the cell, and begins its turn.
    async fn take_room(&self, cell: &Cell, turn: Arc<Turn>) -> SemaphorePermit<'_> {
        let environment = &self.settings.environment;
        let room = self.room.take(cell).await;
        let will_run = self.may_start() && super::skip_reason(cell, &environment.backends).is_none();
        if will_run && self.room.is_shared_by(cell) {
            let start = self.next_start.get().max(Instant::now());
            self.next_start.set(start + STAGGER);
            self.settings.interrupt.run_until_cancelled(tokio::time::sleep_until(start)).await;
        }
        // An interrupt ends a cell that has run ahead by itself, and that is no skip.
        turn.begin(self.may_start() || self.settings.interrupt.is_cancelled());
        room
    }

    /// Runs the cell, and again as `--retries` allows. It returns whether the cell ran.
    async fn try_until_done(&self, place: usize, repetition: usize, turn: &Arc<Turn>) -> bool {
        if !self.may_start() {
            return false;
        }
        let cell = &self.cells[place];
        let environment = &self.settings.environment;
        if self.room.is_shared_by(cell) && self.cells.len() * self.schedule.repeat > 1 {
            environment.console.share();
        }
        let mut number = repetition;
        loop {
            let outcome = self.try_once(place, number, turn).await;
            if turn.wait().await.is_err() {
                return false;
            }
            let is_bad = outcome.verdict.is_bad();
            let is_retried = is_bad && number <= self.schedule.retries;
            if self.schedule.repeat > 1 || is_retried {
                let cause = outcome.cause.as_ref().map_or(String::new(), |cause| format!(": {cause}"));
                environment
                    .console
                    .progress(&format!("attempt {number} of {}: {}{cause}", outcome.id, outcome.verdict));
            }
            self.attempts.borrow_mut()[place].push((number, outcome));
            if !is_retried || self.settings.interrupt.is_cancelled() {
                self.has_failed.set(self.has_failed.get() || is_bad);
                turn.usage.get().into_iter().for_each(|usage| self.room.learn(cell, *usage, environment));
                return true;
            }
            number += 1;
        }
    }

    async fn try_once(&self, place: usize, number: usize, turn: &Arc<Turn>) -> CellResult {
        let mut result = self.unfinished[place].clone();
        if number > 1 {
            result.folder += &format!("/attempt-{number}");
        }
        let folder = self.settings.folder.join(&result.folder);
        let settings = RunSettings { turn: turn.clone(), ..self.settings.clone() };
        let outcome = run_cell(&self.cells[place], result, &settings).await;
        // A cell that ran ahead and was not wanted has not run, and leaves what one that never began does.
        if turn.wait().await.is_err() {
            let _ = hopcheck_core::base::files::remove_folder(&folder);
        }
        outcome
    }

    /// Makes the cell's result of its attempts so far. Once those are all, it prints the result and returns true.
    fn gather_attempts(&self, place: usize, result: &mut CellResult) -> bool {
        let mut so_far = self.attempts.borrow()[place].clone();
        so_far.sort_by_key(|(number, _)| *number);
        let is_complete = so_far.len() >= self.schedule.repeat;
        let attempts = so_far.into_iter().map(|(_, attempt)| attempt).collect();
        *result = CellResult::of_attempts(attempts, self.schedule.retries > 0);
        result.finished &= is_complete;
        if is_complete {
            self.settings.environment.console.cell_ended(result);
        }
        is_complete
    }
}
