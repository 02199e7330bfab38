//! The files of a history while it is written. What would not fit in memory is read back from here.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};

use super::Entry;

#[derive(Debug)]
pub struct Disk {
    file: File,
    path: PathBuf,
    /// The first thing that went wrong. From then on the history is not whole.
    pub trouble: OnceLock<String>,
}

/// Where one entry is.
#[derive(Clone, Debug)]
pub struct DiskSpan {
    disk: Arc<Disk>,
    offset: u64,
    length: usize,
}

impl Disk {
    pub fn over(file: File, path: &Path) -> Arc<Self> {
        Arc::new(Self { file, path: path.to_owned(), trouble: OnceLock::new() })
    }

    pub fn create(path: &Path) -> Result<Arc<Self>> {
        let file = File::options().read(true).write(true).create(true).truncate(true).open(path);
        Ok(Self::over(file.with_context(|| format!("cannot write {}", path.display()))?, path))
    }

    /// A file in this folder that has no name, so that no other program finds it and it ends with this process.
    pub fn unnamed(folder: &Path) -> Result<Arc<Self>> {
        let file = tempfile::tempfile_in(folder).with_context(|| format!("cannot write in {}", folder.display()))?;
        Ok(Self::over(file, folder))
    }

    pub fn fail(&self, why: String) {
        self.trouble.get_or_init(|| why);
    }

    /// Nothing is buffered, so that a kill leaves a history that can still be reported.
    pub fn write(self: &Arc<Self>, offset: u64, line: &[u8]) -> DiskSpan {
        if let Err(error) = self.file.write_all_at(line, offset) {
            self.fail(format!("cannot write {}: {error}", self.path.display()));
        }
        self.span(offset, line.len())
    }

    pub fn span(self: &Arc<Self>, offset: u64, length: usize) -> DiskSpan {
        DiskSpan { disk: self.clone(), offset, length }
    }
}

impl DiskSpan {
    pub fn read(&self) -> Option<Entry> {
        let mut line = vec![0; self.length];
        let read =
            self.disk.file.read_exact_at(&mut line, self.offset).and_then(|()| Ok(serde_json::from_slice(&line)?));
        read.inspect_err(|error| self.disk.fail(format!("cannot read {}: {error}", self.disk.path.display()))).ok()
    }
}
