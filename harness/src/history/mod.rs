//! Everything that was observed in a cell, in order, on disk and in memory.
//!
//! Checks and diagnosis are functions of a `State`, which is a fold over the entries.

mod entry;
mod node;
mod objects;
mod probe;
mod redact;
mod state;

pub use entry::{Access, AuditSight, Canary, Entry, Facts, Line, LogSource, NodeDenial, Record, Sight, Subject};
pub use node::{NodeState, UnitRecord};
pub use objects::kinds;
pub use probe::{Availability, Connections, Observations, Probe, Span, Target, Vantage};
pub use redact::Redactor;
pub use state::{Position, State};

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use anyhow::{Context, Result};
use tokio::sync::watch;

use crate::pace::Pace;

pub const FILE: &str = "history.jsonl";

pub struct History {
    began: Instant,
    pub redactor: Arc<Redactor>,
    /// How slow the nodes are that it is about.
    pub pace: Pace,
    log: Mutex<Log>,
    grown: watch::Sender<()>,
}

struct Log {
    entries: Vec<Entry>,
    state: State,
    file: BufWriter<File>,
    write_error: Option<std::io::Error>,
}

impl History {
    pub fn create(path: &Path, redactor: Arc<Redactor>, pace: Pace) -> Result<Self> {
        let file = BufWriter::new(File::create(path).with_context(|| format!("cannot write {}", path.display()))?);
        let log = Mutex::new(Log { entries: Vec::new(), state: State::default(), file, write_error: None });
        Ok(Self { began: Instant::now(), redactor, pace, log, grown: watch::Sender::new(()) })
    }

    fn log(&self) -> MutexGuard<'_, Log> {
        self.log.lock().expect("no panics under this lock")
    }

    /// Seconds since the cell began.
    pub fn now(&self) -> f64 {
        self.began.elapsed().as_millis() as f64 / 1000.0
    }

    pub fn record(&self, mut record: Record) {
        self.redactor.clean_record(&mut record);
        let log = &mut *self.log();
        let entry = Entry { at: self.now(), record };
        let written = serde_json::to_writer(&mut log.file, &entry)
            .map_err(std::io::Error::from)
            .and_then(|()| log.file.write_all(b"\n"));
        // All but log lines go out at once, so that a kill leaves a history that can still be reported.
        let written =
            written.and_then(|()| if matches!(entry.record, Record::Line(_)) { Ok(()) } else { log.file.flush() });
        log.write_error = log.write_error.take().or(written.err());
        log.state.apply(&entry);
        log.entries.push(entry);
        self.grown.send_replace(());
    }

    /// Fails if any entry did not reach the disk.
    pub fn flush(&self) -> Result<()> {
        let log = &mut *self.log();
        log.write_error.take().map_or_else(|| log.file.flush(), Err).context("cannot write the history")
    }

    /// Looks at the state of this moment.
    pub fn read<T>(&self, look: impl FnOnce(&State) -> T) -> T {
        let mut log = self.log();
        log.state.now = self.now();
        look(&log.state)
    }

    pub fn entries_from(&self, position: Position) -> Vec<Entry> {
        self.log().entries[position..].to_vec()
    }

    /// Wakes its holder whenever the history has grown since it last looked.
    pub fn changes(&self) -> Changes {
        Changes(self.grown.subscribe())
    }

    /// Waits until `look` finds what it is looking for.
    pub async fn until<T>(&self, mut look: impl FnMut(&State) -> Option<T>) -> T {
        let mut changes = self.changes();
        loop {
            if let Some(found) = self.read(&mut look) {
                return found;
            }
            changes.next().await;
        }
    }
}

/// The entries of a stored history. One that a kill cut short ends at its last whole line.
pub fn stored(path: &Path) -> Result<impl Iterator<Item = Entry> + use<>> {
    let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(BufReader::new(file).lines().map_while(|line| serde_json::from_str(&line.ok()?).ok()))
}

pub struct Changes(watch::Receiver<()>);

impl Changes {
    /// Also returns twice a second, since some answers change with time alone.
    pub async fn next(&mut self) {
        use std::time::Duration;
        // A burst of log lines is then looked at once.
        tokio::time::sleep(Duration::from_millis(20)).await;
        let _ = tokio::time::timeout(Duration::from_millis(500), self.0.changed()).await;
    }
}
