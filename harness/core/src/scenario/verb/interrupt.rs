//! `interrupt`: ends the step that it is a fault of.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Deadline, Facets, Placement};
use crate::base::Reach;
use crate::scenario::validate::Known;
use crate::yaml::{Span, Validation};

/// What the commands of an interrupted step are sent.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Signal {
    #[serde(alias = "sigterm")]
    Term,
    #[serde(alias = "sigkill")]
    Kill,
}

pub fn facets(_: &Signal) -> Facets<'_> {
    Facets {
        deadline: Deadline::Minutes(2),
        placement: Placement::FaultOnly,
        reach: Reach::Api,
        takes_for: false,
        may_change_cluster: true,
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

pub fn title_detail(_: &Signal) -> String {
    String::new()
}

pub fn validate(_: &Signal, _: &mut Known<'_>, _: Span) -> Validation {
    Ok(())
}
