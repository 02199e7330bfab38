//! A node's taint, as kubectl spells it.

use std::fmt;

use schemars::JsonSchema;
use serde::Deserialize;

const EFFECTS: [&str; 3] = ["NoSchedule", "PreferNoSchedule", "NoExecute"];

/// `KEY=VALUE:EFFECT` or `KEY:EFFECT`.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct Taint {
    pub key: String,
    pub value: String,
    pub effect: String,
}

impl Taint {
    /// Whether a pod that does not tolerate it can never run on its node.
    pub fn repels_pods(&self) -> bool {
        self.effect != "PreferNoSchedule"
    }
}

/// Whether this could be the value of a label, or the last part of its key.
fn is_label_word(text: &str) -> bool {
    let edge = |c: char| c.is_ascii_alphanumeric();
    text.len() <= 63
        && text.starts_with(edge)
        && text.ends_with(edge)
        && text.chars().all(|c| edge(c) || "-_.".contains(c))
}

impl TryFrom<String> for Taint {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let Some((pair, effect)) = text.split_once(':').filter(|(_, effect)| EFFECTS.contains(effect)) else {
            return Err(format!("the taint `{text}` has no effect; end it with one of :{}", EFFECTS.join(", :")));
        };
        let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
        let (prefix, name) = key.split_once('/').map_or((None, key), |(prefix, name)| (Some(prefix), name));
        let is_domain = |prefix: &str| {
            prefix.split('.').all(is_label_word) && !prefix.contains(|c: char| c == '_' || c.is_ascii_uppercase())
        };
        if prefix.is_none_or(is_domain) && is_label_word(name) && (value.is_empty() || is_label_word(value)) {
            return Ok(Self { key: key.into(), value: value.into(), effect: effect.into() });
        }
        Err(format!("`{pair}` cannot be the key and value of a taint; write them as for a label, like pool=db"))
    }
}

impl fmt::Display for Taint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { key, value, effect } = self;
        if value.is_empty() { write!(f, "{key}:{effect}") } else { write!(f, "{key}={value}:{effect}") }
    }
}

impl serde::Serialize for Taint {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
