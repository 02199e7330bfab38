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
mod named_files;
mod pasted;
mod references;
mod repeated;
mod resolved;
mod schema;
mod search;
mod secrets;
mod shared;
mod slips;
pub mod step;
mod stored;
#[cfg(test)]
mod tests;

mod validate;
mod verb;
mod warnings;
mod watch;

pub use load::{Assignment, Cell, ScenarioFile};
pub use schema::json_schema;
pub use search::find_files;
pub use validate::doubtful_settings;
pub use verb::FAULT_DEADLINE;
pub use warnings::warnings;
pub use watch::WatchSettings;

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
    /// The version of the file's format, which is 1.
    #[serde(rename = "hopcheck")]
    _format: u32,
    /// The scenario's name, which starts the id of each cell.
    pub name: Spanned<String>,
    /// What a pass proves, and what stands in for what. Reports repeat it.
    pub about: Option<String>,
    /// Words by which `--tag` selects the scenario.
    #[serde(default, rename = "tags")]
    _tags: OneOrMany<String>,
    /// Values for `$(vars.NAME)`, which `--set` can override.
    #[serde(default, rename = "vars")]
    _vars: IndexMap<String, Value>,
    /// Axes, each with its values. Each combination is a cell. Default: one cell.
    #[serde(default, rename = "matrix")]
    _matrix: IndexMap<String, Value>,
    /// Further cells, each with a value for every axis.
    #[serde(default, rename = "include")]
    _include: Vec<IndexMap<String, Value>>,
    /// The matrix values of cells to leave out.
    #[serde(default, rename = "exclude")]
    _exclude: Vec<IndexMap<String, Value>>,
    /// The cluster that each cell starts with.
    pub cluster: Spanned<cluster::ClusterSpec>,
    /// What is done to the cluster and what is checked, in order.
    pub steps: Spanned<Vec<Spanned<Step>>>,
    /// Checks that must hold at every moment of all the steps, or of some.
    pub throughout: Option<Spanned<Throughout>>,
    /// The bugs that cells of this scenario must show.
    #[serde(default)]
    pub bug: OneOrMany<Spanned<Bug>>,
    /// The name of the last step that cells share, or `true` for the cluster as it starts. That state is built once,
    /// and cells start from copies.
    #[schemars(with = "Option<Value>")]
    pub checkpoint: Option<Spanned<String>>,
    /// Whether a wait that has become hopeless ends before its deadline.
    #[serde(default = "values::yes")]
    pub early_verdict: bool,
    /// Files of further known causes for diagnosis.
    #[serde(default)]
    pub signatures: OneOrMany<Spanned<String>>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Bug {
    /// Where the bug was reported.
    pub link: Option<String>,
    /// The matrix values of the cells that must show the bug. The others are its controls. Default: all cells.
    pub when: Option<When>,
    /// The name of the step that must fail.
    pub at: Spanned<String>,
    /// Checks that must each hold at some moment of that step's time.
    pub signature: Spanned<Checks>,
    /// Whether a cell that does not show the bug is `passed`, and not `not-reproduced`.
    #[serde(default)]
    pub intermittent: bool,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename = "Throughout|checks", deny_unknown_fields)]
pub struct Throughout {
    /// The checks that must hold.
    pub checks: Checks,
    /// The name of the first step that they cover. Default: the first step.
    pub since: check::Since,
    /// The name of the last step that they cover. Default: the last step.
    pub until: check::Since,
}
