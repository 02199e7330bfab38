//! Nodes on machines that exist, which a hosts file lists and SSH reaches.

mod facts;
mod hosts;
mod login;

pub use hosts::{Host, Hosts};
#[allow(unused_imports)]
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
