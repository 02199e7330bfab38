//! Running cells, each from the files that it needs to its verdict.

mod attempt;
mod capacity;
pub mod checkpoint;
mod cluster;
mod hosting;
mod kept;
mod lifecycle;
mod needs;
mod schedule;
mod settings;
mod shard;
mod steps;
mod tools;

pub use attempt::run_cell;
pub use capacity::fitting_jobs;
pub use hosting::skip_reason;
pub use kept::{Kept, KeptCluster};
pub use needs::{Needs, fetch_all, gather};
pub use schedule::Schedule;
pub use settings::{Checkpoints, Keep, RunSettings};
pub use shard::Shard;
