//! Running a cell, from the files that it needs to its verdict.

mod cell;
mod hosting;
mod needs;
mod steps;
mod verdict;

pub use cell::{Keep, run_cell};
pub use hosting::hindrance;
pub use needs::{Needs, gather};
pub use verdict::Verdict;
