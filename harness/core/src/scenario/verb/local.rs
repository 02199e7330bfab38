//! `local`: runs a command on the host, with the cluster's kubeconfig.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Deadline, Facets, Placement};
use crate::base::Reach;
use crate::scenario::validate::Known;
use crate::values::{Command, Pattern};
use crate::yaml::{Span, Spanned, Validation, require};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename = "Local|run", deny_unknown_fields)]
pub struct Local {
    /// The command to run, in the folder of the file in which the step stands.
    pub run: Spanned<Command>,
    /// The exit code that the command must end with.
    #[serde(default)]
    pub exit: u8,
    /// A pattern that the command's output must match.
    pub output: Option<Pattern>,
}

pub fn facets(_: &Local) -> Facets<'_> {
    Facets {
        deadline: Deadline::Minutes(10),
        placement: Placement::StepOrFault,
        reach: Reach::Api,
        takes_for: false,
        may_change_cluster: true,
        // Nothing says what it reads or does on the host, so it cannot be left out of a later cell.
        may_precede_checkpoint: false,
        nodes: &[],
        versions: &[],
        controller: None,
        manifests: &[],
        values: &[],
        chart: None,
        checks: &[],
    }
}

pub fn title_detail(local: &Local) -> String {
    local.run.to_string().lines().next().unwrap_or_default().to_owned()
}

pub fn validate(local: &Local, _: &mut Known<'_>, _: Span) -> Validation {
    require(!local.run.to_string().trim().is_empty(), local.run.span, "this command is empty", "give one to run")
}
