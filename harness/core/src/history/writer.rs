//! A history while it is written: its file, its entries so far, and their state.
//!
//! The state and the entries hold true values, and only the file is cleaned of secrets. So an entry that held a secret
//! exists twice. If it is too large to stay in memory, its true form goes to a second file, which has no name.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Weak};
use std::time::Instant;

use anyhow::{Result, anyhow};
use parking_lot::Mutex;
use serde_json::Value;

use super::disk::{Disk, DiskSpan};
use super::redact::OpenKey;
use super::trim::trim;
use super::{Entry, LogSource, Position, Record, Redactor, State, kinds};

/// The first bytes of a history stay whole in memory. Most histories end before this.
const BYTES_HELD: u64 = 4 << 20;

pub struct Writer {
    began: Instant,
    pub redactor: Arc<Redactor>,
    most_bytes: u64,
    disk: Arc<Disk>,
    /// The true form of the entries that held a secret and have left memory.
    unnamed: Arc<Disk>,
    /// The logs that are in the middle of a private key, by their nodes.
    open_keys: Mutex<HashMap<(String, LogSource), OpenKey>>,
    written: Mutex<Written>,
}

#[derive(Default)]
struct Written {
    entries: Vec<Held>,
    /// Where history.jsonl has each entry that it does not have in its true form.
    cleaned: HashMap<Position, DiskSpan>,
    has_cleaned_an_event: bool,
    state: State,
    bytes: u64,
    unnamed_bytes: u64,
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
        Ok(Self {
            began: Instant::now(),
            redactor,
            most_bytes,
            disk: Disk::create(path)?,
            unnamed: Disk::unnamed(path.parent().unwrap_or(path))?,
            open_keys: Mutex::default(),
            written: Mutex::default(),
        })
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
        self.append_at(|| self.now(), record, look)
    }

    /// Appends an entry of another history, with its own time.
    #[cfg(test)]
    pub fn copy(&self, entry: &Entry) {
        self.append_at(|| entry.at, entry.record.clone(), |_| ());
    }

    /// The time is taken under the lock, so that it never runs backwards in the history.
    fn append_at<T>(&self, now: impl FnOnce() -> f64, mut record: Record, look: impl FnOnce(&State) -> T) -> T {
        if let Record::Object { object, .. } | Record::Deleted { object, .. } = &mut record {
            trim(Arc::make_mut(object));
        }
        let stored = self.cleaned(&record);
        let written = &mut *self.written.lock();
        if written.bytes > self.most_bytes && matches!(record, Record::Lines(_) | Record::Object { .. }) {
            self.fail(written.too_large(self.most_bytes));
            return look(&written.state);
        }
        let stored = Entry { at: now(), record: stored };
        let line = line_of(&stored);
        let mut span = self.disk.write(written.bytes, &line);
        written.bytes += line.len() as u64;
        if let Record::Lines(lines) = &record {
            *written.bytes_by_log.entry(lines.source.clone()).or_default() += line.len() as u64;
        }

        let mut entry = Entry { at: stored.at, record };
        let held_a_secret = match (&entry.record, &stored.record) {
            // No check reads these, and the whole output of a command may be large.
            (Record::Command(_) | Record::Upload(_), _) => {
                entry = stored;
                false
            }
            (Record::Lines(own), Record::Lines(clean)) => !Arc::ptr_eq(own, clean),
            (Record::Object { object: own, .. }, Record::Object { object: clean, .. }) => !Arc::ptr_eq(own, clean),
            _ => line_of(&entry) != line,
        };
        if held_a_secret {
            written.has_cleaned_an_event |=
                matches!(&entry.record, Record::Object { kind, .. } if kind == kinds::EVENT);
            written.cleaned.insert(written.entries.len(), span.clone());
            let may_leave_memory =
                matches!(entry.record, Record::Lines(_) | Record::Object { .. } | Record::Deleted { .. });
            if may_leave_memory && written.has_outgrown_memory() {
                let line = line_of(&entry);
                span = self.unnamed.write(written.unnamed_bytes, &line);
                written.unnamed_bytes += line.len() as u64;
            }
        }
        written.hold(entry, span);
        look(&written.state)
    }

    /// The record as it may be stored.
    fn cleaned(&self, record: &Record) -> Record {
        let clean = self.redactor.clean_record(record.clone());
        let (Record::Lines(lines), Record::Lines(clean_lines)) = (record, &clean) else { return clean };
        let log = (lines.node.clone(), lines.source.clone());
        let mut open_keys = self.open_keys.lock();
        if Arc::ptr_eq(lines, clean_lines) && !open_keys.contains_key(&log) {
            return clean;
        }
        let mut open = open_keys.remove(&log).unwrap_or_default();
        self.redactor.learn_from_output(&lines.text(), false, &mut open);
        open_keys.extend((open != OpenKey::default()).then_some((log, open)));
        drop(open_keys);
        self.redactor.clean_record(record.clone())
    }

    /// Says that the history is no longer whole, and why. The first reason stands.
    pub fn fail(&self, why: String) {
        self.disk.fail(why);
    }

    /// Fails if any entry was not recorded, did not reach the disk, or could not be read back.
    pub fn confirm_whole(&self) -> Result<()> {
        self.disk.trouble.get().or(self.unnamed.trouble.get()).map_or(Ok(()), |why| Err(anyhow!("{why}")))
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

    /// Gives out the entries before `end` as history.jsonl has them, and returns the state that those lead to.
    ///
    /// Logs, the timeline and the bundle are made from these, so that they hold no more than the stored history.
    pub fn as_stored(&self, end: Position, mut take: impl FnMut(&Entry)) -> State {
        let mut state = State::default();
        // Events may be very many, so the new state shares them if none held a secret.
        let shared_events = Some(self.written.lock())
            .filter(|written| !written.has_cleaned_an_event && written.state.position == end)
            .map(|written| written.state.events.clone());
        state.ignores_events = shared_events.is_some();
        for position in 0..end {
            let cleaned = self.written.lock().cleaned.get(&position).cloned();
            let own = || self.entries(position..position + 1).next();
            let entry = match cleaned {
                Some(span) => span.read().map(|entry| with_lines_left_at(entry, span)).or_else(|| {
                    // The file has failed, and the result must still tell how the steps went.
                    own().map(|entry| Entry { record: self.redactor.clean_record(entry.record), ..entry })
                }),
                None => own(),
            };
            if let Some(entry) = entry {
                state.apply(&entry);
                take(&entry);
            }
        }
        if let Some(events) = shared_events {
            (state.events, state.ignores_events) = (events, false);
        }
        state
    }

    #[cfg(test)]
    pub fn has_left_entries_on_disk(&self) -> bool {
        matches!(self.written.lock().entries.last(), Some(Held::Object(..)))
    }
}

impl Written {
    fn has_outgrown_memory(&self) -> bool {
        self.bytes > BYTES_HELD
    }

    /// `span` is where the entry can be read back as it is.
    fn hold(&mut self, mut entry: Entry, span: DiskSpan) {
        let stays_in_memory = !self.has_outgrown_memory();
        if !stays_in_memory {
            entry = with_lines_left_at(entry, span.clone());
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

fn line_of(entry: &Entry) -> Vec<u8> {
    let mut line = serde_json::to_vec(entry).expect("an entry is plain data");
    line.push(b'\n');
    line
}

fn with_lines_left_at(mut entry: Entry, span: DiskSpan) -> Entry {
    if let Record::Lines(lines) = &mut entry.record {
        *lines = lines.left_at(span);
    }
    entry
}
