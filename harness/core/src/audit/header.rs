//! What stands before a record's fields: its node, its type and its stamp.

use super::denial::Time;
use super::search::{after, find};

/// The text between the brackets of `audit(...)`, which names an event.
pub fn stamp(record: &str) -> Option<&str> {
    let rest = after!(record, "audit(")?;
    Some(&rest[..memchr::memchr(b')', rest.as_bytes())?])
}

pub fn time_and_serial(stamp: &str) -> (Option<Time>, Option<u64>) {
    let Some((time, serial)) = stamp.rsplit_once(':') else { return (None, None) };
    // Some reports drop the padding of the milliseconds, so they are no decimal fraction.
    let epoch = time.split_once('.').and_then(|(seconds, milliseconds)| {
        let milliseconds =
            seconds.parse::<u32>().ok().map(u64::from)? * 1000 + u64::from(milliseconds.parse::<u16>().ok()?);
        Some(Time::Epoch(milliseconds as f64 / 1000.0))
    });
    (Some(epoch.unwrap_or_else(|| Time::Text(time.to_owned()))), serial.parse().ok())
}

/// A forwarder's `node=` wins over the host that syslog or the journal names.
pub fn node(header: &str) -> Option<&str> {
    if header.starts_with("type=") {
        return None;
    }
    let header = &header[..find!(header, "type=").unwrap_or(header.len())];
    let words: Vec<_> = header.split_ascii_whitespace().take(16).collect();
    let named = words.iter().find_map(|word| word.strip_prefix("node=").or(word.strip_prefix("host=")));
    named.or_else(|| {
        let is_time = |word: &str| {
            word.trim_start_matches('[').starts_with(|c: char| c.is_ascii_digit()) && word.contains([':', ']'])
        };
        let found = words.windows(3).find(|at| is_time(at[0]) && !at[1].ends_with([':', ']']) && at[2].ends_with(':'));
        found.map(|at| at[1])
    })
}

/// Where a second record starts on the same line. The kernel quotes no spaces, so no value can forge one.
pub fn next_record(text: &str) -> Option<usize> {
    let after_first = find!(text, "audit(")? + "audit(".len();
    let stamp = after_first + find!(text[after_first..], " msg=audit(")?;
    let word_before = |end: usize| text[..end].rfind(' ').map_or(0, |space| space + 1);
    let start = Some(word_before(stamp)).filter(|start| *start > after_first && text[*start..].starts_with("type="))?;
    let earlier = word_before(start - 1);
    let is_its_node = earlier > after_first && ["node=", "host="].iter().any(|key| text[earlier..].starts_with(key));
    Some(if is_its_node { earlier } else { start })
}
