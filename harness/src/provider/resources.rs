//! Cores and memory, and how many clusters fit in them.

pub(super) const GIBIBYTE: u64 = 1 << 30;
/// The memory that is left to the host's own programs.
const RESERVED_MEMORY: u64 = 2 * GIBIBYTE;
/// How many times its measure a cluster is given.
const CORES_MARGIN: f64 = 1.1;
const MEMORY_MARGIN: f64 = 1.5;

/// What a host has, or what one cluster needs.
#[derive(Clone, Copy)]
pub(super) struct Resources {
    pub cores: usize,
    /// The memory in bytes, which is 0 where the system does not say.
    pub memory: u64,
}

/// What one cluster was measured to take.
#[derive(Clone, Copy, Debug)]
pub struct Usage {
    /// The mean over the cluster's life.
    pub cores: f64,
    /// The bytes that it held at its end.
    pub memory: u64,
}

impl Resources {
    /// Returns how many such clusters this host has room for, with some to spare for their peaks.
    pub fn room_for_measured(self, usage: Usage) -> usize {
        let by_cores = self.cores as f64 / (usage.cores * CORES_MARGIN);
        let by_memory = self.memory.saturating_sub(RESERVED_MEMORY) as f64 / (usage.memory as f64 * MEMORY_MARGIN);
        by_cores.min(by_memory) as usize
    }

    pub fn of_this_host() -> Self {
        let meminfo = std::fs::read_to_string("/proc/meminfo").unwrap_or_default();
        let kibibytes = meminfo.split_whitespace().nth(1).and_then(|total| total.parse::<u64>().ok());
        Self {
            cores: std::thread::available_parallelism().map_or(1, usize::from),
            memory: kibibytes.unwrap_or_default() << 10,
        }
    }

    /// Returns how many clusters that each need `needed` this host has room for.
    pub fn room_for(self, needed: Self) -> usize {
        let by_cores = self.cores / needed.cores;
        let by_memory = self.memory.saturating_sub(RESERVED_MEMORY) / needed.memory;
        by_cores.min(by_memory as usize)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scarcer_of_cores_and_memory_decides() {
        let resources = |cores, gibibytes| Resources { cores, memory: gibibytes * GIBIBYTE };
        assert_eq!(resources(4, 64).room_for(resources(2, 2)), 2);
        assert_eq!(resources(64, 8).room_for(resources(2, 2)), 3);
        let measured = Usage { cores: 0.8, memory: GIBIBYTE };
        assert_eq!([resources(4, 64), resources(64, 5)].map(|host| host.room_for_measured(measured)), [4, 2]);
        assert_eq!(resources(64, 1).room_for(resources(2, 2)), 0);
    }
}
