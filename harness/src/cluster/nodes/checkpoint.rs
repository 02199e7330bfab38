//! Saving a cluster, and proving that a copy of it is alive.

use anyhow::Result;
use futures::future::try_join_all;
use hopcheck_core::base::Selinux;
use hopcheck_core::base::labels::OWN_LABEL;
use hopcheck_core::base::object::Object;
use hopcheck_core::check::Answer;
use hopcheck_core::history::{Done, Record, Source, State, Suspect, kinds};
use jiff::Timestamp;
use serde_json::json;

use super::Nodes;
use crate::api::MERGE_PATCH;
use crate::cluster::session::addons_are_up;
use crate::cluster::{POLL, Session};
use crate::distro::{Member, RELEASE_IMAGES, Release, Started};
use crate::machine::script;
use crate::provider::{CheckpointLocation, Provider};

const ARCHIVES_ASIDE: &str = "/var/lib/hopcheck/archives-aside";
const LEADERS: [&str; 2] = ["kube-controller-manager", "kube-scheduler"];

/// Ends the session and saves the members. It returns the titles of the pods that were ready.
pub async fn save(
    session: Session<'_>,
    members: &[Member],
    provider: &dyn Provider,
    location: &CheckpointLocation,
) -> Result<Vec<String>> {
    let ready = session.look(&[Source::kind(kinds::POD)], ready_pods).await;
    // The session's helpers must have ended on the nodes, or a saved memory would hold them.
    drop(session);
    try_join_all(members.iter().map(|member| member.node.run(&["sync"]))).await?;
    let names: Vec<_> = members.iter().map(Member::name).collect();
    provider.save(&names, location).await?;
    Ok(ready)
}

fn ready_pods(state: &State) -> Vec<String> {
    let pods = state.objects(kinds::POD).filter(|pod| pod.has_condition("Ready") && pod.label(OWN_LABEL).is_none());
    pods.map(Object::title).collect()
}

impl Nodes<'_> {
    /// k3s and RKE2 import their archives at each start, though a copy has the images already. `resume` puts them back.
    pub async fn set_archives_aside(&self) -> Done {
        for member in self.members() {
            let folder = self.distro.layout(member.role).image_folder;
            member.node.script(script!("move-archives.sh"), &[folder, ARCHIVES_ASIDE, RELEASE_IMAGES]).await?;
        }
        Ok(())
    }

    /// Makes the scenario's nodes from a checkpoint, and follows their logs.
    pub async fn restore_nodes(&self, release: &Release, location: &CheckpointLocation) -> Done {
        let plans = self.plan_first_nodes(release);
        let requests: Vec<_> = plans.iter().map(|plan| &plan.request).collect();
        let nodes = self.provider.restore(&requests, location).await?;
        for (plan, node) in plans.into_iter().zip(nodes) {
            let member = self.admit(plan, node);
            self.enrol(&member);
            self.follow(&member, self.spec.selinux_mode());
        }
        Ok(())
    }

    /// Follows the logs and the denials of a member that an earlier run has equipped.
    pub(super) fn follow(&self, member: &Member, selinux: Option<Selinux>) {
        self.session.recorder.follow(&member.node, self.distro.layout(member.role).log_files);
        if let Some(mode) = selinux {
            self.session.history().record(Record::Selinux { node: member.name().into(), mode });
            self.session.recorder.follow_denials(&member.node);
        }
    }

    /// Waits until the restored cluster works. All that its API says at first is from before the checkpoint, so only
    /// what is new counts.
    pub async fn resume(&self, ready_pods: &[String]) -> Done {
        let members = self.members();
        let servers = self.servers();
        let first_stage = self.distro.layout(servers[0].role).stages[0];
        try_join_all(self.api_servers().iter().map(|server| self.await_api(server, first_stage, 0))).await?;
        let are_back = async {
            let boots = try_join_all(members.iter().map(|member| self.await_revival(member, &servers))).await?;
            let sources = [kinds::POD, kinds::DEPLOYMENT, kinds::DAEMON_SET, kinds::JOB].map(Source::kind);
            let judge = |state: &State| are_ready_again(state, ready_pods, &boots).and_then(|| addons_are_up(state));
            self.session.until(&sources, judge).await
        };
        // A pod network that is an add-on comes back some seconds after pods can start.
        let new_pods = self.session.await_new_pods(self.distro.manifest_folder().is_some());
        tokio::try_join!(are_back, new_pods, self.free_dead_leases(&servers), self.prove_selinux(&members))?;
        self.prove_policy(&servers).await
    }

    /// Frees the leases that were last renewed before the servers booted. New leaders would wait those out for 15 s.
    async fn free_dead_leases(&self, servers: &[Member]) -> Done {
        let boots = try_join_all(servers.iter().map(|server| self.booted(server))).await?;
        let first_boot = boots.iter().map(|boot| boot.second).min().unwrap_or_default();
        for leader in LEADERS {
            let path = format!("/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/{leader}");
            let Ok(lease) = self.session.api().get(&path).await else { continue };
            if !is_since(lease.text("/spec/renewTime"), first_boot) {
                // This only saves time. With the version, it is refused if a new leader has come meanwhile.
                let version = lease.text("/metadata/resourceVersion");
                let free = json!({"metadata": {"resourceVersion": version}, "spec": {"holderIdentity": ""}});
                self.session.api().patch(&path, MERGE_PATCH, &free).await.ok();
            }
        }
        Ok(())
    }

    /// Waits until the member is up, and returns its host name and the second at which it booted. Its versions were
    /// proved before it was saved.
    async fn await_revival<'m>(&self, member: &'m Member, servers: &[Member]) -> Done<(&'m str, i64)> {
        let now = self.now_on(member).await?;
        let booted = Started { position: 0, ..self.booted(member).await? };
        let mut boot = self.await_first_stage(member, booted).await?;
        // The mirror has another address on each cell's network.
        if !self.environment.mirrors.is_empty() && !self.supplies.is_isolated && member.node.is_container {
            self.configure(member, servers).await?;
            boot.position = self.restart(member, &["containerd"]).await?.position;
        }
        self.await_heartbeat(member, now.second).await?;
        self.await_up(member, boot).await?;
        let folder = self.distro.layout(member.role).image_folder;
        member.node.script(script!("move-archives.sh"), &[ARCHIVES_ASIDE, folder, RELEASE_IMAGES]).await?;
        Ok((&member.hostname, boot.second))
    }

    async fn await_heartbeat(&self, member: &Member, second: i64) -> Done {
        let path = format!("/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/{}", member.hostname);
        while !is_since(self.session.api().get(&path).await?.text("/spec/renewTime"), second) {
            self.session.waiter.doing(format!("{} had sent no new heartbeat", member.name()));
            tokio::time::sleep(member.node.time_scale.of(POLL)).await;
        }
        Ok(())
    }
}

fn is_since(time: &str, second: i64) -> bool {
    time.parse::<Timestamp>().is_ok_and(|time| time.as_second() >= second)
}

/// `boots` has the second at which each host name's node booted.
fn are_ready_again(state: &State, titles: &[String], boots: &[(&str, i64)]) -> Answer {
    let is_back = |pod: &&serde_json::Value| {
        let boot =
            boots.iter().find(|(hostname, _)| *hostname == pod.text("/spec/nodeName")).map_or(0, |(_, second)| *second);
        let mut starts = pod.containers().map(|container| container.text("/state/running/startedAt"));
        let is_over = pod.is_terminating() || matches!(pod.text("/status/phase"), "Succeeded" | "Failed");
        is_over || (pod.has_condition("Ready") && starts.any(|start| is_since(start, boot)))
    };
    match titles.iter().filter_map(|title| state.object(kinds::POD, title)).find(|pod| !is_back(pod)) {
        Some(pod) => Answer::pending(format!("the pod {} was not ready again", pod.title()))
            .suspecting(vec![Suspect::object(pod)]),
        None => Answer::met(""),
    }
}
