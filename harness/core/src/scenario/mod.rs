//! The scenario language: what a file may say, and how it expands to cells.

mod axis;
mod bound;
mod checkpoint;
pub mod cluster;
pub mod config_keys;
mod digest;
mod kept;
mod load;
mod matrix;
mod pasted;
mod references;
mod repeated;
mod resolved;
mod schema;
mod search;
mod secrets;
mod shared;
pub mod step;
mod stored;
#[cfg(test)]
mod tests;

mod validate;
mod verb;
mod warnings;

pub use load::{Assignment, Cell, ScenarioFile};
pub use schema::json_schema;
pub use search::find_files;
pub use validate::doubtful_settings;
pub use verb::FAULT_DEADLINE;
pub use warnings::warnings;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::check::{self, Checks};
use crate::values;
use crate::yaml::{OneOrMany, Spanned};
use step::Step;

/// Matches cells by their matrix values. All keys must match, and a list means any.
pub type When = Spanned<IndexMap<String, Value>>;

/// A hopcheck scenario.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Scenario {
    /// The format version: 1.
    #[serde(rename = "hopcheck")]
    _format: u32,
    /// Starts each cell's id.
    pub name: Spanned<String>,
    /// What a pass proves, and what stands in for what.
    pub about: Option<String>,
    /// For `--tag`.
    #[serde(default, rename = "tags")]
    _tags: OneOrMany<String>,
    /// Values for `$(vars.NAME)`; `--set` overrides them.
    #[serde(default, rename = "vars")]
    _vars: IndexMap<String, Value>,
    /// Axes and their values. Each combination is a cell.
    #[serde(default, rename = "matrix")]
    _matrix: IndexMap<String, Value>,
    /// Cells to add to the matrix, each with a value for every axis.
    #[serde(default, rename = "include")]
    _include: Vec<IndexMap<String, Value>>,
    /// Cells to leave out of the matrix.
    #[serde(default, rename = "exclude")]
    _exclude: Vec<IndexMap<String, Value>>,
    pub cluster: Spanned<cluster::ClusterSpec>,
    pub steps: Spanned<Vec<Spanned<Step>>>,
    /// Checks that must hold at every moment of all the steps, or of some.
    pub throughout: Option<Spanned<Throughout>>,
    /// The bugs that cells of this scenario must show.
    #[serde(default)]
    pub bug: OneOrMany<Spanned<Bug>>,
    /// Save the cluster once, as it starts (`true`) or after the step of this name, and start cells from copies.
    #[schemars(with = "Option<Value>")]
    pub checkpoint: Option<Spanned<String>>,
    /// With `false`, every wait lasts to its deadline, however hopeless.
    #[serde(default = "values::yes")]
    pub early_verdict: bool,
    /// Files of further signatures for diagnosis.
    #[serde(default)]
    pub signatures: OneOrMany<Spanned<String>>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Bug {
    /// Where it was reported.
    pub link: Option<String>,
    /// The cells that must show it; all, if omitted. The others are controls.
    pub when: Option<When>,
    /// The name of the step that must fail.
    pub at: Spanned<String>,
    /// Checks that must each hold at some moment of that step's time.
    pub signature: Spanned<Checks>,
    /// A cell that does not show the bug passes.
    #[serde(default)]
    pub intermittent: bool,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename = "Throughout|checks", deny_unknown_fields)]
pub struct Throughout {
    pub checks: Checks,
    /// The first step that it covers.
    pub since: check::Since,
    /// The last.
    pub until: check::Since,
}
