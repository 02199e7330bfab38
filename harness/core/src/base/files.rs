//! Small jobs on the host's files.

use std::path::Path;

use anyhow::{Context, Result};

/// Replaces a file, so that a reader never finds it half written.
pub fn write_whole(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let draft = path.with_added_extension("draft");
    let written = std::fs::write(&draft, content).and_then(|()| std::fs::rename(&draft, path));
    written.with_context(|| format!("cannot write {}", path.display()))
}

/// The absolute path that this one leads to, through links and `..`, even if its end does not exist yet.
pub fn resolved(path: &Path) -> std::path::PathBuf {
    let mut so_far = std::path::PathBuf::new();
    for part in std::path::absolute(path).unwrap_or_else(|_| path.to_owned()).components() {
        if part == std::path::Component::ParentDir {
            so_far.pop();
        } else {
            so_far.push(part);
            so_far = so_far.canonicalize().unwrap_or(so_far);
        }
    }
    so_far
}

/// In order; none if it cannot be read.
pub fn names_in(folder: &Path) -> Vec<String> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    names.sort();
    names
}

/// One that is not there is no error.
pub fn remove_folder(folder: &Path) -> Result<()> {
    match std::fs::remove_dir_all(folder) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
        removed => removed.with_context(|| format!("cannot remove {}", folder.display())),
    }
}

/// The file itself, or all the files in the folder at any depth, in order. Links are followed.
pub fn all_under(path: &Path) -> Result<Vec<std::path::PathBuf>> {
    let unreadable = || format!("cannot read {}", path.display());
    if !path.metadata().with_context(unreadable)?.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = Vec::new();
    for entry in path.read_dir().with_context(unreadable)? {
        files.extend(all_under(&entry.with_context(unreadable)?.path())?);
    }
    files.sort();
    Ok(files)
}

/// Of a file, or of all in a folder.
pub fn size(path: &Path) -> u64 {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => names_in(path).iter().map(|name| size(&path.join(name))).sum(),
        found => found.map_or(0, |found| found.len()),
    }
}

/// A file that a run used.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Used {
    #[serde(skip)]
    pub path: std::path::PathBuf,
    pub sha256: String,
}
