//! What the `http` check asks of a Service or an Ingress, and what came of it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::kinds;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct HttpRequest {
    pub target: HttpTarget,
    pub namespace: String,
    pub name: String,
    pub port: Option<u16>,
    pub path: String,
    pub host: Option<String>,
    pub has_tls: bool,
    /// The nodes and groups of nodes that ask. None means every node.
    pub nodes: Vec<String>,
    pub timeout_ms: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum HttpTarget {
    /// With no way given, it is asked as its type says.
    Service(Option<Via>),
    Ingress,
}

/// One of the ways in which a Service is reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Via {
    #[serde(alias = "ClusterIP")]
    ClusterIp,
    #[serde(alias = "NodePort")]
    NodePort,
    #[serde(alias = "LoadBalancer")]
    LoadBalancer,
}

impl HttpRequest {
    /// The key of the kind that it asks.
    pub fn kind(&self) -> &'static str {
        match self.target {
            HttpTarget::Service(_) => kinds::SERVICE,
            HttpTarget::Ingress => kinds::INGRESS,
        }
    }

    pub fn title(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }
}

impl fmt::Display for HttpRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {} {}", if self.target == HttpTarget::Ingress { "Ingress" } else { "Service" }, self.title())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum HttpResult {
    /// The cluster offers no address to ask, for this reason.
    NoAddress(String),
    /// hopcheck could not or would not ask, for this reason.
    Unasked(String),
    Asked(Vec<HttpExchange>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HttpExchange {
    /// The node that asked.
    pub node: String,
    /// `IP:PORT`.
    pub address: String,
    pub reply: HttpReply,
}

/// What node/ask_http.py says of one address.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum HttpReply {
    /// The node ran no command.
    Unasked,
    Failed(String),
    Answered {
        status: u16,
        body: String,
        /// The body is longer than what was kept of it.
        is_cut: bool,
    },
}

impl HttpResult {
    pub(super) fn exchanges_mut(&mut self) -> &mut [HttpExchange] {
        if let Self::Asked(exchanges) = self { exchanges } else { &mut [] }
    }

    pub fn bodies(&self) -> impl Iterator<Item = &str> {
        let exchanges = if let Self::Asked(exchanges) = self { exchanges.as_slice() } else { &[] };
        exchanges.iter().filter_map(|exchange| match &exchange.reply {
            HttpReply::Answered { body, .. } => Some(body.as_str()),
            HttpReply::Unasked | HttpReply::Failed(_) => None,
        })
    }
}
