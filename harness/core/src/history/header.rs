//! The first line of a history: its format, and all that is needed to judge it again.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::TimeScale;

/// Format 1 has no header, and holds only observations and the bounds of steps.
///
/// The number rises only when older readers would misjudge a history. A record that they may skip needs no new one.
pub const FORMAT: u32 = 2;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Header {
    pub format: u32,
    /// The version of hopcheck that wrote it.
    pub hopcheck: String,
    pub time_scale: TimeScale,
    /// The name of the step after which `up` stopped. It is empty if `up` ran no step.
    pub last_step: Option<String>,
    /// The scenario that ran.
    #[serde(flatten)]
    pub ran: StoredScenario,
    /// The scenario that the reports beside this history were judged by, if `judge` was given another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub edited: Option<StoredScenario>,
}

/// One cell of a scenario, with every reference replaced and its secrets removed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredScenario {
    pub cell: String,
    pub scenario: Value,
    /// Which scalars of `scenario` were typed in quotes, counted in order. Messages repeat checks as they were typed.
    pub quoted: Vec<usize>,
    pub matrix: IndexMap<String, Value>,
    /// What `--set` gave its vars and axes.
    pub set: Vec<(String, String)>,
    pub division: Division,
    /// Any cell may show its bugs and none must, as under `bisect`.
    pub has_open_bugs: bool,
    /// The text of each file of signatures that it names.
    pub signatures: Vec<String>,
}

/// Which of a cell's steps one cluster runs. The number is how many of the file's steps are before the division.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Division {
    Whole,
    /// The cluster builds a checkpoint.
    Before(usize),
    /// The cluster starts from a checkpoint.
    After(usize),
    /// The cluster was kept by an earlier run.
    Kept(usize),
}
