//! The lines of history.jsonl.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Acted, Command, Connections, FailedStep, Failure, Header, Lines, PhaseKind, Probe, Shape, Source, Span, Stop,
    Upload,
};
use crate::audit::Denial;
use crate::base::version::Version;
use crate::base::{Role, Selinux, Verdict};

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
    /// The first line of a history.
    Header(Arc<Header>),
    PhaseStarted {
        kind: PhaseKind,
        title: String,
    },
    PhaseEnded {
        ok: bool,
    },
    Warning(String),
    /// hopcheck ran this on a node or in a pod.
    Command(Arc<Command>),
    /// hopcheck put these files on a node.
    Upload(Arc<Upload>),
    /// The scenario's file, and the files that it names.
    Inputs(Arc<[super::Input]>),
    /// The API took a change that a step asked for, such as `applied Deployment default/web`.
    Changed(String),
    /// One hop of an `upgrade` is over, and the same step goes on to the next.
    NextHop {},
    Checked(Arc<super::Checked>),
    /// The history holds all that these sources had at the time `asked`, or says that it could not see them.
    CaughtUp {
        sources: Vec<Source>,
        asked: f64,
    },
    /// The judge looked at the history up to here. Deadlines pass only at ticks, so that a replay decides alike.
    Tick {},
    /// The step's action is over. Its checks are judged at the next tick.
    StepActed(Arc<Acted>),
    /// What was asked of the cluster because the step has failed.
    Inquiry(Arc<super::Inquiry>),
    Failed(Arc<FailedStep>),
    /// The verdict of the steps.
    Concluded {
        verdict: Verdict,
        message: Option<String>,
    },
    /// The cell is over. `stop` is what ended it from outside its steps, and overrules their verdict.
    Ended {
        stop: Option<Arc<Stop>>,
        interrupted: bool,
        /// How many entries came before it, by which a reader can tell that some are lost.
        #[serde(default)]
        entries: usize,
    },
    /// What a channel, a commit or a build stood for in this run.
    Resolved {
        wanted: String,
        version: Version,
        /// The SHA-256 of a build's file, which tells it from other builds that report the same version.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        digest: Option<String>,
    },
    /// What a reference such as `saved.NAME` stands for from here on.
    Bound {
        reference: String,
        text: String,
        /// No part of the text is stored.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        is_secret: bool,
    },
    StepStarted {
        number: usize,
        name: Option<String>,
    },
    StepEnded {
        number: usize,
        /// What went wrong, whether or not the scenario allows it.
        error: Option<String>,
        /// The same in its parts, if it was a failure. Format 1 lacks it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        failure: Option<Arc<Failure>>,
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
    /// They can again, from where they broke off.
    NodeFound {
        node: String,
    },
    /// The mode that the node is meant to be in from here on.
    Selinux {
        node: String,
        mode: Selinux,
    },
    Audit {
        node: String,
        sight: AuditSight,
    },
    Denial(Arc<NodeDenial>),
    /// What a node has of a file or a program. `found` is null when it could not be asked.
    Examined {
        node: String,
        subject: Subject,
        found: Option<Vec<Facts>>,
    },
    Etcd {
        node: String,
        answer: super::EtcdAnswer,
    },
    Http {
        request: Arc<super::HttpRequest>,
        result: Arc<super::HttpResult>,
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
    Lines(Arc<Lines>),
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
    /// Each running component, and the version that it reports. `running` is null when the node could not be asked.
    Components {
        node: String,
        running: Option<Vec<(String, String)>>,
    },
    /// The version that the node's kubelet is meant to report from here on.
    Installed {
        node: String,
        version: Version,
        /// The programs that must run on the node, where its units do not tell.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        programs: Vec<String>,
    },
    /// `what` begins, or with `undone` is over. `is_outage` says that the whole node is away.
    Fault {
        node: String,
        what: String,
        is_outage: bool,
        undone: bool,
    },
    /// What a probe saw from one node.
    Probed {
        probe: Probe,
        node: String,
        connections: Connections,
        span: Span,
    },
    /// The probe has run since `from`, and all that it saw up to `to` is in the history.
    Measured {
        probe: Probe,
        from: f64,
        to: f64,
    },
    /// A server acknowledged this one of hopcheck's writes.
    Written {
        number: u64,
        server: String,
    },
    /// The acknowledged writes that some server lacks; null when no server could be asked.
    WritesLost(Option<Vec<u64>>),
    /// Only histories of format 1 have it, and no report reads it.
    Canary {
        node: String,
        canary: Canary,
    },
    Checkup(Arc<super::Checkup>),
    External(Arc<super::External>),
    Access {
        question: Access,
        #[serde(flatten)]
        answer: Authorization,
    },
    /// The fields that the API's schema gives a kind.
    Schema {
        kind: String,
        shape: Arc<Shape>,
    },
}

impl Record {
    /// Whether it tells only of hopcheck's own work, and so cannot change the answer of a check.
    pub fn is_bookkeeping(&self) -> bool {
        matches!(
            self,
            Self::Header(_)
                | Self::PhaseStarted { .. }
                | Self::PhaseEnded { .. }
                | Self::Warning(_)
                | Self::Command(_)
                | Self::Upload(_)
                | Self::Inputs(_)
                | Self::Changed(_)
                | Self::NextHop {}
                | Self::Checked(_)
                | Self::CaughtUp { .. }
                | Self::Tick {}
                | Self::StepActed(_)
                | Self::Inquiry(_)
                | Self::Failed(_)
                | Self::Concluded { .. }
                | Self::Ended { .. }
        )
    }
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

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LogSource {
    Unit(String),
    /// `uid` tells the pod from others of its name. Older histories lack it.
    Pod {
        namespace: String,
        name: String,
        container: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        uid: Option<String>,
    },
}

impl std::fmt::Display for LogSource {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Unit(unit) => f.write_str(unit),
            Self::Pod { namespace, name, container, .. } => write!(f, "{namespace}/{name}/{container}"),
        }
    }
}

/// Whose rights are asked about.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Who {
    /// A service account, as `NAMESPACE/NAME`.
    Account(String),
    User {
        name: String,
        groups: Vec<String>,
    },
    /// A node by the name that scenarios have for it, which its hostname may differ from.
    Node(String),
}

impl std::fmt::Display for Who {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Account(account) => f.write_str(account),
            Self::User { name, groups } if groups.is_empty() => write!(f, "the user {name}"),
            Self::User { name, groups } => write!(f, "the user {name} (in {})", groups.join(", ")),
            Self::Node(node) => write!(f, "the node {node}"),
        }
    }
}

/// May this one do that?
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Access {
    #[serde(flatten)]
    pub who: Who,
    pub verb: String,
    pub resource: String,
    pub name: Option<String>,
    /// Empty for all namespaces.
    pub namespace: String,
}

/// The API's answer to an [`Access`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Authorization {
    /// It is null when the API could not be asked.
    pub allowed: Option<bool>,
    /// The resource has no namespaces, so none was asked about.
    #[serde(default)]
    pub is_cluster_wide: bool,
    /// The verb or the resource that the cluster does not know, such as "verb `read`".
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unknown: Option<String>,
    /// Why the authorizer answered so. RBAC gives an empty reason for a refusal, and older histories have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

/// How well a node's audit log is being read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum AuditSight {
    Reading,
    /// Not for now. What is logged meanwhile is read later.
    Blind(String),
    /// Records are gone for good.
    Gap(String),
    /// Enforcement was found switched off, and no step had asked for that.
    Unenforced,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NodeDenial {
    pub node: String,
    /// The number of the step that was running; null before the first.
    pub step: Option<usize>,
    /// The pod that was denied, as `NAMESPACE/NAME`, where its level tells.
    pub pod: Option<String>,
    /// The pod whose level the target has, if that is another.
    pub owner: Option<String>,
    pub denial: Denial,
}

impl NodeDenial {
    pub const PROOF_POD_PREFIX: &str = "hopcheck-selinux-proof-";

    /// hopcheck caused it, to see that denials reach the history.
    pub fn is_proof(&self) -> bool {
        self.pod.as_ref().is_some_and(|pod| pod.contains(Self::PROOF_POD_PREFIX))
    }
}

impl std::fmt::Display for NodeDenial {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}", self.denial)?;
        self.owner.iter().try_for_each(|owner| write!(f, ", which the pod {owner} had"))?;
        write!(f, " (on {}", self.node)?;
        self.pod.iter().try_for_each(|pod| write!(f, ", in the pod {pod}"))?;
        f.write_str(")")
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Subject {
    File(String),
    /// A file with what it holds.
    Text(String),
    Process(String),
}

impl Subject {
    /// The fact that has what a file holds.
    pub const TEXT: &str = "text";
    /// The fact that says why it is missing.
    pub const UNREAD: &str = "unread";
}

/// What node/examine.py says of one file or process.
pub type Facts = BTreeMap<String, String>;

/// How the new pod on a node fares.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Canary {
    Reached,
    Trouble { pod: String, what: String },
    Unseen(String),
}
