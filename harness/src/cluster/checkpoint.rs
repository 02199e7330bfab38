//! Saving a cluster, and proving that a copy of it is alive.

use anyhow::Result;
use futures::future::try_join_all;
use hopcheck_core::base::labels::OWN_LABEL;
use hopcheck_core::base::object::Object;
use hopcheck_core::check::{self, Answer};
use hopcheck_core::history::{Done, Record, Source, State, Suspect, kinds};
use jiff::Timestamp;

use super::settle::Started;
use super::{Cluster, POLL};
use crate::distro::{Member, Release};
use crate::provider::CheckpointLocation;

impl Cluster<'_> {
    /// Returns the pods that were ready.
    pub async fn save(self, location: &CheckpointLocation) -> Result<Vec<String>> {
        self.recorder.catch_up(self.api(), &[Source::kind(kinds::POD)]).await;
        let ready = self.history().read(|state| {
            let pods =
                state.objects(kinds::POD).filter(|pod| pod.has_condition("Ready") && pod.label(OWN_LABEL).is_none());
            pods.map(Object::title).collect()
        });
        let members = self.members();
        // Its helpers must have ended on the nodes, or a saved memory would hold them.
        drop(self.session);
        try_join_all(members.iter().map(|member| member.node.run(&["sync"]))).await?;
        self.provider.save(&members.iter().map(Member::name).collect::<Vec<_>>(), location).await?;
        Ok(ready)
    }

    pub async fn restore_nodes(&self, release: &Release, location: &CheckpointLocation) -> Done {
        let recruits: Vec<_> = self.spec.node_names().map(|(_, role)| self.recruit(role, release.clone())).collect();
        let nodes = self
            .provider
            .restore(&recruits.iter().map(|recruit| &recruit.request).collect::<Vec<_>>(), location)
            .await?;
        for (recruit, node) in recruits.into_iter().zip(nodes) {
            let member = self.admit(recruit, node);
            self.enrol(&member);
            self.recorder.follow(&member.node, self.distro.layout(member.role).log_files);
            if let Some(mode) = self.spec.selinux_mode() {
                self.history().record(Record::Selinux { node: member.name().into(), mode });
                self.recorder.follow_denials(&member.node);
            }
        }
        Ok(())
    }

    /// All that the API says at first is from before the checkpoint, so only what is new counts.
    pub async fn resume(&self, ready_pods: &[String]) -> Done {
        let (members, servers) = (self.members(), self.servers());
        let first_stage = self.distro.layout(servers[0].role).stages[0];
        try_join_all(servers.iter().map(|server| self.await_api(server, first_stage, 0))).await?;
        let are_back = async {
            let boots = try_join_all(members.iter().map(|member| self.await_revival(member, &servers))).await?;
            self.recorder.catch_up(self.api(), &[kinds::POD, kinds::DEPLOYMENT, kinds::JOB].map(Source::kind)).await;
            self.waiter
                .until(|state| {
                    are_ready_again(state, ready_pods, &boots).and_then(|| super::addons::addons_are_up(state))
                })
                .await
        };
        tokio::try_join!(are_back, self.await_new_pods(), self.prove_selinux(&members))?;
        self.prove_policy(&servers).await
    }

    /// Returns its host name, and the second at which it booted. Its versions were proved before it was saved.
    async fn await_revival<'m>(&self, member: &'m Member, servers: &[Member]) -> Done<(&'m str, i64)> {
        let now = self.now_on(member).await?;
        let mut boot = self.await_first_stage(member, Started { position: 0, ..self.booted(member).await? }).await?;
        // The mirror has another address on each cell's network.
        if !self.environment.mirrors.is_empty() && !self.supplies.is_isolated && member.node.is_container {
            self.configure(member, servers).await?;
            boot.position = self.restart(member, &["containerd"]).await?.position;
        }
        self.await_heartbeat(member, now.second).await?;
        self.await_up(member, boot).await?;
        Ok((&member.hostname, boot.second))
    }

    async fn await_heartbeat(&self, member: &Member, second: i64) -> Done {
        let path = format!("/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/{}", member.hostname);
        while !is_since(self.api().get(&path).await?.text("/spec/renewTime"), second) {
            self.waiter.doing(format!("{} had sent no new heartbeat", member.name()));
            tokio::time::sleep(member.node.time_scale.of(POLL)).await;
        }
        Ok(())
    }

    async fn await_new_pods(&self) -> Done {
        loop {
            self.recorder.catch_up(self.api(), &[Source::Canary]).await;
            let answer = self.history().read(check::canary);
            if answer.is_met() {
                self.recorder.remove_canary(self.api()).await;
                return Ok(());
            }
            self.waiter.note(answer);
            tokio::time::sleep(self.history().time_scale.of(3 * POLL)).await;
        }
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
