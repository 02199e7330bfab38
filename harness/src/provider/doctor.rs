//! What `doctor` finds out about a host. Each provider makes its own checks.

use std::path::Path;

use indicatif::HumanBytes;

use super::resources::GIBIBYTE;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Grade {
    Fine,
    /// Some cells will fail, or all may.
    Doubtful,
    /// No cell of the provider can run.
    Broken,
}

/// One thing that hopcheck needs, whether the host has it, and how to get it.
pub struct Finding {
    pub grade: Grade,
    pub what: String,
    pub fix: String,
}

impl Finding {
    pub fn new(is_fine: bool, otherwise: Grade, what: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { grade: if is_fine { Grade::Fine } else { otherwise }, what: what.into(), fix: fix.into() }
    }
}

/// Checks that a folder, which need not exist yet, has `least` gibibytes free.
pub fn of_space(what: &str, folder: &Path, least: u64) -> Option<Finding> {
    let found = folder.ancestors().chain([Path::new(".")]).find_map(|folder| rustix::fs::statvfs(folder).ok())?;
    let free = found.f_bavail.saturating_mul(found.f_frsize);
    let told = format!("{what}, {}, has {} free", folder.display(), HumanBytes(free));
    Some(Finding::new(
        free >= least * GIBIBYTE,
        Grade::Doubtful,
        told,
        format!("free {least} GiB; `hopcheck cache` shows what can be pruned"),
    ))
}
