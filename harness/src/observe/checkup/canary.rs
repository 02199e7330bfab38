//! A pod on each node, and what each of them reaches: the others, a Service in front of them all, and cluster DNS.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::future::join_all;
use hopcheck_core::base::object::Object;
use hopcheck_core::history::{Canary, NodeState, Round, State, kinds};
use serde_json::{Value, json};

use super::own::{self, CANARY, Own};
use super::service::{Service, reached};
use crate::api::{Api, Reply};
use crate::live::History;

/// How long a pod waits for an answer.
const TIMEOUT: Duration = Duration::from_secs(3);
const HOSTNAME_LABEL: &str = "kubernetes.io/hostname";

/// Starts the pods of this round that do not exist, and says how each fares. `is_deep` adds the Service and DNS.
pub async fn look(api: &Api, history: &History, own: Own<'_>, is_deep: bool) -> Reply<Round> {
    let service = if is_deep { Some(Service::find_or_create(api, history, own).await?) } else { None };
    let name = |node: &str| format!("{}-{node}", own.name(CANARY));
    let trouble = |node: &str, what: String| Canary::Trouble { pod: own.title(&name(node)), what };

    let pods = own.pods(api, CANARY).await?;
    let mut canaries = BTreeMap::new();
    let mut running = Vec::new();
    for (node, hostname) in history.read(nodes) {
        let canary = match pods.iter().find(|pod| pod.name() == name(&node)) {
            Some(pod) if pod.has_condition("Ready") => {
                running.push((node.clone(), pod));
                Canary::Reached
            }
            Some(_) => trouble(&node, "has not started".into()),
            None => match own::create(api, &own.place.pods(), &pod(own, &name(&node), &hostname)).await? {
                Ok(_) => trouble(&node, "has not started".into()),
                Err(why) => trouble(&node, format!("was refused: {why}")),
            },
        };
        canaries.insert(node, canary);
    }

    let addresses = running.iter().map(|(_, pod)| pod.text("/status/podIP"));
    let fetch = fetch_command(history, service.as_ref(), addresses);
    let fetched = join_all(running.iter().map(|(_, pod)| api.exec(pod, None, &fetch))).await;
    let mut printed = BTreeMap::new();
    for ((from, _), output) in running.iter().zip(fetched) {
        match output {
            Err(why) => drop(canaries.insert(from.clone(), trouble(from, format!("cannot be entered: {why}")))),
            Ok(output) => {
                for (to, _) in running.iter().filter(|(_, pod)| !reached(&output.stdout, pod.text("/status/podIP"))) {
                    canaries.insert(to.clone(), trouble(to, format!("cannot be reached from the one on {from}")));
                }
                printed.insert(from, output.stdout);
            }
        }
    }
    let troubles = service.map(|service| {
        canaries.keys().flat_map(|node| service.troubles(node, printed.get(node).map(String::as_str))).collect()
    });
    Ok(Round { canaries, troubles })
}

/// The name and the hostname label of each node. A cloud may give a Node another name than that label.
fn nodes(state: &State) -> Vec<(String, String)> {
    let label = |node: &NodeState| {
        let label = state.object(kinds::NODE, &node.hostname).and_then(|object| object.label(HOSTNAME_LABEL));
        label.unwrap_or(&node.hostname).to_owned()
    };
    state.nodes.values().filter(|node| !node.is_removed()).map(|node| (node.name.clone(), label(node))).collect()
}

fn pod(own: Own<'_>, name: &str, hostname: &str) -> Value {
    let mut spec = own.pod_spec(CANARY, &["sh", "-c", include_str!("canary-serve.sh")]);
    spec["nodeSelector"] = json!({HOSTNAME_LABEL: hostname});
    spec["tolerations"] = json!([{"operator": "Exists"}]);
    json!({"metadata": {"name": name, "labels": own.labels(CANARY)}, "spec": spec})
}

fn fetch_command<'a>(
    history: &History,
    service: Option<&'a Service>,
    pods: impl Iterator<Item = &'a str>,
) -> Vec<String> {
    let seconds = history.time_scale.of(TIMEOUT).as_secs().to_string();
    let name = service.and_then(|service| service.dns_name.as_deref()).unwrap_or_default();
    let addresses = pods.chain(service.and_then(|service| service.address.as_deref().ok())).map(String::from);
    let script = ["sh", "-c", include_str!("canary-fetch.sh"), "fetch", &seconds, name];
    script.into_iter().map(String::from).chain(addresses).collect()
}
