//! `build-box`.

use anyhow::{Context, Result};

use super::Exit;

const FILES: [(&str, &str); 2] = [
    ("build-box", include_str!("../../vagrant/build-box")),
    ("hopcheck.cil", include_str!("../../vagrant/hopcheck.cil")),
];

pub fn execute() -> Result<Exit> {
    let folder = tempfile::tempdir()?;
    FILES.iter().try_for_each(|(name, text)| std::fs::write(folder.path().join(name), text))?;
    // It talks to the user's terminal, so there is no output to record.
    tracing::debug!("{}: starting build-box", crate::machine::HOST);
    let status =
        std::process::Command::new("bash").arg(folder.path().join(FILES[0].0)).status().context("cannot run bash")?;
    Ok(if status.success() { Exit::Success } else { Exit::Error })
}
