//! Writing files.

use std::path::Path;

use anyhow::{Context, Result};

/// Replaces a file, so that a reader never finds it half written.
pub fn write_whole(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let draft = path.with_added_extension("draft");
    let written = std::fs::write(&draft, content).and_then(|()| std::fs::rename(&draft, path));
    written.with_context(|| format!("cannot write {}", path.display()))
}
