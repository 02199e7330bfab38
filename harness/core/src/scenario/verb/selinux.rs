//! `selinux`: changes the SELinux mode of nodes.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Deadline, Facets, Placement};
use crate::base::{Reach, Selinux};
use crate::scenario::validate::Known;
use crate::values::NodeNames;
use crate::yaml::{Span, Validation, require};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename = "SelinuxMode|mode", deny_unknown_fields)]
pub struct SelinuxMode {
    /// The new mode. `off` is refused, since SELinux cannot be taken off a running node.
    pub mode: Selinux,
    /// The nodes whose mode changes. Default: all.
    #[serde(default)]
    #[schemars(title = "Nodes")]
    pub nodes: NodeNames,
}

pub fn facets(change: &SelinuxMode) -> Facets<'_> {
    Facets {
        deadline: Deadline::Minutes(2),
        placement: Placement::StepOrFault,
        reach: Reach::OwnNodes,
        takes_for: false,
        may_change_cluster: true,
        may_precede_checkpoint: false,
        nodes: &change.nodes,
        versions: &[],
        controller: None,
        manifests: &[],
        values: &[],
        chart: None,
        checks: &[],
    }
}

pub fn title_detail(change: &SelinuxMode) -> String {
    change.mode.to_string()
}

pub fn validate(change: &SelinuxMode, known: &mut Known<'_>, span: Span) -> Validation {
    known.context(span).require_selinux()?;
    require(change.mode != Selinux::Off, span, "SELinux cannot be taken off a running node", "use `permissive`")
}
