//! SELinux denials, read from audit logs in every form that people keep and paste them in.
//!
//! Nothing here depends on the rest of the crate, so the fuzzer can build it alone.

mod denial;
mod fields;
mod header;
mod reader;
mod search;
mod summary;
#[cfg(test)]
mod tests;

pub use denial::{Context, Denial, Kind};
pub use reader::{Finding, read};
pub use summary::Summary;
