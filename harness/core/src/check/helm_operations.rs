//! The pods in which Rancher runs Helm on its system charts.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Answer, Outcome, release};
use crate::base::object::Object;
use crate::base::version::is_same_chart_version;
use crate::history::{Lines, Position, State, Suspect, kinds};

pub const NAMESPACE: &str = "cattle-system";
/// Rancher tries a failed chart again, and a second try often works.
const HOPELESS_ATTEMPTS: usize = 3;

/// The exit code of a helm-operation pod's `helm` container. Its other container outlives a failure.
fn exit_code(pod: &Value) -> Option<i64> {
    pod.containers().find(|container| container["name"] == "helm")?["state"]["terminated"]["exitCode"].as_i64()
}

/// What an operation is for.
struct Aim {
    namespace: String,
    release: String,
    version: Option<String>,
}

/// Reads the command line that an operation logs first. One that died sooner has no aim.
fn aim_of(state: &State, pod: &Value) -> Option<Aim> {
    let is_its_log = |lines: &Lines| lines.source.is_of(pod) && lines.source.container() == Some("helm");
    let command = state.lines_of(0, is_its_log).find(|line| line.starts_with("helm "))?;
    let words: Vec<_> = command.split_whitespace().collect();
    let flag = |name: &str| words.iter().find_map(|word| word.strip_prefix(name)).map(str::to_owned);
    let release = words.iter().skip(2).find(|word| !word.starts_with('-')).copied()?.to_owned();
    Some(Aim { namespace: flag("--namespace=").unwrap_or_default(), release, version: flag("--version=") })
}

impl Aim {
    /// Whether the release is deployed at the version that the operation was for.
    fn is_reached(&self, state: &State) -> bool {
        release::newest(state).any(|found| {
            let is_at = |version: &String| is_same_chart_version(found.chart_version, version);
            (found.namespace, found.name, found.status) == (&self.namespace, &self.release, "deployed")
                && self.version.as_ref().is_some_and(is_at)
        })
    }
}

/// For each release, the last operation since `since` must have succeeded, or another must have done its work.
///
/// Rancher stops waiting for a slow pod and starts a second. The one that loses fails, and is not tried again.
pub fn have_succeeded(state: &State, since: Position) -> Answer {
    let is_operation = |pod: &Value| pod.namespace() == NAMESPACE && pod.name().starts_with("helm-operation-");
    let mut pods: Vec<_> =
        state.ever(kinds::POD).filter(|pod| pod.created >= since && is_operation(&pod.object)).collect();
    pods.sort_by_key(|pod| pod.created);
    let mut by_release: BTreeMap<_, Vec<&Value>> = BTreeMap::new();
    for pod in pods.iter().map(|pod| &*pod.object) {
        let aim = aim_of(state, pod);
        let has_a_say = match exit_code(pod) {
            Some(0) => true,
            Some(_) => aim.as_ref().is_some_and(|aim| !aim.is_reached(state)),
            None => state.object(kinds::POD, &pod.title()).is_some() && pod.text("/status/phase") != "Failed",
        };
        if has_a_say {
            by_release.entry(aim.map(|aim| (aim.namespace, aim.release)).unwrap_or_default()).or_default().push(pod);
        }
    }
    let answers = by_release.into_iter().filter_map(|((namespace, name), pods)| {
        let last = *pods.last()?;
        let failures: Vec<_> = pods
            .iter()
            .rev()
            .take_while(|pod| exit_code(pod) != Some(0))
            .filter(|pod| exit_code(pod).is_some())
            .collect();
        let release = Suspect::Release { namespace, name: name.clone(), with_workloads: true };
        Some(match (exit_code(last), failures.first()) {
            (Some(0), _) => return None,
            (_, None) => Answer::pending(format!("{} was still working on the release {name}", last.name()))
                .waiting_on(vec![release]),
            (_, Some(failed)) => {
                let seen = format!("Helm succeeded, but {} failed on the release {name}", failed.name());
                let answer =
                    if failures.len() >= HOPELESS_ATTEMPTS { Answer::stuck(seen) } else { Answer::pending(seen) };
                answer.suspecting(vec![release, Suspect::object(failed)])
            }
        })
    });
    answers
        .min_by_key(|answer| (answer.outcome != Outcome::Stuck, answer.needs_suspects))
        .unwrap_or_else(|| Answer::met(""))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::Story;

    const COMMAND: &str =
        "helm upgrade --install=true --namespace=cattle-fleet-system --version=2.0.0 fleet /fleet.tgz";

    /// One operation has failed after logging `line`, and Fleet's release is as given.
    fn outcome(line: &str, status: &str, version: &str) -> Outcome {
        outcome_after(json!({"terminated": {"exitCode": 1}}), line, status, version)
    }

    fn outcome_after(state: Value, line: &str, status: &str, version: &str) -> Outcome {
        let mut pod = Story::pod("helm-operation-a", "a");
        pod["metadata"]["namespace"] = NAMESPACE.into();
        pod["status"]["containerStatuses"] = json!([{"name": "helm", "state": state}]);
        let labels = json!({"owner": "helm", "name": "fleet", "version": "2", "status": status});
        let metadata = json!({"name": "fleet.v2", "namespace": "cattle-fleet-system", "labels": labels});
        let secret =
            json!({"kind": "Secret", "type": "helm.sh/release.v1", "metadata": metadata, "helm": {"version": version}});
        have_succeeded(&Story::new().object(&pod).pod_logs(&pod, "helm", line).object(&secret).state, 0).outcome
    }

    #[test]
    fn an_operation_is_awaited_until_it_succeeds() {
        assert_eq!(outcome_after(json!({"running": {}}), COMMAND, "deployed", "2.0.0"), Outcome::Pending);
        assert_eq!(outcome_after(json!({"terminated": {"exitCode": 0}}), COMMAND, "deployed", "1.0.0"), Outcome::Met);
    }

    #[test]
    fn a_failed_operation_counts_only_while_its_release_is_not_deployed_at_its_version() {
        assert_eq!(outcome(COMMAND, "deployed", "2.0.0"), Outcome::Met);
        assert_eq!(outcome(COMMAND, "deployed", "1.0.0"), Outcome::Pending);
        assert_eq!(outcome(COMMAND, "failed", "2.0.0"), Outcome::Pending);
        assert_eq!(outcome("Timeout waiting for kubernetes", "deployed", "1.0.0"), Outcome::Met);
    }
}
