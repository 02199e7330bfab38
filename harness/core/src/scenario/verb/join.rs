//! `join`: adds a node.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Deadline, Facets, Placement};
use crate::base::version::Wanted;
use crate::base::{Reach, Role};
use crate::scenario::cluster::Args;
use crate::scenario::pasted::OrFile;
use crate::scenario::validate::Known;
use crate::yaml::{Span, Spanned, Validation};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename = "Join|role", deny_unknown_fields)]
pub struct Join {
    /// What the new node runs. `etcd` and `control-plane` are servers of k3s or RKE2 with only that role.
    pub role: Role,
    /// The version that the node starts with. Default: its version in `cluster.nodes`, or else the first server's.
    pub version: Option<Spanned<Wanted>>,
    /// Config for this node, merged into that of `cluster`.
    #[serde(default)]
    #[schemars(with = "OrFile<Map<String, Value>>")]
    pub config: Map<String, Value>,
    /// Arguments for this node's components. A component's list replaces the one in `cluster`.
    #[serde(default)]
    pub args: Args,
}

pub fn facets(join: &Join) -> Facets<'_> {
    Facets {
        deadline: Deadline::Minutes(10),
        placement: Placement::StepOnly,
        reach: Reach::OwnNodes,
        takes_for: false,
        may_change_cluster: true,
        may_precede_checkpoint: false,
        nodes: &[],
        versions: join.version.as_slice(),
        controller: None,
        manifests: &[],
        values: &[],
        chart: None,
        checks: &[],
    }
}

pub fn title_detail(join: &Join) -> String {
    join.role.to_string()
}

pub fn validate(join: &Join, known: &mut Known<'_>, span: Span) -> Validation {
    if !matches!(join.role, Role::Server | Role::Agent) {
        known.require_split_roles(span)?;
    }
    known.add_node(join.role);
    Ok(())
}
