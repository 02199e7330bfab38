//! JSON, which is not quite YAML: objects may follow one another, and strings have other rules.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::de::IgnoredAny;
use serde_json::Value;

use super::Problem;
use super::events::{Event, Events, Places};

/// A string, a bracket or a bare word, in text that is known to be JSON.
static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*"|[\[\]{}]|[\w.+-]+"#).expect("a valid pattern"));

/// An escape. The group is set for half of a surrogate pair that stands alone.
static ESCAPE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)|\\.").expect("a valid pattern"));

/// Reads the JSON values that the text starts with, if it starts with an object. Returns how many bytes they take.
pub fn read(text: &str, offset: usize, events: &mut Events) -> Result<usize, Problem> {
    if !text.trim_start().starts_with('{') {
        return Ok(0);
    }
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    let mut end = 0;
    while let Some(Ok(_)) = values.next() {
        end = values.byte_offset();
    }
    let mut places = Places::new(text, offset);
    for token in TOKEN.find_iter(&text[..end]) {
        let scalar = |text, is_plain| Event::Scalar { text, is_plain, tag: None, anchor: 0 };
        let event = match token.as_str() {
            "[" | "{" => Event::Start { anchor: 0 },
            "]" => Event::ListEnd,
            "}" => Event::MapEnd,
            quoted if quoted.starts_with('"') => scalar(unquoted(quoted), false),
            word => scalar(word.to_owned(), true),
        };
        events.push(event, places.span(token.start(), token.end()))?;
    }
    if end > 0 {
        // The blank rest of the last line is no YAML's indentation.
        end = text.len() - text[end..].trim_start_matches([' ', '\t']).len();
        events.sound_until = places.at(end);
    }
    Ok(end)
}

/// As in Go, half of a surrogate pair becomes U+FFFD.
fn unquoted(string: &str) -> String {
    let whole = ESCAPE.replace_all(string, |escape: &Captures<'_>| match escape.get(1) {
        Some(_) => "\u{fffd}".to_owned(),
        None => escape[0].to_owned(),
    });
    serde_json::from_str(&whole).expect("the string has been parsed once, but for its surrogates")
}

/// JSON that means the same to a YAML parser, such as Helm's or the one behind server-side apply.
///
/// YAML refuses some characters that JSON leaves as they are, and takes others for the end of a line.
pub fn to_json(value: &Value) -> String {
    let mut json = String::new();
    for letter in value.to_string().chars() {
        match letter {
            '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
                json += &format!("\\u{:04x}", u32::from(letter))
            }
            _ => json.push(letter),
        }
    }
    json
}
