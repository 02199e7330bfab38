//! The part of hopcheck that needs no cluster: scenarios, the history, checks, diagnosis, judging and reports.
//!
//! This crate is internal to hopcheck. Nothing in it is a stable interface, and any release may change it.
//! docs/architecture.md says which module may import which.
#![doc(hidden)]

pub mod audit;
pub mod base;
pub mod bisect;
pub mod check;
pub mod diagnosis;
pub mod history;
pub mod judge;
pub mod report;
pub mod scenario;
#[cfg(test)]
mod testing;
pub mod values;
pub mod yaml;
