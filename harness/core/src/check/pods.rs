//! `pods`: the state of pods.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::common::select::{Match, blaming, is_selected, judge_each, selecting};
use super::common::since::Baseline;
use super::common::unchanged::{self, ComparedFields};
use super::running::{Countable, require_current};
use super::{Answer, Checker, Context, Early, Facets, Rejudge, Since};
use crate::base::Reach;
use crate::base::object::{Object, list};
use crate::base::text::{clipped, counted};
use crate::history::{Source, State, Suspect, Tracked, asked_image, kinds};
use crate::values::{Count, Pattern};
use crate::yaml::{OneOrMany, Validation};

/// A container that crashes at once is reported as ready for a moment, and so is any after its kubelet has restarted.
const LONGEST_FLICKER: f64 = 2.0;

selecting!(Pods {
    /// The pod's readiness, or its phase.
    pub state: Option<PodState>,
    /// The reason or the message of a container that waits, init containers included.
    pub waiting: Option<Pattern>,
    /// The restarts of all the pod's containers together.
    pub restarts: Option<Count>,
    /// The image that any of its containers runs.
    pub image: Option<Pattern>,
    /// What must be the same as at an earlier step, for the same pods. `containers` means their ids.
    #[serde(default)]
    pub unchanged: OneOrMany<PodTrait>,
    /// The step with whose end `unchanged` compares. Default: the first step.
    pub since: Since,
    /// The step with whose start `unchanged` compares, in place of `since`.
    pub before: Since,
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
            since: self.earlier().step(),
            nodes: &self.nodes,
            version: None,
            has_unchanged: !self.unchanged.is_empty(),
            is_cumulative: false,
            looks_back: !self.unchanged.is_empty(),
            is_positive: self.selection().needs_one(),
            reach: Reach::Api,
            rejudge: Rejudge::ByCensus(self.selection(), self),
        }
    }

    fn validate(&self, context: &Context<'_>) -> Validation {
        self.earlier().validate(!self.unchanged.is_empty(), context.span)
    }

    fn sources(&self) -> Vec<Source> {
        vec![Source::kind(kinds::POD)]
    }

    fn judge(&self, state: &State) -> Early<Answer> {
        if !self.unchanged.is_empty() {
            let fields = |pod: &Value| self.compared_fields(pod);
            unchanged::compare(state, kinds::POD, self.selection(), self.earlier(), fields)?;
        }
        let wants_health = matches!(self.state, Some(PodState::Ready | PodState::Running | PodState::Succeeded));
        let answer = judge_each(state, kinds::POD, self.selection(), wants_health, |pod| self.inspect(pod))?;
        let of_health = Self { image: None, ..self.clone() };
        let answer = blaming(answer, state, kinds::POD, |pod| {
            let has_keys = self.state.is_some() || self.restarts.is_some() || self.waiting.is_some();
            let is_at_fault = has_keys && of_health.inspect(pod).0 == (self.matching == Match::None);
            is_at_fault.then(|| Suspect::object(pod))
        });
        let mut answer = answer.proven_by(|| require_current(self, self.selection(), state));
        if answer.is_met() {
            answer.settles_at = self.settles_at(state);
        }
        let fields = self.unchanged.iter().map(|field| format!("{field:?}").to_lowercase());
        Ok(unchanged::told(answer, fields, self.earlier()))
    }
}

impl Pods {
    fn earlier(&self) -> Baseline<'_> {
        Baseline { since: &self.since, before: &self.before }
    }

    /// When the readiness that meets this check will have outlasted a flicker.
    fn settles_at(&self, state: &State) -> Option<f64> {
        let wanted = if self.matching == Match::None { PodState::NotReady } else { PodState::Ready };
        self.state.filter(|state| *state == wanted)?;
        let ready = state.tracked(kinds::POD).filter(|pod| {
            is_selected(state, self.selection(), "default", &pod.object) && pod.object.has_condition("Ready")
        });
        let times =
            ready.map(|pod| if may_flicker(state, pod) { pod.readiness_changed_at + LONGEST_FLICKER } else { 0.0 });
        times.reduce(if self.matching == Match::Any { f64::min } else { f64::max })
    }
}

/// A pod that is meant to end may be ready only briefly. Any other is trusted at once only if probes have answered.
fn may_flicker(state: &State, seen: &Tracked) -> bool {
    let pod = &*seen.object;
    let is_probed = list(&pod["spec"]["containers"]).iter().all(|container| container["readinessProbe"].is_object());
    let has_restarted = pod.containers().any(|container| container.number("/restartCount") > 0);
    let node = state.nodes.values().find(|node| node.hostname == pod.text("/spec/nodeName"));
    let has_node_restarted = node.is_none_or(|node| {
        node.own_units.iter().filter_map(|unit| node.units.get(unit)).any(|unit| unit.started > Some(seen.created))
    });
    has_restarted || has_node_restarted || (!is_probed && pod["spec"]["restartPolicy"] == "Always")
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

    fn baseline(&self) -> Option<Baseline<'_>> {
        (!self.unchanged.is_empty()).then(|| self.earlier())
    }

    /// The spec says which image is asked for, and not which one runs. The status cannot tell either, since it may
    /// give any of an image's names.
    fn staleness(&self, state: &State, pod: &Value) -> Option<String> {
        let pattern = self.image.as_ref()?;
        let outdated = &state.tracked_object(kinds::POD, &pod.title())?.outdated_containers;
        let is_outdated = |container: &Value| outdated.iter().any(|id| id == container.text("/containerID"));
        let is_running = |container: &Value| container["state"]["running"].is_object();
        if let Some(container) = pod.containers().find(|container| is_running(container) && is_outdated(container)) {
            return Some(format!("{} still runs {}", container.text("/name"), container.text("/image")));
        }
        let may_be_unstarted = self.matching == Match::None
            || self.waiting.is_some()
            || matches!(self.state, Some(PodState::Pending | PodState::NotReady | PodState::Failed));
        let has_run_it = |container: &Value| {
            pattern.matches(asked_image(pod, container.text("/name")))
                && !container.text("/containerID").is_empty()
                && !is_outdated(container)
        };
        (!may_be_unstarted && !pod.containers().any(has_run_it))
            .then(|| "it asks for that image, and has not run it".into())
    }
}
