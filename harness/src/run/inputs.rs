//! The digest of each file that a cell uses: its scenario, and all that the scenario names.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::SystemTime;

use anyhow::Result;
use hopcheck_core::base::text::sha256_of_text;
use hopcheck_core::history::{Input, Record, Redactor};
use hopcheck_core::scenario::Cell;
use hopcheck_core::yaml::Source;
use parking_lot::Mutex;

use crate::fetch::sha256_of_file;
use crate::live::History;

/// A larger file is an archive or a program, and is not searched for secrets.
const LARGEST_TYPED_FILE: u64 = 1 << 20;

/// A file's size and time, which change when it does.
type Stamp = Option<(u64, SystemTime)>;

/// The cells of a matrix share their files, and an archive of images may take long to read.
static DIGESTS: LazyLock<Mutex<HashMap<(PathBuf, Stamp), String>>> = LazyLock::new(Mutex::default);

/// The files that steps read, as they were when their digests were taken.
pub struct Inputs(Vec<(PathBuf, Stamp)>);

impl Inputs {
    pub async fn record(cell: &Cell, history: &History) -> Self {
        let mut inputs = Vec::new();
        let included = cell.file.included_files();
        for source in [&cell.file].into_iter().chain(&included) {
            // The run read these as it began, and one may have been edited since.
            let is_as_read = Source::read(&source.path).is_ok_and(|now| now.text == source.text);
            let on_disk = if is_as_read { of_file(&source.path, &history.redactor).await.ok() } else { None };
            inputs.push(on_disk.unwrap_or_else(|| of_text(&source.path, &source.text, &history.redactor)));
        }
        let stamps: Vec<_> = cell.named_files().into_iter().map(|path| (path.clone(), stamp(&path))).collect();
        for (path, _) in &stamps {
            match of_file(path, &history.redactor).await {
                Ok(input) => inputs.push(input),
                Err(error) => history.warn(format!("a file has no digest in the reports: {error:#}")),
            }
        }
        history.record(Record::Inputs(inputs.into()));
        Self(stamps)
    }

    pub fn warn_of_changes(&self, history: &History) {
        for (path, _) in self.0.iter().filter(|(path, before)| stamp(path) != *before) {
            history.warn(format!("{} changed while the cell ran, and its digest is from before that", path.display()));
        }
    }
}

fn stamp(path: &Path) -> Stamp {
    let found = path.metadata().ok()?;
    Some((found.len(), found.modified().ok()?))
}

async fn of_file(path: &Path, redactor: &Redactor) -> Result<Input> {
    let key = (path.to_owned(), stamp(path));
    let is_small = key.1.is_some_and(|(size, _)| size <= LARGEST_TYPED_FILE);
    let typed = is_small.then(|| Source::read(path).ok()).flatten();
    if let Some(input) = typed.map(|file| of_text(path, &file.text, redactor)).filter(|input| input.lacks_secrets) {
        return Ok(input);
    }
    let known = DIGESTS.lock().get(&key).cloned();
    let sha256 = match known {
        Some(sha256) => sha256,
        None => sha256_of_file(path).await?,
    };
    DIGESTS.lock().insert(key, sha256.clone());
    Ok(Input { path: path.display().to_string(), sha256, lacks_secrets: false })
}

/// The reports show nearly all of a scenario, so its true digest would let anyone test guesses at the rest.
fn of_text(path: &Path, text: &str, redactor: &Redactor) -> Input {
    let clean = redactor.clean_strictly(text);
    Input { path: path.display().to_string(), sha256: sha256_of_text(&clean), lacks_secrets: clean != text }
}

#[cfg(test)]
mod tests {
    use hopcheck_core::scenario::ScenarioFile;

    use super::*;

    #[tokio::test]
    async fn each_file_has_its_digest_but_none_gives_a_secret_away() {
        let folder = tempfile::tempdir().unwrap();
        let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
        let plain = "\u{feff}apiVersion: v1\r\nkind: Namespace\r\nmetadata: {name: a}\r\n";
        let secret = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: a\nstringData:\n  pin: '1234'\n";
        let scenario = "{hopcheck: 1, name: a, cluster: {version: 1.33.4}, steps: [apply: [plain.yaml, secret.yaml]]}";
        for (name, text) in [("plain.yaml", plain), ("secret.yaml", secret), ("a.yaml", scenario)] {
            write(name, text);
        }
        let cell = ScenarioFile::read(&folder.path().join("a.yaml")).unwrap().cells(&Default::default()).unwrap();
        write("a.yaml", "edited after the run began");

        let history = History::for_tests(folder.path());
        let inputs = Inputs::record(&cell[0], &history).await;
        write("plain.yaml", "edited before its step");
        inputs.warn_of_changes(&history);

        let stored = std::fs::read_to_string(folder.path().join("history.jsonl")).unwrap();
        assert!([plain, scenario].iter().all(|text| stored.contains(&sha256_of_text(text))), "{stored}");
        assert!(stored.contains("secret.yaml") && !stored.contains(&sha256_of_text(secret)), "{stored}");
        assert_eq!(stored.matches("changed while the cell ran").count(), 1, "{stored}");
    }
}
