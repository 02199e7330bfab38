//! The events and log lines around each moment of a timeline.
//!
//! A history may hold millions of lines, so only a few of each second are kept, and errors go first.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::object::Object;
use crate::base::text::{clipped, gist};
use crate::history::{UidDigest, digest_of_uid, marker};

/// A timeline is divided into at most this many moments, each of whole seconds.
const MOST_MOMENTS: f64 = 40.0;
const MOST_OF_A_SECOND: usize = 24;
/// So that one loud log does not drown the others.
const MOST_OF_A_SOURCE: usize = 3;
const MOST_SHOWN: usize = 14;
const LONGEST_LINE: usize = 300;

#[derive(Serialize, Deserialize)]
pub struct Moment {
    pub from: f64,
    pub to: f64,
    /// The bars of the timeline that begin in it.
    pub changes: Sample,
    pub events: Sample,
    pub lines: Sample,
}

/// Some of the lines of a stretch of time.
#[derive(Default, Serialize, Deserialize)]
pub struct Sample {
    shown: Vec<Line>,
    /// How many there were.
    count: usize,
    has_trouble: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Line {
    at: f64,
    source: String,
    text: String,
    is_trouble: bool,
}

/// A sample of each second.
#[derive(Default)]
pub struct Seconds(BTreeMap<u64, Sample>);

#[derive(Default)]
pub struct Builder {
    pub changes: Seconds,
    pub lines: Seconds,
    events: Seconds,
    /// How often each event had occurred, by its uid. A watch that lists again brings old ones back.
    occurrences: HashMap<UidDigest, u64>,
}

impl Seconds {
    /// Counts lines that were not looked at.
    pub fn count(&mut self, at: f64, count: usize) {
        self.0.entry(at as u64).or_default().count += count;
    }

    pub fn add(&mut self, at: f64, source: &str, text: &str, is_trouble: bool) {
        let Sample { shown, count, has_trouble } = self.0.entry(at as u64).or_default();
        *count += 1;
        *has_trouble |= is_trouble;
        let alike = || shown.iter().filter(|line| line.is_trouble == is_trouble);
        if alike().count() < MOST_OF_A_SECOND && alike().filter(|line| line.source == source).count() < MOST_OF_A_SOURCE
        {
            let text = clipped(&marker::without_digests(text), LONGEST_LINE);
            shown.push(Line { at, source: source.to_owned(), text, is_trouble });
        }
    }

    /// With `folds_repeats`, lines of one source that differ only in their numbers and names are shown once.
    fn between(&self, from: u64, to: u64, folds_repeats: bool) -> Sample {
        let samples = || self.0.range(from..to).map(|(_, sample)| sample);
        let mut told = HashSet::new();
        let mut of_source: HashMap<_, usize> = HashMap::new();
        let mut ranked = Vec::new();
        for line in samples().flat_map(|sample| &sample.shown) {
            if !folds_repeats || told.insert((&line.source, gist(&line.text))) {
                let earlier = of_source.entry((&line.source, line.is_trouble)).or_default();
                ranked.push(((!line.is_trouble, *earlier), ranked.len(), line));
                *earlier += 1;
            }
        }
        ranked.sort_by_key(|(rank, ..)| *rank);
        ranked.truncate(MOST_SHOWN);
        ranked.sort_by(|(_, a, first), (_, b, second)| first.at.total_cmp(&second.at).then(a.cmp(b)));
        Sample {
            shown: ranked.into_iter().map(|(.., line)| line.clone()).collect(),
            count: samples().map(|sample| sample.count).sum(),
            has_trouble: samples().any(|sample| sample.has_trouble),
        }
    }
}

impl Builder {
    pub fn take_event(&mut self, at: f64, event: &Value) {
        let count = event.number("/count").max(event.number("/series/count"));
        if self.occurrences.insert(digest_of_uid(event.uid()), count) != Some(count) {
            let about = &event["involvedObject"];
            let source = format!("{} {}", about.text("/kind"), about.text("/name"));
            let text = format!("{}: {}", event.text("/reason"), event.text("/message"));
            self.events.add(at, &source, &text, event.text("/type") == "Warning");
        }
    }

    /// When the first line was logged.
    pub fn start(&self) -> Option<f64> {
        self.lines.0.keys().next().map(|second| *second as f64)
    }

    /// `start` is a whole number of seconds.
    pub fn finish(self, start: f64, end: f64) -> Vec<Moment> {
        let step = ((end - start) / MOST_MOMENTS).ceil().max(1.0) as u64;
        let moment = |from: u64| {
            let [changes, events, lines] = [(&self.changes, false), (&self.events, true), (&self.lines, true)]
                .map(|(seconds, folds_repeats)| seconds.between(from, from.saturating_add(step), folds_repeats));
            Moment { from: from as f64, to: from as f64 + step as f64, changes, events, lines }
        };
        (start as u64..=end as u64).step_by(step as usize).map(moment).collect()
    }
}
