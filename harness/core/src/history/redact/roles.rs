//! What each scalar of an object or a scenario is, going by where it stands.

use serde_json::{Map, Value};

use crate::base::secrets::names::{is_about_a_secret, is_group_of_secrets, is_secret_name};

/// The keys whose values name something, in objects and in scenarios.
const NAME_KEYS: [&str; 28] = [
    "apiVersion",
    "api-version",
    "at",
    "condition",
    "container",
    "containerID",
    "generateName",
    "hostname",
    "image",
    "kind",
    "name",
    "namespace",
    "nodeName",
    "nodes",
    "phase",
    "pod",
    "reason",
    "release",
    "resourceVersion",
    "service-account",
    "serviceAccountName",
    "since",
    "status",
    "type",
    "uid",
    "unit",
    "until",
    "version",
];
/// The keys under which everything is a name.
const LABEL_KEYS: [&str; 7] =
    ["labels", "matchLabels", "matchExpressions", "nodeSelector", "selector", "tolerations", "when"];
/// The keys of a scenario whose text is judged by or read by people, and never acts.
const JUDGING_KEYS: [&str; 7] = ["about", "expect", "fails", "may-fail", "once", "signature", "throughout"];

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// A name or a label, which is never rewritten.
    Name,
    Text,
    /// A command or a setting. It is never run again from what is stored, so it need not stay whole.
    Action,
    /// Its name says that it is secret.
    Named,
    /// A value of a Secret's `stringData`.
    Data,
    /// A value of a Secret's `data`.
    EncodedData,
}

/// What the keys above a value say of it.
#[derive(Clone, Copy)]
pub struct Place {
    role: Role,
    /// The role of a value that no key says anything of.
    usual: Role,
    /// A person wrote the keys, so one such as `password` holds a password.
    is_written: bool,
    /// It is a Secret, or a patch or a check of one.
    is_of_a_secret: bool,
    /// The keys are those of a ConfigMap's data, where `name` means nothing special.
    is_in_data: bool,
}

impl Place {
    /// The top of an object that a cluster sent, or of a report.
    pub const OBSERVED: Self =
        Self { role: Role::Text, usual: Role::Text, is_written: false, is_of_a_secret: false, is_in_data: false };
    /// The top of a scenario, a manifest or Helm values.
    pub const WRITTEN: Self = Self { role: Role::Action, usual: Role::Action, is_written: true, ..Self::OBSERVED };

    /// Calls `take` for each text and each number, with its role and the key that it stands under.
    pub fn visit(self, key: &str, value: &mut Value, take: &mut impl FnMut(Role, &str, &mut Value)) {
        match value {
            Value::Null | Value::Bool(_) => {}
            Value::String(_) | Value::Number(_) => take(self.role, key, value),
            Value::Array(items) => {
                let mut follows_secret_flag = false;
                for item in items {
                    let is_named =
                        std::mem::replace(&mut follows_secret_flag, item.as_str().is_some_and(is_secret_flag));
                    let is_flag = item.as_str().is_some_and(|word| word.starts_with('-'));
                    let is_argument = is_named && !is_flag && self.role == self.usual;
                    Self { role: if is_argument { Role::Named } else { self.role }, ..self }.visit(key, item, take);
                }
            }
            Value::Object(fields) => {
                let is_a_secret = |kind: &str| ["secret", "secrets"].iter().any(|own| own.eq_ignore_ascii_case(kind));
                let is_of_a_secret =
                    fields.get("kind").and_then(Value::as_str).map_or(self.is_of_a_secret, is_a_secret);
                let here = Self { is_of_a_secret, ..self };
                let of_value = here.role_of_value(fields);
                for (key, field) in fields {
                    let mut inner = here.under(key, field);
                    inner.role = of_value.filter(|_| key == "value").unwrap_or(inner.role);
                    inner.visit(key, field, take);
                }
            }
        }
    }

    /// The role that its neighbours give to the key `value`, in an environment variable or a JSON patch.
    fn role_of_value(self, fields: &Map<String, Value>) -> Option<Role> {
        fields.get("value")?;
        let text = |key: &str| fields.get(key).and_then(Value::as_str);
        let path = text("op").and(text("path")).unwrap_or_default();
        let of_data = role_in_a_secret(path.trim_start_matches('/')).filter(|_| self.is_of_a_secret);
        let name = text("name").or(path.rsplit('/').next())?;
        of_data.or(is_secret_name(name).then_some(Role::Named))
    }

    fn under(self, key: &str, field: &Value) -> Self {
        let holds_scalars =
            !field.is_object() && !field.as_array().is_some_and(|items| items.iter().any(Value::is_object));
        let is_name = !self.is_in_data && (LABEL_KEYS.contains(&key) || (holds_scalars && NAME_KEYS.contains(&key)));
        let judges = self.is_written && JUDGING_KEYS.contains(&key);
        let usual = if judges { Role::Text } else { self.usual };
        let role = match (self.role, role_in_a_secret(key).filter(|_| self.is_of_a_secret)) {
            (Role::Name | Role::Data | Role::EncodedData, _) => self.role,
            (_, Some(of_data)) => of_data,
            _ if is_name => Role::Name,
            (Role::Named, _) if !is_about_a_secret(key) => Role::Named,
            _ if self.is_written && is_secret_name(key) && (holds_scalars || is_group_of_secrets(key)) => Role::Named,
            _ => usual,
        };
        Self { role, usual, is_in_data: self.is_in_data || key == "data", ..self }
    }
}

/// `path` is a key of a Secret, or a path into it such as `data.pin`.
fn role_in_a_secret(path: &str) -> Option<Role> {
    match path.trim_start_matches(['$', '.']).split(['.', '[', '/']).next() {
        Some("data") => Some(Role::EncodedData),
        Some("stringData") => Some(Role::Data),
        _ => None,
    }
}

/// Whether this argument says that the next one is secret, as `--password` does.
pub fn is_secret_flag(argument: &str) -> bool {
    argument.starts_with("--")
        && !argument.contains(['=', ' '])
        && ["password", "token"].iter().any(|end| argument.ends_with(end))
}
