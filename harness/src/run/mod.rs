//! Running cells, each from the files that it needs to its verdict.

mod attempt;
mod capacity;
pub mod checkpoint;
mod cluster;
mod external;
mod hosting;
mod inputs;
mod kept;
mod lifecycle;
mod needs;
mod order;
mod results;
mod schedule;
mod settings;
mod shard;
mod steps;
mod tools;
mod turn;

pub use attempt::run_cell;
pub use external::kube_context;
pub use hosting::skip_reason;
pub use kept::{Kept, KeptCluster};
pub use needs::{Needs, fetch_all, gather, gather_for_external};
pub use schedule::Schedule;
pub use settings::{Checkpoints, Keep, RunSettings};
pub use shard::Shard;
pub use turn::Turn;
