//! history.jsonl while it is written. What would not fit in memory is read back from here.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use tokio::sync::watch;

use super::{Entry, Record};

#[derive(Debug)]
pub struct Disk {
    file: File,
    path: PathBuf,
    /// The first thing that went wrong. From then on the history is not whole.
    pub trouble: watch::Sender<Option<String>>,
}

/// Where one entry is.
#[derive(Clone, Debug)]
pub struct Place {
    disk: Arc<Disk>,
    offset: u64,
    length: usize,
}

impl Disk {
    fn over(file: File, path: &Path) -> Arc<Self> {
        Arc::new(Self { file, path: path.to_owned(), trouble: watch::Sender::new(None) })
    }

    pub fn create(path: &Path) -> Result<Arc<Self>> {
        let file = File::options().read(true).write(true).create(true).truncate(true).open(path);
        Ok(Self::over(file.with_context(|| format!("cannot write {}", path.display()))?, path))
    }

    pub fn fail(&self, why: String) {
        self.trouble.send_modify(|trouble| *trouble = trouble.take().or(Some(why)));
    }

    /// Nothing is buffered, so that a kill leaves a history that can still be reported.
    pub fn write(self: &Arc<Self>, offset: u64, line: &[u8]) -> Place {
        if let Err(error) = self.file.write_all_at(line, offset) {
            self.fail(format!("cannot write {}: {error}", self.path.display()));
        }
        Place { disk: self.clone(), offset, length: line.len() }
    }
}

impl Place {
    pub fn read(&self) -> Option<Entry> {
        let mut line = vec![0; self.length];
        let read =
            self.disk.file.read_exact_at(&mut line, self.offset).and_then(|()| Ok(serde_json::from_slice(&line)?));
        read.inspect_err(|error| self.disk.fail(format!("cannot read {}: {error}", self.disk.path.display()))).ok()
    }
}

/// The entries of a stored history. One that a kill cut short ends at its last whole line.
pub fn stored(path: &Path) -> Result<impl Iterator<Item = Entry> + use<>> {
    let open = || File::open(path).with_context(|| format!("cannot read {}", path.display()));
    let (disk, mut offset) = (Disk::over(open()?, path), 0);
    Ok(BufReader::new(open()?).lines().map_while(move |line| {
        let line = line.ok()?;
        let mut entry: Entry = serde_json::from_str(&line).ok()?;
        if let Record::Lines(lines) = &mut entry.record {
            *lines = lines.left_at(Place { disk: disk.clone(), offset, length: line.len() });
        }
        offset += line.len() as u64 + 1;
        Some(entry)
    }))
}
