//! What runs commands and takes files. Every command and every upload is recorded in its cell's history.

pub mod archive;
mod command;
mod footprint;
pub mod helper;
pub mod host;
mod node;
pub mod ssh;
pub mod systemd;

pub(crate) use command::script;
pub use command::{Invocation, Script};
pub use footprint::Footprint;
pub use node::{Chunk, Content, Duplex, File, Machine, Node, OUTPUT_LIMIT, Output, Process};

/// The place that is recorded for a command that runs on no node.
pub const HOST: &str = "host";
