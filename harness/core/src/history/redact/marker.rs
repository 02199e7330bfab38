//! What stands in the place of a value that was removed.

use std::borrow::Cow;
use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use sha2::{Digest, Sha256};

use crate::base::text::hex;

/// The marker that says nothing of the value.
pub const PLAIN: &str = "[removed]";
/// How both kinds of marker start.
pub const START: &str = "[removed";

static MARKER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\[removed(:[0-9a-f]{16})?\]").expect("a valid pattern"));

/// Makes the digests of one run. It is random and never stored, so nobody can try guesses against a digest.
#[derive(Default)]
pub(super) struct DigestKey(RandomState);

impl DigestKey {
    /// A marker that is the same only for the same value.
    pub(super) fn marker(&self, value: &str) -> String {
        let key = [0, 1].map(|half: u8| self.0.hash_one(half).to_le_bytes());
        format!("{START}:{}]", &hex(Sha256::new_with_prefix(key.concat()).chain_update(value))[..16])
    }
}

pub fn is_in(text: &str) -> bool {
    text.contains(START) && MARKER.is_match(text)
}

pub(super) fn is_all_of(text: &str) -> bool {
    MARKER.find(text).is_some_and(|marker| marker.len() == text.len())
}

/// Whether a search for this plain text could find it in a marker, or reaching into one.
pub fn may_overlap(text: &str) -> bool {
    let is_hex = |text: &str| text.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_inside = match text.split_once(':') {
        Some((word, digest)) => START.ends_with(word) && is_hex(digest),
        None => START.contains(text) || is_hex(text),
    };
    is_inside || text.contains(['[', ']'])
}

/// The pieces of the text between its markers.
pub fn around(text: &str) -> impl Iterator<Item = &str> {
    MARKER.split(text)
}

/// The text with plain markers, for people to read.
pub fn without_digests(text: &str) -> Cow<'_, str> {
    if text.contains(START) { MARKER.replace_all(text, PLAIN) } else { text.into() }
}

/// Puts a marker for each line of each range, so that a log keeps its number of lines. Markers that are there stay.
pub(super) fn put<'a>(text: &'a str, mut ranges: Vec<Range<usize>>, key: Option<&DigestKey>) -> Cow<'a, str> {
    if !ranges.is_empty() {
        let markers: Vec<_> = MARKER.find_iter(text).map(|marker| marker.range()).collect();
        ranges.retain(|range| {
            let before = markers.partition_point(|marker| marker.start <= range.start);
            !range.is_empty() && markers[..before].last().is_none_or(|marker| marker.end < range.end)
        });
    }
    if ranges.is_empty() {
        return text.into();
    }
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, earlier| {
        let overlaps = next.start <= earlier.end;
        if overlaps {
            earlier.end = earlier.end.max(next.end);
        }
        overlaps
    });
    let marker = |line: &str| key.map_or(PLAIN.to_owned(), |key| key.marker(line));
    let mut clean = String::new();
    let mut done = 0;
    for range in ranges {
        clean += &text[done..range.start];
        done = range.end;
        clean += &text[range].split('\n').map(marker).collect::<Vec<_>>().join("\n");
    }
    (clean + &text[done..]).into()
}
