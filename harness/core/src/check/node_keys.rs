//! The checks of what is on nodes: SELinux denials, files and processes.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Since;
use crate::values::{Count, NodeNames, Pattern, yes};
use crate::yaml::{OneOrMany, Spanned};

/// Declares the keys that describe a denial. Flattening would lose the places of errors.
macro_rules! describing {
    ($(#[$doc:meta])* $name:ident { $($own:tt)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            /// The type of the process, such as `container_t`. A list means any.
            #[serde(default)]
            pub source: OneOrMany<String>,
            /// The type of what it wanted to use.
            #[serde(default)]
            pub target: OneOrMany<String>,
            #[serde(default)]
            pub class: OneOrMany<String>,
            #[serde(default)]
            pub permission: OneOrMany<String>,
            /// The process's name, which the kernel cuts to 15 bytes.
            pub command: Option<Pattern>,
            /// The file's name or path.
            pub name: Option<Pattern>,
            /// The pod that was denied, as `NAMESPACE/NAME`.
            pub pod: Option<Pattern>,
            $($own)*
        }

        impl $name {
            pub fn description(&self) -> Description<'_> {
                Description {
                    words: [&self.source, &self.target, &self.class],
                    permissions: &self.permission,
                    patterns: [self.command.as_ref(), self.name.as_ref(), self.pod.as_ref()],
                }
            }
        }
    };
}

pub struct Description<'a> {
    /// The source, the target and the class.
    pub words: [&'a [String]; 3],
    pub permissions: &'a [String],
    /// The command, the name and the pod.
    pub patterns: [Option<&'a Pattern>; 3],
}

impl Description<'_> {
    pub fn is_empty(&self) -> bool {
        self.words.iter().all(|words| words.is_empty())
            && self.permissions.is_empty()
            && self.patterns.iter().all(Option::is_none)
    }
}

describing!(
    /// An SELinux denial that must exist, or be `absent`.
    Avc {
        #[serde(default)]
        pub nodes: NodeNames,
        #[serde(default)]
        pub absent: bool,
        pub count: Option<Count>,
        /// Denials that do not count.
        #[serde(default)]
        pub allow: OneOrMany<Spanned<Allowed>>,
        pub since: Since,
    }
);

describing!(Allowed {});

/// A file or a folder, on each of the nodes.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename = "File|path", deny_unknown_fields)]
pub struct File {
    pub path: Spanned<String>,
    #[serde(default)]
    pub nodes: NodeNames,
    #[serde(default = "yes")]
    pub exists: bool,
    /// Its SELinux type, or its whole context.
    pub label: Option<String>,
    /// What must be as it was at the end of the step `since`.
    #[serde(default)]
    pub unchanged: OneOrMany<FileTrait>,
    pub since: Since,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum FileTrait {
    Content,
    Mode,
    Owner,
    Label,
}

/// The processes of a program, of which each of the nodes must run one.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename = "Process|name", deny_unknown_fields)]
pub struct Process {
    pub name: String,
    #[serde(default)]
    pub nodes: NodeNames,
    /// Their SELinux type, or their whole context.
    pub domain: Option<String>,
}
