//! `rancher`: its chart and cert-manager's, and then the wait for the charts that Rancher installs by itself.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use hopcheck_core::base::object::Object;
use hopcheck_core::base::version::is_same_chart_version;
use hopcheck_core::check::{Answer, Outcome, release};
use hopcheck_core::history::{Done, Lines, Position, Source, State, Stop, Suspect, kinds};
use hopcheck_core::scenario::step::Rancher;
use serde_json::{Value, json};

use super::Context;
use super::helm::{Call, helm, stage};
use crate::distro::cis;
use crate::fetch::chart::Chart;

const NAMESPACE: &str = "cattle-system";
const DEPLOYMENTS: [&str; 3] =
    ["cattle-system/rancher", "cattle-system/rancher-webhook", "cattle-fleet-system/fleet-controller"];
const LOCAL_AGENT: &str = "fleet-local/fleet-agent-local";
const QUIET: Duration = Duration::from_secs(60);
/// Rancher tries a failed chart again, and a second try often works.
const HOPELESS_ATTEMPTS: usize = 3;

pub async fn perform(context: Context<'_>, step: &Rancher, within: Duration) -> Done {
    let session = context.session;
    let kubernetes = context.nodes()?.first_server().release.version;
    let hostname = "rancher.hopcheck.local";
    let defaults = json!({
        "hostname": hostname,
        "replicas": 1,
        "extraEnv": [{"name": "CATTLE_SERVER_URL", "value": format!("https://{hostname}")}],
        // Some 2.7 charts make PodSecurityPolicies unless told that the cluster has none.
        "global": {"cattle": {"psp": {"enabled": cis::uses_psp(&kubernetes)}}},
    });
    let rancher = stage(context, &Chart::of_rancher(step), Some(defaults), &step.values).await?;
    let template = ["template".into(), format!("--kube-version={}", kubernetes.upstream())];
    let rendered = helm(context, &[&template, &rancher[..]].concat()).await?;
    if let Some(refusal) = rendered.stderr.lines().find(|line| line.contains("requires kubeVersion")) {
        return Err(Stop::failed(format!(
            "Rancher {} does not support Kubernetes {kubernetes}: {refusal}",
            step.version
        )));
    }

    let since = session.history().read(|state| state.position);
    let has_cert_manager =
        session.history().read(|state| release::newest(state).any(|found| found.name == "cert-manager"));
    let began_with = context.release(&context.cell.scenario.cluster.version).await?.version;
    if let Some(chart) = Chart::of_cert_manager(step, cis::uses_psp(&began_with))
        .filter(|_| !has_cert_manager || step.cert_manager.is_some())
    {
        let call = Call { release: "cert-manager", namespace: "cert-manager", hooks: true, wait: true, within };
        let staged = stage(context, &chart, Some(json!({"installCRDs": true})), &[]).await?;
        call.run(context, call.upgrade(staged)).await?;
    }
    let call = Call { release: "rancher", namespace: NAMESPACE, hooks: step.hooks, wait: true, within };
    call.run(context, call.upgrade(rancher)).await?;

    let quiet = step.quiet.map_or(QUIET, |time| time.0);
    let mut settled_since = None;
    let has_been_quiet = |state: &State| {
        let answer = has_settled(state, step, since);
        settled_since = answer.is_met().then(|| settled_since.unwrap_or_else(Instant::now));
        match settled_since {
            Some(began) if began.elapsed() < quiet => {
                Answer::pending("Rancher had settled, but not yet for its `quiet` time")
            }
            _ => answer,
        }
    };
    session.until(&WATCHED.map(Source::kind), has_been_quiet).await
}

const WATCHED: [&str; 4] = [kinds::DEPLOYMENT, kinds::POD, kinds::SECRET, kinds::BUNDLE];

fn has_settled(state: &State, step: &Rancher, since: Position) -> Answer {
    operations_succeeded(state, since).and_then(|| releases_are_deployed(state, step)).and_then(|| {
        if let Some(title) =
            DEPLOYMENTS.iter().find(|title| !state.object(kinds::DEPLOYMENT, title).is_some_and(Object::is_rolled_out))
        {
            let suspect = Suspect::Object { kind: kinds::DEPLOYMENT.into(), title: (*title).into() };
            return Answer::pending(format!("the Deployment {title} was not up")).waiting_on(vec![suspect]);
        }
        if !state.object(kinds::BUNDLE, LOCAL_AGENT).is_some_and(|bundle| bundle.has_condition("Ready")) {
            return Answer::pending(format!("the Bundle {LOCAL_AGENT} was not Ready"));
        }
        if WATCHED.iter().all(|kind| state.can_see(kind)) {
            Answer::met("")
        } else {
            Answer::pending("the API could not be seen")
        }
    })
}

fn releases_are_deployed(state: &State, step: &Rancher) -> Answer {
    let system: Vec<_> = release::newest(state).filter(|found| found.namespace.starts_with("cattle-")).collect();
    if let Some(unsettled) = system.iter().find(|found| found.status != "deployed") {
        return Answer::pending(format!("the release {unsettled} was not deployed"))
            .suspecting(vec![unsettled.suspect()]);
    }
    let is_at = |name: &str, version: &str| {
        system.iter().any(|found| found.name == name && is_same_chart_version(found.chart_version, version))
    };
    match step.releases.iter().find(|(name, version)| !is_at(name, version)) {
        Some((name, version)) => Answer::pending(format!("the release {name} was not at {version}")),
        None => Answer::met(""),
    }
}

/// The exit code of a helm-operation pod's `helm` container. Its other container outlives a failure.
fn exit_code(pod: &Value) -> Option<i64> {
    pod.containers().find(|container| container["name"] == "helm")?["state"]["terminated"]["exitCode"].as_i64()
}

/// The namespace and release that an operation is for, from the command line that it logs first.
fn release_of(state: &State, pod: &Value) -> (String, String) {
    let is_its_log = |lines: &Lines| lines.source.is_of(pod) && lines.source.container() == Some("helm");
    let command = state.lines_of(0, is_its_log).find(|line| line.starts_with("helm ")).unwrap_or_default();
    let words: Vec<_> = command.split_whitespace().collect();
    let namespace = words.iter().find_map(|word| word.strip_prefix("--namespace=")).unwrap_or_default();
    let release = words.iter().skip(2).find(|word| !word.starts_with('-')).copied().unwrap_or_default();
    (namespace.to_owned(), release.to_owned())
}

/// For each release, the last operation that this step set off must have succeeded.
fn operations_succeeded(state: &State, since: Position) -> Answer {
    let is_operation = |pod: &Value| pod.namespace() == NAMESPACE && pod.name().starts_with("helm-operation-");
    let mut pods: Vec<_> =
        state.ever(kinds::POD).filter(|pod| pod.created >= since && is_operation(&pod.object)).collect();
    pods.sort_by_key(|pod| pod.created);
    let mut by_release: BTreeMap<_, Vec<&Value>> = BTreeMap::new();
    for pod in pods {
        // One that was deleted before it ended has no say.
        if exit_code(&pod.object).is_some() || state.object(kinds::POD, &pod.object.title()).is_some() {
            by_release.entry(release_of(state, &pod.object)).or_default().push(&pod.object);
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
