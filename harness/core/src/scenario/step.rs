//! The `steps` key: each step's verb, and the keys that any step may have.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::When;
use super::verb::StepKeys;
use crate::base::text::clipped;
use crate::base::version::Wanted;
use crate::check::{Checks, WrittenCheck};
use crate::history::marker;
use crate::values::{Document, Pattern};
use crate::yaml::{OneOrMany, Spanned};

pub use super::verb::Action;
pub use super::verb::controller::Controller;
pub use super::verb::delete::{Cascade, Delete};
pub use super::verb::drain::Drain;
pub use super::verb::exec::Exec;
pub use super::verb::helm::Helm;
pub use super::verb::interrupt::Signal;
pub use super::verb::join::Join;
pub use super::verb::kill::Victim;
pub use super::verb::local::Local;
pub use super::verb::partition::Partition;
pub use super::verb::patch::Patch;
pub use super::verb::put::Put;
pub use super::verb::rancher::{CertManager, RANCHER_CHANNELS, Rancher};
pub use super::verb::reboot::Machines;
pub use super::verb::remove::Remove;
pub use super::verb::selinux::SelinuxMode;
pub use super::verb::start::Units;
pub use super::verb::upgrade::{Method, Upgrade};
pub use super::verb::webhook::{Behaviour, FailurePolicy, Webhook, WebhookType};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "StepKeys")]
#[schemars(with = "StepKeys")]
pub struct Step {
    pub name: Option<Spanned<String>>,
    pub action: Action,
    pub within: Option<Duration>,
    pub hold: Option<Duration>,
    pub when: Option<When>,
    pub on_failure: OnFailure,
    pub throughout: Checks,
    pub faults: OneOrMany<Spanned<Step>>,
    pub once: Checks,
    /// What its title says of its action, once `Cell::clean_titles` has taken the secrets out.
    pub(super) clean_detail: Option<String>,
}

/// What a failure of the step means for its cell.
#[derive(Clone, Debug)]
pub enum OnFailure {
    Stop,
    /// The failure counts, and the next step runs.
    Continue,
    MustFail(Pattern),
    MayFail(Pattern),
}

impl TryFrom<StepKeys> for Step {
    type Error = String;

    fn try_from(mut keys: StepKeys) -> Result<Self, String> {
        let mut actions = keys.take_actions().into_iter();
        let action = match (actions.next(), actions.next()) {
            (Some(only), None) => only,
            (Some(a), Some(b)) => {
                return Err(format!("this step has both `{}` and `{}`; start a new step with `-`", a.verb(), b.verb()));
            }
            _ => {
                return Err(format!(
                    "this step has no verb with a value; give it one of: {}",
                    StepKeys::VERBS.join(", ").replace('_', "-")
                ));
            }
        };
        if keys.hold.is_some() && !action.facets().takes_for {
            return Err("`for` belongs to `expect` and to faults that last; use `within` for a deadline".into());
        }
        let on_failure = match (keys.fails, keys.may_fail, keys.go_on) {
            (None, None, false) => OnFailure::Stop,
            (None, None, true) => OnFailure::Continue,
            (Some(text), None, false) => OnFailure::MustFail(text),
            (None, Some(text), false) => OnFailure::MayFail(text),
            _ => return Err("`fails`, `may-fail` and `continue` exclude each other; keep one".into()),
        };

        Ok(Self {
            name: keys.name,
            action,
            within: keys.within.map(|time| time.0),
            hold: keys.hold.map(|time| time.0),
            when: keys.when,
            on_failure,
            throughout: keys.throughout,
            faults: keys.faults,
            once: keys.once,
            clean_detail: None,
        })
    }
}

impl Step {
    /// Every check that the step makes, or waits for.
    pub fn checks(&self) -> impl Iterator<Item = &WrittenCheck> {
        let of_faults = self.faults.iter().flat_map(|fault| fault.once.iter().chain(fault.action.checks()));
        self.action.checks().iter().chain(self.throughout.iter()).chain(of_faults)
    }

    /// Whether the step may change the cluster. Only an `expect` with no faults does not.
    pub fn acts(&self) -> bool {
        self.action.facets().may_change_cluster || !self.faults.is_empty()
    }

    /// How long the step may take in a cluster of this many nodes, before the time scale.
    pub fn deadline(&self, nodes: usize) -> Duration {
        self.within.unwrap_or_else(|| self.action.facets().deadline.for_nodes(nodes))
    }

    /// A few words that tell this step from its neighbours.
    pub fn title(&self) -> String {
        let name = self.name.as_ref().map_or(String::new(), |name| format!("{}: ", name.value));
        let detail = self.clean_detail.clone().unwrap_or_else(|| self.action.title_detail());
        let detail = clipped(&marker::without_digests(&detail), 50);
        format!("{name}{} {detail}", self.action.verb()).trim_end().to_owned()
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.name.as_ref().is_some_and(|own| own.value == name)
    }
}

impl Action {
    /// The nodes and groups of nodes that the action names.
    pub fn nodes(&self) -> &[Spanned<String>] {
        self.facets().nodes
    }

    /// The versions that the action installs.
    pub fn versions(&self) -> &[Spanned<Wanted>] {
        self.facets().versions
    }

    /// The system-upgrade-controller that the action installs.
    pub fn controller(&self) -> Option<&Controller> {
        self.facets().controller
    }

    /// The Kubernetes manifests that the action applies, with those of its controller last.
    pub fn manifests(&self) -> impl Iterator<Item = &Spanned<Document>> {
        let facets = self.facets();
        let of_controller = facets.controller.into_iter().flat_map(|controller| controller.manifests.iter());
        facets.manifests.iter().chain(of_controller)
    }

    /// The Helm values that the action uses.
    pub fn values(&self) -> &[Spanned<Document>] {
        self.facets().values
    }

    /// The checks that the action waits for.
    pub fn checks(&self) -> &[WrittenCheck] {
        self.facets().checks
    }
}
