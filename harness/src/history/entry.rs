//! The lines of history.jsonl.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::scenario::cluster::Role;
use crate::version::Version;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    /// Seconds since the cell began, on the host's clock.
    pub at: f64,
    #[serde(flatten)]
    pub record: Record,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Record {
    /// What a channel or commit stood for in this run.
    Resolved {
        wanted: String,
        version: Version,
    },
    StepStarted {
        number: usize,
        name: Option<String>,
    },
    StepEnded {
        number: usize,
        error: Option<String>,
    },
    /// `hosts` maps a component to the unit that it runs inside.
    NodeAdded {
        node: String,
        hostname: String,
        role: Role,
        units: Vec<String>,
        hosts: BTreeMap<String, String>,
    },
    NodeRemoved {
        node: String,
    },
    /// The node's logs can no longer be read.
    NodeLost {
        node: String,
        why: String,
    },
    /// How well a kind is being watched from here on.
    Sight {
        kind: String,
        sight: Sight,
    },
    Object {
        kind: String,
        object: Arc<Value>,
    },
    Deleted {
        kind: String,
        object: Arc<Value>,
    },
    LogOpened {
        node: String,
        source: LogSource,
    },
    Line(Arc<Line>),
    Unit {
        node: String,
        unit: String,
        active: String,
        sub: String,
    },
    /// systemd is starting the unit again after it ended by itself.
    UnitRestarted {
        node: String,
        unit: String,
    },
    /// Each running component, and the version that it reports.
    Components {
        node: String,
        running: Vec<(String, String)>,
    },
    /// `allowed` is null when the API could not be asked.
    Access {
        question: Access,
        allowed: Option<bool>,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sight {
    #[default]
    NotYet,
    /// The objects are as listed just now. What changed and changed back since the last entry is unknown.
    Listed,
    /// The watch goes on from where it broke off, and nothing is lost.
    Resumed,
    Blind(String),
    /// The cluster has no such kind.
    Unserved(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Line {
    #[serde(default)]
    pub node: String,
    pub source: LogSource,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LogSource {
    Unit(String),
    Pod { namespace: String, name: String, container: String },
}

impl std::fmt::Display for LogSource {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Unit(unit) => f.write_str(unit),
            Self::Pod { namespace, name, container } => write!(f, "{namespace}/{name}/{container}"),
        }
    }
}

/// May this service account do that?
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Access {
    /// `NAMESPACE/NAME`.
    pub account: String,
    pub verb: String,
    pub resource: String,
    pub name: Option<String>,
    /// Empty for all namespaces.
    pub namespace: String,
}
