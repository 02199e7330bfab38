//! The proof that a node's static pods run as their manifests now say.
//!
//! A restart of RKE2 only rewrites the manifests. The old pods go on until the kubelet has replaced them, and the old
//! API server serves for half a minute more. Where a hop changes only settings, no version tells them from the new ones.

use std::collections::BTreeMap;

use anyhow::Result;
use hopcheck_core::base::object::{Object, list};
use hopcheck_core::check::Answer;
use hopcheck_core::yaml::Source;
use serde::Deserialize;
use serde_json::Value;

use crate::distro::Member;
use crate::machine::helper;

const FOLDER: &str = "/var/lib/rancher/rke2/agent/pod-manifests";
/// RKE2 gives each static pod this variable, which tells its etcd from one that a user runs.
const MARK: &str = "FILE_HASH";

/// What node/static_pods.py prints.
#[derive(Deserialize)]
struct Found {
    manifests: Vec<String>,
    processes: Vec<Process>,
}

#[derive(Deserialize)]
struct Process {
    words: Vec<String>,
    environment: BTreeMap<String, String>,
}

/// Says whether no pod of an earlier manifest is left, and those of the `required` programs run.
pub async fn are_current(member: &Member, required: &[&str]) -> Answer {
    let ask = async || -> Result<Found> {
        let said = member.node.run_quietly(&helper::command("static_pods", &[FOLDER, MARK])).await?;
        Ok(serde_json::from_str(&said)?)
    };
    match ask().await {
        Ok(found) => judge(&found, member.name(), required),
        Err(_) => Answer::unknown(format!("{} could not be asked for its static pods", member.name())),
    }
}

fn judge(found: &Found, node: &str, required: &[&str]) -> Answer {
    // The kubelet too passes over a manifest that it cannot read.
    let pods = found.manifests.iter().flat_map(|text| Source::new(FOLDER, text).documents().unwrap_or_default());
    for pod in pods.map(|pod| pod.as_manifest()) {
        let container = &pod["spec"]["containers"][0];
        let program = container.text("/command/0");
        let is_its = |process: &&Process| process.words.first().is_some_and(|first| first == program);
        let running: Vec<_> = found.processes.iter().filter(is_its).collect();
        if running.iter().any(|process| !process.runs_as(container)) {
            return Answer::pending(format!("{program} on {node} still ran with its earlier settings"));
        }
        if running.is_empty() && required.contains(&program) {
            return Answer::pending(format!("{program} was not running on {node}"));
        }
    }
    Answer::met("")
}

impl Process {
    fn runs_as(&self, container: &Value) -> bool {
        // The kubelet expands `$(NAME)` and `$$`.
        let is_from = |actual: &String, written: &str| actual == written || written.contains('$');
        let words: Vec<_> = list(&container["command"]).iter().chain(list(&container["args"])).collect();
        let has_variable = |variable: &Value| {
            let actual = self.environment.get(variable.text("/name"));
            variable["value"].as_str().is_none_or(|value| actual.is_some_and(|actual| is_from(actual, value)))
        };
        // Of two variables with one name, the later counts.
        let variables: BTreeMap<_, _> = list(&container["env"]).iter().map(|it| (it.text("/name"), it)).collect();
        self.words.len() == words.len()
            && self.words.iter().zip(words).all(|(actual, word)| is_from(actual, word.as_str().unwrap_or_default()))
            && variables.into_values().all(has_variable)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: &str = "kube-apiserver on server-1 still ran with its earlier settings";

    /// Each process is its hash and its command line.
    fn seen(command: &str, processes: &[(&str, &str)], required: &[&str]) -> String {
        let manifest = format!("spec: {{containers: [{{{command}, env: [{{name: {MARK}, value: new}}]}}]}}");
        let process = |(hash, line): &(&str, &str)| Process {
            words: line.split(' ').map(String::from).collect(),
            environment: [(MARK.to_owned(), (*hash).to_owned())].into(),
        };
        let found = Found { manifests: vec!["{".into(), manifest], processes: processes.iter().map(process).collect() };
        judge(&found, "server-1", required).seen
    }

    #[test]
    fn a_pod_of_an_earlier_manifest_holds_the_hop_until_it_is_gone() {
        let new = ("new", "kube-apiserver --v=2");
        for command in ["command: [kube-apiserver, --v=2]", "command: [kube-apiserver], args: [--v=2]"] {
            for old in [
                ("new", "kube-apiserver"),
                ("new", "kube-apiserver --v=1"),
                ("new", "kube-apiserver --v=2 --gone"),
                ("old", "kube-apiserver --v=2"),
            ] {
                assert_eq!(seen(command, &[old], &[]), OLD);
                assert_eq!(seen(command, &[new, old], &[]), OLD);
            }
            assert_eq!(seen(command, &[new, ("old", "iptables-save")], &["kube-apiserver"]), "");
        }
    }

    #[test]
    fn only_a_required_program_must_run() {
        let command = "command: [kube-scheduler]";
        assert_eq!(seen(command, &[], &["kube-scheduler"]), "kube-scheduler was not running on server-1");
        assert_eq!(seen(command, &[], &["kube-apiserver"]), "");
    }

    #[test]
    fn what_the_kubelet_expands_may_differ() {
        assert_eq!(seen("command: [kube-proxy, '--v=$(LEVEL)']", &[("new", "kube-proxy --v=2")], &[]), "");
    }
}
