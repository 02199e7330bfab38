//! Shortening and cleaning text for people to read.

use std::sync::LazyLock;

use regex::Regex;
use sha2::{Digest, Sha256};

/// Generated names, numbers, times and versions.
static PARTICULARS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"-[bcdfghjklmnpqrstvwxz2456789]{5,10}\b|\b[0-9a-f]{6,}\b|\d+").expect("a valid pattern")
});

pub fn last_lines(text: &str, count: usize) -> String {
    let lines: Vec<_> = text.trim_end().lines().collect();
    lines[lines.len().saturating_sub(count)..].join("\n")
}

pub fn clipped(text: &str, length: usize) -> String {
    match text.char_indices().nth(length) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}

/// Leaves the middle out of each very long line. Secrets must be removed first, since half of one is not recognised.
pub fn with_short_lines(text: &str) -> String {
    const LONGEST: usize = 1000;
    const HEAD: usize = 700;
    const TAIL: usize = 200;
    let short = |line: &str| match line.len() {
        ..=LONGEST => line.to_owned(),
        length => {
            let (head, tail) = (line.floor_char_boundary(HEAD), line.ceil_char_boundary(length - TAIL));
            format!("{}... [{} bytes are left out] ...{}", &line[..head], tail - head, &line[tail..])
        }
    };
    text.split('\n').map(short).collect::<Vec<_>>().join("\n")
}

/// At most about `most` short lines of the text: its start, and more of its end, where errors are.
pub fn excerpt(text: &str, most: usize) -> String {
    const GAP: &str = " lines are left out]";
    let lines: Vec<_> = text.split('\n').collect();
    if lines.len() <= most + 1 {
        return with_short_lines(text);
    }
    let (head, tail) = (most / 3, lines.len() - (most - most / 3));
    // The text may be an excerpt already, whose gap now falls into this one.
    let stands_for =
        |line: &&str| -> Option<u32> { line.trim_start().strip_prefix('[')?.strip_suffix(GAP)?.parse().ok() };
    let left_out: u64 = lines[head..tail].iter().map(|line| u64::from(stands_for(line).unwrap_or(1))).sum();
    let gap = format!("[{left_out}{GAP}");
    with_short_lines(&[&lines[..head], &[gap.as_str()], &lines[tail..]].concat().join("\n"))
}

/// The first few items, and how many more there are.
pub fn some_of(items: impl IntoIterator<Item = String>, separator: &str) -> String {
    let items: Vec<_> = items.into_iter().collect();
    first_of(items.len(), items, separator)
}

/// As `some_of`, for `count` items of which only those that are shown need be made.
pub fn first_of(count: usize, items: impl IntoIterator<Item = String>, separator: &str) -> String {
    const SHOWN: usize = 6;
    let shown = if count > SHOWN + 1 { SHOWN } else { count };
    let more = (shown < count).then(|| format!("and {} more", count - shown));
    items.into_iter().take(shown).chain(more).collect::<Vec<_>>().join(separator)
}

/// The text without its particulars, so that two tellings of one thing are equal.
pub fn gist(text: &str) -> std::borrow::Cow<'_, str> {
    PARTICULARS.replace_all(text, "")
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn indented(text: &str, indent: &str) -> String {
    text.lines().map(|line| format!("{indent}{line}")).collect::<Vec<_>>().join("\n")
}

/// Spells out control characters, which could otherwise drive a terminal, turn text around or spoil an XML file.
pub fn printable(text: &str) -> String {
    let mut printable = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\n' | '\t' => printable.push(c),
            _ if c.is_control()
                || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}') =>
            {
                printable.extend(c.escape_default())
            }
            _ => printable.push(c),
        }
    }
    printable
}

/// Text that is safe as one file name.
pub fn file_name(text: &str) -> String {
    let safe = |c: char| if c.is_alphanumeric() || "-_.=,+".contains(c) { c } else { '_' };
    let name: String = text.trim_start_matches('.').chars().map(safe).collect();
    if name.len() <= 200 {
        return name;
    }
    format!("{}-{}", &name[..name.floor_char_boundary(180)], &sha256_of_text(text)[..12])
}

pub fn duration(seconds: f64) -> String {
    match seconds.round() as u64 {
        ..100 => format!("{seconds:.1}s"),
        whole => format!("{}m{:02}s", whole / 60, whole % 60),
    }
}

/// The digest so far, in hexadecimal.
pub fn hex(hasher: Sha256) -> String {
    hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}

pub fn sha256_of_text(text: impl AsRef<[u8]>) -> String {
    hex(Sha256::new_with_prefix(text))
}

/// Text that is safe as one part of a URL.
pub fn escaped(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>().replace('+', "%20")
}
