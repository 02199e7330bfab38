//! `start`, `stop` and `restart` of a systemd unit.

use crate::check::{self, Answer};
use crate::cluster::Cluster;
use crate::distro::Member;
use crate::scenario::step::Units;
use crate::wait::{Done, Stop};

/// One node at a time, servers first.
pub async fn perform(cluster: &Cluster<'_>, verb: &str, step: &Units) -> Done {
    let mut has_acted = false;
    for member in cluster.select(&step.nodes)? {
        let unit = cluster.history().read(|state| state.nodes[member.name()].unit_for(&step.unit).to_owned());
        if member.node.output(&["systemctl", "cat", "--", &unit]).await?.code == 0 {
            act(cluster, &member, verb, &unit, step.wait).await?;
            has_acted = true;
        } else if step.nodes.iter().any(|name| name.value == member.name()) {
            return Err(Stop::failed(format!("{} has no unit {unit}", member.name())));
        }
    }
    if has_acted { Ok(()) } else { Err(Stop::failed(format!("no node has a unit {}", step.unit))) }
}

async fn act(cluster: &Cluster<'_>, member: &Member, verb: &str, unit: &str, wait: bool) -> Done {
    let node = &member.node;
    cluster.waiter.doing(format!("{unit} on {} had not stopped", node.name));
    let was_running = cluster
        .history()
        .read(|state| state.nodes[member.name()].units.get(unit).is_some_and(|record| record.is_running()));
    if !wait {
        return Ok(node.run(&["systemctl", verb, "--no-block", "--", unit]).await.map(drop)?);
    }
    if verb != "start" {
        node.run(&["systemctl", "stop", "--", unit]).await?;
    }
    if verb == "stop" || (verb == "start" && was_running) {
        return Ok(());
    }
    cluster.recorder.catch_up_nodes().await;
    let since = cluster.history().read(|state| state.position);
    node.run(&["systemctl", "start", "--no-block", "--", unit]).await?;
    let serves_api = member.is_server() && ["kube-apiserver", "k3s", "rke2-server"].contains(&unit);
    let is_up = |state: &_| {
        let has_started =
            || if serves_api { cluster.has_finished_starting(state, member, since) } else { Answer::met("") };
        check::unit::all_running(state, member.name(), &[unit], since).and_then(has_started)
    };
    cluster.waiter.until(is_up).await?;
    if serves_api { cluster.await_api(member, &[unit], since).await } else { Ok(()) }
}
