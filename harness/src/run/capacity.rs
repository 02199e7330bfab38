//! How many cells a host has room for.

use hopcheck_core::scenario::Cell;

use crate::environment::Environment;

/// Returns how many of the heaviest of these cells the host has room for, and at least 1.
pub fn fitting_jobs(cells: &[Cell], environment: &Environment) -> usize {
    // Cells on a cluster that exists would step on each other.
    if cells.iter().any(|cell| cell.scenario.cluster.is_external()) {
        return 1;
    }
    let capacities = cells.iter().map(|cell| environment.backend_of(cell).capacity(&cell.scenario.cluster));
    capacities.min().unwrap_or_default().max(1)
}
