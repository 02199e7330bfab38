//! The providers that a scenario can name, and what validation must know of each.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ProviderName {
    #[default]
    Docker,
    Vagrant,
}

impl ProviderName {
    pub const ALL: [Self; 2] = [Self::Docker, Self::Vagrant];

    /// Whether its nodes start from a box, which `cluster.box` names.
    pub fn has_boxes(self) -> bool {
        match self {
            Self::Docker => false,
            Self::Vagrant => true,
        }
    }
}
