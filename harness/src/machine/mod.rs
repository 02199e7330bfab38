//! What runs commands and takes files. Every command and every upload is recorded in its cell's history.

mod command;
pub mod helper;
mod node;
pub mod systemd;

pub(crate) use command::script;
pub use command::{Invocation, Script};
pub use node::{Chunk, Content, Duplex, File, Machine, Node, Output, Process};
