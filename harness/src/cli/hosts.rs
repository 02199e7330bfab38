//! `--hosts`: the flag that names the user's own machines.

use std::path::PathBuf;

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
}
