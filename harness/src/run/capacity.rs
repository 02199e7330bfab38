//! How many cells a host has room for.

use std::cell::RefCell;
use std::collections::HashMap;

use hopcheck_core::check;
use hopcheck_core::history::Source;
use hopcheck_core::scenario::Cell;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::environment::Environment;
use crate::provider::Usage;

/// The parts that a host is divided into. They are so many that no number of jobs is changed by rounding.
const PARTS: u32 = 1 << 28;

/// The host's room, of which each running cell holds a share.
pub struct Room {
    free: Semaphore,
    /// How many cells run at once, as long as none of their kind has been measured.
    pub jobs: usize,
    is_chosen_by_user: bool,
    /// For each kind of cell, how many of the heaviest that was measured would fit.
    measured: RefCell<HashMap<String, usize>>,
}

impl Room {
    pub fn new(jobs: Option<usize>, cells: &[Cell], environment: &Environment) -> Self {
        Self::for_jobs(jobs.unwrap_or_else(|| fitting_jobs(cells, environment)), jobs.is_some())
    }

    fn for_jobs(jobs: usize, is_chosen_by_user: bool) -> Self {
        Self { free: Semaphore::new(PARTS as usize), jobs, is_chosen_by_user, measured: RefCell::default() }
    }

    /// Waits until the cell's share is free. Cells get theirs in the order in which they ask.
    pub async fn take(&self, cell: &Cell) -> SemaphorePermit<'_> {
        let share = PARTS / self.jobs_like(cell) as u32;
        self.free.acquire_many(share).await.expect("the semaphore is never closed")
    }

    pub fn is_shared_by(&self, cell: &Cell) -> bool {
        self.jobs_like(cell) > 1
    }

    pub fn lacks_a_measure_of(&self, cell: &Cell) -> bool {
        !self.is_chosen_by_user && !self.measured.borrow().contains_key(&kind_of(cell))
    }

    fn jobs_like(&self, cell: &Cell) -> usize {
        self.measured.borrow().get(&kind_of(cell)).copied().unwrap_or(self.jobs)
    }

    /// Takes note of what a cell's cluster took of the host.
    pub fn learn(&self, cell: &Cell, usage: Usage, environment: &Environment) {
        environment.backend_of(cell).room_for(usage).into_iter().for_each(|fitting| self.note(cell, fitting));
    }

    fn note(&self, cell: &Cell, fitting: usize) {
        if self.is_chosen_by_user {
            return;
        }
        // A mean hides the peak of a cluster's start, and a busy host would lengthen the outages that probes measure.
        let has_probes = check::sources_of(cell.checks()).iter().any(|source| matches!(source, Source::Probe(_)));
        let fitting = fitting.clamp(1, if has_probes { self.jobs } else { 2 * self.jobs });
        let mut measured = self.measured.borrow_mut();
        let known = measured.entry(kind_of(cell)).or_insert(fitting);
        *known = fitting.min(*known);
    }
}

/// Cells of one scenario with the same nodes take about as much as each other.
fn kind_of(cell: &Cell) -> String {
    let cluster = &cell.scenario.cluster;
    format!("{} {:?} {} {} {}", *cell.scenario.name, cluster.provider, cluster.distro, cluster.servers, cluster.agents)
}

/// Returns how many of the heaviest of these cells the host has room for, and at least 1.
///
/// Cells on the user's own machines wait until theirs are free. So there is room for as many as the lightest of each
/// set of labels allow, unless the run has other cells too.
fn fitting_jobs(cells: &[Cell], environment: &Environment) -> usize {
    // Cells on a cluster that exists would step on each other.
    if cells.iter().any(|cell| cell.scenario.cluster.is_external()) {
        return 1;
    }
    let capacity = |cell: &Cell| environment.backend_of(cell).capacity(&cell.scenario.cluster);
    let (in_pool, on_host): (Vec<_>, Vec<_>) = cells.iter().partition(|cell| cell.scenario.cluster.provider.has_pool());
    let mut by_labels = HashMap::new();
    for cell in in_pool {
        let most = by_labels.entry(&cell.scenario.cluster.hosts.value).or_default();
        *most = capacity(cell).max(*most);
    }
    on_host.into_iter().map(capacity).min().unwrap_or(by_labels.values().sum()).max(1)
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;
    use hopcheck_core::scenario::ScenarioFile;
    use hopcheck_core::yaml::Source;

    use super::*;

    fn cell(name: &str, check: &str) -> Cell {
        let text = format!(
            "{{hopcheck: 1, name: {name}, cluster: {{version: 1.33.4}}, steps: [{{exec: a, throughout: [{check}]}}]}}"
        );
        ScenarioFile::parse(Source::new("it.yaml", &text)).unwrap().cells(&Default::default()).unwrap().remove(0)
    }

    fn at_once(room: &Room, cell: &Cell) -> usize {
        Vec::from_iter(std::iter::from_fn(|| room.take(cell).now_or_never())).len()
    }

    #[test]
    fn the_heaviest_measure_of_a_kind_decides_how_many_run_at_once() {
        let [light, other] = ["light", "other"].map(|name| cell(name, "nodes: {count: 1}"));
        let room = Room::for_jobs(3, false);
        for (fitting, expected) in [(100, 6), (5, 5), (6, 5), (0, 1)] {
            room.note(&light, fitting);
            assert_eq!([at_once(&room, &light), at_once(&room, &other)], [expected, 3]);
        }
    }

    #[test]
    fn no_measure_overrides_the_user_or_crowds_a_probe() {
        for (check, is_chosen_by_user) in [("nodes: {count: 1}", true), ("api: {max-outage: 5s}", false)] {
            let (room, cell) = (Room::for_jobs(3, is_chosen_by_user), cell("it", check));
            room.note(&cell, 100);
            assert_eq!(at_once(&room, &cell), 3);
        }
    }
}
