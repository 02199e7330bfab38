//! Nodes that join and leave a running cluster.

use futures::future::try_join_all;
use hopcheck_core::check::Answer;
use hopcheck_core::history::{Done, Stop, kinds};

use super::Cluster;
use super::prepare::Recruit;
use crate::api::Resource;
use crate::distro::Member;

impl Cluster<'_> {
    pub async fn join(&self, recruit: Recruit) -> Done<Member> {
        self.waiter.doing(format!("{} was being created", recruit.request.name));
        let member = self.create(vec![recruit]).await?.swap_remove(0);
        self.equip(&member).await?;
        self.enrol(&member);
        self.warn_of_skew();
        self.connect_all().await?;
        let started = self.launch(&member, &self.servers()).await?;
        self.settle(&member, started).await?;
        self.prove_policy(std::slice::from_ref(&member)).await?;
        self.prove_selinux(std::slice::from_ref(&member)).await?;
        self.recorder.run_on(self.api(), &self.vantages()).await;
        Ok(member)
    }

    async fn connect_all(&self) -> Done {
        let members = self.members();
        Ok(try_join_all(members.iter().map(|member| self.distro.connect(member, &members))).await.map(drop)?)
    }

    pub async fn remove(&self, member: &Member, drain: bool) -> Done {
        if member.is_server() && self.servers().len() == 1 {
            return Err(Stop::failed(format!("{} is the only server; join another first", member.name())));
        }
        if drain {
            self.drain(member).await?;
        }
        self.waiter.doing(format!("{} was leaving", member.name()));
        self.roster().members.retain(|other| other.number != member.number);
        self.api().choose_server_again().await;
        self.connect_all().await?;
        self.distro.dismiss(member, &self.servers()).await?;
        self.api().delete(&Resource::built_in("v1", "Node").object_path(None, &member.hostname)).await?;
        self.waiter
            .until(|state| match state.object(kinds::NODE, &member.hostname) {
                None if state.can_see(kinds::NODE) => Answer::met(""),
                _ => Answer::pending(format!("the Node of {} was still there", member.name())),
            })
            .await?;
        self.recorder.catch_up_everything_running().await;
        self.recorder.release(member.name()).await;
        self.recorder.run_on(self.api(), &self.vantages()).await;
        Ok(self.provider.remove(member.name()).await?)
    }
}
