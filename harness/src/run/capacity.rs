//! How many cells a host has room for.

use std::collections::HashMap;

use hopcheck_core::scenario::Cell;

use crate::environment::Environment;

/// Returns how many of the heaviest of these cells the host has room for, and at least 1.
///
/// Cells on the user's own machines wait until theirs are free. So there is room for as many as the lightest of each
/// set of labels allow, unless the run has other cells too.
pub fn fitting_jobs(cells: &[Cell], environment: &Environment) -> usize {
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
