//! `--hosts`: the flag that names the user's own machines.

use std::path::PathBuf;

use hopcheck_core::scenario::Cell;
use hopcheck_core::yaml::Invalid;

use crate::provider::ssh::Hosts;
use crate::provider::{BackendOptions, Backends};

#[derive(Default, clap::Args)]
pub struct HostsFlag {
    /// A YAML or JSON file that lists your own machines, as in docs/machines.md
    #[arg(long, env = "HOPCHECK_HOSTS", value_name = "FILE")]
    pub hosts: Option<PathBuf>,
}

impl HostsFlag {
    pub fn read(&self) -> Result<Option<Hosts>, Invalid> {
        self.hosts.as_deref().map(Hosts::read).transpose()
    }

    /// Returns the backends for a command that has no other flags for them.
    pub fn backends(&self) -> Result<Backends, Invalid> {
        Ok(Backends::new(&BackendOptions { hosts: self.read()?, ..Default::default() }))
    }

    /// Refuses cells that the machines could never run, and prints what the others would change on them.
    pub fn check(&self, cells: &[Cell]) -> Result<(), Invalid> {
        let backends = self.backends()?;
        backends.verify(cells)?;
        let mut told = Vec::new();
        for spec in cells.iter().map(|cell| &cell.scenario.cluster) {
            if !told.contains(&(spec.provider, spec.distro)) {
                told.push((spec.provider, spec.distro));
                let Some(changes) = backends.get(spec.provider).changes(crate::distro::footprint(spec.distro)) else {
                    continue;
                };
                super::print(&format!(
                    "{} changes these on each machine, and they are restored afterwards:\n{changes}",
                    spec.distro
                ));
            }
        }
        Ok(())
    }
}
