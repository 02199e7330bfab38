//! One cell's cluster, in two parts. Every cluster has a [`Session`] with its API. One that hopcheck made also has
//! [`Nodes`], which use that session.

pub mod kubeconfig;
mod namespace;
mod nodes;
mod session;

pub use namespace::OwnNamespace;
pub use nodes::{Fault, FaultKind, KUBECONFIG, KeptNodes, NodeSupplies, Nodes, PYTHON_IMAGE, save};
pub use session::{HostAccess, Machines, Session};

use std::time::Duration;

/// The pause between two questions to the API, in a wait that no watch can end.
pub const POLL: Duration = Duration::from_millis(150);
