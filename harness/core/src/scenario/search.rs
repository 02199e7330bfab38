//! Finds the scenarios in folders, among manifests and other fixtures.

use std::collections::HashSet;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::yaml::{Invalid, Source, manifest};

/// How much of a file is looked at. A scenario that is too large to read is still found by its start, and refused.
const MOST_BYTES: u64 = 16 << 20;

/// The key `hopcheck` with a format for its value, at any depth.
static FORMAT_KEY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m)(^|[{,])\s*["']?hopcheck["']?\s*:\s*["']?\d+["']?\s*([,}#]|$)"#).expect("a valid pattern")
});

#[derive(Default)]
pub struct Found {
    pub files: Vec<PathBuf>,
    /// A warning for each link that leads nowhere, and may have been meant to lead to scenarios.
    pub warnings: Vec<String>,
    /// The real paths of files and folders. Links may lead to one several times, or in a circle.
    seen: HashSet<PathBuf>,
}

/// The files given, and the scenarios under the folders given, in name order.
pub fn find_files(paths: &[PathBuf]) -> Result<Found, Invalid> {
    let mut found = Found::default();
    for path in paths {
        if path.is_dir() {
            found.search(path)?;
        } else {
            found.add(path.clone());
        }
    }
    Ok(found)
}

impl Found {
    fn is_new(&mut self, path: &Path) -> bool {
        self.seen.insert(path.canonicalize().unwrap_or_else(|_| path.to_owned()))
    }

    fn add(&mut self, file: PathBuf) {
        if self.is_new(&file) {
            self.files.push(file);
        }
    }

    fn search(&mut self, folder: &Path) -> Result<(), Invalid> {
        if !self.is_new(folder) {
            return Ok(());
        }
        let entries = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut paths: Vec<PathBuf> = entries.map_err(|error| unreadable(folder, &error))?;
        paths.retain(|path| !path.file_name().unwrap_or_default().as_encoded_bytes().starts_with(b"."));
        paths.sort();
        for path in paths {
            let ending = path.extension().unwrap_or_default().to_ascii_lowercase();
            let is_yaml = ending == "yaml" || ending == "yml";
            match path.metadata() {
                Ok(found) if found.is_dir() => self.search(&path)?,
                Ok(found) if found.is_file() && (is_yaml || ending == "json") && is_scenario(&path, is_yaml)? => {
                    self.add(path)
                }
                Err(_) if path.is_symlink() && (is_yaml || ending.is_empty()) => {
                    self.warnings.push(format!("{} is a link that leads nowhere, and is passed over", path.display()))
                }
                Err(error) if !path.is_symlink() => return Err(unreadable(&path, &error)),
                _ => {}
            }
        }
        Ok(())
    }
}

/// A file is judged by its text first, so that a scenario that cannot be read is reported and not passed over.
fn is_scenario(path: &Path, is_yaml: bool) -> Result<bool, Invalid> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(MOST_BYTES).read_to_end(&mut bytes));
    read.map_err(|error| unreadable(path, &error))?;
    // The keys are ASCII. This finds them in any encoding, UTF-16 included.
    let ascii = bytes.into_iter().filter(|byte| (1..128).contains(byte)).map(char::from).collect::<String>();
    let source = Source::new(path, &ascii);
    if is_yaml && ["hopcheck", "steps"].iter().any(|key| has_unindented_key(&source.text, key)) {
        return Ok(true);
    }
    if !source.text.contains("hopcheck") || !FORMAT_KEY.is_match(&source.text) {
        return Ok(false);
    }
    // The key may be the top one of a file that is indented as a whole, or just a label in a manifest.
    Ok(match manifest::documents(&source, &mut Vec::new()) {
        Ok(documents) => documents.iter().any(|root| root.get("hopcheck").is_some()),
        Err(_) => !has_unindented_key(&source.text, "apiVersion"),
    })
}

fn has_unindented_key(text: &str, key: &str) -> bool {
    let after_key = text.lines().filter_map(|line| line.trim_start_matches(['{', '"', '\'']).strip_prefix(key));
    after_key.map(|rest| rest.trim_start_matches(['"', '\'', ' '])).any(|rest| rest.starts_with(':'))
}

fn unreadable(path: &Path, error: &std::io::Error) -> Invalid {
    Invalid(format!("cannot read {}: {error}", path.display()))
}
