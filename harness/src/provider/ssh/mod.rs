//! Nodes on machines that exist, which a hosts file lists and SSH reaches.
//!
//! hopcheck did not make these machines, and must give them back as they were. So a cell locks each on the machine
//! itself, and node/journal notes there whatever is about to change.

mod backend;
mod demand;
mod facts;
mod hosts;
mod inventory;
mod journal;
mod lock;
mod locked;
mod login;
mod nodes;
mod pool;

pub use backend::SshBackend;
pub use hosts::{Host, Hosts};
pub use login::look_at;

use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use anyhow::{Context, Result};

/// The folder with the configurations for ssh, and the list of each cluster's machines.
fn folder() -> Result<PathBuf> {
    let folder = super::state_folder()?.join("ssh");
    let made = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&folder);
    made.with_context(|| format!("cannot make {}", folder.display()))?;
    Ok(folder)
}
