//! Tells secrets by their names and shapes alone. `history::redact` adds what it learns as a run goes.

pub mod names;
pub mod shapes;

use std::ops::Range;

use regex::Regex;

/// Where a file that a person typed holds secrets.
pub fn in_typed_text(text: &str) -> Vec<Range<usize>> {
    let named = shapes::named_values(text).into_iter().map(|named| named.place);
    let data = shapes::printed_secrets(text, false).into_iter().map(|datum| datum.place);
    named.chain(data).chain(shapes::credentials(text)).collect()
}

pub fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

/// Each line, with the place where it starts.
pub fn lines_with_starts(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split('\n').scan(0, |next, line| Some((std::mem::replace(next, *next + line.len() + 1), line)))
}
