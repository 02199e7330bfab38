//! Follows a node to the crashes of its kubelet and its static pods, where no unit shows them.

use super::chain::{Chain, above};
use super::lines;
use super::walk::Walk;
use crate::history::{Lines, LogSource, NodeState};

impl<'a> Walk<'a> {
    pub(super) fn crashing_components(&self, node: &NodeState) -> Option<Chain<'a>> {
        self.kubelet(node).or_else(|| {
            // The others crash for want of etcd or of the API server, whose names sort first.
            let (component, is_hopeless) = node.supervised.crashing_static_pods(0, self.state.now).next()?;
            Some(self.static_pod(node, component, is_hopeless))
        })
    }

    /// The crash loop of this one component, if it is in one.
    pub(super) fn crashing_component(&self, node: &NodeState, name: &str) -> Option<Chain<'a>> {
        if name == "kubelet" {
            return self.kubelet(node);
        }
        let mut crashing = node.supervised.crashing_static_pods(0, self.state.now);
        let (_, is_hopeless) = crashing.find(|(component, _)| *component == name)?;
        Some(self.static_pod(node, name, is_hopeless))
    }

    fn kubelet(&self, node: &NodeState) -> Option<Chain<'a>> {
        let record = &node.supervised.kubelet;
        if !record.is_crash_looping(0, self.state.now) {
            return None;
        }
        let (from, _) = *record.restarts.iter().rev().nth(2)?;
        // Older releases send what the kubelet says before it opens its own log to the unit's.
        let logs = ["kubelet"].into_iter().chain(node.own_units.iter().map(String::as_str));
        let logged = Chain::best(logs.filter_map(|log| self.unit_log(node, log, from, true)));
        let symptom = Chain::new(format!("The kubelet of {}", node.name), "is in a crash loop", None);
        let is_hopeless = record.is_crash_looping(self.state.current_step(), self.state.now);
        Some(above(symptom, logged).conclusive().hopeless_if(is_hopeless))
    }

    /// The log is found by the pod's name, since the API may never have heard of the pod.
    fn static_pod(&self, node: &NodeState, component: &str, is_hopeless: bool) -> Chain<'a> {
        let pod = format!("{component}-{}", node.hostname);
        let is_its_log = |lines: &Lines| {
            lines.node == node.name && matches!(&lines.source, LogSource::Pod { name, .. } if *name == pod)
        };
        let line = lines::of_container(self.state.lines_of(0, is_its_log).rev(), true, self.signatures);
        let logged = line.map(|line| self.evidence(format!("Log of kube-system/{pod}"), &line, false));
        let symptom = Chain::new(format!("Static pod {component} on {}", node.name), "is in a crash loop", None);
        above(symptom, logged).conclusive().hopeless_if(is_hopeless)
    }
}

#[cfg(test)]
mod tests {
    use crate::base::Role;
    use crate::check::{Outcome, unit};
    use crate::diagnosis::{Signatures, diagnose};
    use crate::history::{Failure, Record};
    use crate::testing::Story;

    const NODE: &str = "server-2";

    fn rke2() -> Story {
        let mut story = Story::new();
        let units = vec!["rke2-server".into()];
        story.add(Record::NodeAdded {
            node: NODE.into(),
            hostname: NODE.into(),
            role: Role::Server,
            units,
            hosts: [].into(),
        });
        story.unit(NODE, "rke2-server", "active");
        story
    }

    /// The signature that a wait for the node would give up with, if it would.
    fn cause(story: &Story) -> Option<String> {
        let answer = unit::all_running(&story.state, NODE, &["rke2-server"], 0);
        let failure =
            (answer.outcome == Outcome::Stuck).then(|| Failure::new(answer.seen).suspecting(answer.suspects))?;
        diagnose(&story.state, &failure, &Signatures::with_sources(&[]).unwrap())
            .unwrap()
            .signature
            .or(Some("none".into()))
    }

    #[test]
    fn a_kubelet_that_keeps_exiting_is_named_with_its_last_words_until_it_stays_up() {
        let mut story = rke2();
        for exits in 1..=3 {
            story.wait(5.0).unit_logs(NODE, "kubelet", "Error: failed to parse kubelet flag: unknown flag: --gone");
            story.unit_logs(NODE, "rke2-server", r#"level=error msg="Kubelet exited: exit status 1""#);
            assert_eq!(cause(&story).as_deref(), (exits == 3).then_some("setting-removed"));
        }
        assert_eq!(cause(story.wait(15.0)), None);
    }

    #[test]
    fn a_static_pod_is_given_up_on_at_its_fourth_back_off_and_named_by_its_own_log() {
        let mut story = rke2();
        let mut pod = Story::pod("kube-apiserver-server-2", "a");
        pod["spec"]["nodeName"] = NODE.into();
        story.pod_logs(&pod, "kube-apiserver", "Error: unknown flag: --gone");
        let back_off = |time: &str, pod: &str| {
            format!("back-off {time} restarting failed container=kube-apiserver pod={pod}_kube-system(a)")
        };
        assert_eq!(cause(story.unit_logs(NODE, "kubelet", &back_off("40s", "kube-apiserver-server-2"))), None);
        assert_eq!(cause(story.unit_logs(NODE, "kubelet", &back_off("1m20s", "of-a-nested-cluster"))), None);
        story.unit_logs(NODE, "kubelet", &back_off("1m20s", "kube-apiserver-server-2"));
        assert_eq!(cause(&story).as_deref(), Some("setting-removed"));
        assert_eq!(cause(story.wait(25.0)), None);
    }
}
