//! Follows a pod to its containers and their logs, to what it needs, and to the scheduler or the node that it waits for.

use serde_json::Value;

use super::chain::{Chain, above};
use super::walk::{Walk, subject};
use super::workloads::is_controlled_by;
use super::{events, lines};
use crate::base::labels::OWN_LABEL;
use crate::base::object::{Object, list};
use crate::history::{Link, NodeState, kinds};

/// A restart that a pod has recovered from explains a failure for this long.
const SECONDS_A_RESTART_COUNTS: f64 = 60.0;

impl<'a> Walk<'a> {
    pub(super) fn pod(&self, pod: &Value) -> Option<Chain<'a>> {
        let phase = pod.text("/status/phase");
        let is_ready = pod.has_condition("Ready");
        if is_ready && pod.label(OWN_LABEL).is_some() && self.is_about("cannot be reached") {
            return self.further(|| self.pod_network());
        }
        if phase == "Succeeded" || (is_ready && !self.has_changed_lately(pod)) {
            return None;
        }
        // A kubelet that evicts a pod ends its containers, which then have no say in that.
        let containers = pod.containers().filter(|_| phase != "Failed" || pod.text("/status/reason").is_empty());
        let mut chain = match Chain::best(containers.filter_map(|container| self.container(pod, container))) {
            Some(chain) => chain,
            None if is_ready => return None,
            None => self.not_ready(pod),
        };
        if let Some(need) = self.further(|| self.unmet_need(pod)) {
            chain = need.under(chain.unworded());
        }
        let title = pod.title();
        let denied = self.denial(|_, seen| seen.pod.as_ref() == Some(&title) && seen.denial.permissive != Some(true));
        let mut chain = above(with_admitting_policy(chain, pod), denied);
        chain.is_hopeless &= phase != "Failed" || !self.will_be_replaced(pod);
        Some(chain)
    }

    /// A pod that is not ready, though none of its containers has ended or says why it waits.
    fn not_ready(&self, pod: &Value) -> Chain<'a> {
        let unscheduled = pod.condition("PodScheduled").map_or("", |condition| condition.text("/message"));
        let reasons = [pod.text("/status/reason"), pod.text("/status/message"), unscheduled].join(" ");
        let text = format!("is {} and not ready. {}", pod.text("/status/phase"), reasons.trim());
        let symptom = self.evidence(subject(pod), &text, true);
        if pod["status"]["phase"] == "Failed" && !pod.text("/status/reason").is_empty() {
            return symptom.conclusive();
        }
        let node = self.node_called(pod.text("/spec/nodeName"));
        let unready = pod.containers().filter(|container| container["ready"] != true);
        let logged = unready.filter_map(|container| self.pod_log(pod, container.text("/name"), false));
        let causes = (node.and_then(|node| self.crashing_under_pods(node)).into_iter())
            .chain(self.further(|| node.map_or_else(|| self.scheduler(pod), |node| self.silent_node(node))))
            .chain(logged.filter(Chain::is_explained))
            .chain(self.event(pod))
            .chain(self.further(|| self.gate(pod)))
            .chain(node.and_then(|node| self.forgotten_probes(pod, node)))
            .chain(self.further(|| self.unfinished_init(pod)));
        above(symptom, Chain::best(causes))
    }

    /// Why no scheduler has looked at the pod, if none has.
    fn scheduler(&self, pod: &Value) -> Option<Chain<'a>> {
        match pod.text("/spec/schedulerName") {
            _ if pod.condition("PodScheduled").is_some() => None,
            "" | "default-scheduler" => self.control_plane("kube-scheduler"),
            other => {
                Some(self.fact(subject(pod), &format!("asks for the scheduler {other}, which has not looked at it")))
            }
        }
    }

    /// The gate that some controller has to open for the pod.
    fn gate(&self, pod: &Value) -> Option<Chain<'a>> {
        let readiness = list(&pod["spec"]["readinessGates"]).iter().map(|gate| gate.text("/conditionType"));
        let readiness = readiness.filter(|gate| pod.has_condition("ContainersReady") && !pod.has_condition(gate));
        let gate =
            list(&pod["spec"]["schedulingGates"]).iter().map(|gate| gate.text("/name")).chain(readiness).next()?;
        Some(self.fact(subject(pod), &format!("waits at its gate {gate}")))
    }

    /// An init container that still runs, with the last that it has said.
    fn unfinished_init(&self, pod: &Value) -> Option<Chain<'a>> {
        let is_running = |container: &&Value| container["state"]["running"].is_object() && container["ready"] != true;
        let name = list(&pod["status"]["initContainerStatuses"]).iter().find(is_running)?.text("/name");
        let symptom = Chain::new(format!("Init container {name}"), "is still running", None);
        Some(above(symptom, self.pod_log(pod, name, true).map(Chain::conclusive)))
    }

    fn has_changed_lately(&self, pod: &Value) -> bool {
        let state = self.state;
        let seen = state.tracked(kinds::POD).find(|seen| seen.object.uid() == pod.uid());
        seen.is_some_and(|seen| state.now - seen.changed_at < SECONDS_A_RESTART_COUNTS)
            || events::about(state, pod).iter().any(|event| event.changed >= state.current_step())
    }

    /// Whether a controller makes another pod in place of this failed one. A Job does until it is over itself.
    fn will_be_replaced(&self, pod: &Value) -> bool {
        if !is_controlled_by(pod, "Job") {
            return !list(&pod["metadata"]["ownerReferences"]).is_empty();
        }
        let job = self.state.objects(kinds::JOB).find(|job| pod.is_owned_by(job));
        job.is_some_and(|job| {
            is_controlled_by(job, "CronJob") || !(job.has_condition("Failed") || job.has_condition("Complete"))
        })
    }

    /// A running pod that is not ready just after its kubelet started again.
    fn forgotten_probes(&self, pod: &Value, node: &NodeState) -> Option<Chain<'a>> {
        let created = self.state.tracked(kinds::POD).find(|seen| seen.object.uid() == pod.uid())?.created;
        let is_running = pod
            .containers()
            .any(|container| container["state"]["running"].is_object() && container["restartCount"] == 0);
        let started = node.units.get(node.unit_for("kubelet"))?.started?;
        (is_running && started >= created.max(self.state.current_step())).then(|| {
            self.evidence(
                format!("Node {}", node.name),
                "its kubelet started again under a running pod, which then was not ready",
                false,
            )
        })
    }

    fn container(&self, pod: &Value, container: &Value) -> Option<Chain<'a>> {
        let name = container.text("/name");
        let waiting = container.text("/state/waiting/reason");
        let ended = [&container["state"]["terminated"], &container["lastState"]["terminated"]]
            .into_iter()
            .find(|ended| ended.is_object());
        if !matches!(waiting, "" | "ContainerCreating" | "PodInitializing" | "CrashLoopBackOff") {
            let text = format!("container {name} is waiting: {waiting}: {}", container.text("/state/waiting/message"));
            let chain = self.evidence(subject(pod), &text, true).conclusive();
            return Some(above(chain, self.further(|| self.image(pod, container))));
        }
        let ended = ended.filter(|ended| ended["exitCode"] != 0 || container["restartCount"] != 0)?;
        let text = format!(
            "container {name} ended with code {} ({}) {}",
            ended["exitCode"],
            ended.text("/reason"),
            ended.text("/message")
        );
        let known_event =
            self.most_telling(events::of_endings(self.state, pod)).filter(|event| event.signature.is_some());
        let ending = self.evidence(subject(pod), &text, false);
        // A container that was killed or never started has had no say in that.
        let logged = self.pod_log(pod, name, !was_ended_from_outside(ended)).filter(|_| ending.signature.is_none());
        let mut chain = above(ending, Chain::best(known_event.into_iter().chain(logged))).conclusive();
        // A container that is started again may do better.
        chain.is_hopeless = pod.text("/status/phase") == "Failed";
        Some(chain)
    }

    pub(super) fn pod_log(&self, pod: &Value, container: &str, has_crashed: bool) -> Option<Chain<'a>> {
        let log =
            self.state.lines_of(0, |lines| lines.source.container() == Some(container) && lines.source.is_of(pod));
        let line = lines::of_container(log.rev(), has_crashed, self.signatures)?;
        Some(self.evidence(format!("Log of {}/{container}", pod.title()), &line, false))
    }
}

/// Whether a signal ended the container, or its runtime lost it, as in a reboot. Its last line then says nothing of why.
fn was_ended_from_outside(ended: &Value) -> bool {
    const BY_SIGKILL: u64 = 137;
    const BY_SIGTERM: u64 = 143;
    matches!(ended.number("/exitCode"), BY_SIGKILL | BY_SIGTERM) || ended.text("/reason") == "Unknown"
}

/// Adds the policy that admitted the pod, if the evidence is about its user.
///
/// A PodSecurityPolicy changes the pods that it admits, so that they may fail for a setting nobody wrote.
fn with_admitting_policy<'a>(mut chain: Chain<'a>, pod: &Value) -> Chain<'a> {
    let is_about_security = chain.links.iter().any(|link| link.evidence.contains("runAs"));
    if let Some(policy) = pod.annotation("kubernetes.io/psp").filter(|_| is_about_security) {
        chain.links.push(Link {
            subject: format!("PodSecurityPolicy {policy}"),
            evidence: "admitted the pod, and its rules apply to it".into(),
        });
    }
    chain
}
