//! Follows a Job or a workload to what it owns, or to why it could make nothing.

use serde_json::Value;

use super::chain::{Chain, above};
use super::walk::{MOST_SUSPECTS, Walk, subject};
use crate::base::object::{Object, list};
use crate::history::kinds;

impl<'a> Walk<'a> {
    pub(super) fn workload(&self, workload: &Value) -> Option<Chain<'a>> {
        if workload.is_rolled_out() {
            return None;
        }
        let ready = workload.number("/status/readyReplicas") + workload.number("/status/numberReady");
        let symptom = Chain::new(subject(workload), &format!("is not rolled out, with {ready} ready"), None);
        let held = self.further(|| self.held_rollout(workload));
        Some(above(symptom, Chain::best(self.dependants(workload).into_iter().chain(held))))
    }

    /// The setting by which a rollout waits for a person.
    fn held_rollout(&self, workload: &Value) -> Option<Chain<'a>> {
        let strategy = &workload["spec"]["updateStrategy"];
        let setting = match strategy.number("/rollingUpdate/partition") {
            _ if workload["spec"]["paused"] == true => "paused: true".to_owned(),
            _ if strategy["type"] == "OnDelete" => "the update strategy OnDelete".to_owned(),
            0 => return None,
            partition => format!("partition: {partition}"),
        };
        let updated = workload.number("/status/updatedReplicas") + workload.number("/status/updatedNumberScheduled");
        let wanted = workload.number("/spec/replicas") + workload.number("/status/desiredNumberScheduled");
        (updated < wanted).then(|| self.fact(subject(workload), &format!("holds its rollout back with {setting}")))
    }

    pub(super) fn job(&self, job: &Value) -> Option<Chain<'a>> {
        if job.has_condition("Complete") {
            return None;
        }
        let has_failed = job.has_condition("Failed");
        let symptom = match job.condition("Failed").filter(|_| has_failed) {
            Some(failed) => self.fact(subject(job), &format!("failed: {}", failed.text("/message"))),
            None => Chain::new(subject(job), "has not completed", None),
        };
        // A Job that runs out of time ends its own pods, and their exit codes then say nothing.
        let is_telling = |chain: &Chain<'_>| symptom.signature.is_none() || chain.signature.is_some();
        let beneath = self.dependants(job).filter(is_telling);
        let mut chain = above(symptom.hopeless_if(has_failed), beneath);
        // Until a Job has failed, its next pod may succeed where the last one ended badly, as may a CronJob's next Job.
        chain.is_hopeless &= has_failed || chain.signature.is_some_and(|signature| signature.hopeless);
        chain.is_hopeless &= !(has_failed && is_controlled_by(job, "CronJob"));
        Some(chain)
    }

    /// What is wrong among the things that a workload owns now, or else why it could not make them.
    fn dependants(&self, owner: &Value) -> Option<Chain<'a>> {
        const REVISION: &str = "deployment.kubernetes.io/revision";
        let sets =
            self.state.objects(kinds::REPLICA_SET).filter(|set| set.annotation(REVISION) == owner.annotation(REVISION));
        // A Job that has failed may have deleted its pods.
        let is_counted = |pod: &Value| {
            owner.has_condition("Failed")
                || self
                    .state
                    .object(kinds::POD, &pod.title())
                    .is_some_and(|live| !live.is_terminating() || self.is_held(live))
        };
        let mut pods: Vec<_> = self
            .state
            .ever(kinds::POD)
            .filter(|pod| pod.object.is_owned_by(owner) && is_counted(&pod.object))
            .collect();
        // What went wrong with an earlier pod may be over, and one that is on its way out is the last to ask.
        pods.sort_by_key(|pod| (pod.object.is_terminating(), std::cmp::Reverse(pod.created)));
        let owned = sets.filter(|set| set.is_owned_by(owner)).chain(pods.iter().map(|pod| &*pod.object));
        let chains: Vec<_> = owned.filter_map(|object| self.object(object)).take(MOST_SUSPECTS).collect();
        let is_hopeless = chains.iter().all(|chain| chain.is_hopeless);
        let newest = chains.into_iter().min_by_key(|chain| !chain.is_explained());
        match newest {
            Some(chain) if chain.is_explained() => Some(chain.hopeless_if(is_hopeless)),
            Some(chain) => self.further(|| self.refusal(owner)).or(Some(chain.hopeless_if(is_hopeless))),
            None => self.refusal(owner).or_else(|| self.event(owner)),
        }
    }

    /// Why the controller has made no further pod for this owner.
    fn refusal(&self, owner: &Value) -> Option<Chain<'a>> {
        let Some(event) =
            self.event(owner).filter(|event| event.is_explained() || event.deepest.contains("FailedCreate"))
        else {
            return self.further(|| self.control_plane("kube-controller-manager"));
        };
        Some(match self.further(|| self.missing_for_admission(&owner["spec"]["template"]["spec"], owner.namespace())) {
            Some(missing) => missing.under(event.unworded()),
            None => event.conclusive(),
        })
    }
}

pub fn is_controlled_by(object: &Value, kind: &str) -> bool {
    list(&object["metadata"]["ownerReferences"]).iter().any(|owner| owner["kind"] == kind)
}
