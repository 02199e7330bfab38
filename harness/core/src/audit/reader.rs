//! From a stream of text to items: finds the records in it, mends wrapped ones, and joins those of one event.

use std::io::{BufRead, Read};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::denial::{Denial, Kind, Time};
use super::fields::{self, Verdict};
use super::header;
use super::search::{after, find};

/// These three bound the memory that any input takes.
const LONGEST_LINE: u64 = 4 << 20;
const LONGEST_WRAPPED_RECORD: usize = 16 << 10;
const MOST_RECORDS_IN_AN_EVENT: usize = 256;

static NOTICE: LazyLock<Regex> = LazyLock::new(|| {
    let forms = "SELINUX_ERR|type=1401|apparmor=\"?DENIED|SELinux is preventing|audit_lost=[1-9]|kauditd_printk_skb: \
                 |audit: backlog limit exceeded| enforcing=0 old_enforcing=1";
    Regex::new(forms).expect("a valid pattern")
});

/// What drives a terminal: colours, links and titles, and the choice of a character set that `tput sgr0` makes.
static ESCAPE_SEQUENCE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\)|[ -/]*[0-~])").expect("a valid pattern")
});

#[derive(Clone, Debug, PartialEq)]
pub enum LogItem {
    /// Also one that is incomplete, or an SELinux error.
    Denial(Box<Denial>),
    Granted,
    AppArmor(String),
    /// setroubleshoot's words about a record that is logged elsewhere.
    Mention,
    Lost(String),
    EnforcementOff,
}

/// Hands over each item as the input streams by.
pub fn read(mut input: impl BufRead, found: impl FnMut(LogItem)) -> std::io::Result<()> {
    let mut reader = Reader { found, open: String::new(), parsed: None, event: Event::default() };
    let mut line = Vec::new();
    while input.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line)? > 0 {
        match std::str::from_utf8(&line) {
            Ok(text) => reader.text(text),
            Err(_) => reader.text(&String::from_utf8_lossy(&line)),
        }
        line.clear();
    }
    reader.close_record();
    reader.close_event();
    Ok(())
}

struct Reader<F> {
    found: F,
    /// A record that the next line may continue, and what it says so far.
    open: String,
    parsed: Option<Denial>,
    event: Event,
}

/// The records that share a stamp. ausearch prints them in reverse, so the denial may come last.
#[derive(Default)]
struct Event {
    /// The node and the stamp.
    key: String,
    denials: Vec<Denial>,
    /// One a line.
    companions: String,
}

fn without_wrap_mark(line: &str) -> &str {
    line.strip_suffix('\u{2026}').or(line.strip_suffix('\\')).or(line.strip_suffix(" ...")).unwrap_or(line).trim_end()
}

impl<F: FnMut(LogItem)> Reader<F> {
    /// A paste from a browser or a terminal may hold no-break spaces, bare carriage returns and colours.
    fn text(&mut self, text: &str) {
        let text = text.trim_ascii_end();
        if memchr::memchr3(b'\r', 0xa0, 0x1b, text.as_bytes()).is_none() {
            return self.line(text);
        }
        for line in ESCAPE_SEQUENCE.replace_all(text, "").split('\r') {
            if line.contains('\u{a0}') { self.line(&line.replace('\u{a0}', " ")) } else { self.line(line) }
        }
    }

    fn line(&mut self, line: &str) {
        let mut line = line.trim_ascii();
        if line.starts_with('{') && line.contains("\"MESSAGE\"") && self.journal_entry(line).is_some() {
            return;
        }
        let unquoted = line.trim_start_matches(['>', ' ']);
        if self.is_continued_by(unquoted) {
            self.open.truncate(without_wrap_mark(&self.open).len());
            self.open.extend([" ", unquoted]);
            self.parsed = parse(without_wrap_mark(&self.open));
            return;
        }
        while let Some(next) = header::next_record(line) {
            self.record(line[..next].trim_end());
            line = &line[next..];
        }
        self.record(line);
    }

    fn is_continued_by(&self, line: &str) -> bool {
        let has_own_start = || find!(line, "audit(").is_some() || (line.contains("avc:") && self.open.contains("avc:"));
        if self.open.is_empty() || self.open.len() > LONGEST_WRAPPED_RECORD || line.is_empty() || has_own_start() {
            return false;
        }
        let starts_with = |starts: &[&str]| starts.iter().any(|start| line.starts_with(start));
        match &self.parsed {
            Some(denial) if denial.is_complete() => {
                starts_with(&["permissive=", "trawcon=", "srawcon=", "tcontext=", "tclass="])
            }
            Some(_) if self.open.contains('{') && !self.open.contains('}') => line.contains('}'),
            Some(_) => starts_with(&["{", "for"]) || line.split(' ').take(4).any(|word| word.contains('=')),
            None => starts_with(&["avc:", "denied", "{"]),
        }
    }

    fn record(&mut self, record: &str) {
        self.close_record();
        let key = header::stamp(record).map(|stamp| (header::node(record).unwrap_or_default(), stamp));
        if key.is_none_or(|(node, stamp)| self.event.key.strip_prefix(node) != Some(stamp))
            || self.event.denials.len() >= MOST_RECORDS_IN_AN_EVENT
        {
            self.close_event();
            self.event.key.extend(key.into_iter().flat_map(|(node, stamp)| [node, stamp]));
        }
        let kind = after!(record, "type=").unwrap_or_default();
        if key.is_some() && ["SYSCALL ", "PROCTITLE ", "AVC_PATH "].iter().any(|name| kind.starts_with(name)) {
            if self.event.companions.len() < LONGEST_WRAPPED_RECORD {
                self.event.companions.extend([record, "\n"]);
            }
        } else if find!(record, "avc:").is_some() || !self.notice(record) && kind.starts_with("AVC ") {
            self.open.push_str(record);
            self.parsed = parse(without_wrap_mark(record));
        }
    }

    /// Whether the record is no denial, and is worth knowing of all the same.
    fn notice(&mut self, record: &str) -> bool {
        let item = match NOTICE.find(record).map(|found| found.as_str()) {
            None => return false,
            Some("SELINUX_ERR" | "type=1401") => {
                self.open.push_str(record);
                self.parsed = fields::error(record);
                return true;
            }
            Some("SELinux is preventing") => LogItem::Mention,
            Some(found) if found.starts_with("apparmor") => LogItem::AppArmor(record.to_owned()),
            Some(found) if found.contains("enforcing") => LogItem::EnforcementOff,
            Some(_) => LogItem::Lost(record.to_owned()),
        };
        (self.found)(item);
        true
    }

    fn close_record(&mut self) {
        match self.parsed.take() {
            Some(denial) => self.event.denials.push(denial),
            None if matches!(fields::anchor(&self.open), Some((_, Verdict::Granted, rest)) if rest.starts_with('{')) => {
                (self.found)(LogItem::Granted)
            }
            None => {}
        }
        self.open.clear();
    }

    fn close_event(&mut self) {
        for mut denial in self.event.denials.drain(..) {
            if denial.kind != Kind::User {
                let mut start = 0;
                for end in memchr::memchr_iter(b'\n', self.event.companions.as_bytes()) {
                    denial.learn_from(&self.event.companions[start..end]);
                    start = end + 1;
                }
            }
            (self.found)(LogItem::Denial(Box::new(denial)));
        }
        self.event.key.clear();
        self.event.companions.clear();
    }

    /// A line of `journalctl --output=json`.
    fn journal_entry(&mut self, line: &str) -> Option<()> {
        let entry: Value = serde_json::from_str(line).ok()?;
        let message = match &entry["MESSAGE"] {
            Value::String(text) => text.clone(),
            bytes => String::from_utf8_lossy(&serde_json::from_value::<Vec<u8>>(bytes.clone()).ok()?).into_owned(),
        };
        self.record(&ESCAPE_SEQUENCE.replace_all(&message, ""));
        let number = |key: &str| entry[key].as_str()?.parse::<u64>().ok();
        if let Some(denial) = &mut self.parsed {
            let milliseconds = number("_SOURCE_REALTIME_TIMESTAMP").map(|microseconds| microseconds / 1000);
            denial.time = denial.time.take().or(milliseconds.map(|count| Time::Epoch(count as f64 / 1000.0)));
            denial.serial = denial.serial.or(number("_AUDIT_ID"));
            denial.node = denial.node.take().or(entry["_HOSTNAME"].as_str().map(str::to_owned));
        }
        self.close_record();
        Some(())
    }
}

fn parse(record: &str) -> Option<Denial> {
    match fields::anchor(record) {
        Some((at, Verdict::Denied, rest)) => fields::denial(record, at, rest),
        Some(_) => None,
        None => fields::error(record),
    }
}
