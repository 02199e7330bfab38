//! `put`: writes files on nodes.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Deadline, Facets, Placement};
use crate::base::Reach;
use crate::scenario::validate::Known;
use crate::values::NodeNames;
use crate::yaml::{OneOrMany, Span, Spanned, Validation, require};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Put {
    /// The absolute path on the nodes. Each path of a list gets the same.
    pub path: OneOrMany<Spanned<String>>,
    /// The text of the file. Give this or `file`.
    pub content: Option<String>,
    /// A file to copy, or a folder whose files go under `path`.
    pub file: Option<Spanned<String>>,
    /// The file's permissions. Default: 0644, or 0755 for a `file` that is executable.
    pub mode: Option<Mode>,
    /// The nodes that get the file. Default: all.
    #[serde(default)]
    #[schemars(title = "Nodes")]
    pub nodes: NodeNames,
}

/// A file's permissions in octal, such as `0600`.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct Mode(pub u32);

impl TryFrom<String> for Mode {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match u32::from_str_radix(&text, 8) {
            Ok(mode) if matches!(text.len(), 3 | 4) => Ok(Self(mode)),
            _ => Err(format!("`{text}` is not a mode; write three or four octal digits, as in 0644")),
        }
    }
}

pub fn facets(put: &Put) -> Facets<'_> {
    Facets {
        deadline: Deadline::Minutes(2),
        placement: Placement::StepOrFault,
        reach: Reach::OwnNodes,
        takes_for: false,
        may_change_cluster: true,
        may_precede_checkpoint: true,
        nodes: &put.nodes,
        versions: &[],
        controller: None,
        manifests: &[],
        values: &[],
        chart: None,
        checks: &[],
    }
}

pub fn title_detail(put: &Put) -> String {
    put.path.iter().map(|path| path.as_str()).collect::<Vec<_>>().join(", ")
}

pub fn validate(put: &Put, _: &mut Known<'_>, span: Span) -> Validation {
    require(!put.path.is_empty(), span, "there is nowhere to put this", "give a `path`")?;
    for path in put.path.iter() {
        require(path.starts_with('/'), path.span, "a path on a node is absolute", "start it with `/`")?;
        let has_name = !matches!(path.rsplit('/').next(), Some("" | "." | ".."));
        require(
            has_name,
            path.span,
            "this path does not end in a name",
            "add the name of the file, or remove the `/`",
        )?;
    }
    require(
        put.content.is_some() != put.file.is_some(),
        span,
        "this step must say what it puts there",
        "give either `content` or `file`",
    )
}
