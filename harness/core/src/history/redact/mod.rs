//! Removes secrets from what is stored or shown. Checks never see its work, since they judge the true values.
//!
//! A secret is found in one of three ways: by its place in an object or a scenario (`roles`), by its shape in text
//! (`keys` and `base::secrets`), or because it was met before (`learn` and `known`).
//! docs/secrets.md says what that promises.

mod escapes;
mod keys;
mod known;
mod learn;
pub mod marker;
mod roles;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::ops::Range;

use parking_lot::RwLock;
use serde_json::Value;

pub(super) use keys::OpenKey;
use known::Known;
use marker::DigestKey;
pub(super) use roles::is_secret_flag;
use roles::{Place, Role};

pub(super) use crate::base::secrets::shapes::has_printed_secret;
use crate::base::secrets::{names, shapes};
use crate::yaml::plain;

#[derive(Default)]
pub struct Redactor {
    known: RwLock<Known>,
    key: DigestKey,
}

impl Redactor {
    pub fn clean<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match marker::put(text, self.secrets_in(text), None) {
            Cow::Borrowed(text) => marker::without_digests(text),
            Cow::Owned(clean) => marker::without_digests(&clean).into_owned().into(),
        }
    }

    /// As `clean`, and also removes any value whose name says that it is secret. It is for commands and their output.
    pub fn clean_strictly(&self, text: &str) -> String {
        marker::without_digests(&self.cleaned(Role::Action, text, None)).into_owned()
    }

    /// Whether the text holds a value that is known to be secret, even if it is a name too.
    pub fn knows_secret_in(&self, text: &str) -> bool {
        !self.known.read().find(text).is_empty()
    }

    /// Cleans every text of a report.
    pub fn clean_json(&self, value: &mut Value) {
        self.clean_at(Place::OBSERVED, value, None);
    }

    /// Cleans a scenario, or a part of one. Its Secrets and passwords go however short they are.
    pub fn clean_scenario(&self, scenario: &mut Value) {
        self.clean_at(Place::WRITTEN, scenario, Some(&self.key));
    }

    /// The value of a `--set`, cleaned as it would be in the scenario.
    pub fn clean_setting(&self, name: &str, value: &str) -> String {
        if self.known.read().is_name(value) {
            return value.to_owned();
        }
        let role = if names::is_secret_name(name) { Role::Named } else { Role::Action };
        self.cleaned(role, value, Some(&self.key)).into_owned()
    }

    /// Learns from an object that a cluster sent, and returns it cleaned if it holds a secret.
    pub(super) fn clean_object(&self, object: &Value, is_event: bool) -> Option<Value> {
        let mut copy = object.clone();
        // Events come by the hundred thousand, each with a name of its own.
        if !is_event {
            self.learn_names_of(object);
            self.learn_at(Place::OBSERVED, &mut copy);
        }
        self.clean_at(Place::OBSERVED, &mut copy, Some(&self.key)).then_some(copy)
    }

    /// Cleans lines of a log. Their markers have digests, as those of objects do, so that checks can be replayed.
    pub(super) fn clean_lines<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.cleaned(Role::Text, text, Some(&self.key))
    }

    pub(super) fn clean_in_place(&self, text: &mut String) {
        if let Cow::Owned(clean) = self.clean(text) {
            *text = clean;
        }
    }

    /// Returns whether it changed anything.
    fn clean_at(&self, place: Place, value: &mut Value, key: Option<&DigestKey>) -> bool {
        let mut has_changed = false;
        place.visit("", value, &mut |role, _, value| {
            let text = value.as_str().map_or_else(|| Cow::Owned(plain(value)), Cow::Borrowed);
            // A number of an object or a report must stay a number.
            if value.is_number() && role == Role::Text {
                return;
            }
            let clean = self.cleaned(role, &text, key);
            if clean != text {
                *value = clean.into_owned().into();
                has_changed = true;
            }
        });
        has_changed
    }

    fn cleaned<'a>(&self, role: Role, text: &'a str, key: Option<&DigestKey>) -> Cow<'a, str> {
        let is_secret = match role {
            Role::Data | Role::EncodedData => !text.is_empty(),
            Role::Named => names::could_be_secret(text),
            Role::Name | Role::Text | Role::Action => false,
        };
        match role {
            _ if key.is_some() && marker::is_all_of(text) => text.into(),
            _ if is_secret => key.map_or(marker::PLAIN.to_owned(), |key| key.marker(text)).into(),
            // No name has a space in it, or a password as a URL may.
            Role::Name if !text.contains([' ', '\n']) && !text.contains("://") => text.into(),
            Role::Action => {
                let mut secrets = self.secrets_in(text);
                secrets.extend(shapes::named_values(text).into_iter().map(|named| named.place));
                marker::put(text, secrets, key)
            }
            _ if key.is_some() => marker::put(text, self.secrets_in(text), key),
            _ => self.clean(text),
        }
    }

    fn secrets_in(&self, text: &str) -> Vec<Range<usize>> {
        let known = self.known.read();
        if known.is_name(text) {
            return Vec::new();
        }
        let mut secrets = known.find(text);
        secrets.retain(|secret| !known.is_in_a_name(text, secret));
        drop(known);
        if text.len() >= known::SHORTEST_SECRET {
            secrets.extend(keys::find(text, &mut OpenKey::default()));
            secrets.extend(shapes::credentials(text));
            secrets.extend(shapes::printed_secrets(text, false).into_iter().map(|datum| datum.place));
        }
        secrets
    }
}
