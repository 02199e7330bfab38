//! A history while it is written: its file, its entries so far, and their state.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Weak};
use std::time::Instant;

use anyhow::{Result, anyhow};
use parking_lot::Mutex;
use serde_json::Value;

use super::disk::{Disk, DiskSpan};
use super::{Entry, LogSource, Position, Record, Redactor, State, kinds};

/// The first bytes of a history stay whole in memory. Most histories end before this.
const BYTES_HELD: u64 = 4 << 20;

pub struct Writer {
    began: Instant,
    pub redactor: Arc<Redactor>,
    most_bytes: u64,
    disk: Arc<Disk>,
    written: Mutex<Written>,
}

#[derive(Default)]
struct Written {
    entries: Vec<Held>,
    state: State,
    bytes: u64,
    bytes_by_log: HashMap<LogSource, u64>,
}

/// What stays in memory of one entry.
#[derive(Clone)]
enum Held {
    Whole(Box<Entry>),
    /// While some state still holds the object, those who read the entry again share that copy.
    Object(DiskSpan, Weak<Value>),
}

impl Writer {
    pub fn create(path: &Path, redactor: Arc<Redactor>, most_bytes: u64) -> Result<Self> {
        Ok(Self { began: Instant::now(), redactor, most_bytes, disk: Disk::create(path)?, written: Mutex::default() })
    }

    /// Seconds since the cell began.
    pub fn now(&self) -> f64 {
        self.began.elapsed().as_millis() as f64 / 1000.0
    }

    pub fn append(&self, record: Record) {
        self.append_and_read(record, |_| ());
    }

    /// Appends a record, and looks at the state that it leads to before any other record can follow.
    pub fn append_and_read<T>(&self, record: Record, look: impl FnOnce(&State) -> T) -> T {
        // `fails` and signatures must judge a step's true error, so only the file gets that one cleaned.
        let true_record = matches!(record, Record::StepActed(_) | Record::StepEnded { .. }).then(|| record.clone());
        let record = self.redactor.clean_record(record);
        let written = &mut *self.written.lock();
        if written.bytes > self.most_bytes && matches!(record, Record::Lines(_) | Record::Object { .. }) {
            self.fail(written.too_large(self.most_bytes));
            return look(&written.state);
        }
        let mut entry = Entry { at: self.now(), record };
        let mut line = serde_json::to_vec(&entry).expect("an entry is plain data");
        line.push(b'\n');
        let span = self.disk.write(written.bytes, &line);
        entry.record = true_record.unwrap_or(entry.record);
        written.hold(entry, span, line.len() as u64);
        look(&written.state)
    }

    /// Says that the history is no longer whole, and why. The first reason stands.
    pub fn fail(&self, why: String) {
        self.disk.fail(why);
    }

    /// Fails if any entry was not recorded, did not reach the disk, or could not be read back.
    pub fn confirm_whole(&self) -> Result<()> {
        self.disk.trouble.get().map_or(Ok(()), |why| Err(anyhow!("{why}")))
    }

    /// Looks at the state of this moment.
    pub fn read<T>(&self, look: impl FnOnce(&State) -> T) -> T {
        let mut written = self.written.lock();
        written.state.now = self.now();
        look(&written.state)
    }

    /// The entries at these positions. One that cannot be read back is left out, and `confirm_whole` then fails.
    pub fn entries(&self, positions: Range<Position>) -> impl Iterator<Item = Entry> {
        positions.filter_map(|position| {
            let held = self.written.lock().entries[position].clone();
            let (span, shared) = match held {
                Held::Whole(entry) => return Some(*entry),
                Held::Object(span, shared) => (span, shared),
            };
            let mut entry = span.read()?;
            if let Record::Object { object, .. } | Record::Deleted { object, .. } = &mut entry.record
                && let Some(shared) = shared.upgrade()
            {
                *object = shared;
            }
            Some(entry)
        })
    }

    #[cfg(test)]
    pub fn has_left_entries_on_disk(&self) -> bool {
        matches!(self.written.lock().entries.last(), Some(Held::Object(..)))
    }
}

impl Written {
    fn hold(&mut self, mut entry: Entry, span: DiskSpan, length: u64) {
        self.bytes += length;
        let stays_in_memory = self.bytes <= BYTES_HELD;
        if let Record::Lines(lines) = &mut entry.record {
            *self.bytes_by_log.entry(lines.source.clone()).or_default() += length;
            if !stays_in_memory {
                *lines = lines.left_at(span.clone());
            }
        }
        self.state.apply(&entry);
        self.entries.push(match &entry.record {
            _ if stays_in_memory => Held::Whole(entry.into()),
            Record::Object { kind, .. } if kind == kinds::EVENT => Held::Object(span, Weak::new()),
            Record::Object { object, .. } | Record::Deleted { object, .. } => {
                Held::Object(span, Arc::downgrade(object))
            }
            _ => Held::Whole(entry.into()),
        });
    }

    fn too_large(&self, most_bytes: u64) -> String {
        let loudest = self.bytes_by_log.iter().max_by_key(|(_, bytes)| **bytes);
        let loudest =
            loudest.map_or(String::new(), |(log, bytes)| format!(", {} MiB of it the log {log}", bytes >> 20));
        format!("the history has passed {} MiB{loudest}; log less, or raise --max-history", most_bytes >> 20)
    }
}
