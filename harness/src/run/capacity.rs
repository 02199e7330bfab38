//! How many cells a host has room for.

use hopcheck_core::base::{DistroName, ProviderName};
use hopcheck_core::scenario::Cell;

use crate::environment::Environment;

const GIBIBYTE: u64 = 1 << 30;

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
