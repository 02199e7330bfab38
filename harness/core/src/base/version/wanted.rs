//! The ways in which a scenario can name a version.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::Value;

use super::Version;

/// What a scenario asks for, before a run settles it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "Value")]
pub enum Wanted {
    Exact(Version),
    /// `stable`, `latest`, `testing` or a minor line such as `v1.28`.
    Channel(String),
    /// A build by its full commit hash.
    Commit(String),
    /// A build in a file: the distro's program, or a tarball with it.
    File(String),
    /// A build in an image that is laid out as the distro's upgrade image is.
    Image(String),
}

impl Wanted {
    /// The minor line, where the name alone tells it.
    pub fn line(&self) -> Option<(u32, u32)> {
        match self {
            Self::Exact(version) => Some(version.line()),
            Self::Channel(name) => {
                let (major, minor) = name.strip_prefix('v')?.split_once('.')?;
                major.parse().ok().zip(minor.parse().ok())
            }
            Self::Commit(_) | Self::File(_) | Self::Image(_) => None,
        }
    }
}

impl TryFrom<Value> for Wanted {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let only = |key: &str| {
            let keys = value.as_object().filter(|keys| keys.len() == 1)?;
            keys.get(key)?.as_str().filter(|text| !text.trim().is_empty()).map(str::to_owned)
        };
        match &value {
            Value::String(text) => text.clone().try_into(),
            Value::Number(_) | Value::Bool(_) => value.to_string().try_into(),
            _ => only("file").map(Self::File).or(only("image").map(Self::Image)).ok_or_else(|| {
                "this is not a version; write one like 1.33.4, or a build as {file: PATH} or {image: NAME}".into()
            }),
        }
    }
}

impl TryFrom<String> for Wanted {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let lower = text.trim().to_lowercase();
        let line = lower.strip_prefix('v').unwrap_or(&lower);
        let is_number = |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit());
        if matches!(lower.as_str(), "stable" | "latest" | "testing") {
            Ok(Self::Channel(lower))
        } else if line.split_once('.').is_some_and(|(a, b)| is_number(a) && is_number(b)) {
            Ok(Self::Channel(format!("v{line}")))
        } else if lower.len() == 40 && lower.bytes().all(|b| b.is_ascii_hexdigit()) {
            Ok(Self::Commit(lower))
        } else if text.contains('/') {
            Err(format!("`{text}` is not a version; for a build, write {{file: {text}}} or {{image: {text}}}"))
        } else {
            let fix = ", or give a channel (stable, latest, 1.33) or a full commit hash";
            text.parse().map(Self::Exact).map_err(|error| error + fix)
        }
    }
}

impl fmt::Display for Wanted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exact(version) => version.fmt(f),
            Self::Channel(name) | Self::Commit(name) => f.write_str(name),
            Self::File(path) => write!(f, "file {path}"),
            Self::Image(name) => write!(f, "image {name}"),
        }
    }
}

impl JsonSchema for Wanted {
    fn schema_name() -> Cow<'static, str> {
        "Version".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let text = generator.subschema_for::<String>();
        let build = |key: &str| json_schema!({"type": "object", "properties": {key: text}, "required": [key], "additionalProperties": false});
        json_schema!({"anyOf": [text, build("file"), build("image")]})
    }
}
