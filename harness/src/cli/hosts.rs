//! `--hosts`: the flag that names the user's own machines.

use std::path::PathBuf;

use hopcheck_core::yaml::Invalid;

use crate::provider::ssh::Hosts;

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
}
