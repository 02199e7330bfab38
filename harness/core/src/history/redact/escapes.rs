//! Reads text past its quotes and escapes, so that a value is found however JSON, a shell, YAML or a URL spelled it.
//!
//! The result is only good for comparing. Quotes and backslashes are left out, and a line feed becomes the `n` that
//! is left of `\n`. So it does not matter how many times a value was escaped, or in whose dialect.

use std::ops::Range;

const ENTITIES: [(&str, u8); 7] = [
    ("&quot;", b'"'),
    ("&#34;", b'"'),
    ("&#39;", b'\''),
    ("&#x27;", b'\''),
    ("&amp;", b'&'),
    ("&lt;", b'<'),
    ("&gt;", b'>'),
];

/// Whether the text may hold a quoted or escaped form of something.
pub fn may_be_in(text: &str) -> bool {
    text.bytes().any(|byte| matches!(byte, b'\\' | b'"' | b'\'' | b'%' | b'&' | b'+'))
}

pub fn undone(text: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    read(text, |byte, _| bytes.push(byte));
    bytes
}

/// For each byte of `undone(text)`, the part of the text that it came from.
pub fn origins(text: &str) -> Vec<Range<usize>> {
    let mut origins = Vec::new();
    read(text, |_, origin| origins.push(origin));
    origins
}

fn read(text: &str, mut take: impl FnMut(u8, Range<usize>)) {
    let bytes = text.as_bytes();
    let mut emit = |byte: u8, origin: Range<usize>| match byte {
        b'\\' | b'"' | b'\'' => {}
        b'\n' => take(b'n', origin),
        b'\r' => take(b'r', origin),
        b'\t' => take(b't', origin),
        b'+' => take(b' ', origin),
        _ => take(byte, origin),
    };
    let mut at = 0;
    while at < bytes.len() {
        let escape = if matches!(bytes[at], b'\\' | b'%' | b'&') { escape(&text[at..]) } else { None };
        match escape {
            Some((meant, length)) => {
                meant.into_iter().for_each(|byte| emit(byte, at..at + length));
                at += length;
            }
            None => {
                emit(bytes[at], at..at + 1);
                at += 1;
            }
        }
    }
}

/// The bytes that the escape at the start of the text stands for, and its length.
fn escape(text: &str) -> Option<(Vec<u8>, usize)> {
    if let Some(mut rest) = text.strip_prefix('%') {
        // A `%` that was itself escaped.
        while let Some(inner) = rest.strip_prefix("25").filter(|inner| hexadecimal(inner, 2).is_some()) {
            rest = inner;
        }
        return Some((vec![hexadecimal(rest, 2)? as u8], text.len() - rest.len() + 2));
    }
    if let Some(rest) = text.strip_prefix("\\x") {
        return Some((vec![hexadecimal(rest, 2)? as u8], 4));
    }
    if let Some(rest) = text.strip_prefix("\\u") {
        let first = hexadecimal(rest, 4)?;
        let low = rest[4..].trim_start_matches('\\').strip_prefix('u').unwrap_or_default();
        let c = char::decode_utf16([first].into_iter().chain(hexadecimal(low, 4))).next()?.ok()?;
        let length = if c.len_utf16() == 2 { text.len() - low.len() + 4 } else { 6 };
        return Some((c.to_string().into_bytes(), length));
    }
    ENTITIES.into_iter().find(|(entity, _)| text.starts_with(entity)).map(|(entity, byte)| (vec![byte], entity.len()))
}

fn hexadecimal(text: &str, digits: usize) -> Option<u16> {
    let digits = text.get(..digits).filter(|digits| digits.bytes().all(|byte| byte.is_ascii_hexdigit()))?;
    u16::from_str_radix(digits, 16).ok()
}
