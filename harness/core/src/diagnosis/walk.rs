//! Follows a suspect down to its deepest evidence. Whatever looks healthy yields no chain.

use serde_json::Value;

use super::Signatures;
use super::signatures::Signature;
use crate::base::labels::suc;
use crate::base::object::Object;
use crate::base::text::clipped;
use crate::check;
use crate::history::{Diagnosis, Lines, Link, LogSource, NodeDenial, NodeState, Position, State, Suspect, kinds};

/// How many of a log's last lines are searched.
const LINES_SEARCHED: usize = 2000;
/// How many suspects are followed. Following one reads every event, and where more are unwell it is for one reason.
pub const MOST_SUSPECTS: usize = 100;

/// Evidence that leads from a symptom down to its cause.
pub struct Chain<'a> {
    links: Vec<Link>,
    /// The evidence that stands for the cause when no signature is known.
    deepest: String,
    signature: Option<&'a Signature>,
    pub is_hopeless: bool,
}

impl<'a> Chain<'a> {
    fn new(subject: impl Into<String>, evidence: &str, signature: Option<&'a Signature>) -> Self {
        let link = Link { subject: subject.into(), evidence: clipped(evidence.trim(), 600) };
        Self {
            deepest: format!("{}: {}", link.subject, link.evidence),
            links: vec![link],
            signature,
            is_hopeless: false,
        }
    }

    pub fn known(subject: &str, evidence: &str, signature: &'a Signature) -> Self {
        Self::new(subject, evidence, Some(signature))
    }

    /// Puts a symptom in front of this chain.
    fn under(mut self, symptom: Chain<'a>) -> Self {
        self.links.splice(0..0, symptom.links);
        Self {
            signature: self.signature.or(symptom.signature),
            is_hopeless: self.is_hopeless || symptom.is_hopeless,
            ..self
        }
    }

    /// The first chain with a known cause, or else the first.
    pub fn best(chains: impl IntoIterator<Item = Self>) -> Option<Self> {
        chains.into_iter().min_by_key(|chain| chain.signature.is_none())
    }

    /// The best of chains any one of which is enough to doom what they belong to.
    fn worst(chains: impl IntoIterator<Item = Self>) -> Option<Self> {
        chains.into_iter().min_by_key(|chain| (!chain.is_hopeless, chain.signature.is_none()))
    }

    pub fn into_diagnosis(self) -> Diagnosis {
        Diagnosis {
            chain: self.links,
            cause: self.signature.map_or(self.deepest, |signature| signature.cause.clone()),
            fix: self.signature.and_then(|signature| signature.fix.clone()),
            signature: self.signature.map(|signature| signature.name.clone()),
        }
    }
}

/// The symptom, followed by its cause if one was found.
fn above<'a>(symptom: Chain<'a>, cause: Option<Chain<'a>>) -> Chain<'a> {
    match cause {
        Some(cause) => cause.under(symptom),
        None => symptom,
    }
}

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
    fn evidence(&self, subject: impl Into<String>, text: &str, is_current: bool) -> Chain<'a> {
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
        // Until a Job has failed, its next pod may succeed where the last one ended badly.
        chain.is_hopeless &= has_failed || chain.signature.is_some_and(|signature| signature.hopeless);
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
        let pods =
            self.state.ever(kinds::POD).map(|pod| &*pod.object).filter(|pod| pod.is_owned_by(owner) && is_counted(pod));
        let owned = sets.filter(|set| set.is_owned_by(owner)).chain(pods);
        let chains: Vec<_> = owned.filter_map(|object| self.object(object)).take(MOST_SUSPECTS).collect();
        let is_hopeless = chains.iter().all(|chain| chain.is_hopeless);
        Chain::best(chains).map(|chain| Chain { is_hopeless, ..chain }).or_else(|| self.event(owner))
    }

    /// The object's most telling event: a known one, or else its latest warning.
    fn event(&self, object: &Value) -> Option<Chain<'a>> {
        let uid = object.uid();
        let mut events: Vec<_> = self.state.events.iter().filter(|event| event.about().uid == uid).collect();
        events.sort_by_key(|event| std::cmp::Reverse(event.changed));
        Chain::best(events.into_iter().filter_map(|event| {
            let text = format!("{}: {}", event.reason(), event.message());
            let chain = self.evidence("Event", &text, event.changed >= self.state.current_step());
            (event.severity() == "Warning" || chain.signature.is_some()).then_some(chain)
        }))
    }

    fn pod(&self, pod: &Value) -> Option<Chain<'a>> {
        let phase = pod.text("/status/phase");
        if phase == "Succeeded" {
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
                    .chain(node.and_then(|node| self.crashing_units(node)));
                above(self.evidence(subject(pod), &text, true), Chain::best(causes))
            }
        };
        let title = pod.title();
        let denied = self.denial(|_, seen| seen.pod.as_ref() == Some(&title) && seen.denial.permissive != Some(true));
        Some(above(with_admitting_policy(chain, pod), denied))
    }

    /// The latest of these denials, or of those among them with a known cause.
    fn denial(&self, is_wanted: impl Fn(Position, &NodeDenial) -> bool) -> Option<Chain<'a>> {
        let wanted =
            self.state.denials.iter().rev().filter(|(position, seen)| is_wanted(*position, seen)).take(LINES_SEARCHED);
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
        let known_event = self.event(pod).filter(|event| event.signature.is_some());
        let mut chain = above(
            self.evidence(subject(pod), &text, false),
            Chain::best(known_event.into_iter().chain(self.pod_log(pod, name, true))),
        );
        // A container that is started again may do better.
        chain.is_hopeless = pod.text("/status/phase") == "Failed";
        Some(chain)
    }

    fn pod_log(&self, pod: &Value, container: &str, has_crashed: bool) -> Option<Chain<'a>> {
        let source = LogSource::Pod {
            namespace: pod.namespace().to_owned(),
            name: pod.name().to_owned(),
            container: container.to_owned(),
        };
        self.log(&format!("Log of {source}"), 0, move |line| line.source == source, has_crashed)
    }

    /// The latest line with a known signature. Of something that crashed, its last error or line will do.
    fn log(
        &self,
        subject: &str,
        since: Position,
        is_wanted: impl Fn(&Lines) -> bool + 'a,
        has_crashed: bool,
    ) -> Option<Chain<'a>> {
        // systemd's own lines say that a unit ended, never why.
        let lines = self.state.lines_of(since, is_wanted).rev();
        let lines: Vec<_> =
            lines.filter(|text| !text.trim().is_empty() && !is_from_systemd(text)).take(LINES_SEARCHED).collect();
        let says = |markers: &[&str]| lines.iter().find(|line| markers.iter().any(|marker| line.contains(marker)));
        let fatal = says(&["level=fatal", "leaderelection lost", "panic:", "Error: ", "\"command failed\""])
            .filter(|_| has_crashed);
        let known = || lines.iter().find(|line| self.signatures.find(line).is_some());
        let last_complaint = || says(&["rror", "ERROR", "ailed"]).or(lines.first()).filter(|_| has_crashed);
        Some(self.evidence(subject, fatal.or_else(known).or_else(last_complaint)?, false))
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
        let chain = above(symptom, self.unit_log(node, unit, from, has_crashed));
        Some(Chain { is_hopeless: record.is_crash_looping(since, self.state.now), ..chain })
    }

    fn unit_log(&self, node: &NodeState, unit: &str, since: Position, has_crashed: bool) -> Option<Chain<'a>> {
        let name = node.name.clone();
        let source = LogSource::Unit(unit.to_owned());
        self.log(
            &format!("Log of {unit} on {name}"),
            since,
            move |line| line.node == name && line.source == source,
            has_crashed,
        )
    }

    pub fn crashing_units(&self, node: &NodeState) -> Option<Chain<'a>> {
        let is_looping =
            |unit: &&String| node.units.get(*unit).is_some_and(|record| record.is_crash_looping(0, self.state.now));
        Chain::worst(node.own_units.iter().filter(is_looping).filter_map(|unit| self.unit(node, unit)))
    }

    fn node(&self, node: &NodeState) -> Option<Chain<'a>> {
        let units = node.own_units.iter().filter_map(|unit| self.unit(node, unit));
        let ready = self.state.object(kinds::NODE, &node.hostname).and_then(|object| object.condition("Ready"));
        let not_ready = ready.filter(|ready| ready["status"] != "True").map(|ready| {
            self.evidence(format!("Node {}", node.name), &format!("is not Ready: {}", ready.text("/message")), false)
        });
        let logged =
            node.own_units.iter().filter_map(|unit| self.unit_log(node, unit, self.state.current_step(), false));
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

fn is_from_systemd(text: &str) -> bool {
    text.contains(".service: ")
        || ["Starting ", "Started ", "Stopping ", "Stopped ", "Failed to start "]
            .iter()
            .any(|start| text.starts_with(start) && text.contains(".service"))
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
