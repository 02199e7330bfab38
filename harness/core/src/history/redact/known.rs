//! The values that are known to be secret, in each form in which they may be printed, and the names that are not.

use std::collections::HashSet;
use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD, URL_SAFE_NO_PAD};

use super::escapes;

/// Removing shorter values would eat ordinary words.
pub const SHORTEST_SECRET: usize = 8;
/// Longer values are files and archives, which nobody encodes again in the middle of a line.
const LONGEST_ENCODED: usize = 4096;
const LONGEST_NAME: usize = 1024;
/// How many bytes of its start a form is filed under. It is also the least that is recognised of one that was cut.
const HEAD: usize = 4;
const BUCKET_BITS: u32 = 14;

#[derive(Default)]
pub struct Known {
    as_written: Forms,
    /// The values but for plain words, as `escapes::undone` gives them.
    unescaped: Forms,
    names: HashSet<String>,
}

/// Where a form counts as the secret.
#[derive(Clone, Copy, PartialEq)]
enum Extent {
    Anywhere,
    /// Only by itself, since it may well be part of a name, a path or a longer word.
    Word,
    /// Anywhere, and the base64 around it goes too, since the characters at its ends hold bits of the secret.
    Base64,
}

/// Forms by a hash of their first bytes. A cluster adds Secrets all the time, so adding one must stay cheap.
#[derive(Default)]
struct Forms(Vec<Vec<(Box<[u8]>, Extent)>>);

impl Known {
    /// Adds a value, as it is and encoded.
    pub fn add(&mut self, value: &str) {
        self.add_line(value.trim());
        if value.len() <= LONGEST_ENCODED {
            self.add_base64(&STANDARD.encode(value));
            self.add_encodings(value.trim().as_bytes());
        }
    }

    /// Adds a text that is never encoded by itself.
    pub fn add_line(&mut self, text: &str) {
        let is_word = text.len() <= 24 && text.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-');
        self.as_written.add(text.as_bytes(), if is_word { Extent::Word } else { Extent::Anywhere });
        if !is_word {
            let undone = escapes::undone(text);
            if undone.len() >= SHORTEST_SECRET - 2 {
                self.unescaped.add(&undone, Extent::Anywhere);
            }
        }
    }

    /// Adds a value of a Secret's `data`, on one line and as the `base64` program wraps it.
    pub fn add_base64(&mut self, encoded: &str) {
        let extent = if encoded.len() < 12 { Extent::Word } else { Extent::Anywhere };
        self.as_written.add(encoded.as_bytes(), extent);
        if (77..=2 * LONGEST_ENCODED).contains(&encoded.len()) {
            encoded.as_bytes().chunks(76).for_each(|line| self.as_written.add(line, Extent::Word));
        }
    }

    /// Inside longer base64, such as that of `user:password`, a value has one of three spellings, by where it starts.
    fn add_encodings(&mut self, value: &[u8]) {
        for shift in 0..3 {
            let shifted = [&[0; 2][..shift], value].concat();
            for engine in [STANDARD_NO_PAD, URL_SAFE_NO_PAD] {
                let encoded = engine.encode(&shifted);
                self.as_written
                    .add(&encoded.as_bytes()[(shift * 4).div_ceil(3)..shifted.len() * 4 / 3], Extent::Base64);
            }
        }
        // The audit log spells command lines like this.
        let hex: String = value.iter().map(|byte| format!("{byte:02x}")).collect();
        self.as_written.add(hex.to_uppercase().as_bytes(), Extent::Anywhere);
        self.as_written.add(hex.as_bytes(), Extent::Anywhere);
    }

    /// Adds a name, and each word of it.
    pub fn add_name(&mut self, name: &str) {
        let words = name.split(|c: char| !c.is_ascii() || !is_in_names(c as u8));
        self.names.extend(words.chain([name]).filter(|word| word.len() >= SHORTEST_SECRET).map(str::to_owned));
    }

    pub fn is_name(&self, text: &str) -> bool {
        text.len() <= LONGEST_NAME && self.names.contains(text)
    }

    /// Whether this part of the text is a name, or lies in one.
    pub fn is_in_a_name(&self, text: &str, part: &Range<usize>) -> bool {
        self.is_name(text[widened(text, part, is_in_names)].trim_end_matches('.'))
    }

    /// Where the text holds a secret, or the start of one that was cut short with `...`.
    pub fn find(&self, text: &str) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        for (range, extent) in self.as_written.find(text.as_bytes()) {
            match extent {
                Extent::Word if !stands_alone(text, &range) => {}
                Extent::Word | Extent::Anywhere => found.push(range),
                Extent::Base64 => {
                    let word = widened(text, &range, |byte| byte.is_ascii_alphanumeric() || b"+/".contains(&byte));
                    let padding = text[word.end..].bytes().take_while(|byte| *byte == b'=').count();
                    found.push(word.start..word.end + padding);
                }
            }
        }
        if !self.unescaped.0.is_empty() && escapes::may_be_in(text) {
            let escaped = self.unescaped.find(&escapes::undone(text));
            let origins = if escaped.is_empty() { Vec::new() } else { escapes::origins(text) };
            found.extend(escaped.into_iter().map(|(range, _)| {
                text.floor_char_boundary(origins[range.start].start)
                    ..text.ceil_char_boundary(origins[range.end - 1].end)
            }));
        }
        found
    }
}

impl Forms {
    fn bucket(head: &[u8]) -> usize {
        (u32::from_le_bytes([head[0], head[1], head[2], head[3]]).wrapping_mul(0x9e37_79b1) >> (32 - BUCKET_BITS))
            as usize
    }

    fn add(&mut self, form: &[u8], extent: Extent) {
        if form.len() < HEAD {
            return;
        }
        self.0.resize(1 << BUCKET_BITS, Vec::new());
        let bucket = &mut self.0[Self::bucket(form)];
        if !bucket.iter().any(|known| *known.0 == *form && known.1 == extent) {
            bucket.push((form.into(), extent));
        }
    }

    fn find(&self, text: &[u8]) -> Vec<(Range<usize>, Extent)> {
        let mut found = Vec::new();
        if self.0.is_empty() {
            return found;
        }
        for start in 0..text.len().saturating_sub(HEAD - 1) {
            let rest = &text[start..];
            for (form, extent) in &self.0[Self::bucket(rest)] {
                let shared = form.iter().zip(rest).take_while(|(wanted, seen)| wanted == seen).count();
                // The dots of a cut may happen to be what the form goes on with.
                let cut = || (shared.saturating_sub(3).max(HEAD)..=shared).find(|end| rest[*end..].starts_with(b"..."));
                let length = if shared == form.len() { Some(shared) } else { cut() };
                found.extend(length.map(|length| (start..start + length, *extent)));
            }
        }
        found
    }
}

fn is_in_names(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-_.".contains(&byte)
}

/// The part of the text, with all the bytes around it that are of a kind.
fn widened(text: &str, part: &Range<usize>, is_of_kind: impl Fn(u8) -> bool) -> Range<usize> {
    let before = text[..part.start].bytes().rev().take_while(|byte| is_of_kind(*byte)).count();
    let after = text[part.end..].bytes().take_while(|byte| is_of_kind(*byte)).count();
    part.start - before..part.end + after
}

fn stands_alone(text: &str, part: &Range<usize>) -> bool {
    let joins = |byte: &u8| is_in_names(*byte) || *byte == b'/';
    let starts_alone = match text.as_bytes()[..part.start] {
        [] | [.., b'\\', b'n' | b'r' | b't'] | [.., b'%', _, _] => true,
        [.., last] => !joins(&last),
    };
    starts_alone && !text[part.end..].trim_start_matches('.').as_bytes().first().is_some_and(joins)
}
