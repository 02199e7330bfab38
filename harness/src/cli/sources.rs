//! The flags that say where files and images come from.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use hopcheck_core::base::TimeScale;
use hopcheck_core::scenario::Cell;
use hopcheck_core::yaml::Invalid;

use super::hosts::HostsFlag;
use super::terminal::{REDACTOR, Terminal};
use crate::environment::Environment;
use crate::fetch::{Downloader, Egress, Rewrite, Store};
use crate::provider::{AddressRange, BackendOptions, Backends, PullThroughMirror};

#[derive(clap::Args)]
#[command(next_help_heading = "Sources")]
pub struct Sources {
    /// Release files to use before any others, laid out as in docs/artifacts.md
    #[arg(long, env = "HOPCHECK_ARTIFACTS", value_name = "DIR")]
    artifacts: Option<PathBuf>,
    /// Download nothing, isolate clusters by default, and list all that is missing
    #[arg(long, env = "HOPCHECK_OFFLINE", value_parser = clap::builder::FalseyValueParser::new())]
    offline: bool,
    #[command(flatten)]
    cache: CacheFolder,
    /// Fetch URLs that start with FROM from TO instead
    #[arg(long, env = "HOPCHECK_REWRITE_URL", value_name = "FROM=TO", value_delimiter = ' ')]
    rewrite_url: Vec<Rewrite>,
    /// An HTTP proxy for hopcheck and for open nodes [default: $HTTPS_PROXY]
    #[arg(long, env = "HOPCHECK_PROXY", value_name = "URL", hide_env_values = true)]
    proxy: Option<String>,
    /// Hosts to reach without the proxy, separated by commas [default: $NO_PROXY]
    #[arg(long, env = "HOPCHECK_NO_PROXY", value_name = "HOSTS")]
    no_proxy: Option<String>,
    /// A PEM file of certificate authorities for hopcheck and open nodes to trust
    #[arg(long, env = "HOPCHECK_CA", value_name = "FILE")]
    ca: Option<PathBuf>,
    /// A name server for open nodes [default: the ones that Docker uses]
    #[arg(long, env = "HOPCHECK_DNS", value_name = "ADDRESS", value_delimiter = ',')]
    dns: Vec<std::net::IpAddr>,
    /// Build the node image on this Debian 12 image [default: mmdebstrap, or else Debian's own image]
    #[arg(long, env = "HOPCHECK_NODE_BASE", value_name = "IMAGE")]
    node_base: Option<String>,
    /// A private /14 for the nodes' networks, such as 172.28.0.0/14 [default: 10.213.0.0 to 10.216.255.255]
    #[arg(long, env = "HOPCHECK_ADDRESS_RANGE", value_name = "CIDR")]
    address_range: Option<AddressRange>,
    #[command(flatten)]
    pub hosts: HostsFlag,
}

#[derive(clap::Args)]
pub struct CacheFolder {
    /// Where downloads and checkpoints are kept [default: hopcheck in the user's cache folder]
    #[arg(long, env = "HOPCHECK_CACHE", value_name = "DIR", global = true)]
    cache: Option<PathBuf>,
}

impl CacheFolder {
    pub fn path(&self) -> Result<PathBuf, Invalid> {
        let folder = self.cache.clone().or_else(|| Some(dirs::cache_dir()?.join("hopcheck")));
        folder.ok_or_else(|| Invalid("this user has no cache folder; give one with --cache".into()))
    }
}

/// The part of an environment that comes from these flags alone. A run needs it to start its mirrors.
pub struct Connected {
    pub backends: Backends,
    pub egress: Egress,
    store: Store,
}

impl Connected {
    pub fn into_environment(self, time_scale: Option<TimeScale>, mirrors: Vec<PullThroughMirror>) -> Environment {
        Environment {
            backends: self.backends,
            time_scale,
            allows_local: false,
            store: self.store,
            releases: Default::default(),
            egress: self.egress,
            mirrors,
            console: Arc::new(Terminal::default()),
            redactor: REDACTOR.clone(),
            teardowns: Default::default(),
        }
    }
}

/// Reads a variable that programs take in capitals or in small letters.
fn conventional(name: &str) -> Option<String> {
    [name.to_uppercase(), name.to_owned()]
        .iter()
        .find_map(|name| std::env::var(name).ok())
        .filter(|value| !value.is_empty())
}

impl Sources {
    fn egress(&self) -> Result<Egress, Invalid> {
        let read_ca = |path: &PathBuf| match std::fs::read_to_string(path) {
            Ok(pem) if pem.contains("BEGIN CERTIFICATE") => Ok(pem),
            Ok(_) => Err(Invalid(format!("--ca: {} holds no certificate; give a PEM file", path.display()))),
            Err(error) => Err(Invalid(format!("--ca: cannot read {}: {error}", path.display()))),
        };
        Ok(Egress {
            proxy: self.proxy.clone().or_else(|| conventional("https_proxy")),
            no_proxy: self.no_proxy.clone().or_else(|| conventional("no_proxy")).unwrap_or_default(),
            ca: self.ca.as_ref().map(read_ca).transpose()?,
            dns: self.dns.clone(),
        })
    }

    /// Makes the environment of a command that runs no cell.
    pub async fn environment(&self, cells: &[Cell]) -> Result<Environment> {
        Ok(self.connect(cells, false).await?.into_environment(None, Vec::new()))
    }

    /// Checks the flags and connects to the providers. Those of these cells must answer.
    pub async fn connect(&self, cells: &[Cell], emulate: bool) -> Result<Connected> {
        if let Some(folder) = self.artifacts.as_ref().filter(|folder| !folder.is_dir()) {
            return Err(Invalid(format!("--artifacts: {} is not a folder", folder.display())).into());
        }
        let cache = self.cache.path()?;
        let egress = self.egress()?;
        let downloader = Downloader::new(&egress, self.rewrite_url.clone(), super::terminal::BARS.clone())?;
        let address_range = self.address_range.unwrap_or_default();
        let options =
            BackendOptions { node_base: self.node_base.clone(), emulate, address_range, hosts: self.hosts.read()? };
        let needed: Vec<_> = cells.iter().map(|cell| cell.scenario.cluster.provider).collect();
        let backends = Backends::connect(&options, &needed).await?;
        backends.verify(cells.iter().filter(|cell| crate::run::skip_reason(cell, &backends).is_none()))?;
        let arch = backends.arch_for(cells).await?;
        let store = Store::new(self.artifacts.clone(), &cache, downloader, arch, self.offline);
        Ok(Connected { backends, egress, store })
    }

    /// Returns the arguments that give these sources again.
    pub fn arguments(&self) -> Vec<String> {
        let paths = [
            ("artifacts", &self.artifacts),
            ("cache", &self.cache.cache),
            ("ca", &self.ca),
            ("hosts", &self.hosts.hosts),
        ]
        .map(|(flag, path)| (flag, path.as_ref().map(|path| path.display().to_string())));
        let texts =
            [("proxy", self.proxy.clone()), ("no-proxy", self.no_proxy.clone()), ("node-base", self.node_base.clone())];
        let rewrites = self.rewrite_url.iter().map(|rule| ("rewrite-url", Some(format!("{}={}", rule.from, rule.to))));
        let dns = self.dns.iter().map(|address| ("dns", Some(address.to_string())));
        let given = paths
            .into_iter()
            .chain(texts)
            .chain(rewrites)
            .chain(dns)
            .chain([("address-range", self.address_range.map(|range| range.to_string()))])
            .filter_map(|(flag, value)| Some([format!("--{flag}"), value?]));
        given.flatten().chain(self.offline.then(|| "--offline".into())).collect()
    }
}
