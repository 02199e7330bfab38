//! Culprit where in a matrix a failure begins, and which settings it needs, with few clusters.
//!
//! All of it is a pure function of the runs so far. It either concludes or names the cell to run next, so a search
//! that was stopped goes on from its record.

mod describe;
mod record;
mod search;
#[cfg(test)]
mod tests;

pub use describe::describe;
pub use record::Trials;
pub use search::{Culprit, Question, Seen, Space};
