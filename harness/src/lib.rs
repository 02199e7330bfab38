//! hopcheck provisions a real Kubernetes cluster, upgrades it, records all that happens, and says
//! whether the upgrade was sound and, if not, why. Its interface is the command line, and
//! [`tests`], which makes each cell of some scenarios a test.

mod api;
mod cli;
mod cluster;
mod distro;
mod environment;
mod fetch;
mod live;
mod machine;
mod observe;
mod pki;
mod provider;
mod run;
mod step;
mod teardowns;

pub use cli::{main, tests};
