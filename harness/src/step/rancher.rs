//! `rancher`: its chart and cert-manager's, and then the wait for the charts that Rancher installs by itself.

use std::time::{Duration, Instant};

use hopcheck_core::base::object::Object;
use hopcheck_core::base::version::{is_older_chart_version, is_same_chart_version};
use hopcheck_core::check::helm_operations::{self, NAMESPACE};
use hopcheck_core::check::{Answer, release};
use hopcheck_core::history::{Done, Position, Source, State, Stop, Suspect, kinds};
use hopcheck_core::scenario::step::Rancher;
use serde_json::json;

use super::Context;
use super::helm::{Call, helm, stage};
use crate::cluster::Session;
use crate::distro::cis;
use crate::fetch::chart::Chart;

const SETTINGS: &str = "/apis/management.cattle.io/v3/settings";
const DEPLOYMENTS: [&str; 3] =
    ["cattle-system/rancher", "cattle-system/rancher-webhook", "cattle-fleet-system/fleet-controller"];
const LOCAL_AGENT: &str = "fleet-local/fleet-agent-local";
const QUIET: Duration = Duration::from_secs(60);

pub async fn perform(context: Context<'_>, step: &Rancher, within: Duration) -> Done {
    let session = context.session;
    let kubernetes = context.kubernetes_version()?;
    let hostname = "rancher.hopcheck.local";
    let defaults = json!({
        "hostname": hostname,
        "replicas": 1,
        "extraEnv": [{"name": "CATTLE_SERVER_URL", "value": format!("https://{hostname}")}],
        // Some 2.7 charts make PodSecurityPolicies unless told that the cluster has none.
        "global": {"cattle": {"psp": {"enabled": cis::uses_psp(&kubernetes)}}},
    });
    // A Rancher that someone else has installed keeps its address, its certificates and its other values.
    let is_installed =
        |state: &State| release::newest(state).any(|found| (found.namespace, found.name) == (NAMESPACE, "rancher"));
    let is_adopted =
        session.host_access().is_some() && session.look(&[Source::kind(kinds::SECRET)], is_installed).await;
    let mut rancher = stage(context, &Chart::of_rancher(step), (!is_adopted).then_some(defaults), &step.values).await?;
    let template = ["template".into(), format!("--kube-version={}", kubernetes.upstream())];
    let rendered = helm(context, &[&template, &rancher[..]].concat()).await?;
    if let Some(refusal) = rendered.both().lines().find(|line| line.contains("requires kubeVersion")) {
        return Err(Stop::failed(format!(
            "Rancher {} does not support Kubernetes {kubernetes}: {refusal}",
            step.version
        )));
    }

    let since = session.history().read(|state| state.position);
    let has_cert_manager =
        session.history().read(|state| release::newest(state).any(|found| found.name == "cert-manager"));
    let began_with = context.base_version().await?;
    if let Some(chart) = Chart::of_cert_manager(step, cis::uses_psp(&began_with))
        .filter(|_| !(has_cert_manager || is_adopted) || step.cert_manager.is_some())
    {
        let call = Call { release: "cert-manager", namespace: "cert-manager", hooks: true, wait: true, within };
        let staged = stage(context, &chart, Some(json!({"installCRDs": true})), &[]).await?;
        call.run(context, call.upgrade(staged)).await?;
    }
    let call = Call { release: "rancher", namespace: NAMESPACE, hooks: step.hooks, wait: true, within };
    rancher.extend(is_adopted.then(|| "--reset-then-reuse-values".to_owned()));
    call.run(context, call.upgrade(rancher)).await?;

    let least = least_versions(session).await?;
    let quiet = step.quiet.map_or(QUIET, |time| time.0);
    let mut settled_since = None;
    let has_been_quiet = |state: &State| {
        let answer = has_settled(state, step, &least, since);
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

fn has_settled(state: &State, step: &Rancher, least: &[(&str, String)], since: Position) -> Answer {
    helm_operations::have_succeeded(state, since).and_then(|| releases_are_deployed(state, step, least)).and_then(
        || {
            if let Some(title) = DEPLOYMENTS
                .iter()
                .find(|title| !state.object(kinds::DEPLOYMENT, title).is_some_and(Object::is_rolled_out))
            {
                let suspect = Suspect::Object { kind: kinds::DEPLOYMENT.into(), title: (*title).into() };
                return Answer::pending(format!("the Deployment {title} was not up")).waiting_on(vec![suspect]);
            }
            let is_ready = state.object(kinds::BUNDLE, LOCAL_AGENT).is_some_and(|bundle| bundle.has_condition("Ready"));
            if !is_ready && can_local_agent_register(&step.version) {
                return Answer::pending(format!("the Bundle {LOCAL_AGENT} was not Ready"));
            }
            if WATCHED.iter().all(|kind| *kind == kinds::BUNDLE || state.can_see(kind)) {
                Answer::met("")
            } else {
                Answer::pending("the API could not be seen")
            }
        },
    )
}

/// Before 2.8.3, Fleet's local agent dials Rancher by its host name, which nothing here resolves.
fn can_local_agent_register(rancher: &str) -> bool {
    !(rancher.trim_start_matches('v').starts_with("2.") && is_older_chart_version(rancher, "2.8.3"))
}

fn releases_are_deployed(state: &State, step: &Rancher, least: &[(&str, String)]) -> Answer {
    let system: Vec<_> = release::newest(state).filter(|found| found.namespace.starts_with("cattle-")).collect();
    if let Some(unsettled) = system.iter().find(|found| found.status != "deployed") {
        return Answer::pending(format!("the release {unsettled} was not deployed"))
            .suspecting(vec![unsettled.suspect()]);
    }
    let is_behind = |(name, version): &&(&str, String)| {
        let has_reached =
            system.iter().any(|found| found.name == *name && !is_older_chart_version(found.chart_version, version));
        !has_reached && !step.releases.contains_key(*name)
    };
    if let Some((name, version)) = least.iter().find(is_behind) {
        return Answer::pending(format!("the release {name} had not reached {version}, which this Rancher asks for"));
    }
    let is_at = |name: &str, version: &str| {
        system.iter().any(|found| found.name == name && is_same_chart_version(found.chart_version, version))
    };
    match step.releases.iter().find(|(name, version)| !is_at(name, version)) {
        Some((name, version)) => Answer::pending(format!("the release {name} was not at {version}")),
        None => Answer::met(""),
    }
}

/// The least version of each system release that this Rancher asks for. Until it has begun on them, the old ones
/// are deployed and look settled.
async fn least_versions(session: &Session<'_>) -> Done<Vec<(&'static str, String)>> {
    let mut versions = Vec::new();
    for release in ["fleet", "rancher-webhook"] {
        // 2.7 has only the second.
        for setting in [format!("{release}-version"), format!("{release}-min-version")] {
            let setting = match session.api().get(&format!("{SETTINGS}/{setting}")).await {
                Err(error) if error.code() == Some(404) => continue,
                read => read?,
            };
            let values = [setting.text("/value"), setting.text("/default")];
            if let Some(version) = values.into_iter().find(|value| !value.is_empty()) {
                versions.push((release, version.to_owned()));
                break;
            }
        }
    }
    Ok(versions)
}
