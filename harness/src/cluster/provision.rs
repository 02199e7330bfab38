//! Brings up the cluster that a scenario starts with.

use futures::future::try_join_all;

use super::Cluster;
use super::settle::apply_all;
use crate::check::Answer;
use crate::diagnosis::Suspect;
use crate::distro::{Member, Release};
use crate::history::{State, kinds};
use crate::object::Object;
use crate::wait::Done;

impl Cluster<'_> {
    /// Creates the nodes and installs the distro on each.
    pub async fn create_nodes(&self, release: &Release) -> Done {
        let recruits: Vec<_> = self.spec.node_names().map(|(_, role)| self.recruit(role, release.clone())).collect();
        let members = self.create(recruits).await?;
        members.iter().for_each(|member| self.enrol(member));
        try_join_all(members.iter().map(|member| self.equip(member))).await?;
        Ok(self.distro.connect(&self.members()).await?)
    }

    /// Starts the servers one at a time and then the agents, and waits until the cluster is usable.
    pub async fn start(&self) -> Done {
        let (servers, agents): (Vec<Member>, Vec<Member>) = self.members().into_iter().partition(Member::is_server);
        let warm_up = try_join_all(agents.iter().map(|agent| self.warm_up(agent, &servers)));
        let (mut started, _) = tokio::try_join!(self.launch(&servers[0], &servers[..1]), warm_up)?;
        apply_all(self.api(), &self.distro.addons()).await?;
        for joining in 1..servers.len() {
            self.settle(&servers[joining - 1], started).await?;
            started = self.launch(&servers[joining], &servers[..=joining]).await?;
        }
        let start_agent = async |agent| self.settle(agent, self.launch(agent, &servers).await?).await;
        tokio::try_join!(
            try_join_all(agents.iter().map(start_agent)),
            self.settle(&servers[servers.len() - 1], started)
        )?;
        self.await_default_account().await?;
        self.recorder.catch_up(self.api(), &[kinds::DEPLOYMENT, kinds::JOB].map(crate::recorder::Source::kind)).await;
        self.waiter.until(addons_are_up).await?;
        self.prove_policy(&servers).await?;
        self.prove_selinux(&self.members()).await
    }

    /// Starts an agent's container runtime, which needs no server, so that its images are in when one is up.
    async fn warm_up(&self, agent: &Member, servers: &[Member]) -> Done {
        let layout = self.distro.layout(agent.role);
        for unit in layout.units().filter(|unit| layout.lasting.contains(unit)) {
            self.configure(agent, servers).await?;
            agent.node.run(&["systemctl", "start", "--no-block", unit]).await?;
        }
        Ok(())
    }

    /// A node is Ready before this exists, and no pod can be created without it.
    async fn await_default_account(&self) -> Done {
        self.waiter.doing("the default service account did not exist");
        while self.api().get("/api/v1/namespaces/default/serviceaccounts/default").await.is_err() {
            tokio::time::sleep(super::settle::POLL).await;
        }
        Ok(())
    }
}

pub(super) fn addons_are_up(state: &State) -> Answer {
    let of_system = |kind| state.objects(kind).filter(|object| object.namespace() == "kube-system");
    let installing =
        of_system(kinds::JOB).filter(|job| job.name().starts_with("helm-install-") && !job.has_condition("Complete"));
    match installing.chain(of_system(kinds::DEPLOYMENT).filter(|deployment| !deployment.is_rolled_out())).next() {
        Some(addon) => {
            Answer::pending(format!("the add-on {} was not up", addon.name())).waiting_on(vec![Suspect::object(addon)])
        }
        None => Answer::met("the add-ons are up"),
    }
}
