//! The providers that a scenario can name, and what validation must know of each.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ProviderName {
    #[default]
    Docker,
    Vagrant,
    Ssh,
}

impl ProviderName {
    pub const ALL: [Self; 3] = [Self::Docker, Self::Vagrant, Self::Ssh];

    /// Whether its nodes start from a box, which `cluster.box` names.
    pub fn has_boxes(self) -> bool {
        match self {
            Self::Docker | Self::Ssh => false,
            Self::Vagrant => true,
        }
    }

    /// Whether its nodes are machines that exist already, which `--hosts` lists and cells wait for.
    pub fn has_pool(self) -> bool {
        match self {
            Self::Docker | Self::Vagrant => false,
            Self::Ssh => true,
        }
    }
}
