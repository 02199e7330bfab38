//! `ps`, `shell`, `kubeconfig` and `down`: clusters that were kept.

use std::io::IsTerminal;
use std::os::unix::process::CommandExt;

use anyhow::{Context, Result};
use hopcheck_core::yaml::{Invalid, Problem};
use indexmap::IndexMap;
use tokio::net::TcpListener;

use super::hosts::HostsFlag;
use super::{Exit, print};
use crate::api::PORT;
use crate::cluster::kubeconfig;
use crate::machine::Node;
use crate::provider::{Backends, ExistingCluster};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the clusters on this Docker engine, and this user's clusters of VMs and over SSH
    Ps {
        #[command(flatten)]
        hosts: HostsFlag,
    },
    /// Open a shell on a node, or run a command there. On servers, kubectl works
    Shell {
        /// A cluster's id from `ps` [default: the only one]
        cluster: Option<String>,
        /// [default: the first server]
        #[arg(long, env = "HOPCHECK_NODE")]
        node: Option<String>,
        #[arg(last = true)]
        command: Vec<String>,
        #[command(flatten)]
        hosts: HostsFlag,
    },
    /// Print a cluster's admin kubeconfig
    Kubeconfig {
        /// A cluster's id from `ps` [default: the only one]
        cluster: Option<String>,
        /// Serve the API on a loopback port until interrupted, for hosts with no route to containers [default: for VMs]
        #[arg(long, env = "HOPCHECK_FORWARD", value_parser = clap::builder::FalseyValueParser::new())]
        forward: bool,
        #[command(flatten)]
        hosts: HostsFlag,
    },
    /// Remove clusters
    Down {
        /// Ids from `ps` [default: the only one]
        clusters: Vec<String>,
        /// Every cluster that `ps` lists, also those of runs that are still going
        #[arg(long, conflicts_with = "clusters")]
        all: bool,
        #[command(flatten)]
        hosts: HostsFlag,
    },
}

struct Clusters(IndexMap<String, ExistingCluster>);

/// Finds the nodes of the cluster with this id.
pub(super) async fn nodes_of(id: &str, backends: &Backends) -> Result<Vec<Node>> {
    Ok(Clusters::list(backends).await?.find(Some(id))?.nodes.clone())
}

impl Clusters {
    async fn list(backends: &Backends) -> Result<Self> {
        let existing = backends.clusters().await?;
        Ok(Self(existing.into_iter().map(|cluster| (cluster.owner.cluster.clone(), cluster)).collect()))
    }

    fn find(&self, id: Option<&str>) -> Result<&ExistingCluster, Invalid> {
        let ids = || self.0.keys().map(String::as_str);
        match id {
            _ if self.0.is_empty() => Err(Invalid("there is no cluster; start one with `hopcheck up`".into())),
            Some(id) => self.0.get(id).ok_or_else(|| Problem::unknown("cluster", id, ids()).into()),
            None if self.0.len() == 1 => Ok(&self.0[0]),
            None => Err(Invalid(format!(
                "there are several clusters; name one of: {}",
                ids().collect::<Vec<_>>().join(", ")
            ))),
        }
    }
}

impl Command {
    pub(super) async fn execute(self) -> Result<Exit> {
        super::ending::reap().await;
        let (Self::Ps { hosts }
        | Self::Shell { hosts, .. }
        | Self::Kubeconfig { hosts, .. }
        | Self::Down { hosts, .. }) = &self;
        let backends = hosts.backends()?;
        let clusters = Clusters::list(&backends).await?;
        match self {
            Self::Ps { .. } => {
                for (id, cluster) in &clusters.0 {
                    let names: Vec<_> = cluster.nodes.iter().map(|node| node.name.as_str()).collect();
                    print(&format!("{id}  {}  {}  {}", cluster.owner.cell, names.join(","), cluster.status));
                }
            }
            Self::Shell { cluster, node, command, .. } => {
                let cluster = clusters.find(cluster.as_deref())?;
                let has_terminal = std::io::stdin().is_terminal() && std::io::stdout().is_terminal();
                let node = node_of(cluster, node.as_deref())?;
                let backend = backends.get(cluster.provider);
                // docker and ssh know how to hand a terminal over, so this process becomes one of them.
                let mut program = backend.shell(&cluster.owner.cluster, &node.name, &command, has_terminal)?;
                let error = program.exec();
                return Err(error)
                    .with_context(|| format!("`shell` needs {} on PATH", program.get_program().display()));
            }
            Self::Kubeconfig { cluster, forward, .. } => {
                let cluster = clusters.find(cluster.as_deref())?;
                let server = node_of(cluster, None)?;
                print_kubeconfig(server, forward || !server.is_container || cluster.provider.has_pool()).await?
            }
            Self::Down { clusters: named, all, .. } => {
                let chosen = match (all, named.is_empty()) {
                    (true, _) => clusters.0.values().collect(),
                    (_, true) => vec![clusters.find(None)?],
                    _ => named.iter().map(|id| clusters.find(Some(id))).collect::<Result<_, _>>()?,
                };
                for cluster in chosen {
                    backends.get(cluster.provider).destroy(&cluster.owner.cluster).await?;
                    crate::run::Kept::forget(&cluster.owner.cluster);
                    print(&format!("removed {}", cluster.owner.cluster));
                }
            }
        }
        Ok(Exit::Success)
    }
}

/// Returns the first server, unless another node is named.
fn node_of<'a>(cluster: &'a ExistingCluster, name: Option<&str>) -> Result<&'a Node, Invalid> {
    let node = cluster.nodes.iter().find(|node| name.is_none_or(|name| name == node.name));
    let names = cluster.nodes.iter().map(|node| node.name.as_str());
    node.ok_or_else(|| Problem::unknown("node", name.unwrap_or("server-1"), names).into())
}

async fn print_kubeconfig(node: &Node, forward: bool) -> Result<()> {
    let listener = if forward { Some(kubeconfig::listen().await?) } else { None };
    let address = listener.as_ref().map_or(Ok((node.address, PORT).into()), TcpListener::local_addr)?;
    print(hopcheck_core::yaml::to_yaml(&kubeconfig::for_host(node, address).await?)?.trim_end());
    let Some(listener) = listener else { return Ok(()) };
    eprintln!("serving the API at {address} until interrupted");
    Err(kubeconfig::forward(listener, || vec![node.clone()]).await)
}
