//! Running cells, each from the files that it needs to its verdict.

mod cell;
mod hosting;
mod needs;
mod schedule;
mod shard;
mod steps;
mod verdict;

pub use cell::{Conditions, Keep, run_cell};
pub use hosting::hindrance;
pub use needs::{Needs, gather};
pub use schedule::{Schedule, fitting_jobs};
pub use shard::Shard;
pub use verdict::Verdict;
