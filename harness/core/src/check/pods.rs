//! `pods`: the state of pods.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::common::select::{judge_each, selecting};
use super::common::unchanged::{self, ComparedFields};
use super::running::Countable;
use super::{Answer, Checker, Context, Early, Facets, Outcome, Rejudge, Since};
use crate::base::object::{Object, list};
use crate::base::text::{clipped, counted};
use crate::history::{Source, State, kinds};
use crate::values::{Count, Pattern};
use crate::yaml::{OneOrMany, Validation};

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

impl Checker for Pods {
    fn facets(&self) -> Facets<'_> {
        Facets {
            since: self.since.as_ref(),
            nodes: &self.nodes,
            version: None,
            has_unchanged: !self.unchanged.is_empty(),
            is_cumulative: false,
            looks_back: !self.unchanged.is_empty(),
            searches_text: false,
            is_positive: self.selection().needs_one(),
            rejudge: Rejudge::ByCensus(self.selection(), self),
        }
    }

    fn validate(&self, context: &Context<'_>) -> Validation {
        unchanged::validate_since(&self.since, !self.unchanged.is_empty(), context.span)
    }

    fn sources(&self) -> Vec<Source> {
        vec![Source::kind(kinds::POD)]
    }

    fn judge(&self, state: &State) -> Early<Answer> {
        if !self.unchanged.is_empty() {
            let fields = |pod: &Value| self.compared_fields(pod);
            unchanged::compare(state, kinds::POD, self.selection(), &self.since, Outcome::Impossible, fields)?;
        }
        let wants_health = matches!(self.state, Some(PodState::Ready | PodState::Running | PodState::Succeeded));
        judge_each(state, kinds::POD, self.selection(), wants_health, |pod| self.inspect(pod))
    }
}

impl Countable for Pods {
    fn kind(&self) -> String {
        kinds::POD.to_owned()
    }

    fn inspect(&self, pod: &Value) -> (bool, String) {
        let phase = pod.text("/status/phase");
        let is_ready = pod.has_condition("Ready");
        let restarts: u64 = pod.containers().map(|container| container.number("/restartCount")).sum();
        let waiting = pod.containers().filter(|container| container["state"]["waiting"].is_object());
        let waiting: Vec<_> = waiting
            .map(|container| {
                [container.text("/state/waiting/reason"), container.text("/state/waiting/message")].join(" ")
            })
            .collect();
        let specs = list(&pod["spec"]["initContainers"]).iter().chain(list(&pod["spec"]["containers"]));
        let images: Vec<_> = specs.map(|container| container.text("/image")).collect();
        let is_in = |state| match state {
            PodState::Ready => is_ready,
            PodState::NotReady => !is_ready,
            PodState::Pending => phase == "Pending",
            PodState::Running => phase == "Running",
            PodState::Succeeded => phase == "Succeeded",
            PodState::Failed => phase == "Failed",
        };
        let holds = self.state.is_none_or(is_in)
            && self.restarts.is_none_or(|count| count.holds(restarts))
            && self.waiting.as_ref().is_none_or(|pattern| waiting.iter().any(|why| pattern.matches(why)))
            && self.image.as_ref().is_none_or(|pattern| images.iter().any(|image| pattern.matches(image)));
        let mut seen = format!(
            "{phase}, {}, {}",
            if is_ready { "ready" } else { "not ready" },
            counted(restarts as usize, "restart")
        );
        if let Some(why) = waiting.first() {
            seen += &format!(", waiting: {}", clipped(why.trim(), 200));
        }
        if self.image.is_some() {
            seen += &format!(", images {}", images.join(" "));
        }
        (holds, seen)
    }

    fn compared_fields(&self, pod: &Value) -> ComparedFields {
        let joined = |items: Vec<&Value>, pointer: &str| {
            items.iter().map(|item| item.text(pointer)).collect::<Vec<_>>().join(" ")
        };
        let value = |field: PodTrait| match field {
            PodTrait::Uid => pod.uid().to_owned(),
            PodTrait::Restarts => {
                pod.containers().map(|container| container.number("/restartCount")).sum::<u64>().to_string()
            }
            PodTrait::Containers => joined(pod.containers().collect(), "/containerID"),
            PodTrait::Image => joined(list(&pod["spec"]["containers"]).iter().collect(), "/image"),
            PodTrait::Node => pod.text("/spec/nodeName").to_owned(),
            PodTrait::Ip => pod.text("/status/podIP").to_owned(),
        };
        self.unchanged.iter().map(|field| (format!("{field:?}").to_lowercase(), value(*field))).collect()
    }
}
