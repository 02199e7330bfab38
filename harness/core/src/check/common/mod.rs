//! What several checks share.

pub mod examined;
pub mod select;
pub mod since;
pub mod tally;
pub mod unchanged;
