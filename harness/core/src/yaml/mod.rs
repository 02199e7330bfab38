//! YAML as a tree that remembers where each value was typed.
//!
//! References are replaced in this tree before it is read into types, so an error still points
//! at its line and column.

mod de;
mod events;
mod json;
mod kubectl;
pub mod kustomization;
mod libyaml;
pub mod manifest;
mod parse;
mod problem;
mod syntax;
#[cfg(test)]
mod tests;
mod validation;
mod wrappers;

pub use de::{SHORTHAND, read};
pub use events::{MAX_DEPTH, too_deep};
pub use json::to_json;
pub use parse::{MAX_VALUES, weight};
pub use problem::{Invalid, Problem, Source, nearest};
pub use validation::{Validation, require, require_known};
pub use wrappers::{Manifest, OneOrMany, Spanned, Written};

use serde_json::Value;

/// A range of characters in a file.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub span: Span,
    pub content: Content,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    /// Only a plain (unquoted) scalar can be a number, a boolean or null.
    Scalar {
        text: String,
        plain: bool,
    },
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
}

impl Node {
    pub fn scalar(text: impl Into<String>, plain: bool, span: Span) -> Self {
        let text = text.into();
        Self { span, content: Content::Scalar { text, plain } }
    }

    /// The tree whose `as_typed` is this value.
    pub fn of_json(value: &Value) -> Self {
        let content = match value {
            Value::Array(items) => Content::List(items.iter().map(Self::of_json).collect()),
            Value::Object(fields) => Content::Map(
                fields.iter().map(|(key, field)| (Self::of_json(&key.as_str().into()), Self::of_json(field))).collect(),
            ),
            scalar => Content::Scalar { text: plain(scalar), plain: !scalar.is_string() },
        };
        Self { span: Span::default(), content }
    }

    pub fn text(&self) -> Option<&str> {
        match &self.content {
            Content::Scalar { text, .. } => Some(text),
            _ => None,
        }
    }

    fn plain_text(&self) -> Option<&str> {
        match &self.content {
            Content::Scalar { text, plain: true } => Some(text),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.plain_text(), Some("" | "~" | "null" | "Null" | "NULL"))
    }

    /// The entries of a map; none for anything else.
    pub fn entries(&self) -> &[(Node, Node)] {
        match &self.content {
            Content::Map(entries) => entries,
            _ => &[],
        }
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.entries().iter().filter_map(|(key, _)| key.text())
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        let entry = self.entries().iter().find(|(k, _)| k.text() == Some(key));
        entry.map(|(_, value)| value)
    }

    /// The items of a list, or the value itself as the only item.
    pub fn items(&self) -> &[Node] {
        match &self.content {
            Content::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    /// The same value, with every part of it placed at `span`.
    pub fn placed_at(&self, span: Span) -> Node {
        let content = match &self.content {
            Content::List(items) => Content::List(items.iter().map(|i| i.placed_at(span)).collect()),
            Content::Map(entries) => {
                Content::Map(entries.iter().map(|(k, v)| (k.placed_at(span), v.placed_at(span))).collect())
            }
            scalar => scalar.clone(),
        };
        Node { span, content }
    }

    /// The value on one line.
    pub fn flow(&self) -> String {
        match &self.content {
            Content::Scalar { text, plain: true } => text.clone(),
            Content::Scalar { text, .. } => format!("'{}'", text.replace('\'', "''").replace('\n', "\\n")),
            Content::List(items) => format!("[{}]", items.iter().map(Node::flow).collect::<Vec<_>>().join(", ")),
            Content::Map(entries) => {
                let entries: Vec<_> = entries.iter().map(|(k, v)| format!("{}: {}", k.flow(), v.flow())).collect();
                format!("{{{}}}", entries.join(", "))
            }
        }
    }

    /// JSON that loses nothing of what was typed: `1.30` and `0644` stay text.
    pub fn as_typed(&self) -> Value {
        self.to_json(|text| match text {
            "true" | "True" | "TRUE" => Some(true.into()),
            "false" | "False" | "FALSE" => Some(false.into()),
            _ => {
                let number: serde_json::Number = text.parse().ok()?;
                (number.to_string() == text).then_some(Value::Number(number))
            }
        })
    }

    /// JSON of an object that is typed in a scenario: `0644` is octal and `yes` is true, as they are to kubectl.
    ///
    /// Keys, `y` and `n` stay text, as everywhere in a scenario. `manifest` reads files just as kubectl does.
    pub fn as_manifest(&self) -> Value {
        self.to_json(|text| {
            let radix = |prefix, radix| i64::from_str_radix(text.strip_prefix(prefix)?, radix).ok();
            let integer = radix("0x", 16).or(radix("0o", 8)).or(radix("0", 8));
            let float = || serde_json::Number::from_f64(text.parse().ok()?).map(Value::Number);
            boolean(text).map(Value::from).or(integer.or(text.parse().ok()).map(Value::from)).or_else(float)
        })
    }

    fn to_json(&self, typed: fn(&str) -> Option<Value>) -> Value {
        match &self.content {
            _ if self.is_null() => Value::Null,
            Content::Scalar { text, plain } => {
                plain.then(|| typed(text)).flatten().unwrap_or_else(|| text.as_str().into())
            }
            Content::List(items) => items.iter().map(|item| item.to_json(typed)).collect(),
            Content::Map(entries) => {
                entries.iter().map(|(key, value)| (key.text().unwrap_or_default(), value.to_json(typed))).collect()
            }
        }
    }
}

pub fn boolean(text: &str) -> Option<bool> {
    match text {
        "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Some(true),
        "false" | "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => Some(false),
        _ => None,
    }
}

pub fn to_yaml(value: &impl serde::Serialize) -> anyhow::Result<String> {
    Ok(serde_saphyr::to_string(value)?)
}

/// A JSON value as a person would type it: text without quotes.
pub fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
