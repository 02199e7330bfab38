//! Small values that steps and checks share.

mod field;
pub mod late;
mod selector;
mod shell;
mod text;

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use parking_lot::Mutex;
use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::yaml::{OneOrMany, Spanned};

pub use field::{Expected, FieldPath, Segment};
pub use selector::Selector;
pub use text::{TextFlaw, Unwanted};

/// The default of a key that is true unless given.
pub fn yes() -> bool {
    true
}

/// Node names, or the groups `servers`, `agents` and `all`.
pub type NodeNames = OneOrMany<Spanned<String>>;

/// A length of time, such as `90s` or `1m30s`.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct Time(pub Duration);

impl TryFrom<String> for Time {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        const LONGEST: Duration = Duration::from_secs(30 * 24 * 3600);
        match humantime::parse_duration(&text) {
            Ok(time) if time <= LONGEST => Ok(Self(time)),
            Ok(_) => Err(format!("`{text}` is longer than 30 days; minutes are a small `m`")),
            Err(_) => Err(format!("`{text}` is not a length of time; give it a unit, as in 90s, 2m or 1m30s")),
        }
    }
}

/// A substring, or `{regex: ...}`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "PatternKeys")]
#[schemars(with = "PatternKeys", rename = "Pattern|text")]
pub struct Pattern {
    written: String,
    /// None for plain text.
    regex: Option<Regex>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename = "Pattern|text", deny_unknown_fields)]
struct PatternKeys {
    text: Option<String>,
    regex: Option<String>,
}

impl TryFrom<PatternKeys> for Pattern {
    type Error = String;

    fn try_from(keys: PatternKeys) -> Result<Self, String> {
        match (keys.text, keys.regex) {
            (Some(text), None) => Self::text(text),
            (None, Some(regex)) => Self::regex(regex),
            _ => Err("a pattern is either text or a regex; write 'some text' or {regex: 'a.*b'}".into()),
        }
    }
}

impl Pattern {
    pub fn text(text: String) -> Result<Self, String> {
        if text.is_empty() {
            return Err("an empty pattern matches everything; give the text to look for".into());
        }
        Ok(Self { written: text, regex: None })
    }

    /// Each named group of the regex, with what it stands for in the text. One that took no part is empty.
    pub fn groups<'a>(&'a self, text: &'a str) -> Vec<(&'a str, &'a str)> {
        let Some((regex, found)) = self.regex.as_ref().and_then(|regex| Some((regex, regex.captures(text)?))) else {
            return Vec::new();
        };
        regex
            .capture_names()
            .flatten()
            .map(|name| (name, found.name(name).map_or("", |group| group.as_str())))
            .collect()
    }

    pub fn regex(written: String) -> Result<Self, String> {
        // The cells of a matrix mostly share their regexes, and compiling one costs more than all else in a cell.
        static COMPILED: Mutex<BTreeMap<String, Regex>> = Mutex::new(BTreeMap::new());
        let plain = Self::text(written)?;
        let mut compiled = COMPILED.lock();
        match compiled.get(&plain.written).cloned().map_or_else(|| Regex::new(&plain.written), Ok) {
            Ok(regex) => {
                compiled.insert(plain.written.clone(), regex.clone());
                Ok(Self { regex: Some(regex), ..plain })
            }
            Err(error) => {
                let error = error.to_string();
                let why = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
                Err(format!("not a valid regex: {why}; put `\\` before characters meant literally"))
            }
        }
    }

    pub fn matches(&self, text: &str) -> bool {
        self.regex.as_ref().map_or_else(|| text.contains(&self.written), |regex| regex.is_match(text))
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written)
    }
}

/// `true`, or a pattern that must not occur.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "serde_json::Value")]
#[schemars(with = "serde_json::Value")]
pub enum Absent {
    Flag(bool),
    Pattern(Pattern),
}

impl TryFrom<serde_json::Value> for Absent {
    type Error = String;

    fn try_from(value: serde_json::Value) -> Result<Self, String> {
        use serde_json::Value;
        match &value {
            Value::Bool(flag) => Ok(Self::Flag(*flag)),
            Value::String(_) | Value::Number(_) => Pattern::text(crate::yaml::plain(&value)).map(Self::Pattern),
            Value::Object(keys) if keys.len() == 1 && value["regex"].is_string() => {
                Pattern::regex(crate::yaml::plain(&value["regex"])).map(Self::Pattern)
            }
            _ => Err("`absent` takes true, text or {regex: ...}; quote text that holds `: `".into()),
        }
    }
}

/// A number, or `{min, max}`.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "CountKeys")]
#[schemars(with = "CountKeys", rename = "Count|exactly")]
pub struct Count {
    pub min: Option<u64>,
    pub max: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename = "Count|exactly", deny_unknown_fields)]
struct CountKeys {
    exactly: Option<u64>,
    min: Option<u64>,
    max: Option<u64>,
}

impl TryFrom<CountKeys> for Count {
    type Error = String;

    fn try_from(keys: CountKeys) -> Result<Self, String> {
        match (keys.exactly, keys.min, keys.max) {
            (Some(n), None, None) => Ok(Self::exactly(n)),
            (None, Some(min), Some(max)) if min > max => Err("`min` is above `max`; swap them".into()),
            (None, min, max) if min.or(max).is_some() => Ok(Self { min, max }),
            _ => Err("not a count; write a number, or {min: 1, max: 3}".into()),
        }
    }
}

impl Count {
    pub const AT_LEAST_ONE: Self = Self { min: Some(1), max: None };

    pub const fn exactly(n: u64) -> Self {
        Self { min: Some(n), max: Some(n) }
    }

    pub fn holds(self, n: u64) -> bool {
        self.min.is_none_or(|min| n >= min) && !self.exceeded_by(n)
    }

    pub fn exceeded_by(self, n: u64) -> bool {
        self.max.is_some_and(|max| n > max)
    }

    /// Whether a bound is zero. Only a written zero lets an empty selection pass.
    pub fn names_zero(self) -> bool {
        self.min == Some(0) || self.max == Some(0)
    }
}

/// A command-line argument of a component, such as `--v=4`.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct Argument(pub String);

impl TryFrom<String> for Argument {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.starts_with('-') {
            return Ok(Self(text));
        }
        Err(format!(
            "the argument `{text}` does not start with `-`; write '--flag=a,b' in quotes, since YAML splits at commas"
        ))
    }
}

/// A name that Kubernetes accepts for a node, a namespace or a Service.
#[derive(Clone, Debug, PartialEq, Deserialize, serde::Serialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct Name(pub String);

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let edge = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
        let inner = |c| edge(c) || c == '-' || c == '.';
        if text.len() <= 53 && text.starts_with(edge) && text.ends_with(edge) && text.chars().all(inner) {
            return Ok(Self(text));
        }
        Err(format!("`{text}` cannot be a name; use up to 53 lower-case letters, digits, `-` and `.`"))
    }
}

/// A program and its arguments, or one line for `sh -c`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "serde_json::Value")]
#[schemars(with = "serde_json::Value")]
pub struct Command(pub Vec<String>);

impl TryFrom<serde_json::Value> for Command {
    type Error = String;

    fn try_from(value: serde_json::Value) -> Result<Self, String> {
        use crate::yaml::plain;
        let is_scalar = |value: &serde_json::Value| !value.is_array() && !value.is_object() && !value.is_null();
        match value.as_array() {
            Some(argv) if !argv.is_empty() && argv.iter().all(is_scalar) => Ok(Self(argv.iter().map(plain).collect())),
            None if is_scalar(&value) => Ok(Self(vec!["sh".into(), "-c".into(), plain(&value)])),
            _ => Err("not a command; write a quoted shell line, or a list of a program and its arguments".into()),
        }
    }
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.as_slice() {
            [shell, flag, line] if shell == "sh" && flag == "-c" => f.write_str(line.trim()),
            argv => f.write_str(&argv.join(" ")),
        }
    }
}

/// A path beside the scenario file, a URL, or the data itself.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "crate::yaml::Manifest")]
#[schemars(with = "crate::yaml::Manifest")]
pub enum Document {
    Path(String),
    Url(String),
    Inline(serde_json::Value),
}

impl TryFrom<crate::yaml::Manifest> for Document {
    type Error = String;

    fn try_from(manifest: crate::yaml::Manifest) -> Result<Self, String> {
        match manifest.0 {
            serde_json::Value::String(text) if is_url(&text) => Ok(Self::Url(text)),
            serde_json::Value::String(text) => Ok(Self::Path(text)),
            object @ serde_json::Value::Object(_) => Ok(Self::Inline(object)),
            other => Err(format!("`{other}` is not a document; give a path, a URL or a map")),
        }
    }
}

pub type Documents = OneOrMany<Spanned<Document>>;

pub fn is_url(text: &str) -> bool {
    text.starts_with("https://") || text.starts_with("http://")
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Operation {
    Create,
    Update,
    Delete,
    Connect,
}

impl Operation {
    pub fn in_api(self) -> String {
        format!("{self:?}").to_uppercase()
    }
}
