//! `exec`: runs a command on nodes or in pods.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Deadline, Facets, Placement, require_one_target};
use crate::base::Reach;
use crate::scenario::validate::Known;
use crate::values::{Command, NodeNames, Pattern, Selector, Unwanted};
use crate::yaml::{OneOrMany, Span, Spanned, Validation, require};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename = "Exec|run", deny_unknown_fields)]
pub struct Exec {
    /// The command to run.
    pub run: Command,
    /// The nodes to run it on. With `pod` or `selector`, only pods on these nodes count. Default: the first server, or
    /// for pods any node.
    #[serde(default)]
    #[schemars(title = "Nodes")]
    pub nodes: NodeNames,
    /// The name of the pod to run it in.
    pub pod: Option<String>,
    /// The labels of the pods to run it in.
    pub selector: Option<Selector>,
    /// The namespace of those pods. Default: `default`.
    pub namespace: Option<String>,
    /// The container to run it in, where a pod has several.
    pub container: Option<String>,
    /// The exit code that the command must end with.
    #[serde(default)]
    pub exit: u8,
    /// Patterns that the command's output must each match.
    pub output: Option<OneOrMany<Pattern>>,
    /// Patterns that the command's output must not match.
    #[serde(default)]
    pub absent: OneOrMany<Unwanted>,
    /// A name under which its standard output is kept, for later steps to use as `$(saved.NAME)`.
    pub save: Option<Spanned<String>>,
    /// Whether the command is run again until it ends as asked, or the deadline passes.
    #[serde(default)]
    pub retry: bool,
}

impl Exec {
    pub fn is_in_pods(&self) -> bool {
        self.pod.is_some() || self.selector.is_some()
    }
}

pub fn facets(exec: &Exec) -> Facets<'_> {
    Facets {
        deadline: Deadline::Minutes(2),
        placement: Placement::StepOrFault,
        reach: if exec.is_in_pods() && exec.nodes.is_empty() { Reach::Api } else { Reach::OwnNodes },
        takes_for: false,
        may_change_cluster: true,
        may_precede_checkpoint: true,
        nodes: &exec.nodes,
        versions: &[],
        controller: None,
        manifests: &[],
        values: &[],
        chart: None,
        checks: &[],
    }
}

pub fn title_detail(exec: &Exec) -> String {
    exec.run.to_string().lines().next().unwrap_or_default().to_owned()
}

pub fn validate(exec: &Exec, _: &mut Known<'_>, span: Span) -> Validation {
    if let Some(name) = &exec.save {
        let is_word = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        require(is_word, name.span, "text cannot be saved under this name", "use letters, digits, `-` and `_`")?;
    }
    if exec.is_in_pods() {
        return require_one_target(exec.pod.is_some(), exec.selector.is_some(), span);
    }
    let is_on_nodes = exec.namespace.is_none() && exec.container.is_none();
    require(is_on_nodes, span, "`namespace` and `container` need a pod", "give `pod` or `selector`")
}
