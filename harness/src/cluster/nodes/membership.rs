//! Nodes that join and leave a running cluster.

use futures::future::try_join_all;
use hopcheck_core::base::Role;
use hopcheck_core::check::Answer;
use hopcheck_core::history::{Done, State, Stop, kinds};

use super::Nodes;
use super::prepare::PlannedNode;
use crate::api::Resource;
use crate::distro::Member;

impl Nodes<'_> {
    /// Makes the node, and returns once it has proved to be a working member.
    pub async fn join(&self, plan: PlannedNode) -> Done<Member> {
        self.session.waiter.doing(format!("{} was being created", plan.request.name));
        let member = self.create(vec![plan]).await?.swap_remove(0);
        self.equip(&member).await?;
        self.enrol(&member);
        self.warn_of_skew();
        self.connect_all().await?;
        let started = self.launch(&member, &self.servers()).await?;
        self.settle(&member, started).await?;
        self.prove_taints(&member).await?;
        self.prove_policy(std::slice::from_ref(&member)).await?;
        self.prove_selinux(std::slice::from_ref(&member)).await?;
        self.session.recorder.run_on(self.session.api(), &self.vantages()).await;
        Ok(member)
    }

    async fn connect_all(&self) -> Done {
        let members = self.members();
        Ok(try_join_all(members.iter().map(|member| self.distro.connect(member, &members))).await.map(drop)?)
    }

    /// Takes the member out of the cluster, and destroys it.
    pub async fn remove(&self, member: &Member, drain: bool) -> Done {
        if member.is_server() && self.servers().len() == 1 {
            return Err(Stop::failed(format!("{} is the only server; join another first", member.name())));
        }
        let others = || self.servers().into_iter().filter(|other| other.number != member.number);
        for (has_role, role) in [(Role::holds_data as fn(Role) -> bool, "etcd"), (Role::serves_api, "control-plane")] {
            if has_role(member.role) && !others().any(|other| has_role(other.role)) {
                return Err(Stop::failed(format!("only {} has the role {role}; join another first", member.name())));
            }
        }
        if drain {
            self.session.drain(&member.hostname, member.name()).await?;
        }
        self.session.waiter.doing(format!("{} was leaving", member.name()));
        self.roster().members.retain(|other| other.number != member.number);
        self.session.api().choose_server_again().await;
        self.connect_all().await?;
        self.distro.dismiss(member, &self.servers()).await.map_err(Stop::of_command)?;
        self.session.api().delete(&Resource::built_in("v1", "Node").object_path(None, &member.hostname)).await?;
        let is_gone = |state: &State| match state.object(kinds::NODE, &member.hostname) {
            None if state.can_see(kinds::NODE) => Answer::met(""),
            _ => Answer::pending(format!("the Node of {} was still there", member.name())),
        };
        self.session.until_recorded(is_gone).await?;
        self.session.recorder.catch_up_everything_running().await;
        self.session.recorder.release(member.name()).await;
        self.session.recorder.run_on(self.session.api(), &self.vantages()).await;
        Ok(self.provider.remove(member.name()).await?)
    }
}
