//! Running cells, each from the files that it needs to its verdict.

mod cell;
pub mod checkpoint;
mod hosting;
mod life;
mod needs;
mod origin;
mod schedule;
mod shard;
mod steps;
mod verdict;

pub use cell::{Conditions, Keep};
pub use hosting::hindrance;
pub use needs::{Needs, fetch_all, gather};
pub use origin::{Checkpoints, run_cell};
pub use schedule::{Schedule, fitting_jobs};
pub use shard::Shard;
pub use verdict::Verdict;
