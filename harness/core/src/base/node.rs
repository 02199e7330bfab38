//! A node's role, and its SELinux mode.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    #[default]
    Server,
    Agent,
}

impl Role {
    /// Whether a node of this role runs an API server, and so has the admin's kubeconfig.
    pub fn serves_api(self) -> bool {
        self == Self::Server
    }

    /// Whether a node of this role holds a copy of the datastore.
    pub fn holds_data(self) -> bool {
        self == Self::Server
    }

    /// Whether `name` is a group that holds nodes of this role.
    pub fn is_in_group(self, name: &str) -> bool {
        matches!((name, self), ("all", _) | ("servers", Self::Server) | ("agents", Self::Agent))
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Server { "server" } else { "agent" })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Selinux {
    #[serde(alias = "true")]
    Enforcing,
    Permissive,
    /// Nothing is enforced, pods get no labels, and no denial is recorded.
    #[serde(alias = "false")]
    Off,
}

impl fmt::Display for Selinux {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}
