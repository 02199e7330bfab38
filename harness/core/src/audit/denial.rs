//! One refusal by SELinux.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    #[default]
    Kernel,
    /// Enforced by a program, such as systemd or D-Bus.
    User,
    /// SELINUX_ERR: no permission was asked for, but the operation failed all the same.
    Error,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Time {
    Epoch(f64),
    /// As `ausearch -i` printed it, in a locale and zone that are not known.
    Text(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Context {
    pub user: String,
    pub role: String,
    #[serde(rename = "type")]
    pub kind: String,
    /// May itself hold colons and commas.
    pub level: Option<String>,
}

impl Context {
    pub fn parse(text: &str) -> Option<Self> {
        // In words this short, a plain scan is faster than the search that a lone `char` gets.
        let mut parts = text.splitn(4, [':']);
        let mut word = || parts.next().filter(|part| is_identifier(part)).map(str::to_owned);
        let user = word()?;
        let role = word()?;
        let kind = word()?;
        let level = parts.next();
        let is_whole = |level: &str| level.bytes().all(|byte| byte.is_ascii_alphanumeric() || b":,.-".contains(&byte));
        level.is_none_or(is_whole).then(|| Self { user, role, kind, level: level.map(str::to_owned) })
    }

    /// The MCS categories that keep one pod from another's files, such as `c11,c22`.
    pub fn categories(&self) -> Option<&str> {
        Some(self.level.as_deref().filter(|level| !level.contains('-'))?.split_once(':')?.1)
    }
}

pub(super) fn is_identifier(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-'))
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Denial {
    pub kind: Kind,
    pub permissions: Vec<String>,
    pub source: Option<Context>,
    pub target: Option<Context>,
    pub class: Option<String>,
    /// Whether the access went ahead anyway. Old kernels do not say.
    pub permissive: Option<bool>,
    pub time: Option<Time>,
    pub serial: Option<u64>,
    pub node: Option<String>,
    pub pid: Option<u64>,
    pub comm: Option<String>,
    pub exe: Option<String>,
    /// Only the last part of a path.
    pub name: Option<String>,
    pub path: Option<String>,
    pub dev: Option<String>,
    pub inode: Option<u64>,
    pub other: BTreeMap<String, String>,
    pub text: String,
}

impl Denial {
    /// False for a record that was cut short.
    pub fn is_complete(&self) -> bool {
        self.kind == Kind::Error
            || (!self.permissions.is_empty() && self.source.is_some() && self.target.is_some() && self.class.is_some())
    }

    pub fn source_type(&self) -> Option<&str> {
        Some(&self.source.as_ref()?.kind)
    }

    pub fn target_type(&self) -> Option<&str> {
        Some(&self.target.as_ref()?.kind)
    }

    /// What it was about, as exactly as the record says.
    pub fn object(&self) -> Option<&str> {
        self.path.as_deref().or(self.name.as_deref())
    }

    /// The source's categories and the target's, if both have some and they differ.
    pub fn differing_categories(&self) -> Option<(&str, &str)> {
        Some((self.source.as_ref()?.categories()?, self.target.as_ref()?.categories()?)).filter(|(a, b)| a != b)
    }

    /// The rule that it ran into, with no particulars.
    pub fn rule(&self) -> String {
        let [source, target, class] =
            [self.source_type(), self.target_type(), self.class.as_deref()].map(|known| known.unwrap_or("?"));
        match self.kind {
            Kind::Error => {
                let operation = self.other.get("op").map_or("an operation", String::as_str);
                match self.other.get("invalid_context").filter(|_| self.source.is_none()) {
                    Some(context) => format!("SELinux error in {operation}: {context} is not valid in this policy"),
                    None => format!("SELinux error in {operation}, from {source} to {target}"),
                }
            }
            _ => [source, " was denied { ", &self.permissions.join(" "), " } on ", class, " ", target].concat(),
        }
    }
}

impl fmt::Display for Denial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.rule())?;
        self.object().iter().try_for_each(|object| write!(f, ", name {object}"))?;
        self.comm.iter().try_for_each(|comm| write!(f, ", command {comm}"))?;
        if self.permissive == Some(true) {
            f.write_str(", but permissive mode let it go ahead")?;
        }
        match self.differing_categories() {
            Some((source, target)) => write!(f, "; the categories differ: {source} against {target}"),
            None => Ok(()),
        }
    }
}
