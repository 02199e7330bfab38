//! The checks that must ask the cluster again and again.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Since;
use crate::history::{Connections, Probe, Target};
use crate::values::{Name, NodeNames, Time};
use crate::yaml::Spanned;

/// The keys that every probe has.
pub struct Budget<'a> {
    pub nodes: &'a [Spanned<String>],
    pub connections: Option<Connections>,
    pub longest: Option<Duration>,
    pub total: Option<Duration>,
    pub least: Option<Duration>,
    pub since: &'a Since,
    pub probe: Probe,
}

/// Declares a check with those keys. Flattening would lose the places of errors.
macro_rules! probing {
    ($(#[$doc:meta])* $name:ident { $($own:tt)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields, rename_all = "kebab-case")]
        pub struct $name {
            #[serde(default)]
            nodes: NodeNames,
            /// The longest that any one outage may last.
            max_outage: Option<Time>,
            /// The longest that all may last together.
            max_total_outage: Option<Time>,
            /// There must be an outage at least this long.
            min_outage: Option<Time>,
            /// Both kinds must be answered, unless one is given.
            connections: Option<Connections>,
            /// How long a request may take: 1s unless given.
            timeout: Option<Time>,
            since: Since,
            $($own)*
        }

        impl $name {
            pub fn budget(&self) -> Budget<'_> {
                let [longest, total, least] = [self.max_outage, self.max_total_outage, self.min_outage].map(|time| time.map(|time| time.0));
                let timeout_ms = self.timeout.map_or(1000, |time| time.0.as_millis() as u64);
                let probe = Probe { target: self.target(), timeout_ms };
                Budget { nodes: &self.nodes, connections: self.connections, longest, total, least, since: &self.since, probe }
            }
        }
    };
}

probing!(
    /// The API as a whole, which is up while any server answers; or each of the servers in `nodes`.
    Api {}
);

probing!(
    /// A Service, as each of the `nodes` reaches it.
    Service {
        name: Name,
        namespace: Option<Name>,
        /// Its first, unless given.
        port: Option<u16>,
        /// `/` unless given. Any status below 500 is an answer.
        path: Option<UrlPath>,
        /// Only connect, and ask nothing.
        #[serde(default)]
        tcp: bool,
    }
);

probing!(
    /// Cluster DNS, as each of the `nodes` reaches it.
    Dns {
        /// A whole name: `kubernetes.default.svc.cluster.local` unless given.
        name: Option<String>,
    }
);

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
struct UrlPath(String);

impl TryFrom<String> for UrlPath {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let is_path = text.starts_with('/') && text.chars().all(|c| c.is_ascii_graphic());
        if is_path { Ok(Self(text)) } else { Err(format!("`{text}` is not a URL's path; write it like /healthz")) }
    }
}

impl Api {
    fn target(&self) -> Target {
        Target::Api
    }
}

impl Service {
    fn target(&self) -> Target {
        Target::Service {
            namespace: self.namespace.as_ref().map_or("default", |name| &name.0).to_owned(),
            name: self.name.0.clone(),
            port: self.port,
            path: (!self.tcp).then(|| self.path.as_ref().map_or("/", |path| &path.0).to_owned()),
        }
    }
}

impl Dns {
    fn target(&self) -> Target {
        Target::Dns(self.name.clone().unwrap_or_else(|| "kubernetes.default.svc.cluster.local".into()))
    }
}

/// No write that the API acknowledged since the step is lost. hopcheck makes the writes, through every server.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Writes {
    pub since: Since,
}

/// A new pod starts on each node, and all of them reach it.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Canary {}

/// What every upgrade should leave.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Healthy {}
