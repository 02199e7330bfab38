//! The checksums that `pull --into` leaves in an artifact folder, by which a damaged copy of it is noticed.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use hopcheck_core::base::Used;
use hopcheck_core::base::files::write_whole;

use super::sha256_of_file;

/// Each folder has a list of its own, in the format of `sha256sum`.
const LIST: &str = "hopcheck.sha256";

/// Copies a file into an artifact folder, unless that is where it came from, and lists it there.
pub fn copy_listed(file: &Used, target: &Path) -> Result<()> {
    if target.canonicalize().ok() != file.path.canonicalize().ok() {
        let draft = target.with_added_extension("draft");
        std::fs::create_dir_all(target.parent().expect("an artifact has a folder"))
            .and_then(|()| std::fs::copy(&file.path, &draft))
            .and_then(|_| std::fs::rename(&draft, target))
            .with_context(|| format!("cannot write {}", target.display()))?;
    }
    let (list, text, name) = list_beside(target);
    let others = text.lines().filter(|line| hash_in(line, &name).is_none()).map(|line| format!("{line}\n"));
    write_whole(&list, others.chain([format!("{}  {name}\n", file.sha256)]).collect::<String>())
}

/// The file with its checksum, unless the list beside it has another.
pub async fn held_to_list(path: PathBuf) -> Result<Used> {
    let sha256 = sha256_of_file(&path).await?;
    let (list, text, name) = list_beside(&path);
    if let Some(listed) = text.lines().find_map(|line| hash_in(line, &name)).filter(|listed| *listed != sha256) {
        bail!(
            "{} has the SHA-256 {sha256}, but {} says {listed}; copy it again, or remove its line if you replaced it",
            path.display(),
            list.display()
        );
    }
    Ok(Used { path, sha256 })
}

/// The list's path, its text, and the file's name in it.
fn list_beside(file: &Path) -> (PathBuf, String, String) {
    let list = file.with_file_name(LIST);
    let text = String::from_utf8_lossy(&std::fs::read(&list).unwrap_or_default()).into_owned();
    (list, text, file.file_name().unwrap_or_default().to_string_lossy().into_owned())
}

fn hash_in<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    line.strip_suffix(name)?.strip_suffix("  ")
}
