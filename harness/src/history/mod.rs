//! Everything that was observed in a cell, in order.
//!
//! Checks and diagnosis are functions of a `State`, which is a fold over the entries.

mod disk;
mod entry;
mod events;
mod lines;
mod node;
mod objects;
mod probe;
mod redact;
mod state;

pub use disk::stored;
pub use entry::{Access, AuditSight, Canary, Entry, Facts, LogSource, NodeDenial, Record, Sight, Subject};
pub use events::{Event, Events};
pub use lines::Lines;
pub use node::{NodeState, UnitRecord};
pub use objects::kinds;
pub use probe::{Availability, Connections, Observations, Probe, Span, Target, Vantage};
pub use redact::Redactor;
pub use state::{Position, State};

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::time::Instant;

use anyhow::{Result, anyhow};
use serde_json::Value;
use tokio::sync::watch;

use crate::pace::Pace;
use disk::{Disk, Place};

pub const FILE: &str = "history.jsonl";
/// The first bytes of a history stay whole in memory. Most histories end before this.
const BYTES_HELD: u64 = 4 << 20;

pub struct History {
    began: Instant,
    pub redactor: Arc<Redactor>,
    /// How slow the nodes are that it is about.
    pub pace: Pace,
    most_bytes: u64,
    disk: Arc<Disk>,
    log: Mutex<Log>,
    grown: watch::Sender<()>,
}

#[derive(Default)]
struct Log {
    entries: Vec<Kept>,
    state: State,
    bytes: u64,
    bytes_by_log: HashMap<LogSource, u64>,
}

#[derive(Clone)]
enum Kept {
    Whole(Box<Entry>),
    /// While some state still holds the object, those who read the entry again share that copy.
    Object(Place, Weak<Value>),
}

impl History {
    pub fn create(path: &Path, redactor: Arc<Redactor>, pace: Pace, most_bytes: u64) -> Result<Self> {
        let (disk, log, grown) = (Disk::create(path)?, Mutex::default(), watch::Sender::new(()));
        Ok(Self { began: Instant::now(), redactor, pace, most_bytes, disk, log, grown })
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
        if log.bytes > self.most_bytes && matches!(record, Record::Lines(_) | Record::Object { .. }) {
            let loudest = log.bytes_by_log.iter().max_by_key(|(_, bytes)| **bytes);
            let loudest =
                loudest.map_or(String::new(), |(log, bytes)| format!(", {} MiB of it the log {log}", bytes >> 20));
            let limit = self.most_bytes >> 20;
            return self
                .disk
                .fail(format!("the history has passed {limit} MiB{loudest}; log less, or raise --max-history"));
        }
        let mut entry = Entry { at: self.now(), record };
        let mut line = serde_json::to_vec(&entry).expect("an entry is plain data");
        line.push(b'\n');
        let place = self.disk.write(log.bytes, &line);
        log.bytes += line.len() as u64;
        let is_held = log.bytes <= BYTES_HELD;
        if let Record::Lines(lines) = &mut entry.record {
            *log.bytes_by_log.entry(lines.source.clone()).or_default() += line.len() as u64;
            if !is_held {
                *lines = lines.left_at(place.clone());
            }
        }
        log.state.apply(&entry);
        log.entries.push(match &entry.record {
            Record::Object { kind, .. } if !is_held && kind == kinds::EVENT => Kept::Object(place, Weak::new()),
            Record::Object { object, .. } | Record::Deleted { object, .. } if !is_held => {
                Kept::Object(place, Arc::downgrade(object))
            }
            _ => Kept::Whole(entry.into()),
        });
        self.grown.send_replace(());
    }

    /// Fails if any entry did not reach the disk, or could not be read back.
    pub fn confirm_whole(&self) -> Result<()> {
        self.disk.trouble.borrow().clone().map_or(Ok(()), |why| Err(anyhow!(why)))
    }

    /// Returns once `confirm_whole` would fail.
    pub async fn until_broken(&self) -> anyhow::Error {
        let _ = self.disk.trouble.subscribe().wait_for(Option::is_some).await;
        self.confirm_whole().expect_err("it was just found broken")
    }

    /// Looks at the state of this moment.
    pub fn read<T>(&self, look: impl FnOnce(&State) -> T) -> T {
        let mut log = self.log();
        log.state.now = self.now();
        look(&log.state)
    }

    /// The entries that there are at this moment.
    pub fn entries_from(&self, position: Position) -> impl Iterator<Item = Entry> {
        let end = self.log().entries.len();
        (position..end).map_while(|position| {
            let kept = self.log().entries[position].clone();
            let (mut entry, shared) = match kept {
                Kept::Whole(entry) => return Some(*entry),
                Kept::Object(place, shared) => (place.read()?, shared.upgrade()),
            };
            if let (Record::Object { object, .. } | Record::Deleted { object, .. }, Some(shared)) =
                (&mut entry.record, shared)
            {
                *object = shared;
            }
            Some(entry)
        })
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

#[cfg(test)]
mod tests;
