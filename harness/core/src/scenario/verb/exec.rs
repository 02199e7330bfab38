//! `exec`: runs a command on nodes or in pods.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Deadline, Facets, Placement, require_one_target};
use crate::scenario::validate::Known;
use crate::values::{Command, NodeNames, Pattern, Selector};
use crate::yaml::{Span, Validation, require};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename = "Exec|run", deny_unknown_fields)]
pub struct Exec {
    pub run: Command,
    /// The first server, unless nodes or pods are given.
    #[serde(default)]
    pub nodes: NodeNames,
    /// A pod's name.
    pub pod: Option<String>,
    /// Runs it in every pod with these labels.
    pub selector: Option<Selector>,
    pub namespace: Option<String>,
    pub container: Option<String>,
    /// The exit code that it must end with.
    #[serde(default)]
    pub exit: u8,
    /// Text that it must print.
    pub output: Option<Pattern>,
    /// Run it again until it ends as asked or the deadline passes.
    #[serde(default)]
    pub retry: bool,
}

pub fn facets(exec: &Exec) -> Facets<'_> {
    Facets {
        deadline: Deadline::Minutes(2),
        placement: Placement::StepOrFault,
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
    if exec.pod.is_some() || exec.selector.is_some() {
        return require_one_target(exec.pod.is_some(), exec.selector.is_some(), span);
    }
    let is_on_nodes = exec.namespace.is_none() && exec.container.is_none();
    require(is_on_nodes, span, "`namespace` and `container` need a pod", "give `pod` or `selector`")
}
