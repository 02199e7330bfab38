//! The admin's kubeconfig for programs on the host, and a way to the API where the host has no route to nodes.

use std::net::SocketAddr;

use anyhow::{Context, Result};
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use hopcheck_core::yaml::Source;
use serde_json::Value;
use tokio::net::{TcpListener, TcpStream};

use super::KUBECONFIG;
use crate::api::PORT;
use crate::machine::{Node, script};

/// Returns this server's kubeconfig, for an API that is reached at `address`.
pub async fn for_host(server: &Node, address: SocketAddr) -> Result<Value> {
    let text = server.secret_script(script!("print-file.sh"), &[KUBECONFIG]).await?;
    let documents = Source::new(KUBECONFIG, &text).documents()?;
    let mut config = documents.first().context("the server's kubeconfig is empty")?.as_typed();
    config["clusters"][0]["cluster"]["server"] = format!("https://{address}").into();
    // A node from a checkpoint has another address in its certificate than the one that the host reaches.
    config["clusters"][0]["cluster"]["tls-server-name"] = "localhost".into();
    Ok(config)
}

/// Listens on a free port of the host's loopback.
pub async fn listen() -> Result<TcpListener> {
    TcpListener::bind(("127.0.0.1", 0)).await.context("cannot listen on the host's loopback")
}

/// Carries each connection to the first of the `servers` that takes it, until this is dropped or the listener breaks.
pub async fn forward(listener: TcpListener, servers: impl Fn() -> Vec<Node>) -> anyhow::Error {
    let mut connections = FuturesUnordered::new();
    loop {
        tokio::select! {
            accepted = listener.accept() => match accepted {
                Ok((client, _)) => connections.push(carry(client, servers())),
                Err(error) => return anyhow::Error::from(error).context("cannot serve the API on the host"),
            },
            Some(()) = connections.next() => {}
        }
    }
}

/// Whatever goes wrong, the client sees its connection close, as it would behind a load balancer.
async fn carry(mut client: TcpStream, servers: Vec<Node>) {
    for server in servers {
        if let Ok(mut api) = server.connect(PORT).await {
            let _ = tokio::io::copy_bidirectional(&mut client, &mut api).await;
            return;
        }
    }
}
