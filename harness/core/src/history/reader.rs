//! Reads a stored history, of any format.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use serde::de::value::MapDeserializer;
use serde::{Deserialize, de};
use serde_json::{Map, Value};

use super::disk::Disk;
use super::{Entry, FORMAT, Record};
use crate::base::text::{counted, some_of};

/// Yields the entries in order. It notes each line that it cannot read, and goes on.
pub struct Reader {
    path: PathBuf,
    file: BufReader<File>,
    disk: Arc<Disk>,
    offset: u64,
    lines_read: usize,
    /// How many of those lines were not blank.
    entries_read: usize,
    has_ended: bool,
    pub unreadable: Vec<Unreadable>,
}

pub struct Unreadable {
    /// The line's number, from 1.
    pub number: usize,
    pub why: String,
    /// What the line held is lost. A line that is not damaged is a record that a later hopcheck added.
    pub is_damaged: bool,
}

impl Reader {
    pub fn open(path: &Path) -> Result<Self> {
        let open = || File::open(path).with_context(|| format!("cannot read {}", path.display()));
        Ok(Self {
            path: path.to_owned(),
            file: BufReader::new(open()?),
            disk: Disk::over(open()?, path),
            offset: 0,
            lines_read: 0,
            entries_read: 0,
            has_ended: false,
            unreadable: Vec::new(),
        })
    }

    /// Says which of the lines so far could not be read, if any.
    pub fn warning(&self) -> Option<String> {
        let lines = self.unreadable.iter().map(|line| format!("line {}: {}", line.number, line.why));
        let count = counted(self.unreadable.len(), "line");
        let told = format!("{count} of {} cannot be read: {}", self.path.display(), some_of(lines, "; "));
        (!self.unreadable.is_empty()).then_some(told)
    }

    fn note(&mut self, why: String, is_damaged: bool) {
        self.unreadable.push(Unreadable { number: self.lines_read, why, is_damaged });
    }

    fn parse(&mut self, line: &[u8], offset: u64) -> Option<Entry> {
        self.entries_read += 1;
        let mut entry: Entry = match serde_json::from_slice(line) {
            Ok(entry) => entry,
            Err(error) => {
                match unknown_record(line) {
                    Some(name) => self.note(format!("this hopcheck knows no record `{name}`"), false),
                    None if error.is_eof() => self.note("it is cut short".into(), true),
                    None => self.note("it is damaged".into(), true),
                }
                return None;
            }
        };
        match &mut entry.record {
            Record::Lines(lines) => *lines = lines.left_at(self.disk.span(offset, line.len())),
            Record::Header(header) if header.format > FORMAT => {
                self.note(format!("this hopcheck reads format {FORMAT}, not {}; use a newer one", header.format), true)
            }
            Record::Ended { entries, .. } if *entries >= self.entries_read => self.note(
                format!("the history lacks {} before it", counted(*entries + 1 - self.entries_read, "line")),
                true,
            ),
            _ => {}
        }
        Some(entry)
    }
}

impl Iterator for Reader {
    type Item = Entry;

    fn next(&mut self) -> Option<Entry> {
        let mut line = Vec::new();
        while !self.has_ended {
            line.clear();
            self.lines_read += 1;
            let offset = self.offset;
            match self.file.read_until(b'\n', &mut line) {
                Ok(0) => self.has_ended = true,
                Ok(length) => self.offset += length as u64,
                Err(error) => {
                    self.note(error.to_string(), true);
                    self.has_ended = true;
                }
            }
            if !line.trim_ascii().is_empty()
                && let Some(entry) = self.parse(&line, offset)
            {
                return Some(entry);
            }
        }
        None
    }
}

/// The name of the line's record, if the line is a sound entry of a kind that `Record` does not have.
fn unknown_record(line: &[u8]) -> Option<String> {
    let mut keys: Map<String, Value> = serde_json::from_slice(line).ok()?;
    keys.remove("at")?.as_f64()?;
    let name = keys.keys().next().filter(|_| keys.len() == 1)?;
    let probe = MapDeserializer::<_, NameProbe>::new([(name.as_str(), ())].into_iter());
    let read = Record::deserialize(de::value::MapAccessDeserializer::new(probe));
    matches!(read, Err(NameProbe::Unknown)).then(|| name.clone())
}

/// An error that tells a name which serde does not know from every other way in which a record can be wrong.
#[derive(Debug, thiserror::Error)]
#[error("not a record")]
enum NameProbe {
    Unknown,
    Other,
}

impl de::Error for NameProbe {
    fn custom<T>(_: T) -> Self {
        Self::Other
    }

    fn unknown_variant(_: &str, _: &'static [&'static str]) -> Self {
        Self::Unknown
    }
}
