//! Finds private keys in text: as PEM, whole or in parts and behind a log's prefixes, and as base64 of that.

use std::ops::Range;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use regex::Regex;

use crate::base::secrets::{lines_with_starts, pattern};

const BEGIN: &str = "-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----";
const END: &str = "-----END [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----";
/// A key is taken to be over after this many lines that are not of it. Other output may come between its lines.
const PATIENCE: u8 = 4;

/// A key on one line, the start of one, or the end of one.
static BOUNDS: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"{BEGIN}.*?{END}|{BEGIN}(?:[A-Za-z0-9+/=\\]| [A-Za-z0-9+/]{{40}})*|{END}")));
static BODY: LazyLock<Regex> = LazyLock::new(|| pattern("[A-Za-z0-9+/]{40,}={0,2}"));
/// The last line of a key's body may be of any length.
static LAST_WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?:^|[\s"])([A-Za-z0-9+/]+={0,2})"?\s*$"#));
/// A long word of base64, with the lines that it is wrapped into.
static ENCODED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)[A-Za-z0-9+/]{60,}={0,2}(?:\r?\n[ \t]*[A-Za-z0-9+/]+={0,2}\r?$)*"));

/// Whether a log is in the middle of a key. A log hands its lines over in batches, which may end anywhere.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct OpenKey {
    lines_of_patience: u8,
}

/// `open` is how the text before this one ended, and is left as this one ends.
pub fn find(text: &str, open: &mut OpenKey) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    if open.lines_of_patience > 0 || text.contains("PRIVATE KEY") {
        found = in_pem(text, open);
    }
    if text.len() >= 60 {
        found.extend(ENCODED.find_iter(text).filter(|word| encodes_a_key(word.as_str())).map(|word| word.range()));
    }
    found
}

fn in_pem(text: &str, open: &mut OpenKey) -> Vec<Range<usize>> {
    let lines: Vec<_> = lines_with_starts(text).collect();
    let body = |&(start, line): &(usize, &str)| BODY.find(line).map(|word| start + word.start()..start + word.end());
    let last_word = |&(start, line): &(usize, &str)| {
        let word = LAST_WORD.captures(line)?.get(1).filter(|word| word.len() % 4 == 0)?;
        Some(start + word.start()..start + word.end())
    };
    let mut found = Vec::new();
    for (index, place @ &(start, line)) in lines.iter().enumerate() {
        let bounds: Vec<_> = BOUNDS.find_iter(line).collect();
        found.extend(bounds.iter().map(|bound| start + bound.start()..start + bound.end()));
        match bounds.last().map(|bound| bound.as_str()) {
            // The text may hold only the end of a key, as after `tail`.
            Some(bound) if bound.starts_with("-----END") => {
                let mut above = lines[..index].iter().rev();
                found.extend(above.next().and_then(last_word));
                found.extend(above.map_while(body));
                open.lines_of_patience = 0;
            }
            Some(bound) => open.lines_of_patience = if bound.contains("-----END") { 0 } else { PATIENCE },
            None if open.lines_of_patience == 0 => {}
            None => match body(place).or_else(|| last_word(place).filter(|word| word.len() >= 8)) {
                Some(word) => found.push(word),
                None => open.lines_of_patience -= 1,
            },
        }
    }
    found
}

/// A kubeconfig in a Secret holds its key in base64 twice over.
fn encodes_a_key(word: &str) -> bool {
    let mut letters: Vec<_> =
        word.bytes().filter(|byte| !byte.is_ascii_whitespace()).take_while(|byte| *byte != b'=').collect();
    letters.truncate(letters.len() / 4 * 4);
    let decoded = STANDARD.decode(letters).unwrap_or_default();
    let text = String::from_utf8_lossy(&decoded);
    text.contains("PRIVATE KEY") || ENCODED.find_iter(&text).any(|inner| encodes_a_key(inner.as_str()))
}
