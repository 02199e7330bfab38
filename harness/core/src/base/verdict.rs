//! How a cell came out.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Passed,
    Reproduced,
    Skipped,
    Failed,
    NotReproduced,
    Error,
}

impl Verdict {
    /// Whether someone must look at it.
    pub fn is_bad(self) -> bool {
        self >= Self::Failed
    }

    /// A finding outweighs an error of the harness, as it does in the exit code.
    pub fn gravity(self) -> usize {
        let order = [Self::Skipped, Self::Passed, Self::Reproduced, Self::Error, Self::NotReproduced, Self::Failed];
        order.iter().position(|other| *other == self).unwrap_or_default()
    }
}

impl std::fmt::Display for Verdict {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::Passed => "passed",
            Self::Reproduced => "reproduced",
            Self::Skipped => "skipped",
            Self::Failed => "failed",
            Self::NotReproduced => "not-reproduced",
            Self::Error => "error",
        })
    }
}
