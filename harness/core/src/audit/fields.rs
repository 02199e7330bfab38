//! From the text of one record to a denial.

use std::borrow::Cow;

use super::denial::{Context, Denial, Kind, Time, is_identifier};
use super::header;
use super::search::find;

/// Values that may hold spaces once `ausearch -i` has taken their quotes, and that the kernel may encode.
const TEXT_KEYS: [&str; 6] = ["comm", "name", "path", "exe", "cwd", "proctitle"];

/// Such a value runs to the next of these, and not to the next space.
const KNOWN_KEYS: [&str; 29] = [
    "dev",
    "ino",
    "scontext",
    "tcontext",
    "tclass",
    "permissive",
    "pid",
    "comm",
    "name",
    "path",
    "exe",
    "capability",
    "saddr",
    "src",
    "daddr",
    "dest",
    "laddr",
    "lport",
    "faddr",
    "fport",
    "netif",
    "kmod",
    "key",
    "ioctlcmd",
    "subj",
    "cmdline",
    "sauid",
    "ipc_key",
    "function",
];

/// Quotes and punctuation that a paste leaves on the last value.
const DEBRIS: [char; 5] = ['\'', '`', '"', ',', '|'];

pub enum Verdict {
    Denied,
    Granted,
}

/// Where `avc:` stands before a verdict, the verdict, and what follows it.
pub fn anchor(record: &str) -> Option<(usize, Verdict, &str)> {
    let mut from = 0;
    loop {
        let at = from + find!(record[from..], "avc:")?;
        from = at + "avc:".len();
        let rest = record[from..].trim_start();
        if let Some(rest) = rest.strip_prefix("denied") {
            return Some((at, Verdict::Denied, rest.trim_start()));
        } else if let Some(rest) = rest.strip_prefix("granted") {
            return Some((at, Verdict::Granted, rest.trim_start()));
        }
    }
}

/// The `key=value` pairs of a text. Words between them are passed over.
fn pairs(mut rest: &str, is_interpreted: bool) -> impl Iterator<Item = (&str, Cow<'_, str>)> {
    std::iter::from_fn(move || {
        let equals = memchr::memchr(b'=', rest.as_bytes())?;
        let key = &rest[memchr::memrchr(b' ', &rest.as_bytes()[..equals]).map_or(0, |space| space + 1)..equals];
        rest = &rest[equals + 1..];
        if let Some((value, after)) = rest.strip_prefix('"').and_then(|quoted| quoted.split_once(['"'])) {
            rest = after;
            return Some((key, value.into()));
        }
        let is_text = TEXT_KEYS.contains(&key);
        let is_end = |space: &usize| {
            let next = &rest[space + 1..];
            !is_text || KNOWN_KEYS.iter().any(|key| next.strip_prefix(key).is_some_and(|after| after.starts_with('=')))
        };
        let end = memchr::memchr_iter(b' ', rest.as_bytes()).find(is_end).unwrap_or(rest.len());
        let value = rest[..end].trim_end().trim_end_matches(DEBRIS);
        rest = &rest[end..];
        let decoded = if is_text && !is_interpreted { value.split(' ').next().and_then(unhexed) } else { None };
        Some((key, decoded.map_or(value.into(), Cow::Owned)))
    })
}

/// The kernel encodes only what it could not quote, so `4142` is a name and not `AB`.
fn unhexed(text: &str) -> Option<String> {
    let digit = |byte: u8| char::from(byte).to_digit(16).filter(|_| !byte.is_ascii_lowercase());
    let (digits, []) = text.as_bytes().as_chunks::<2>() else { return None };
    let bytes = digits.iter().map(|[high, low]| u8::try_from(digit(*high)? * 16 + digit(*low)?).ok());
    let bytes: Vec<u8> = bytes.collect::<Option<_>>()?;
    let needed_it = bytes.iter().any(|byte| *byte == b'"' || !byte.is_ascii_graphic());
    needed_it.then(|| String::from_utf8_lossy(&bytes).replace('\0', " "))
}

/// Without what auditd adds after its separator, in any of the separator's disguises.
fn unenriched(text: &str) -> &str {
    let is_separator = |at: &usize| ["\u{1d}", "^]", "\u{241d}"].iter().any(|form| text[*at..].starts_with(form));
    &text[..memchr::memchr3_iter(0x1d, b'^', 0xe2, text.as_bytes()).find(is_separator).unwrap_or(text.len())]
}

fn headed(record: &str, header: &str, kind: Kind) -> Denial {
    let (time, serial) = header::stamp(header).map_or((None, None), header::time_and_serial);
    let node = header::node(header).map(str::to_owned);
    Denial { kind, time, serial, node, text: record.trim().to_owned(), ..Denial::default() }
}

impl Denial {
    fn is_interpreted(&self) -> bool {
        matches!(self.time, Some(Time::Text(_)))
    }

    fn fill(&mut self, fields: &str) {
        for (key, value) in pairs(unenriched(fields), self.is_interpreted()) {
            let text = match (key, self.kind) {
                ("scontext" | "oldcontext", _) if self.source.is_none() => {
                    self.source = Context::parse(&value);
                    continue;
                }
                ("tcontext" | "newcontext", _) if self.target.is_none() => {
                    self.target = Context::parse(&value);
                    continue;
                }
                ("permissive", _) => {
                    self.permissive = matches!(&*value, "0" | "1").then(|| value == "1");
                    continue;
                }
                ("pid" | "spid", _) if self.pid.is_none() => {
                    self.pid = value.parse().ok();
                    continue;
                }
                ("ino", _) => {
                    // Old kernels print a large one as negative.
                    self.inode = value.parse().or(value.parse().map(i64::cast_unsigned)).ok();
                    continue;
                }
                ("tclass", _) if is_identifier(&value) => &mut self.class,
                ("comm", _) => &mut self.comm,
                ("name", _) => &mut self.name,
                ("path", _) => &mut self.path,
                ("dev", _) => &mut self.dev,
                // In a program's own denial, this is the program that enforced the rule.
                ("exe", Kind::Kernel) => &mut self.exe,
                _ => {
                    if key.starts_with(|c: char| c.is_ascii_lowercase()) {
                        self.other.entry(key.to_owned()).or_insert(value.into_owned());
                    }
                    continue;
                }
            };
            text.get_or_insert(value.into_owned());
        }
    }

    /// Takes what it lacks from another record of its event.
    pub(super) fn learn_from(&mut self, companion: &str) {
        let is_interpreted = self.is_interpreted();
        let value =
            |at: Option<usize>| Some(pairs(unenriched(&companion[at?..]), is_interpreted).next()?.1.into_owned());
        if find!(companion, "type=SYSCALL").is_some() {
            self.exe = value(find!(companion, " exe=")).or(self.exe.take());
        } else if find!(companion, "type=AVC_PATH").is_some() {
            self.path = value(find!(companion, " path=")).or(self.path.take());
        } else if let Some(title) = value(find!(companion, " proctitle=")) {
            self.other.insert("proctitle".into(), title);
        }
    }
}

/// `at` and `rest` are from `anchor`. Prose that only mentions a denial has no braces and no stamp.
pub fn denial(record: &str, at: usize, rest: &str) -> Option<Denial> {
    let header = &record[..at];
    let is_user = header.ends_with("msg='") || header.contains("USER_AVC") || header.ends_with("selinux: ");
    let mut denial = headed(record, header, if is_user { Kind::User } else { Kind::Kernel });
    let Some(braced) = rest.strip_prefix('{') else { return denial.time.is_some().then_some(denial) };
    if let Some((permissions, fields)) = braced.split_once('}') {
        denial.permissions = permissions.split_ascii_whitespace().map(str::to_owned).collect();
        denial.fill(fields);
    }
    Some(denial)
}

/// A SELINUX_ERR record. One that names no context is a notice.
pub fn error(record: &str) -> Option<Denial> {
    let at = record.find("SELINUX_ERR").or(record.find("type=1401"))?;
    let mut denial = headed(record, &record[..record[at..].find(')').map_or(at, |end| at + end + 1)], Kind::Error);
    let fields =
        record[at..].split_once("): ").or(record[at..].split_once(") : ")).map_or(&record[at..], |(_, rest)| rest);
    denial.fill(fields);
    if let Some(operation) = fields.split_ascii_whitespace().find(|word| word.starts_with("security_")) {
        denial.other.entry("op".into()).or_insert(operation.trim_end_matches(':').into());
    }
    (denial.source.is_some() || denial.other.contains_key("op") && fields.contains("context")).then_some(denial)
}
