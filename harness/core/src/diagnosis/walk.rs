//! Follows a suspect down to its deepest evidence. Whatever looks healthy yields no chain.

use serde_json::Value;

use super::chain::{Chain, above};
use super::{Signatures, events, lines};
use crate::base::labels::suc;
use crate::base::object::{Object, list};
use crate::check;
use crate::history::{Event, Link, LogSource, NodeDenial, NodeState, Position, State, Suspect, kinds};

/// How many of the last denials are searched.
const DENIALS_SEARCHED: usize = 2000;
/// A restart that a pod has recovered from explains a failure for this long.
const SECONDS_A_RESTART_COUNTS: f64 = 60.0;
/// How many suspects are followed. Following one reads every event, and where more are unwell it is for one reason.
pub const MOST_SUSPECTS: usize = 100;

fn subject(object: &Value) -> String {
    format!("{} {}", object.text("/kind"), object.title())
}

/// Follows suspects through one moment of the history.
pub struct Walk<'a> {
    pub state: &'a State,
    pub signatures: &'a Signatures,
}

impl<'a> Walk<'a> {
    /// A chain of one link, with the signature that its text matches.
    ///
    /// `is_current` says that the evidence still stands, and so may end a wait.
    pub(super) fn evidence(&self, subject: impl Into<String>, text: &str, is_current: bool) -> Chain<'a> {
        let signature = self.signatures.find(text);
        Chain {
            is_hopeless: is_current && signature.is_some_and(|signature| signature.hopeless),
            ..Chain::new(subject, text, signature)
        }
    }

    pub fn suspect(&self, suspect: &Suspect) -> Option<Chain<'a>> {
        let state = self.state;
        match suspect {
            Suspect::Node(name) => self.node(state.nodes.get(name)?),
            Suspect::Denial(position) => self.denial(|at, _| at == *position),
            Suspect::Unit { node, unit } => self.unit(state.nodes.get(node)?, unit),
            Suspect::Release { namespace, name, with_workloads } => self.release(namespace, name, *with_workloads),
            Suspect::Object { kind, title } => match kind.as_str() {
                "plan" => self.plan(state.object(kinds::PLAN, title)?),
                kinds::NODE => self.node(state.nodes.values().find(|node| node.hostname == *title)?),
                _ => self.object(&state.ever(kind).filter(|seen| seen.object.title() == *title).last()?.object),
            },
        }
    }

    fn object(&self, object: &Value) -> Option<Chain<'a>> {
        match object.text("/kind") {
            "Pod" => self.pod(object),
            "Job" => self.job(object),
            "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet" if object.is_rolled_out() => None,
            "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet" => {
                let ready = object.number("/status/readyReplicas") + object.number("/status/numberReady");
                Some(above(
                    Chain::new(subject(object), &format!("is not rolled out, with {ready} ready"), None),
                    self.dependants(object),
                ))
            }
            _ => self.event(object),
        }
    }

    fn job(&self, job: &Value) -> Option<Chain<'a>> {
        if job.has_condition("Complete") {
            return None;
        }
        let symptom = match job.condition("Failed").filter(|_| job.has_condition("Failed")) {
            Some(failed) => Chain {
                is_hopeless: true,
                ..Chain::new(subject(job), &format!("failed: {}", failed.text("/message")), None)
            },
            None => Chain::new(subject(job), "has not completed", None),
        };
        let has_failed = symptom.is_hopeless;
        let mut chain = above(symptom, self.dependants(job));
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
                || self.state.object(kinds::POD, &pod.title()).is_some_and(|live| !live.is_terminating())
        };
        let mut pods: Vec<_> = self
            .state
            .ever(kinds::POD)
            .filter(|pod| pod.object.is_owned_by(owner) && is_counted(&pod.object))
            .collect();
        // What went wrong with an earlier pod may be over.
        pods.sort_by_key(|pod| std::cmp::Reverse(pod.created));
        let owned = sets.filter(|set| set.is_owned_by(owner)).chain(pods.iter().map(|pod| &*pod.object));
        let chains: Vec<_> = owned.filter_map(|object| self.object(object)).take(MOST_SUSPECTS).collect();
        let is_hopeless = chains.iter().all(|chain| chain.is_hopeless);
        let newest = chains.into_iter().min_by_key(|chain| !chain.is_explained());
        newest.map(|chain| Chain { is_hopeless, ..chain }).or_else(|| self.event(owner))
    }

    fn event(&self, object: &Value) -> Option<Chain<'a>> {
        self.most_telling(events::standing(self.state, object))
    }

    /// The first of these events with a known cause, or else the first warning.
    fn most_telling(&self, events: Vec<&Event>) -> Option<Chain<'a>> {
        Chain::best(events.into_iter().filter_map(|event| {
            let text = format!("{}: {}", event.reason(), event.message());
            let chain = self.evidence("Event", &text, event.changed >= self.state.current_step());
            (event.severity() == "Warning" || chain.signature.is_some()).then_some(chain)
        }))
    }

    fn pod(&self, pod: &Value) -> Option<Chain<'a>> {
        let phase = pod.text("/status/phase");
        if phase == "Succeeded" || (pod.has_condition("Ready") && !self.has_changed_lately(pod)) {
            return None;
        }
        let chain = match Chain::best(pod.containers().filter_map(|container| self.container(pod, container))) {
            Some(chain) => chain,
            None if pod.has_condition("Ready") => return None,
            None => {
                let unscheduled = pod.condition("PodScheduled").map_or("", |condition| condition.text("/message"));
                let text = format!(
                    "is {phase} and not ready. {} {} {unscheduled}",
                    pod.text("/status/reason"),
                    pod.text("/status/message")
                );
                let node = self.state.nodes.values().find(|node| node.hostname == pod.text("/spec/nodeName"));
                let logged = pod.containers().filter_map(|container| self.pod_log(pod, container.text("/name"), false));
                let causes = logged
                    .chain(self.event(pod))
                    .chain(node.and_then(|node| self.forgotten_probes(pod, node)))
                    .chain(node.and_then(|node| self.crashing_units_under_pods(node)));
                above(self.evidence(subject(pod), &text, true), Chain::best(causes))
            }
        };
        let title = pod.title();
        let denied = self.denial(|_, seen| seen.pod.as_ref() == Some(&title) && seen.denial.permissive != Some(true));
        let mut chain = above(with_admitting_policy(chain, pod), denied);
        chain.is_hopeless &= phase != "Failed" || !self.will_be_replaced(pod);
        Some(chain)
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

    /// The latest of these denials, or of those among them with a known cause.
    fn denial(&self, is_wanted: impl Fn(Position, &NodeDenial) -> bool) -> Option<Chain<'a>> {
        let wanted = self
            .state
            .denials
            .iter()
            .rev()
            .filter(|(position, seen)| is_wanted(*position, seen))
            .take(DENIALS_SEARCHED);
        Chain::best(wanted.map(|(position, seen)| {
            let is_enforced = self.state.nodes[&seen.node].selinux == Some(crate::base::Selinux::Enforcing);
            self.evidence("SELinux", &seen.to_string(), is_enforced && *position >= self.state.current_step())
        }))
    }

    /// An enforced denial of this step that a signature knows, whatever it was about.
    pub fn known_denial(&self) -> Option<Chain<'a>> {
        let is_candidate = |position, seen: &NodeDenial| {
            position >= self.state.current_step() && !seen.is_proof() && seen.denial.permissive != Some(true)
        };
        self.denial(is_candidate).filter(|chain| chain.signature.is_some())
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
            return Some(self.evidence(subject(pod), &text, true));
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
        let mut chain = above(
            self.evidence(subject(pod), &text, false),
            Chain::best(known_event.into_iter().chain(self.pod_log(pod, name, true))),
        );
        // A container that is started again may do better.
        chain.is_hopeless = pod.text("/status/phase") == "Failed";
        chain.has_crash = true;
        Some(chain)
    }

    fn pod_log(&self, pod: &Value, container: &str, has_crashed: bool) -> Option<Chain<'a>> {
        let log =
            self.state.lines_of(0, |lines| lines.source.container() == Some(container) && lines.source.is_of(pod));
        let line = lines::of_container(log.rev(), has_crashed, self.signatures)?;
        Some(self.evidence(format!("Log of {}/{container}", pod.title()), &line, false))
    }

    fn unit(&self, node: &NodeState, unit: &str) -> Option<Chain<'a>> {
        let record = node.units.get(unit)?;
        let since = self.state.current_step();
        let is_looping = record.is_crash_looping(0, self.state.now);
        let has_crashed = is_looping || record.restarts_since(since) > 0;
        if !has_crashed && record.is_running() {
            return None;
        }
        let symptom = Chain::new(
            format!("Unit {unit} on {}", node.name),
            &format!("is {}", check::unit::describe(record, 0, self.state.now)),
            None,
        );
        // The run before the last restart is the latest one that is known to have ended by itself.
        let from = record.restarts.iter().rev().nth(1).filter(|_| is_looping).map_or(since, |(position, _)| *position);
        // A unit that came back may have been killed, and then its earlier complaints had no part in that.
        let has_recovered = !is_looping && record.is_running();
        let is_telling = |line: &Chain<'_>| line.signature.is_some() || lines::are_last_words(&line.deepest);
        let logged = self.unit_log(node, unit, from, has_crashed).filter(|line| !has_recovered || is_telling(line));
        let chain = above(symptom, logged);
        Some(Chain { is_hopeless: record.is_crash_looping(since, self.state.now), ..chain })
    }

    pub(super) fn unit_log(
        &self,
        node: &NodeState,
        unit: &str,
        since: Position,
        has_crashed: bool,
    ) -> Option<Chain<'a>> {
        let source = LogSource::Unit(unit.to_owned());
        let log = self.state.lines_of(since, |lines| lines.node == node.name && lines.source == source);
        let line = lines::of_unit(log.rev(), &node.hostname, has_crashed, self.signatures)?;
        Some(self.evidence(format!("Log of {unit} on {}", node.name), &line, false))
    }

    pub fn crashing_units(&self, node: &NodeState) -> Option<Chain<'a>> {
        let is_looping =
            |unit: &&String| node.units.get(*unit).is_some_and(|record| record.is_crash_looping(0, self.state.now));
        let units = node.own_units.iter().filter(is_looping).filter_map(|unit| self.unit(node, unit));
        Chain::worst(units.chain(self.crashing_components(node)))
    }

    /// As `crashing_units`. A pod may yet come up, unless it is the kubelet or the runtime that keeps crashing.
    fn crashing_units_under_pods(&self, node: &NodeState) -> Option<Chain<'a>> {
        let runs_pods = |unit: &&String| {
            node.own_units.len() == 1 || ["kubelet", "containerd"].iter().any(|name| node.unit_for(name) == *unit)
        };
        let mut vital = node.own_units.iter().filter(runs_pods).filter_map(|unit| self.unit(node, unit));
        let is_hopeless = vital.any(|chain| chain.is_hopeless);
        self.crashing_units(node).map(|chain| Chain { is_hopeless, ..chain })
    }

    fn node(&self, node: &NodeState) -> Option<Chain<'a>> {
        let units = node.own_units.iter().filter_map(|unit| self.unit(node, unit));
        let ready = self.state.object(kinds::NODE, &node.hostname).and_then(|object| object.condition("Ready"));
        let not_ready = ready.filter(|ready| ready["status"] != "True").map(|ready| {
            self.evidence(format!("Node {}", node.name), &format!("is not Ready: {}", ready.text("/message")), false)
        });
        // The units of a node that is seen to be Ready complain of much that harms nothing.
        let is_well = ready.is_some() && not_ready.is_none() && self.state.can_see(kinds::NODE);
        let complaining = node.own_units.iter().filter(|_| !is_well);
        let logged = complaining.filter_map(|unit| self.unit_log(node, unit, self.state.current_step(), false));
        self.crashing_units(node).or_else(|| Chain::best(units.chain(not_ready).chain(logged)))
    }

    /// What a Helm release waits for.
    ///
    /// Only what this step's Helm made or changed counts: an older broken workload may be what it is about to fix.
    fn release(&self, namespace: &str, name: &str, with_workloads: bool) -> Option<Chain<'a>> {
        let since = self.state.current_step();
        let owners = [kinds::JOB, kinds::POD, kinds::DEPLOYMENT, kinds::STATEFUL_SET, kinds::DAEMON_SET].into_iter();
        let chains =
            owners.flat_map(|kind| self.state.ever(kind)).filter(|seen| seen.specified >= since).filter_map(|seen| {
                let object = &*seen.object;
                let is_own = object.annotation("meta.helm.sh/release-name") == Some(name)
                    && object.annotation("meta.helm.sh/release-namespace") == Some(namespace);
                let waits_for = match object.annotation("helm.sh/hook") {
                    Some(hook) if object.namespace() == namespace => format!("waits for its {hook} hook"),
                    // A ReplicaSet inherits these annotations, and Helm waits for no Job but a hook.
                    None if is_own && with_workloads && object["kind"] != "Job" => "waits for its workloads".into(),
                    _ => return None,
                };
                let mut chain = self.object(object)?.under(Chain::new(
                    format!("Helm release {namespace}/{name}"),
                    &waits_for,
                    None,
                ));
                chain.is_hopeless &= self
                    .state
                    .object(&object.text("/kind").to_lowercase(), &object.title())
                    .is_some_and(|live| live.uid() == object.uid());
                Some(chain)
            });
        Chain::worst(chains)
    }

    fn plan(&self, plan: &Value) -> Option<Chain<'a>> {
        let (progress, seen) = check::plan::progress(self.state, plan);
        if progress == crate::check::PlanState::Complete {
            return None;
        }
        let is_live =
            |job: &&Value| self.state.object(kinds::JOB, &job.title()).is_some_and(|live| live.uid() == job.uid());
        let jobs = check::plan::jobs_of(self.state, plan).filter(is_live).filter_map(|job| self.job(job));
        let is_controller =
            |pod: &&Value| pod.label(suc::CONTROLLER_LABEL).is_some() && pod.label(suc::PLAN_LABEL).is_none();
        let controllers = self.state.objects(kinds::POD).filter(is_controller).filter_map(|pod| {
            let logged = pod.containers().filter_map(|container| self.pod_log(pod, container.text("/name"), false));
            self.pod(pod).or_else(|| {
                Some(Chain::best(logged)?.under(Chain::new(subject(pod), "is the controller, and is running", None)))
            })
        });
        Some(above(Chain::new(subject(plan), &seen, None), Chain::worst(jobs.chain(controllers))))
    }
}

fn is_controlled_by(object: &Value, kind: &str) -> bool {
    list(&object["metadata"]["ownerReferences"]).iter().any(|owner| owner["kind"] == kind)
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
