//! Follows a suspect down to its deepest evidence. Whatever looks healthy yields no chain.

use std::cell::RefCell;

use serde_json::Value;

use super::Signatures;
use super::chain::{Chain, above};
use crate::base::object::{Object, list};
use crate::history::{Failure, NodeState, State, Suspect, kinds};

/// How many suspects are followed. Following one reads every event, and where more are unwell it is for one reason.
pub const MOST_SUSPECTS: usize = 100;
/// A walk that has taken this many turns by what texts mention has lost its way.
const MOST_MENTIONS: usize = 200;

/// The conditions that a sound object of any kind has, and those that it lacks.
const GOOD_CONDITIONS: [&str; 6] = ["Ready", "Available", "Synced", "Established", "NamesAccepted", "Healthy"];
const BAD_CONDITIONS: [&str; 5] = ["Failed", "Degraded", "Stalled", "Error", "ReplicaFailure"];

pub fn subject(object: &Value) -> String {
    format!("{} {}", object.text("/kind"), object.title())
}

/// Follows suspects through one moment of the history.
pub struct Walk<'a> {
    pub state: &'a State,
    pub signatures: &'a Signatures,
    /// The failure's message. A wait has none: it asks only whether its suspects are hopeless, and asks that often.
    complaint: Option<String>,
    /// The objects that the walk is in the middle of, since what waits for what may form a circle.
    path: RefCell<Vec<String>>,
    mentions_followed: RefCell<usize>,
}

impl<'a> Walk<'a> {
    pub fn of_wait(state: &'a State, signatures: &'a Signatures) -> Self {
        Self { state, signatures, complaint: None, path: RefCell::default(), mentions_followed: 0.into() }
    }

    pub fn of_failure(state: &'a State, failure: &Failure, signatures: &'a Signatures) -> Self {
        Self { complaint: Some(failure.to_string()), ..Self::of_wait(state, signatures) }
    }

    /// Whether the failure is about this. Much that is amiss in a cluster explains only a failure that asks for it.
    pub(super) fn is_about(&self, words: &str) -> bool {
        self.complaint.as_ref().is_some_and(|complaint| complaint.contains(words))
    }

    pub(super) fn is_about_any(&self, words: &[&str]) -> bool {
        words.iter().any(|words| self.is_about(words))
    }

    pub(super) fn is_of_a_wait(&self) -> bool {
        self.complaint.is_none()
    }

    /// Takes a turn that can explain a failure, and can never end a wait.
    pub(super) fn further(&self, turn: impl FnOnce() -> Option<Chain<'a>>) -> Option<Chain<'a>> {
        let mut chain = self.complaint.as_ref().and_then(|_| turn())?;
        chain.is_hopeless = false;
        Some(chain)
    }

    /// A chain of one link in the walk's own words, with the signature that they match.
    pub(super) fn fact(&self, subject: impl Into<String>, text: &str) -> Chain<'a> {
        Chain::new(subject, text, self.signatures.find(text))
    }

    /// A chain that starts at the cluster's words, and goes on to whatever is unwell among what they mention.
    ///
    /// `is_current` says that the evidence still stands, and so may end a wait.
    pub(super) fn evidence(&self, subject: impl Into<String>, text: &str, is_current: bool) -> Chain<'a> {
        self.with_mentions(self.fact(subject, text), text, is_current)
    }

    /// What a step's own error explains, if anything.
    pub fn error(&self, text: &str) -> Option<Chain<'a>> {
        let signature = self.signatures.find(text);
        let line = signature.map_or(text, |signature| signature.line_in(text));
        Some(self.with_mentions(Chain::new("The step", line, signature), text, false)).filter(Chain::is_explained)
    }

    fn with_mentions(&self, mut own: Chain<'a>, text: &str, is_current: bool) -> Chain<'a> {
        own.is_hopeless = is_current && own.signature.is_some_and(|signature| signature.hopeless);
        let may_follow = self.mentions_followed.replace_with(|count| *count + 1) < MOST_MENTIONS;
        let named = own.signature;
        let mut chain = above(own, self.further(|| may_follow.then(|| self.mentioned_in(text))?));
        chain.signature = named.or(chain.signature);
        chain
    }

    pub fn suspect(&self, suspect: &Suspect) -> Option<Chain<'a>> {
        let state = self.state;
        match suspect {
            Suspect::Node(name) => self.node(state.nodes.get(name)?),
            Suspect::Denial(position) => self.denial(|at, _| at == *position),
            Suspect::Unit { node, unit } => self.unit(state.nodes.get(node)?, unit),
            Suspect::Release { namespace, name, with_workloads } => self.release(namespace, name, *with_workloads),
            Suspect::Api => self.further(|| self.api()),
            Suspect::Dns(node) => self.further(|| self.dns(state.nodes.get(node)?)),
            Suspect::Routing(node) => self.further(|| self.routing(state.nodes.get(node)?)),
            Suspect::Operator { kind, title } => self.further(|| self.operator_of(self.latest(kind, title)?)),
            Suspect::Webhook(name) => self.further(|| self.webhook(name)),
            Suspect::Object { kind, title } => match kind.as_str() {
                "plan" => self.plan(state.object(kinds::PLAN, title)?),
                kinds::NODE => self.node(self.node_called(title)?),
                _ => self.object(self.latest(kind, title)?),
            },
        }
    }

    pub(super) fn object(&self, object: &'a Value) -> Option<Chain<'a>> {
        self.once(subject(object), || match object.text("/kind") {
            _ if self.is_held(object) => self.deletion(object),
            "Pod" => self.pod(object),
            "Job" => self.job(object),
            "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet" => self.workload(object),
            "Service" if self.is_about_any(&["LoadBalancer", "loadBalancer", "load-balancer", "load balancer"]) => {
                self.further(|| self.address(object).or_else(|| self.service(object)))
            }
            "Service" => self.further(|| self.service(object)),
            "PersistentVolumeClaim" => self.further(|| self.claim(object)),
            "APIService" => self.further(|| self.api_service(object)),
            _ => {
                let own = self.further(|| self.by_conditions(object)).or_else(|| self.event(object));
                Chain::best(own.into_iter().chain(self.further(|| self.operator_of(object))))
            }
        })
    }

    /// Follows something, unless the walk has come to it by way of itself.
    pub(super) fn once(&self, name: String, follow: impl FnOnce() -> Option<Chain<'a>>) -> Option<Chain<'a>> {
        if self.path.borrow().contains(&name) {
            return None;
        }
        self.path.borrow_mut().push(name);
        let chain = follow();
        self.path.borrow_mut().pop();
        chain
    }

    /// An object of any kind, by what its conditions say and then by what it owns.
    fn by_conditions(&self, object: &'a Value) -> Option<Chain<'a>> {
        let is_bad = |condition: &&Value| match condition.text("/status") {
            "True" => BAD_CONDITIONS.contains(&condition.text("/type")),
            _ => GOOD_CONDITIONS.contains(&condition.text("/type")),
        };
        let generation = object.number("/metadata/generation");
        let is_current = |status: &Value| status["observedGeneration"].as_u64().is_none_or(|seen| seen >= generation);
        let owned = self.everything().filter(|other| other.is_owned_by(object));
        let beneath = Chain::best(owned.filter_map(|other| self.object(other)).take(MOST_SUSPECTS));
        let mut bad = list(&object["status"]["conditions"]).iter().filter(is_bad);
        let Some(condition) = bad.find(|condition| is_current(condition) && is_current(&object["status"])) else {
            return Some(beneath?.under(Chain::new(subject(object), "owns what follows", None)));
        };
        let own = self.evidence(subject(object), &told(condition), false);
        let own = if condition.text("/message").is_empty() { own } else { own.conclusive() };
        Some(above(own, beneath.filter(Chain::is_explained)))
    }

    /// All the objects of a kind, if they are known at this moment. `kind` is in lower case.
    pub(super) fn all(&self, kind: &str) -> Option<Vec<&'a Value>> {
        match self.state.inquiry.as_ref().and_then(|inquiry| inquiry.objects.get(kind)) {
            Some(listed) => Some(listed.iter().collect()),
            None => self.state.can_see(kind).then(|| self.state.objects(kind).collect()),
        }
    }

    /// The objects of a kind that are known to exist.
    pub(super) fn known(&self, kind: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
        self.all(kind).into_iter().flatten()
    }

    pub(super) fn find(&self, kind: &str, title: &str) -> Option<&'a Value> {
        self.known(kind).find(|object| object.title() == title)
    }

    /// The watched and the listed objects of all kinds, in an order that is the same on every run.
    pub(super) fn everything(&self) -> impl Iterator<Item = &'a Value> + use<'a> {
        let listed = self.state.inquiry.iter().flat_map(|inquiry| inquiry.objects.values().flatten());
        let all = self.state.all_live().chain(listed).map(|object| (subject(object), object));
        all.collect::<std::collections::BTreeMap<_, _>>().into_values()
    }

    /// An object as it was last seen. A check may have watched its kind under another name, such as `deploy`.
    fn latest(&self, kind: &str, title: &str) -> Option<&'a Value> {
        let watched = self.state.ever(kind).map(|seen| &*seen.object).filter(|object| object.title() == title).last();
        let is_meant = |object: &&Value| object.text("/kind").eq_ignore_ascii_case(kind) && object.title() == title;
        watched.or_else(|| self.complaint.as_ref().and_then(|_| self.everything().find(is_meant)))
    }

    pub(super) fn node_called(&self, hostname: &str) -> Option<&'a NodeState> {
        self.state.nodes.values().find(|node| node.hostname == hostname)
    }
}

/// A condition in words, which follow its object's kind and title.
pub fn told(condition: &Value) -> String {
    let heading = format!("has {}={}", condition.text("/type"), condition.text("/status"));
    let parts = [heading.as_str(), condition.text("/reason"), condition.text("/message")];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ")
}
