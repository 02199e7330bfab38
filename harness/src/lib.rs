//! hopcheck provisions a real Kubernetes cluster, upgrades it, records all that happens, and says
//! whether the upgrade was sound and, if not, why. Its interface is the command line, and
//! [`tests`], which makes each cell of some scenarios a test.

mod api;
mod artifact;
mod audit;
mod bisect;
mod chart;
mod check;
mod cli;
mod cluster;
mod diagnosis;
mod distro;
mod doctor;
mod environment;
mod files;
mod helper;
mod history;
mod manifest;
mod object;
mod pace;
mod pki;
mod provider;
mod recorder;
mod report;
mod run;
mod scenario;
mod step;
mod text;
mod version;
mod wait;
mod yaml;

pub use cli::{main, tests};

/// Property tests try the same cases every time.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, cases: 400, ..Default::default() }
}
