//! What each check saw, whether it held or not.

use serde::{Deserialize, Serialize};

/// The checks that were judged as a step ended, or those of a bug's signature at the end of its time.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Checked {
    /// The step's number.
    pub step: usize,
    pub checks: Vec<Sighting>,
}

/// How one check came out. The check's own words are in the header, where its secrets are removed by their places.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sighting {
    pub list: CheckList,
    /// The check's place in that list, from 0.
    pub index: usize,
    pub standing: Standing,
    pub seen: String,
    /// When the check began to be watched, if it had to hold over time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<f64>,
    /// When it saw this.
    pub at: f64,
}

/// The list of a scenario that a check stands in.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CheckList {
    Expect,
    Throughout,
    /// The `throughout` of the whole scenario.
    Scenario,
    /// The signature of the bug at this place in `bug`.
    Signature(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Standing {
    Held,
    Unmet,
    /// It was never judged, could not see, or was cut short before it was decided.
    Unknown,
}
