//! A small history that a test writes itself, for a state that no recorded one has.

use serde_json::{Value, json};

use crate::base::Role;
use crate::base::object::Object;
use crate::check::{self, Answer, Check, Outcome};
use crate::history::{Entry, Lines, LogSource, Record, Sight, State, kinds};
use crate::yaml;

pub struct Story {
    pub state: State,
}

impl Story {
    /// Two Ready nodes, `server-1` and `agent-1`, whose units run. The step `first` has started.
    pub fn new() -> Self {
        let mut story = Self { state: State::default() };
        for kind in [kinds::NODE, kinds::POD, kinds::JOB, kinds::EVENT] {
            story.add(Record::Sight { kind: kind.into(), sight: Sight::Listed });
        }
        for (node, role) in [("server-1", Role::Server), ("agent-1", Role::Agent)] {
            let units = vec!["kubelet".into(), "kube-proxy".into()];
            story.add(Record::NodeAdded { node: node.into(), hostname: node.into(), role, units, hosts: [].into() });
            story.unit(node, "kubelet", "active").unit(node, "kube-proxy", "active").node(node, true);
        }
        story.step("first");
        story
    }

    /// A real cluster, as the first `expect` of the trial in ci/healthy-trial found it.
    pub fn of_a_healthy_cluster() -> Self {
        let text = super::recorded_text("healthy-trial");
        let entries = text.lines().map(|line| serde_json::from_str::<Entry>(line).unwrap());
        let until_then = entries.take_while(|entry| !matches!(&entry.record, Record::StepActed(acted) if !acted.acts));
        Self { state: super::state_of(&until_then.collect::<Vec<_>>()) }
    }

    pub fn add(&mut self, record: Record) -> &mut Self {
        self.state.apply(&Entry { at: self.state.now, record });
        self
    }

    pub fn wait(&mut self, seconds: f64) -> &mut Self {
        self.state.now += seconds;
        self
    }

    pub fn step(&mut self, name: &str) -> &mut Self {
        self.add(Record::StepStarted { number: 1, name: Some(name.into()) })
    }

    pub fn lose(&mut self, node: &str) -> &mut Self {
        self.add(Record::NodeLost { node: node.into(), why: "its stream ended".into() })
    }

    pub fn unit(&mut self, node: &str, unit: &str, active: &str) -> &mut Self {
        self.add(Record::Unit { node: node.into(), unit: unit.into(), active: active.into(), sub: "-".into() })
    }

    /// systemd starts the unit again this often, a second apart.
    pub fn restarts(&mut self, node: &str, unit: &str, times: usize) -> &mut Self {
        for _ in 0..times {
            self.wait(1.0).add(Record::UnitRestarted { node: node.into(), unit: unit.into() });
        }
        self
    }

    pub fn object(&mut self, object: &Value) -> &mut Self {
        self.add(Record::Object { kind: object.text("/kind").to_lowercase(), object: object.clone().into() })
    }

    pub fn node(&mut self, name: &str, is_ready: bool) -> &mut Self {
        let ready = json!({"type": "Ready", "status": if is_ready { "True" } else { "False" }});
        self.object(
            &json!({"kind": "Node", "metadata": {"name": name, "uid": name}, "status": {"conditions": [ready]}}),
        )
    }

    /// A ready pod in `default` on server-1, with the one container `main`.
    pub fn pod(name: &str, uid: &str) -> Value {
        let container = json!({"name": "main", "containerID": "1", "restartCount": 0, "state": {"running": {}}});
        let conditions = json!([{"type": "Ready", "status": "True"}]);
        json!({
            "kind": "Pod",
            "metadata": {"name": name, "namespace": "default", "uid": uid},
            "spec": {"nodeName": "server-1"},
            "status": {"phase": "Running", "conditions": conditions, "containerStatuses": [container]},
        })
    }

    pub fn event(&mut self, about: &Value, severity: &str, reason: &str, message: &str) -> &mut Self {
        let number = self.state.position.to_string();
        self.object(&json!({
            "kind": "Event",
            "metadata": {"uid": number, "resourceVersion": number},
            "involvedObject": {"uid": about.uid()},
            "type": severity,
            "reason": reason,
            "message": message,
        }))
    }

    pub fn unit_logs(&mut self, node: &str, unit: &str, text: &str) -> &mut Self {
        self.add(Record::Lines(Lines::new(node.into(), LogSource::Unit(unit.into()), text.into())))
    }

    pub fn pod_logs(&mut self, pod: &Value, container: &str, text: &str) -> &mut Self {
        let source = LogSource::Pod {
            namespace: pod.namespace().into(),
            name: pod.name().into(),
            container: container.into(),
            uid: pod["metadata"]["uid"].as_str().map(Into::into),
        };
        self.add(Record::Lines(Lines::new(pod.text("/spec/nodeName").into(), source, text.into())))
    }

    pub fn answer(&self, check: &str) -> Answer {
        let check: Check = yaml::read(&yaml::Source::new("check", check).documents().unwrap()[0]).unwrap();
        check::judge(&check, &self.state)
    }

    #[track_caller]
    pub fn assert(&self, check: &str, outcome: Outcome) {
        let answer = self.answer(check);
        assert_eq!(answer.outcome, outcome, "{check}: {}", answer.seen);
    }

    /// The check with these keys holds, and each change of one of them makes it fail.
    #[track_caller]
    pub fn assert_each_key_counts(&self, check: &str, keys: Value, changes: &[(&str, Value)]) {
        self.assert(&json!({check: keys}).to_string(), Outcome::Met);
        for (key, value) in changes {
            let mut keys = keys.clone();
            keys[key] = value.clone();
            let answer = self.answer(&json!({check: keys}).to_string());
            assert!(matches!(answer.outcome, Outcome::Pending | Outcome::Impossible), "{key}: {answer:?}");
        }
    }
}
