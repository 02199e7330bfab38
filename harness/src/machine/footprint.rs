//! What a cluster changes on a machine by commands, which a provider must know if it is to restore that machine.

use serde::Serialize;

/// Files that are uploaded need no place here: [`Machine::upload`](super::Machine::upload) sees those by itself.
#[derive(Clone, Default, Serialize)]
pub struct Footprint {
    /// Files, and folders with all in them. The last part of a path may hold a `*`.
    pub paths: Vec<String>,
    /// The names of units. One without an ending is a service.
    pub units: Vec<String>,
    pub users: Vec<String>,
    /// The command that runs the distro's own uninstaller, if it has one.
    pub uninstall: Vec<String>,
}

impl Footprint {
    pub fn and(mut self, paths: &[&str], units: &[&str]) -> Self {
        self.paths.extend(paths.iter().map(|path| (*path).to_owned()));
        self.units.extend(units.iter().map(|unit| (*unit).to_owned()));
        self
    }
}

impl std::fmt::Display for Footprint {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        for (what, names) in [("files", &self.paths), ("services", &self.units), ("users", &self.users)] {
            let names = Vec::from_iter(std::collections::BTreeSet::from_iter(names.iter().map(String::as_str)));
            if !names.is_empty() {
                writeln!(f, "  {what}: {}", names.join(" "))?;
            }
        }
        write!(
            f,
            "  also: the files of `put`, missing packages, firewall rules, links, routes, mounts, sysctls, modules \
             and the SELinux mode"
        )
    }
}
