//! Finds secrets that nobody has named beforehand, by their own shape or by that of the text around them.

use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Match, Regex};

use super::names::{could_be_secret, is_secret_name};
use super::pattern;

/// A form with a group keeps what is outside that group.
static CREDENTIAL: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"eyJ[[:word:]-]{8,}\.[[:word:]-]{8,}\.[[:word:]-]{8,}",
        r"(eyJ[[:word:]-]{8,}\.[[:word:].-]*?)\.\.\.",
        r"K10[0-9a-f]{64}::\S+",
        r"(?i:bearer|authorization: (?:basic|token)) ([[:word:].~+/=-]{16,})",
        r#"client-key-data"?: *"?([[:word:]+/=]+)"#,
        // MySQL's addresses are no URLs, and their passwords are not escaped.
        r#"://[^/\s:"]*:(\S+)@(?:tcp|unix)\("#,
        r#"://[^/\s:"]*:([^/\s"]+)@"#,
        r#"[?&]password=([^&\s"'\\]+)"#,
    ];
    pattern(&forms.join("|"))
});

/// An environment variable, as JSON or YAML prints it, as JSON inside a string, or as `env` does.
static VARIABLES: LazyLock<[Regex; 3]> = LazyLock::new(|| {
    [
        r#"name"?: ?"?([[:word:].-]+)"?,?\s*"?value"?: ?(?:"((?:[^"\\\n]|\\.)*)"?|([^\s,}]+))"#,
        r#"name\\+": ?\\+"([[:word:].-]+)\\+", ?\\+"value\\+": ?\\+"(.*?)\\+""#,
        r"(?m)^\s*([A-Z][A-Z0-9_]*)=(.+)$",
    ]
    .map(pattern)
});

/// A value whose name may say that it is secret, as in `--set=adminPassword=x`, `token: x` or `"password": "x"`.
static NAMED_VALUE: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"[[:word:].-]*(?i:token|pass|secret|credential|key|auth|pwd|_pat)[[:word:].-]*";
    let before = format!(r#"(?<name>{name})\\?["']?[ \t]*(?<sign>[=:])[ \t]*"#);
    let flag = r"--[[:word:]-]*(?i:token|password) +|--from-literal[= ][\x22']?[[:word:].-]+=";
    let value = r#"\\"[^"\n]*\\"|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[^\s"',]+"#;
    pattern(&format!("(?:{flag}|{before})(?<value>{value})"))
});

static SECRET_KIND: LazyLock<Regex> = LazyLock::new(|| pattern(r#"kind\\*"?: *\\*"?Secret(?:List)?(?-u:\b)"#));
/// An error may quote a line of a scenario, where the value is yet to be filled in.
static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^\$\((?:env|vars|matrix|saved|nodes?)\.[[:word:].-]+\)$"));
static BLOCK_OF_DATA: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:^|\s)(data|stringData):\s*$"));
static ENTRY_IN_BLOCK: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^(\s+)([[:word:].-]+: +)?["']?(.*?)["']?\s*$"#));
/// The data as JSON, as JSON inside a string, as YAML in braces, or as Go prints a map.
static MAP_OF_DATA: LazyLock<Regex> = LazyLock::new(|| {
    let map = r#"\{(\\[^}]*)\}|\{((?:"(?:[^"\\]|\\.)*"|[^}"])*)(?:\}|$)|map\[([^\]]*)\]"#;
    pattern(&format!(r#"(?-u:\b)(data|stringData)\\*"?: ?(?:{map})"#))
});
static ENTRY_IN_MAP: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#": *(?:\\+"(.*?)\\+"|"((?:[^"\\]|\\.)*)"|'([^']*)'|([^\s,]+))"#));

/// Tokens, passwords in URLs, and variables whose names say that they are secret.
pub fn credentials(text: &str) -> Vec<Range<usize>> {
    let mut found: Vec<_> = CREDENTIAL.captures_iter(text).map(|found| last_group(&found).range()).collect();
    if text.contains("value") || text.contains('=') {
        let variables = VARIABLES.iter().flat_map(|form| form.captures_iter(text));
        let variables = variables.filter(|found| is_secret_name(&found[1]));
        let values = variables.map(|found| last_group(&found)).filter(|value| could_be_secret(value.as_str()));
        found.extend(values.map(|value| value.range()));
    }
    found
}

/// A value in a command or a configuration file whose name says that it is secret.
pub struct NamedValue {
    /// With its quotes.
    pub place: Range<usize>,
    /// It follows a colon, as words of a sentence do too.
    pub follows_colon: bool,
}

pub fn named_values(text: &str) -> Vec<NamedValue> {
    let mut values = Vec::new();
    let mut from = 0;
    while let Some(found) = NAMED_VALUE.captures_at(text, from) {
        let value = last_group(&found);
        let is_secret = found.name("name").is_none_or(|name| is_secret_name(name.as_str()));
        // In `auth: {password: x}` the secret is further in.
        let opens_a_map = value.as_str().starts_with(['{', '[']) && value.as_str().ends_with(':');
        if is_secret && !opens_a_map && could_be_secret(unquoted(value.as_str())) {
            let follows_colon = found.name("sign").is_some_and(|sign| sign.as_str() == ":");
            values.push(NamedValue { place: value.range(), follows_colon });
            from = value.end();
        } else {
            from = value.start();
        }
    }
    values
}

pub fn unquoted(value: &str) -> &str {
    let inside = |quote: &str| value.strip_prefix(quote)?.strip_suffix(quote);
    ["\\\"", "\"", "'"].into_iter().find_map(inside).unwrap_or(value)
}

pub fn has_printed_secret(text: &str) -> bool {
    text.contains("Secret") && SECRET_KIND.is_match(text)
}

/// One value of a Secret that was printed.
pub struct Datum {
    pub place: Range<usize>,
    /// It is of `data`, and not of `stringData`.
    pub is_encoded: bool,
}

/// The values of the Secrets in the text. With `is_of_secrets`, data is a Secret's even if the kind was cut off.
pub fn printed_secrets(text: &str, is_of_secrets: bool) -> Vec<Datum> {
    let mut found = Vec::new();
    if !is_of_secrets && !has_printed_secret(text) {
        return found;
    }
    let mut start = 0;
    for document in text.split_inclusive("\n---") {
        if has_printed_secret(document) || (is_of_secrets && !document.contains("ConfigMap")) {
            let data = in_blocks(document).into_iter().chain(in_maps(document));
            found
                .extend(data.map(|datum| Datum { place: start + datum.place.start..start + datum.place.end, ..datum }));
        }
        start += document.len();
    }
    found.retain(|datum| !REFERENCE.is_match(&text[datum.place.clone()]));
    found
}

fn in_blocks(text: &str) -> Vec<Datum> {
    let mut found = Vec::new();
    let mut lines = super::lines_with_starts(text).peekable();
    while let Some((_, line)) = lines.next() {
        let Some(key) = BLOCK_OF_DATA.captures(line).and_then(|found| found.get(1)) else { continue };
        // Going by the column lets the lines have a log's prefix.
        let column = key.start();
        let mut indent_of_keys = None;
        while let Some(&(start, line)) = lines.peek()
            && let Some(entry) = line.get(column..).and_then(|inner| ENTRY_IN_BLOCK.captures(inner))
        {
            let value = last_group(&entry);
            let is_entry = *indent_of_keys.get_or_insert(entry[1].len()) == entry[1].len();
            let from = if is_entry { value.start() } else { entry[1].len() };
            if !(is_entry && value.as_str().starts_with(['|', '>']) && value.len() <= 3) {
                let place = start + column + from..start + column + value.end();
                found.push(Datum { place, is_encoded: key.as_str() == "data" });
            }
            lines.next();
        }
    }
    found
}

fn in_maps(text: &str) -> Vec<Datum> {
    let mut found = Vec::new();
    for map in MAP_OF_DATA.captures_iter(text) {
        let inside = last_group(&map);
        for value in ENTRY_IN_MAP.captures_iter(inside.as_str()).map(|entry| last_group(&entry)) {
            let place = inside.start() + value.start()..inside.start() + value.end();
            found.push(Datum { place, is_encoded: &map[1] == "data" });
        }
    }
    found
}

/// The last group that took part in the match, or else the whole match.
fn last_group<'a>(found: &Captures<'a>) -> Match<'a> {
    found.iter().flatten().last().unwrap_or_else(|| found.get_match())
}
