//! What several checks share.

pub mod conditions;
pub mod examined;
pub mod select;
pub mod since;
pub mod subject;
pub mod tally;
pub mod text;
pub mod unchanged;
