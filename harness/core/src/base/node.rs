//! A node's role, and its SELinux mode.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// A server that runs etcd and no API server.
    Etcd,
    #[default]
    Server,
    /// A server that runs the control plane and no etcd.
    ControlPlane,
    Agent,
}

impl Role {
    /// Whether a node of this role is a server of any kind.
    pub fn is_server(self) -> bool {
        self != Self::Agent
    }

    /// Whether a node of this role runs an API server, and so has the admin's kubeconfig.
    pub fn serves_api(self) -> bool {
        matches!(self, Self::Server | Self::ControlPlane)
    }

    /// Whether a node of this role holds a copy of the datastore.
    pub fn holds_data(self) -> bool {
        matches!(self, Self::Server | Self::Etcd)
    }

    /// Sorts roles in the order of an upgrade: the datastore, then the rest of the control plane, then the agents.
    pub fn upgrade_order(self) -> impl Ord {
        (!self.holds_data(), !self.is_server())
    }

    /// Whether `name` is a group that holds nodes of this role.
    pub fn is_in_group(self, name: &str) -> bool {
        name == "all" || name == if self.is_server() { "servers" } else { "agents" }
    }
}

/// The word that the names of this role's nodes start with.
impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.is_server() { "server" } else { "agent" })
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
