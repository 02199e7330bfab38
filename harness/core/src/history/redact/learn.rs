//! How the redactor comes to know what is secret, and what is a name.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::{Value, json};

use super::keys::{self, OpenKey};
use super::known::SHORTEST_SECRET;
use super::roles::{Place, Role};
use super::{Redactor, marker};
use crate::base::object::Object;
use crate::base::secrets::names::{could_be_secret, is_secret_name};
use crate::base::secrets::shapes;
use crate::yaml::plain;

/// The keys that Kubernetes itself puts in Secrets of tokens, beside the token.
const PUBLIC_KEYS: [&str; 5] = ["auth-extra-groups", "description", "expiration", "namespace", "token-id"];

impl Redactor {
    /// From now on this value is removed wherever it appears, and so is each of its lines.
    pub fn learn(&self, secret: &str) {
        if !is_worth_learning(secret.trim()) || is_certificate(secret) {
            return;
        }
        self.known.write().add(secret);
        if secret.trim().contains('\n') {
            let lines = secret.lines().map(str::trim).filter(|line| is_worth_learning(line) && !is_boilerplate(line));
            lines.for_each(|line| self.known.write().add_line(line));
        }
        // It may be a whole configuration, of which a program prints just the password.
        self.learn_from_command(secret);
    }

    /// From now on this name is never removed from any text, even if some secret is the same.
    pub fn learn_name(&self, name: &str) {
        if name.len() >= SHORTEST_SECRET && !self.known.read().is_name(name) {
            self.known.write().add_name(name);
        }
    }

    /// Learns the value if its name says that it is secret, or else the secrets that it names inside.
    pub fn learn_named(&self, name: &str, value: &str) {
        if is_secret_name(name) { self.learn_role(Role::Named, name, value) } else { self.learn_from_command(value) }
    }

    /// Learns the secrets in Helm values, or in anything else that a person wrote.
    pub fn learn_named_in(&self, values: &Value) {
        self.learn_at(Place::WRITTEN, &mut values.clone());
    }

    /// Learns the secrets and the names of an object that a scenario brings.
    pub fn learn_from(&self, object: &Value) {
        self.learn_names_of(object);
        // The schema in a definition has keys of any name, and no values.
        if object["kind"] != "CustomResourceDefinition" {
            self.learn_named_in(object);
        }
    }

    /// Learns the secrets and the names anywhere in a scenario.
    pub fn learn_from_scenario(&self, mut scenario: Value) {
        Place::WRITTEN.visit("", &mut scenario, &mut |role, key, value| match role {
            Role::Name => self.learn_name(&plain(value)),
            _ => self.learn_role(role, key, &plain(value)),
        });
    }

    pub(super) fn learn_names_of(&self, object: &Value) {
        let labels = object["metadata"]["labels"].as_object().into_iter().flatten();
        let labels = labels.filter_map(|(_, value)| value.as_str());
        labels.chain([object.name(), object.namespace()]).for_each(|name| self.learn_name(name));
    }

    pub(super) fn learn_at(&self, place: Place, value: &mut Value) {
        place.visit("", value, &mut |role, key, value| {
            if !matches!(role, Role::Name | Role::Text) {
                self.learn_role(role, key, &plain(value));
            }
        });
    }

    fn learn_role(&self, role: Role, key: &str, text: &str) {
        match role {
            Role::Name | Role::Text => {}
            Role::Action => self.learn_from_command(text),
            // A `key` is mostly that of a map, as in a `secretKeyRef`.
            Role::Named if key == "key" && is_lower_case(text) => {}
            Role::Data | Role::EncodedData if PUBLIC_KEYS.contains(&key) => {}
            Role::Named | Role::Data => self.learn(text),
            Role::EncodedData => self.learn_encoded(text),
        }
    }

    fn learn_encoded(&self, encoded: &str) {
        // A check may have a part of a value there, or the value as it is before it is encoded.
        let Ok(bytes) = BASE64.decode(encoded.split_whitespace().collect::<String>()) else {
            return self.learn(encoded);
        };
        match String::from_utf8(bytes) {
            Ok(text) if is_certificate(&text) => {}
            Ok(text) => {
                self.known.write().add_base64(encoded);
                self.learn(&text);
            }
            // A short word that decodes to no text is more likely a word.
            Err(_) if encoded.len() < 12 => {}
            Err(_) => self.known.write().add_base64(encoded),
        }
    }

    /// Learns from a command line, a script or a configuration file.
    fn learn_from_command(&self, text: &str) {
        if let Some((flag, settings)) = text.split_once('=').filter(|(flag, _)| flag.starts_with("--set")) {
            self.learn_from_helm_settings(flag, settings);
        }
        for named in shapes::named_values(text) {
            let value = shapes::unquoted(&text[named.place]);
            if is_worth_learning(value) && !(named.follows_colon && is_lower_case(value)) {
                self.known.write().add(value);
            }
        }
        let credentials = shapes::credentials(text).into_iter().map(|place| &text[place]);
        credentials.filter(|value| is_worth_learning(value)).for_each(|value| self.known.write().add(value));
        if text.contains("Secret") || text.contains("kubectl") {
            self.learn_printed_secrets(text, text.contains(" secret"));
        }
    }

    /// `settings` is what follows Helm's `--set` or one of its variants.
    fn learn_from_helm_settings(&self, flag: &str, settings: &str) {
        let is_single = matches!(flag, "--set-literal" | "--set-json");
        let parts: Vec<_> = if is_single {
            vec![settings.to_owned()]
        } else {
            settings.replace("\\,", "\0").split(',').map(|part| part.replace('\0', ",")).collect()
        };
        let pairs: Vec<_> = parts.iter().filter_map(|part| part.split_once('=')).collect();
        for (name, value) in &pairs {
            // `env[0].name=DB_PASSWORD,env[0].value=x` names its value in another setting.
            let names_it = |other: &str| name.strip_suffix("value").is_some_and(|of| other == format!("{of}name"));
            let name = pairs.iter().find(|(other, _)| names_it(other)).map_or(*name, |(_, name)| name);
            let structured = serde_json::from_str(value).ok().filter(|_| flag == "--set-json");
            self.learn_named_in(&json!({name: structured.unwrap_or_else(|| Value::from(*value))}));
        }
    }

    /// Learns the keys and the Secrets in what a command or a log printed. A message may later quote any one line
    /// of them, with nothing around it to know it by.
    pub(in crate::history) fn learn_from_output(&self, text: &str, is_of_secrets: bool, open: &mut OpenKey) {
        let found = keys::find(text, open);
        let lines = found.into_iter().flat_map(|key| text[key].lines()).map(str::trim);
        let bodies = lines.filter(|line| line.len() >= SHORTEST_SECRET && !line.starts_with("-----"));
        bodies.for_each(|line| self.known.write().add_line(line));
        self.learn_printed_secrets(text, is_of_secrets);
    }

    fn learn_printed_secrets(&self, text: &str, is_of_secrets: bool) {
        for datum in shapes::printed_secrets(text, is_of_secrets) {
            let value = &text[datum.place];
            if datum.is_encoded { self.learn_encoded(value) } else { self.learn(value) }
        }
    }
}

fn is_worth_learning(value: &str) -> bool {
    value.len() >= SHORTEST_SECRET && could_be_secret(value) && !marker::is_in(value)
}

/// Certificates are public, and are in many objects besides Secrets.
fn is_certificate(value: &str) -> bool {
    value.trim_start().starts_with("-----BEGIN CERTIFICATE") && !value.contains("PRIVATE KEY")
}

fn is_lower_case(value: &str) -> bool {
    value.bytes().all(|byte| byte.is_ascii_lowercase() || b"-_.".contains(&byte))
}

/// Whether a line of a file says too little to be its secret, as `enabled: true` does.
fn is_boilerplate(line: &str) -> bool {
    let is_short_setting = |(name, value): (&str, &str)| {
        let name = name.trim_matches(['-', ' ', '"']);
        value.trim().len() < SHORTEST_SECRET
            && name.bytes().all(|byte| byte.is_ascii_alphabetic())
            && !is_secret_name(name)
    };
    line.starts_with("-----") || line.split_once(':').is_some_and(is_short_setting)
}
