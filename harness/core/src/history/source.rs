//! The sources that checks read.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Access, Probe, Subject, Target};
use crate::base::object::Object;

/// A kind as typed: `Deployment`, `deploy` or `plans.upgrade.cattle.io`, perhaps with an API version.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct KindName {
    pub kind: String,
    pub api_version: Option<String>,
}

impl KindName {
    pub fn new(kind: &str, api_version: Option<&str>) -> Self {
        Self { kind: kind.to_owned(), api_version: api_version.map(str::to_owned) }
    }

    pub fn of(object: &Value) -> Self {
        Self::new(object.text("/kind"), Some(object.text("/apiVersion")))
    }

    /// What the history files its objects under.
    pub fn key(&self) -> String {
        let kind = self.kind.to_lowercase();
        self.api_version.as_ref().map_or(kind.clone(), |version| format!("{kind} {version}"))
    }

    /// In kubectl's words, which people search for.
    pub fn not_served(&self) -> String {
        match &self.api_version {
            Some(version) => format!("no matches for kind \"{}\" in version \"{version}\"", self.kind),
            None => format!("no matches for kind \"{}\"", self.kind),
        }
    }
}

/// Something that a check reads.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    Kind(KindName),
    /// Every node's logs, unit states and denials.
    Nodes,
    Components,
    Access(Access),
    /// The fields that a kind can have.
    Schema(KindName),
    Examine(Subject),
    /// What each server's etcd member says of itself.
    Etcd,
    Http(std::sync::Arc<super::HttpRequest>),
    Canary,
    /// What `healthy` tries out besides the canary.
    Health,
    Probe(Probe),
    Writes,
}

impl Source {
    pub fn kind(key: &str) -> Self {
        Self::Kind(KindName::new(key, None))
    }

    /// The source in one spelling, since `Pod` and `pod` are watched as one.
    pub(super) fn key(&self) -> Self {
        match self {
            Self::Kind(kind) => Self::Kind(KindName::new(&kind.key(), None)),
            other => other.clone(),
        }
    }

    /// Whether it changes in the history only when it is asked for again.
    pub fn is_polled(&self) -> bool {
        !matches!(self, Self::Kind(_) | Self::Nodes)
    }

    /// Whether it shows only the moments at which it was asked, so that a time with no answer is lost for good.
    pub fn is_sampled(&self) -> bool {
        self.is_polled() && !self.must_run() && !matches!(self, Self::Schema(_))
    }

    /// Whether it knows only of the time in which it was kept running.
    pub fn must_run(&self) -> bool {
        matches!(self, Self::Probe(_) | Self::Writes)
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Kind(kind) => write!(f, "the objects of the kind `{}`", kind.key()),
            Self::Nodes => f.write_str("the logs and units of the nodes"),
            Self::Components => f.write_str("the versions of the running components"),
            Self::Access(Access { who, verb, resource, .. }) => write!(f, "whether {who} may {verb} {resource}"),
            Self::Schema(kind) => write!(f, "the schema of the kind `{}`", kind.key()),
            Self::Examine(Subject::File(path)) => write!(f, "the file {path}"),
            Self::Examine(Subject::Text(path)) => write!(f, "the content of {path}"),
            Self::Http(request) => write!(f, "the answers of {request} to this request for {}", request.path),
            Self::Etcd => f.write_str("the status of etcd"),
            Self::Examine(Subject::Process(name)) => write!(f, "the processes of {name}"),
            Self::Canary => f.write_str("a new pod on each node (the canary)"),
            Self::Health => f.write_str("a trial of DNS, Services, controllers and webhooks"),
            Self::Probe(probe) => {
                let asked = match &probe.target {
                    Target::Api => String::new(),
                    Target::Dns(name) => format!(" for {name}"),
                    Target::Service { port, path, .. } => {
                        let port = port.map_or("its first port".into(), |port| format!("port {port}"));
                        format!(" on {port}, {},", path.as_ref().map_or("by TCP".into(), |path| format!("for {path}")))
                    }
                };
                write!(f, "a probe of {}{asked} with a timeout of {}ms", probe.target, probe.timeout_ms)
            }
            Self::Writes => f.write_str("writes to the API"),
        }
    }
}
