//! Checks: pure functions from a moment of the history to an answer with a reason.
//!
//! Each check has a file with its keys and its [`Checker`], and a line in the `checks!` list below. What several
//! checks share is in `common`.

mod answer;
mod avc;
mod can;
mod canary;
mod common;
pub mod components;
mod context;
#[cfg(test)]
mod edge_tests;
mod error;
mod etcd;
mod events;
#[cfg(test)]
mod facet_tests;
mod facets;
mod file;
mod healthy;
pub mod helm_operations;
mod http;
mod jobs;
#[cfg(test)]
mod key_tests;
mod late;
mod logs;
mod nodes;
mod object;
pub mod packaged;
pub mod plan;
mod pods;
pub mod probes;
mod process;
#[cfg(test)]
mod refusal_tests;
pub mod release;
mod running;
#[cfg(test)]
mod staleness_tests;
#[cfg(test)]
mod tests;
pub mod unit;
mod webhook;
mod writes;

pub use answer::{Answer, Outcome};
pub use canary::canary;
pub use context::Context;
pub use facets::Facets;
pub use healthy::{are_ready_to_watch, defects, recovered};
pub use plan::PlanState;
pub use running::Running;
pub use webhook::WEBHOOK_PREFIX;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::base::version::Wanted;
use crate::history::{Source, State, Statement};
use crate::values::Pattern;
use crate::yaml::{OneOrMany, Spanned, Validation, Written};
use answer::Early;
use facets::Rejudge;

/// All that is particular to one check. The struct of the check's keys implements it.
trait Checker {
    /// What the rest of hopcheck must know of the check. This is called often, so it must not allocate.
    fn facets(&self) -> Facets<'_>;

    /// Refuses keys that contradict each other. The nodes and the step that the facets name are known to exist.
    fn validate(&self, context: &Context<'_>) -> Validation;

    /// What must be observed for `judge` to have an answer.
    fn sources(&self) -> Vec<Source>;

    /// Judges the check at the moment of `state`.
    fn judge(&self, state: &State) -> Early<Answer>;
}

/// Makes the `Check` enum and its dispatch. A doc comment in the list becomes a description in the schema.
macro_rules! checks {
    ($($(#[$doc:meta])* $variant:ident($keys:ty),)*) => {
        #[derive(Clone, Debug, Deserialize, JsonSchema)]
        #[serde(rename_all = "kebab-case")]
        pub enum Check {
            $($(#[$doc])* $variant($keys),)*
        }

        impl Check {
            fn checker(&self) -> &dyn Checker {
                match self {
                    $(Self::$variant(keys) => keys,)*
                }
            }
        }
    };
}

checks! {
    /// Judges the state, restarts and images of pods.
    Pods(pods::Pods),
    /// Judges whether Jobs have completed or failed.
    Jobs(jobs::Jobs),
    /// Judges the readiness and the version of Nodes.
    Nodes(nodes::Nodes),
    /// Judges the conditions and fields of objects of any kind.
    Object(object::Object),
    /// Looks for Kubernetes events.
    Events(events::Events),
    /// Looks for lines in the logs of units or pods.
    Logs(logs::Logs),
    /// Judges the state and restarts of systemd units.
    Unit(unit::Unit),
    /// Asks each running component for its version.
    Components(components::Components),
    /// Judges how far the Plans of system-upgrade-controller have come.
    Plan(plan::Plan),
    /// Asks whether a service account, a user or a node may do something.
    Can(can::Can),
    /// Judges the newest revision of Helm releases.
    Release(release::Release),
    /// Counts the calls that the server of a `webhook` step has received.
    Webhook(webhook::WebhookCalls),
    /// Looks for SELinux denials.
    Avc(avc::Avc),
    /// Judges a file or a folder on nodes.
    File(file::File),
    /// Judges whether nodes run a program, and in which SELinux domain.
    Process(process::Process),
    /// Judges the members, the leader and the alarms of etcd.
    Etcd(etcd::Etcd),
    /// Judges what a Service or an Ingress answers.
    Http(http::Http),
    /// Measures the outages of the Kubernetes API.
    Api(probes::Api),
    /// Measures the outages of a Service.
    Service(probes::Service),
    /// Measures the outages of cluster DNS.
    Dns(probes::Dns),
    /// Judges whether the datastore kept every write that the API acknowledged.
    Writes(writes::Writes),
    /// Starts a new pod on each node, and tries to reach it from all.
    Canary(canary::Canary),
    /// Judges the whole cluster, and tries out its DNS, Services, controllers and webhooks.
    Healthy(healthy::Healthy),
    /// In a bug's signature, matches the failing step's own error.
    Error(Pattern),
}

impl Check {
    /// The checks that the schema offers as one word, with no keys.
    pub const KEYLESS: [&str; 4] = ["healthy", "canary", "writes", "etcd"];

    pub fn facets(&self) -> Facets<'_> {
        self.checker().facets()
    }

    /// See [`Facets::since`].
    pub fn since(&self) -> Option<&Spanned<String>> {
        self.facets().since
    }

    /// Whether `unchanged` compares with the start of the step [`Self::since`], and not with its end.
    pub fn has_before(&self) -> bool {
        match self {
            Self::Pods(keys) => keys.before.is_some(),
            Self::Object(keys) => keys.before.is_some(),
            Self::File(keys) => keys.before.is_some(),
            _ => false,
        }
    }

    /// Whether the check reads the log of this container of this pod.
    pub fn reads_log_of(&self, pod: &serde_json::Value, container: &str) -> bool {
        matches!(self, Self::Logs(logs) if logs.selects(pod) && logs.selects_container(container))
    }

    /// See [`Facets::version`].
    pub fn version(&self) -> Option<&Spanned<Wanted>> {
        self.facets().version
    }

    /// See [`Facets::has_unchanged`].
    pub fn has_unchanged(&self) -> bool {
        self.facets().has_unchanged
    }
}

/// A check with its position in the scenario file and the text that was typed there.
pub type WrittenCheck = Spanned<Written<Check>>;
pub type Checks = OneOrMany<WrittenCheck>;

/// The name of the step from which a check counts, or with whose end it compares.
pub type Since = Option<Spanned<String>>;

impl WrittenCheck {
    pub fn check(&self) -> &Check {
        &self.value.value
    }

    /// The word that the check starts with, such as `pods`.
    pub fn name(&self) -> &str {
        self.as_written().split(':').next().unwrap_or_default()
    }

    /// The check as it was typed, on one line.
    pub fn as_written(&self) -> &str {
        self.text.strip_prefix('{').and_then(|inner| inner.strip_suffix('}')).unwrap_or(&self.text)
    }
}

/// Judges a check at the moment of `state`. A check of a scenario goes through [`WrittenCheck::judge`].
pub fn judge(check: &Check, state: &State) -> Answer {
    let answer = check.checker().judge(state).unwrap_or_else(|early| early);
    let answer = common::subject::unless_machine_is_unread(answer, state, &check.facets());
    // How many nodes there are is the very question of `nodes`.
    if matches!(check, Check::Nodes(_)) {
        return answer;
    }
    answer.proven_by(|| common::subject::has_nodes(state, check.facets().nodes))
}

/// What a check reads.
pub fn sources(check: &Check) -> Vec<Source> {
    check.checker().sources()
}

/// What these checks read, each source once.
pub fn sources_of<'a>(checks: impl IntoIterator<Item = &'a WrittenCheck>) -> Vec<Source> {
    let mut all: Vec<Source> = Vec::new();
    for source in checks.into_iter().flat_map(|check| sources(check.check())) {
        if !all.contains(&source) {
            all.push(source);
        }
    }
    all
}

/// How a failure tells of a check that did not hold.
pub fn mismatch(check: &WrittenCheck, answer: &Answer) -> Statement {
    Statement::Mismatch { expected: check.as_written().to_owned(), seen: answer.seen.clone() }
}

/// See [`Facets::is_cumulative`].
pub fn is_cumulative(check: &Check) -> bool {
    check.facets().is_cumulative
}
