//! The checks of `expect` and of a bug's `signature`.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::node_keys::{Avc, File, Process};
use super::probe_keys::{Api, Budget, Canary, Dns, Healthy, Service, Writes};
use crate::base::version::Wanted;
use crate::values::{Absent, Count, Expected, FieldPath, NodeNames, Pattern, Selector, yes};
use crate::yaml::{OneOrMany, Spanned, Written};

pub type WrittenCheck = Spanned<Written<Check>>;
pub type Checks = OneOrMany<WrittenCheck>;

impl WrittenCheck {
    pub fn check(&self) -> &Check {
        &self.value.value
    }

    /// As it was typed, on one line.
    pub fn words(&self) -> &str {
        self.text.strip_prefix('{').and_then(|inner| inner.strip_suffix('}')).unwrap_or(&self.text)
    }
}

/// The name of a step.
pub type Since = Option<Spanned<String>>;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Check {
    Pods(Pods),
    Jobs(Jobs),
    Nodes(Nodes),
    Object(Object),
    Events(Events),
    Logs(Logs),
    Unit(Unit),
    Components(Components),
    Plan(Plan),
    Can(Can),
    Release(Release),
    Webhook(WebhookCalls),
    Avc(Avc),
    File(File),
    Process(Process),
    Api(Api),
    Service(Service),
    Dns(Dns),
    Writes(Writes),
    Canary(Canary),
    Healthy(Healthy),
    /// In a bug's signature: text of the failing step's own error.
    Error(Pattern),
}

/// The keys that choose objects, whatever their kind.
#[derive(Clone, Copy)]
pub struct Selection<'a> {
    pub name: Option<&'a str>,
    pub selector: Option<&'a Selector>,
    pub namespace: Option<&'a str>,
    pub nodes: &'a [Spanned<String>],
    pub count: Option<Count>,
    pub matching: Match,
}

/// Declares a check with the selecting keys. Flattening would lose the places of errors.
macro_rules! selecting {
    ($(#[$doc:meta])* $name:ident { $($own:tt)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields, rename_all = "kebab-case")]
        pub struct $name {
            pub name: Option<String>,
            pub selector: Option<Selector>,
            /// `default` unless given; `'*'` for all.
            pub namespace: Option<String>,
            #[serde(default)]
            pub nodes: NodeNames,
            /// How many are selected. Without it, at least one must be.
            pub count: Option<Count>,
            #[serde(default, rename = "match")]
            pub matching: Match,
            $($own)*
        }

        impl $name {
            pub fn selection(&self) -> Selection<'_> {
                Selection {
                    name: self.name.as_deref(),
                    selector: self.selector.as_ref(),
                    namespace: self.namespace.as_deref(),
                    nodes: &self.nodes,
                    count: self.count,
                    matching: self.matching,
                }
            }
        }
    };
}

/// How many of the selected objects the other keys must describe.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Match {
    #[default]
    All,
    Any,
    None,
}

selecting!(Pods {
    pub state: Option<PodState>,
    /// Why a container waits, init containers included: its reason or message.
    pub waiting: Option<Pattern>,
    /// Restarts of all containers together.
    pub restarts: Option<Count>,
    /// The image of any container.
    pub image: Option<Pattern>,
    /// The same pods must be selected as at the end of the step `since`, and be the same in these.
    #[serde(default)]
    pub unchanged: OneOrMany<PodTrait>,
    pub since: Since,
});

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum PodTrait {
    Uid,
    Restarts,
    /// The ids of its containers.
    Containers,
    Image,
    Node,
    Ip,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum PodState {
    Ready,
    NotReady,
    Pending,
    Running,
    Succeeded,
    Failed,
}

selecting!(Jobs {
    pub state: Option<JobState>,
    /// How many of its pods failed.
    pub failures: Option<Count>,
});

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum JobState {
    Complete,
    Failed,
    /// Neither complete nor failed.
    Active,
}

selecting!(Nodes {
    pub state: Option<NodeState>,
    /// The version that the kubelet reports.
    #[schemars(with = "Option<String>")]
    pub version: Option<Spanned<Wanted>>,
    pub schedulable: Option<bool>,
});

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum NodeState {
    Ready,
    NotReady,
}

selecting!(Object {
    /// As kubectl takes it: `Deployment`, `deploy`, `plans.upgrade.cattle.io`.
    pub kind: String,
    pub api_version: Option<String>,
    /// A condition type whose status is True.
    pub condition: Option<String>,
    #[serde(default)]
    pub fields: IndexMap<FieldPath, Expected>,
    /// The same objects must be selected as at the end of the step `since`, and be the same in these fields.
    #[serde(default)]
    pub unchanged: OneOrMany<FieldPath>,
    pub since: Since,
});

selecting!(
    /// Plans of system-upgrade-controller. The namespace is `system-upgrade` unless given.
    Plan {
        pub state: Option<PlanState>,
        /// The version that the Plan resolved to.
        #[schemars(with = "Option<String>")]
        pub version: Option<Spanned<Wanted>>,
    }
);

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum PlanState {
    /// The controller has not taken it up, or it selects no node.
    Idle,
    Applying,
    /// It selects nodes, and each is done and schedulable.
    Complete,
}

/// An event that must exist, or be `absent`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Events {
    /// The kind of the object that it is about.
    pub kind: Option<String>,
    /// The name of that object.
    pub name: Option<String>,
    /// The labels of that object.
    pub selector: Option<Selector>,
    pub namespace: Option<String>,
    /// The nodes that reported it.
    #[serde(default)]
    pub nodes: NodeNames,
    #[serde(rename = "type")]
    pub severity: Option<EventType>,
    pub reason: Option<Pattern>,
    pub message: Option<Pattern>,
    pub absent: Option<Absent>,
    pub count: Option<Count>,
    pub since: Since,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum EventType {
    Normal,
    Warning,
}

/// A line that must exist, or be `absent`, in the log of a `unit` or of pods.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Logs {
    pub unit: Option<String>,
    /// A pod's name. Deleted pods and earlier runs of a container count.
    pub name: Option<String>,
    pub selector: Option<Selector>,
    pub namespace: Option<String>,
    pub container: Option<String>,
    #[serde(default)]
    pub nodes: NodeNames,
    pub message: Option<Pattern>,
    pub absent: Option<Absent>,
    pub count: Option<Count>,
    pub since: Since,
}

/// A systemd unit, on the nodes that have it.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Unit {
    /// Every unit of the distro, if omitted.
    pub name: Option<String>,
    #[serde(default)]
    pub nodes: NodeNames,
    #[serde(default, rename = "match")]
    pub matching: Match,
    pub state: Option<UnitState>,
    /// How often systemd started it again after it ended by itself.
    pub restarts: Option<Count>,
    pub since: Since,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum UnitState {
    /// Running, and not in a crash loop.
    Active,
    Inactive,
    Failed,
    CrashLoop,
}

/// The version that each running component reports of itself.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Components {
    /// One component, such as `kube-apiserver`; all, if omitted.
    pub name: Option<String>,
    #[serde(default)]
    pub nodes: NodeNames,
    #[schemars(with = "String")]
    pub version: Spanned<Wanted>,
}

/// Whether a service account may do something.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Can {
    /// `NAMESPACE/NAME`, or a name in `namespace`.
    pub service_account: String,
    pub verb: OneOrMany<String>,
    /// Such as `secrets`, `jobs.batch` or `pods/eviction`.
    pub resource: String,
    /// The name of one object.
    pub name: Option<String>,
    /// Where it acts: the account's own namespace unless given; `'*'` for all.
    pub namespace: Option<String>,
    #[serde(default = "yes")]
    pub allowed: bool,
}

/// The newest revision of a Helm release.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Release {
    pub name: Option<String>,
    pub namespace: Option<String>,
    pub count: Option<Count>,
    #[serde(default, rename = "match")]
    pub matching: Match,
    pub state: Option<ReleaseState>,
    pub revision: Option<Count>,
    /// The chart's version.
    pub version: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ReleaseState {
    Deployed,
    Failed,
    /// Any of the three below.
    Pending,
    PendingInstall,
    PendingUpgrade,
    PendingRollback,
}

/// The calls that a `webhook` step's server has received.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WebhookCalls {
    pub name: Spanned<String>,
    /// At least one, unless given.
    pub calls: Option<Count>,
    pub operation: Option<crate::values::Operation>,
    /// Such as `namespaces`.
    pub resource: Option<String>,
    pub since: Since,
}

impl Check {
    /// The checks that need no keys, and so may be written as one word.
    pub const WORDS: [&str; 3] = ["healthy", "canary", "writes"];

    pub fn budget(&self) -> Option<Budget<'_>> {
        match self {
            Self::Api(check) => Some(check.budget()),
            Self::Service(check) => Some(check.budget()),
            Self::Dns(check) => Some(check.budget()),
            _ => None,
        }
    }

    /// Whether it compares with the end of the step `since`.
    pub fn has_unchanged(&self) -> bool {
        match self {
            Self::Pods(check) => !check.unchanged.is_empty(),
            Self::Object(check) => !check.unchanged.is_empty(),
            Self::File(check) => !check.unchanged.is_empty(),
            _ => false,
        }
    }

    pub fn since(&self) -> Option<&Spanned<String>> {
        match self {
            Self::Pods(Pods { since, .. })
            | Self::Object(Object { since, .. })
            | Self::Writes(Writes { since })
            | Self::Events(Events { since, .. })
            | Self::Logs(Logs { since, .. })
            | Self::Unit(Unit { since, .. })
            | Self::Avc(Avc { since, .. })
            | Self::File(File { since, .. })
            | Self::Webhook(WebhookCalls { since, .. }) => since.as_ref(),
            _ => self.budget()?.since.as_ref(),
        }
    }

    pub fn nodes(&self) -> &[Spanned<String>] {
        match self {
            Self::Pods(Pods { nodes, .. })
            | Self::Jobs(Jobs { nodes, .. })
            | Self::Nodes(Nodes { nodes, .. })
            | Self::Object(Object { nodes, .. })
            | Self::Plan(Plan { nodes, .. })
            | Self::Events(Events { nodes, .. })
            | Self::Logs(Logs { nodes, .. })
            | Self::Unit(Unit { nodes, .. })
            | Self::Avc(Avc { nodes, .. })
            | Self::File(File { nodes, .. })
            | Self::Process(Process { nodes, .. })
            | Self::Components(Components { nodes, .. }) => nodes,
            _ => self.budget().map_or(&[], |budget| budget.nodes),
        }
    }

    pub fn version(&self) -> Option<&Spanned<Wanted>> {
        match self {
            Self::Nodes(Nodes { version, .. }) | Self::Plan(Plan { version, .. }) => version.as_ref(),
            Self::Components(components) => Some(&components.version),
            _ => None,
        }
    }

    /// Whether it needs something to be there, and so cannot hold of a cluster where nothing happened.
    pub fn is_positive(&self) -> bool {
        let needs_one = |count: Option<Count>| !count.is_some_and(|count| count.holds(0));
        let selects = |selection: Selection<'_>| {
            selection.matching != Match::None && !selection.count.is_some_and(Count::names_zero)
        };
        match self {
            Self::Pods(check) => selects(check.selection()),
            Self::Jobs(check) => selects(check.selection()),
            Self::Nodes(check) => selects(check.selection()),
            Self::Object(check) => selects(check.selection()),
            Self::Plan(check) => selects(check.selection()),
            Self::Events(Events { absent, count, .. }) | Self::Logs(Logs { absent, count, .. }) => {
                matches!(absent, None | Some(Absent::Flag(false))) && needs_one(*count)
            }
            Self::Webhook(check) => needs_one(check.calls),
            Self::Release(check) => check.matching != Match::None && needs_one(check.count),
            Self::Unit(check) => check.matching != Match::None,
            Self::Api(_) | Self::Service(_) | Self::Dns(_) => {
                self.budget().is_some_and(|budget| budget.least.is_some())
            }
            Self::Writes(_) | Self::Canary(_) | Self::Healthy(_) => false,
            Self::Avc(check) => !check.absent && needs_one(check.count),
            Self::File(check) => check.exists && check.unchanged.is_empty(),
            Self::Components(_) | Self::Can(_) | Self::Process(_) | Self::Error(_) => true,
        }
    }
}
