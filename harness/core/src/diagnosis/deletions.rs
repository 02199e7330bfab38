//! Follows an object that was deleted and is still there to whatever holds it.

use serde_json::Value;

use super::chain::{Chain, above};
use super::walk::{MOST_SUSPECTS, Walk, subject, told};
use crate::base::labels::OWN_LABEL;
use crate::base::object::{Object, list};
use crate::history::kinds;

impl<'a> Walk<'a> {
    /// Whether a failure can be about this object's deletion, which has not ended. A wait never gives up on one.
    pub(super) fn is_held(&self, object: &Value) -> bool {
        let is_there = || {
            let kind = object.text("/kind").to_lowercase();
            self.all(&kind).is_none_or(|all| all.iter().any(|live| live.uid() == object.uid()))
        };
        object.is_terminating() && object.label(OWN_LABEL).is_none() && !self.is_of_a_wait() && is_there()
    }

    pub(super) fn deletion(&self, object: &'a Value) -> Option<Chain<'a>> {
        let cause = self.further(|| match object.text("/kind") {
            "Namespace" => self.content(object).or_else(|| self.finalizer(object)),
            "Pod" => self.slow_ending(object).or_else(|| self.finalizer(object)),
            _ => self.finalizer(object),
        });
        let cause = cause.or_else(|| self.further(|| self.control_plane("kube-controller-manager")));
        Some(above(Chain::new(subject(object), "is being deleted", None), cause))
    }

    /// A Namespace tells in its conditions why it is not yet empty.
    fn content(&self, namespace: &Value) -> Option<Chain<'a>> {
        let standing =
            list(&namespace["status"]["conditions"]).iter().filter(|condition| condition["status"] == "True");
        Chain::best(standing.map(|condition| {
            let symptom = self.evidence(subject(namespace), &told(condition), false);
            if !condition.text("/type").ends_with("Remaining") {
                return symptom.conclusive();
            }
            above(symptom, self.first_held(|object| object.namespace() == namespace.name()))
        }))
    }

    fn first_held(&self, is_meant: impl Fn(&Value) -> bool) -> Option<Chain<'a>> {
        let held = self.everything().filter(|object| is_meant(object) && object.is_terminating());
        Chain::best(held.take(MOST_SUSPECTS).filter_map(|object| self.object(object)))
    }

    fn slow_ending(&self, pod: &Value) -> Option<Chain<'a>> {
        let node = self.node_called(pod.text("/spec/nodeName"))?;
        let running = pod.containers().find(|container| container["state"]["running"].is_object());
        self.silent_node(node).or_else(|| self.event(pod).filter(|_| running.is_some())).or_else(|| {
            let grace = pod.number("/metadata/deletionGracePeriodSeconds");
            let text = format!("still runs, within a grace period of {grace}s");
            let chain = self.fact(format!("container {} of {}", running?.text("/name"), pod.title()), &text);
            // Every pod takes a moment to end, so only a failure that is about its going is explained by that.
            Some(chain)
                .filter(|_| self.is_about_any(&["still there", "was still on", "still being deleted", "terminating"]))
        })
    }

    /// Kubernetes' own finalizers each wait for something that can be found. Any other waits for its controller.
    fn finalizer(&self, object: &Value) -> Option<Chain<'a>> {
        let finalizers = list(&object["metadata"]["finalizers"]).iter().filter_map(Value::as_str);
        Chain::best(finalizers.filter_map(|finalizer| {
            let awaited = match finalizer {
                "kubernetes.io/pvc-protection" => self.user_of(object),
                "kubernetes.io/pv-protection" => {
                    let claim =
                        format!("{}/{}", object.text("/spec/claimRef/namespace"), object.text("/spec/claimRef/name"));
                    self.in_use_by(self.find("persistentvolumeclaim", &claim)?)
                }
                "foregroundDeletion" => self.first_held(|other| other.is_owned_by(object)),
                "customresourcecleanup.apiextensions.k8s.io" => {
                    self.first_held(|other| other["kind"] == object["spec"]["names"]["kind"])
                }
                "orphan" | "batch.kubernetes.io/job-tracking" => None,
                _ => {
                    return Some(self.fact(
                        subject(object),
                        &format!("waits for a controller to remove its finalizer {finalizer}"),
                    ));
                }
            };
            Some(awaited?.under(Chain::new(subject(object), &format!("has the finalizer {finalizer}"), None)))
        }))
    }

    fn user_of(&self, claim: &Value) -> Option<Chain<'a>> {
        let mounts_it = |volume: &Value| volume["persistentVolumeClaim"]["claimName"] == claim.name();
        let mut pods = self.known(kinds::POD).filter(|pod| pod.namespace() == claim.namespace());
        self.in_use_by(pods.find(|pod| list(&pod["spec"]["volumes"]).iter().any(mounts_it))?)
    }

    fn in_use_by(&self, user: &'a Value) -> Option<Chain<'a>> {
        if user.is_terminating() {
            self.object(user)
        } else {
            Some(self.fact(subject(user), "still uses it, and is not being deleted"))
        }
    }
}
