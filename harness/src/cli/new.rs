//! `new`: writes a scenario to start from.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use hopcheck_core::base::DistroName;
use hopcheck_core::yaml::Invalid;

use super::Exit;

#[derive(clap::Args)]
pub struct New {
    /// The file to write. Its name becomes the scenario's
    #[arg(default_value = "upgrade.yaml")]
    file: PathBuf,
    #[arg(long, env = "HOPCHECK_DISTRO", default_value = "kubernetes")]
    distro: DistroName,
}

impl New {
    pub(super) fn execute(self) -> Result<Exit> {
        let file = if self.file.extension().is_some() { self.file } else { self.file.with_extension("yaml") };
        let stem = file.file_stem().unwrap_or_default().to_string_lossy();
        let name: String = stem.chars().map(|c| if c.is_alphanumeric() { c } else { '-' }).collect();
        let [from, to] = self.distro.facts().starter_hop;
        let text = include_str!("../../manifests/starter-scenario.yaml")
            .replace("DISTRO", self.distro.as_str())
            .replace("FROM", from)
            .replace("TARGET", to)
            .replace("NAME", &format!("'{name}'"));
        let written = std::fs::File::create_new(&file).and_then(|mut new| new.write_all(text.as_bytes()));
        written.map_err(|error| Invalid(format!("cannot create {}: {error}; choose another name", file.display())))?;
        super::print(&format!("wrote {0}; run it with `hopcheck run {0}`", file.display()));
        Ok(Exit::Success)
    }
}
