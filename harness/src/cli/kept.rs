//! `ps`, `shell`, `kubeconfig` and `down`: clusters that were kept.

use std::io::IsTerminal;
use std::os::unix::process::CommandExt;
use std::sync::Arc;

use anyhow::{Context, Result};
use indexmap::IndexMap;
use tokio::net::TcpListener;

use super::{Exit, print};
use crate::api::PORT;
use crate::cluster::KUBECONFIG;
use crate::provider::docker::{Engine, KeptNode, attach};
use crate::yaml::{Invalid, Problem, Source};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the clusters on this Docker engine
    Ps,
    /// Open a shell on a node, or run a command there. On servers, kubectl works
    Shell {
        /// A cluster's id from `ps` [default: the only one]
        cluster: Option<String>,
        /// [default: the first server]
        #[arg(long, env = "HOPCHECK_NODE")]
        node: Option<String>,
        #[arg(last = true)]
        command: Vec<String>,
    },
    /// Print a cluster's admin kubeconfig
    Kubeconfig {
        /// A cluster's id from `ps` [default: the only one]
        cluster: Option<String>,
        /// Serve the API on a loopback port until interrupted, for hosts with no route to containers
        #[arg(long, env = "HOPCHECK_FORWARD", value_parser = clap::builder::FalseyValueParser::new())]
        forward: bool,
    },
    /// Remove clusters
    Down {
        /// Ids from `ps` [default: the only one]
        clusters: Vec<String>,
        /// Every cluster on this engine, also those of runs that are still going
        #[arg(long, conflicts_with = "clusters")]
        all: bool,
    },
}

struct Clusters(IndexMap<String, Vec<KeptNode>>);

impl Clusters {
    fn find(&self, id: Option<&str>) -> Result<&[KeptNode], Invalid> {
        let ids = || self.0.keys().map(String::as_str);
        match id {
            _ if self.0.is_empty() => Err(Invalid("there is no cluster; start one with `hopcheck up`".into())),
            Some(id) => self.0.get(id).map(Vec::as_slice).ok_or_else(|| Problem::unknown("cluster", id, ids()).into()),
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
        let engine = Engine::connect().await?;
        let mut clusters = Clusters(IndexMap::new());
        for node in engine.nodes().await? {
            clusters.0.entry(node.cluster.clone()).or_default().push(node);
        }
        match self {
            Self::Ps => {
                for (id, nodes) in &clusters.0 {
                    let names: Vec<_> = nodes.iter().map(|node| node.name.as_str()).collect();
                    print(&format!("{id}  {}  {}  {}", nodes[0].cell, names.join(","), nodes[0].status));
                }
            }
            Self::Shell { cluster, node, command } => {
                shell(clusters.find(cluster.as_deref())?, node.as_deref(), &command)?
            }
            Self::Kubeconfig { cluster, forward } => {
                kubeconfig(engine, &clusters.find(cluster.as_deref())?[0], forward).await?
            }
            Self::Down { clusters: named, all } => {
                let chosen = match (all, named.is_empty()) {
                    (true, _) => clusters.0.values().map(Vec::as_slice).collect(),
                    (_, true) => vec![clusters.find(None)?],
                    _ => named.iter().map(|id| clusters.find(Some(id))).collect::<Result<_, _>>()?,
                };
                for nodes in chosen {
                    engine.destroy(&nodes[0].cluster).await?;
                    print(&format!("removed {}", nodes[0].cluster));
                }
            }
        }
        Ok(Exit::Success)
    }
}

/// Becomes the docker program, which knows how to hand a terminal over.
fn shell(nodes: &[KeptNode], name: Option<&str>, command: &[String]) -> Result<()> {
    let node = nodes.iter().find(|node| name.is_none_or(|name| name == node.name));
    let node = node.ok_or_else(|| {
        Invalid::from(Problem::unknown("node", name.unwrap_or_default(), nodes.iter().map(|node| node.name.as_str())))
    })?;
    let mut docker = std::process::Command::new("docker");
    let has_terminal = std::io::stdin().is_terminal() && std::io::stdout().is_terminal();
    docker
        .args(["exec", if has_terminal { "-it" } else { "-i" }, &node.container])
        .args(command)
        .args(command.is_empty().then_some("bash"));
    Err(docker.exec()).context("`shell` needs the docker program on PATH")
}

async fn kubeconfig(engine: Arc<Engine>, server: &KeptNode, forward: bool) -> Result<()> {
    let node = attach(engine, server);
    let listener = if forward { Some(TcpListener::bind(("127.0.0.1", 0)).await?) } else { None };
    let address = listener.as_ref().map_or(Ok((node.address, PORT).into()), TcpListener::local_addr)?;
    let documents = Source::new(KUBECONFIG, &node.run(&["cat", KUBECONFIG]).await?).documents()?;
    let mut config = documents.first().context("the server's kubeconfig is empty")?.as_typed();
    config["clusters"][0]["cluster"]["server"] = format!("https://{address}").into();
    print(crate::distro::to_yaml(&config)?.trim_end());
    let Some(listener) = listener else { return Ok(()) };
    eprintln!("serving the API at {address} until interrupted");
    loop {
        let (mut client, node) = (listener.accept().await?.0, node.clone());
        tokio::spawn(async move {
            anyhow::Ok(tokio::io::copy_bidirectional(&mut client, &mut node.connect(PORT).await?).await?)
        });
    }
}
