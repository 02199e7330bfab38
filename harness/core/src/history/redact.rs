//! Removes tokens, keys and Secret data before anything is recorded or shown.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::io::Read;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use parking_lot::RwLock;
use regex::Regex;
use serde_json::{Value, json};

use crate::base::object::Object;

pub(super) const REMOVED: &str = "[removed]";
/// Removing shorter values would eat ordinary words.
const SHORTEST_SECRET: usize = 8;

static CREDENTIAL: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"(?s:-----BEGIN [A-Z ]*PRIVATE KEY-----.*?-----END [A-Z ]*PRIVATE KEY-----)",
        // A log may hand a key over in parts: its start, its end, or lines of its body. Hex digests are not matched.
        r"(?m:-----BEGIN [A-Z ]*PRIVATE KEY-----.*(?:\n *(?:(?:Proc-Type|DEK-Info):.*|[A-Za-z0-9+/=]*\r?)$)*)",
        r"(?m:^[A-Za-z0-9+/=]+\n-----END [A-Z ]*PRIVATE KEY-----)",
        r"(?m:^[A-Za-z0-9+/]{0,63}[G-Z+/][A-Za-z0-9+/]{40,}={0,2}$)",
        r"eyJ[[:word:]-]{8,}\.[[:word:]-]{8,}\.[[:word:]-]{8,}",
        r"K10[0-9a-f]{64}::\S+",
        r"(?<before>(?i:bearer) )[[:word:].~+/=-]{16,}",
        r#"(?<key>client-key-data"?: *"?)[[:word:]+/=]+"#,
        r"(?<user>://[^/\s:@]+:)[^/\s@]+(?<at>@)",
    ];
    Regex::new(&forms.join("|")).expect("a valid pattern")
});

static SECRET_NAME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("(?i)token|passw|secret|credential|key$|auth$|_pat$").expect("a valid pattern"));

#[derive(Default)]
pub struct Redactor {
    known: RwLock<BTreeSet<String>>,
}

impl Redactor {
    /// From now on this value is removed wherever it appears.
    pub fn learn(&self, secret: &str) {
        if secret.trim().len() >= SHORTEST_SECRET {
            let forms = [secret.trim().to_owned(), BASE64.encode(secret)];
            self.known.write().extend(forms);
        }
    }

    /// Whether a key or a variable of this name is taken to hold a secret.
    pub fn is_secret_name(name: &str) -> bool {
        SECRET_NAME.is_match(name)
    }

    /// Learns the value if its name says that it is secret.
    pub fn learn_named(&self, name: &str, value: &str) {
        if SECRET_NAME.is_match(name) && !value.starts_with('/') {
            self.learn(value);
        }
    }

    /// As `learn_named`, for every key of nested maps.
    pub fn learn_named_in(&self, values: &Value) {
        for (name, value) in values.as_object().into_iter().flatten() {
            self.learn_named(name, value.as_str().unwrap_or_default());
            self.learn_named_in(value);
        }
    }

    /// Learns the values of a Secret that the scenario brings.
    pub fn learn_from(&self, object: &Value) {
        let values =
            |field: &str| object[field].as_object().into_iter().flatten().filter_map(|(_, value)| value.as_str());
        if object["kind"] == "Secret" {
            values("stringData").for_each(|value| self.learn(value));
            let decoded = values("data").filter_map(|value| String::from_utf8(BASE64.decode(value).ok()?).ok());
            decoded.for_each(|value| self.learn(&value));
        }
    }

    /// Learns the Secrets and passwords anywhere in a scenario, and takes them out, however short they are.
    pub fn strip_scenario(&self, value: &mut Value) {
        self.learn_from(value);
        let is_secret = value["kind"] == "Secret";
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.strip_scenario(item)),
            Value::Object(fields) => {
                for (name, field) in fields {
                    let lower = name.to_lowercase();
                    if let Some(values) =
                        field.as_object_mut().filter(|_| is_secret && matches!(lower.as_str(), "data" | "stringdata"))
                    {
                        values.values_mut().for_each(|value| *value = REMOVED.into());
                    } else if (lower.ends_with("password") || lower.ends_with("token"))
                        && (field.is_string() || field.is_number())
                    {
                        self.learn(&crate::yaml::plain(field));
                        *field = REMOVED.into();
                    }
                    self.strip_scenario(field);
                }
            }
            _ => {}
        }
    }

    pub fn clean<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if text.len() < SHORTEST_SECRET {
            return text.into();
        }
        let mut clean = CREDENTIAL.replace_all(text, format!("${{before}}${{key}}${{user}}{REMOVED}${{at}}"));
        // In reverse order, a value goes before any that it starts with.
        for secret in self.known.read().iter().rev() {
            if clean.contains(secret) {
                clean = clean.replace(secret, REMOVED).into();
            }
        }
        clean
    }

    pub(super) fn clean_in_place(&self, text: &mut String) {
        if let Cow::Owned(clean) = self.clean(text) {
            *text = clean;
        }
    }

    pub fn clean_json(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.clean_in_place(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.clean_json(item)),
            Value::Object(fields) => {
                // An environment variable whose name says that it is secret.
                let is_secret =
                    fields.get("name").and_then(Value::as_str).is_some_and(|name| SECRET_NAME.is_match(name));
                if let Some(value) = fields.get_mut("value").filter(|_| is_secret) {
                    *value = REMOVED.into();
                }
                fields.values_mut().for_each(|field| self.clean_json(field));
            }
            _ => {}
        }
    }

    pub(super) fn clean_object(&self, object: &mut Value) {
        if let Some(metadata) = object["metadata"].as_object_mut() {
            metadata.shift_remove("managedFields");
            // kubectl keeps a copy of the whole object here, data included.
            if let Some(annotations) = metadata.get_mut("annotations").and_then(Value::as_object_mut) {
                annotations.remove("kubectl.kubernetes.io/last-applied-configuration");
            }
        }
        if object["kind"] == "Secret" {
            if let Some(summary) = helm_summary(object) {
                object["helm"] = summary;
            }
            object
                .get_mut("data")
                .and_then(Value::as_object_mut)
                .into_iter()
                .flatten()
                .for_each(|(_, value)| *value = REMOVED.into());
        }
        self.clean_json(object);
    }
}

/// What is worth keeping of a Helm release's Secret. Its values and manifests are not.
fn helm_summary(secret: &Value) -> Option<Value> {
    let packed = BASE64.decode(BASE64.decode(secret.text("/data/release")).ok()?).ok()?;
    let mut text = Vec::new();
    flate2::read::GzDecoder::new(packed.as_slice()).take(64 << 20).read_to_end(&mut text).ok()?;
    let release: Value = serde_json::from_slice(&text).ok()?;
    let chart = &release["chart"]["metadata"];
    Some(json!({"chart": chart["name"], "version": chart["version"], "description": release["info"]["description"]}))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_removed_and_ordinary_text_is_not() {
        let redactor = Redactor::default();
        redactor.learn_named("REGISTRY_PASSWORD", "correct-horse");
        redactor.learn_named("TARGET", "v1.33.4+k3s1");
        let digest = "a1".repeat(32);
        for (text, clean) in [
            ("login correct-horse or Y29ycmVjdC1ob3JzZQ==", "login [removed] or [removed]"),
            ("Authorization: Bearer abcdefghijklmnop0123", "Authorization: Bearer [removed]"),
            ("t=eyJhbGciOiJFUzI1NiJ9.eyJzdWIiOiJ4In0.c2lnbmF0dXJl!", "t=[removed]!"),
            (&format!("join K10{digest}::server:abc now"), "join [removed] now"),
            ("via http://me:hunter2@proxy.test:3128", "via http://me:[removed]@proxy.test:3128"),
            ("a -----BEGIN EC PRIVATE KEY-----\nabc\n-----END EC PRIVATE KEY----- b", "a [removed] b"),
            ("MHcCAQEEIBkq8Zx0c2VjcmV0c2VjcmV0c2VjcmV0c2VjcmV0oAoGCCqGSM49AwEH", "[removed]"),
            ("-----BEGIN PRIVATE KEY-----\nabc\npanic: lost", "[removed]\npanic: lost"),
            ("c2hvcnQ=\n-----END PRIVATE KEY-----\nnext", "[removed]\nnext"),
            (
                "-----BEGIN RSA PRIVATE KEY-----\r\nProc-Type: 4,ENCRYPTED\r\n\r\nabc\r\npanic: lost",
                "[removed]\npanic: lost",
            ),
            ("upgrade to v1.33.4+k3s1", "upgrade to v1.33.4+k3s1"),
            (&digest, &digest),
        ] {
            assert_eq!(redactor.clean(text), clean);
        }
    }

    #[test]
    fn a_secret_keeps_its_keys_and_loses_its_values() {
        let mut secret = json!({
            "kind": "Secret",
            "metadata": {"annotations": {"kubectl.kubernetes.io/last-applied-configuration": "cGlu"}},
            "data": {"pin": "cGlu"},
        });
        Redactor::default().clean_object(&mut secret);
        assert_eq!(secret, json!({"kind": "Secret", "metadata": {"annotations": {}}, "data": {"pin": "[removed]"}}));
    }
}
