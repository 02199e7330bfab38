//! A new pod on each node, and whether the others reach it.

use std::time::Duration;

use futures::future::join_all;
use hopcheck_core::base::labels::{BUSYBOX_IMAGE, OWN_LABEL};
use hopcheck_core::base::object::{Object, list};
use hopcheck_core::base::text::escaped;
use hopcheck_core::history::{Canary, Record};
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::api::{Api, Resource};
use crate::live::History;

const PATIENCE: Duration = Duration::from_secs(20);

/// No CIS policy applies here, and RKE2's network policies let its pods reach each other.
fn collection() -> String {
    Resource::built_in("v1", "Pod").path(Some("kube-system"))
}

fn pod(name: &str, hostname: &str) -> Value {
    json!({
        "metadata": {"name": name, "labels": {OWN_LABEL: "canary"}},
        "spec": {
            "nodeSelector": {"kubernetes.io/hostname": hostname},
            "tolerations": [{"operator": "Exists"}],
            "terminationGracePeriodSeconds": 0,
            "containers": [{"name": "canary", "image": BUSYBOX_IMAGE, "command": ["sh", "-c", include_str!("canary-serve.sh")]}],
        },
    })
}

pub async fn remove(api: &Api, history: &History) {
    let _ = timeout(history.time_scale.of(PATIENCE), api.try_delete_all(&collection(), &format!("{OWN_LABEL}=canary")))
        .await;
}

/// Starts the pods of this round that do not exist, and records how each fares.
pub async fn look(api: &Api, history: &History, round: u64) {
    let nodes: Vec<_> = history.read(|state| {
        state
            .nodes
            .values()
            .filter(|node| !node.is_removed())
            .map(|node| (node.name.clone(), node.hostname.clone()))
            .collect()
    });
    let found = timeout(history.time_scale.of(PATIENCE), try_all(api, &nodes, round))
        .await
        .unwrap_or_else(|_| Err("the API is silent".into()));
    let found = found.unwrap_or_else(|why| vec![Canary::Unseen(why); nodes.len()]);
    for ((node, _), canary) in nodes.into_iter().zip(found) {
        if history.read(|state| state.nodes[&node].canary.as_ref() != Some(&canary)) {
            history.record(Record::Canary { node, canary });
        }
    }
}

async fn try_all(api: &Api, nodes: &[(String, String)], round: u64) -> Result<Vec<Canary>, String> {
    let path = format!("{}?labelSelector={}", collection(), escaped(&format!("{OWN_LABEL}=canary")));
    let listed = api.try_get(&path).await.map_err(|error| error.to_string())?;
    let name = |node: &str| format!("hopcheck-canary-{round}-{node}");
    let trouble = |node: &str, what: String| Canary::Trouble { pod: format!("kube-system/{}", name(node)), what };
    let mut found = Vec::new();
    // Each pod that is ready, with the place of its node.
    let mut running = Vec::new();
    for (node, hostname) in nodes {
        found.push(match list(&listed["items"]).iter().find(|pod| pod.name() == name(node)) {
            Some(pod) if pod.has_condition("Ready") => {
                running.push((found.len(), pod));
                Canary::Reached
            }
            Some(_) => trouble(node, "has not started".into()),
            None => match api.try_post(&collection(), &pod(&name(node), hostname)).await {
                Ok(_) => trouble(node, "has not started".into()),
                Err(error) => trouble(node, format!("was refused: {error}")),
            },
        });
    }
    let addresses = running.iter().map(|(_, pod)| pod.text("/status/podIP"));
    let fetch: Vec<_> =
        ["sh", "-c", include_str!("canary-fetch.sh"), "fetch"].into_iter().chain(addresses).map(String::from).collect();
    let fetched = join_all(running.iter().map(|(_, pod)| api.exec(pod, None, &fetch))).await;
    for ((from, _), output) in running.iter().zip(fetched) {
        match output {
            Err(why) => found[*from] = trouble(&nodes[*from].0, format!("cannot be entered: {why}")),
            Ok(output) => {
                for (to, _) in running
                    .iter()
                    .filter(|(_, pod)| output.stdout.lines().any(|line| line == pod.text("/status/podIP")))
                {
                    found[*to] =
                        trouble(&nodes[*to].0, format!("cannot be reached from the one on {}", nodes[*from].0));
                }
            }
        }
    }
    Ok(found)
}
