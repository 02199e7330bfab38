//! SELinux denials, read from audit logs in every form that people keep and paste them in.

mod denial;
mod fields;
mod header;
mod reader;
mod search;
mod summary;
#[cfg(test)]
mod tests;

pub use denial::{Context, Denial, Kind};
pub use reader::{LogItem, read};
pub use summary::Summary;
