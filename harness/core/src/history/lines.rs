//! The lines that one log gained at one moment.

use std::borrow::Cow;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::disk::DiskSpan;
use super::{LogSource, Record};

#[derive(Debug, Serialize, Deserialize)]
pub struct Lines {
    pub node: String,
    pub source: LogSource,
    /// With a line feed between each two. Empty once it has been left on the disk.
    text: String,
    #[serde(skip)]
    place: Option<DiskSpan>,
    /// By question, since a wait asks the same of every line again and again.
    #[serde(skip)]
    counts: Mutex<Vec<(u64, Count)>>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Count {
    pub matching: u64,
    pub all: u64,
}

impl Lines {
    pub fn new(node: String, source: LogSource, text: String) -> Arc<Self> {
        Arc::new(Self { node, source, text, place: None, counts: Mutex::default() })
    }

    pub(super) fn left_at(&self, place: DiskSpan) -> Arc<Self> {
        let node = self.node.clone();
        let source = self.source.clone();
        Arc::new(Self { node, source, text: String::new(), place: Some(place), counts: Mutex::default() })
    }

    /// If the disk fails, this is empty and the history says that it is broken.
    pub fn text(&self) -> Cow<'_, str> {
        match self.place.as_ref().and_then(DiskSpan::read).map(|entry| entry.record) {
            Some(Record::Lines(read)) => Arc::into_inner(read).map(|read| read.text).unwrap_or_default().into(),
            _ => self.text.as_str().into(),
        }
    }

    pub fn each(&self) -> Vec<String> {
        self.text().split('\n').map(str::to_owned).collect()
    }

    /// `question` must be the same only for the same `matches`.
    pub fn count(&self, question: u64, matches: impl Fn(&str) -> bool) -> Count {
        let mut counts = self.counts.lock();
        if let Some((_, count)) = counts.iter().find(|(asked, _)| *asked == question) {
            return *count;
        }
        let count = self.text().split('\n').fold(Count::default(), |count, line| Count {
            matching: count.matching + u64::from(matches(line)),
            all: count.all + 1,
        });
        counts.push((question, count));
        count
    }
}
