//! Brings up the cluster that a scenario starts with.

use futures::future::try_join_all;
use hopcheck_core::base::TimeScale;
use hopcheck_core::check::{self, Outcome};
use hopcheck_core::history::{Done, State};

use super::Nodes;
use super::settle::apply_all;
use crate::distro::{Member, Release, Started};

impl Nodes<'_> {
    /// Creates the nodes, and installs the distro on the first server. The others have time until that is up.
    pub async fn create_nodes(&self, release: &Release) -> Done {
        let plans: Vec<_> = self.spec.node_names().map(|(_, role)| self.plan_node(role, release.clone())).collect();
        let members = self.create(plans).await?;
        members.iter().for_each(|member| self.enrol(member));
        self.equip_and_connect(&members[0]).await
    }

    /// Starts the servers one at a time and then the agents, and waits until the cluster is usable.
    pub async fn start(&self) -> Done {
        let members = self.members();
        let (servers, agents) = members.split_at(members.partition_point(Member::is_server));
        let warm_up = try_join_all(members[1..].iter().map(|member| self.warm_up(member, servers)));
        let (mut started, _) = tokio::try_join!(self.launch(&servers[0], &servers[..1]), warm_up)?;
        for joining in 1..servers.len() {
            self.settle(&servers[joining - 1], started).await?;
            started = self.launch(&servers[joining], &servers[..=joining]).await?;
        }
        let last_server = &servers[servers.len() - 1];
        tokio::select! {
            usable = self.make_usable(servers, agents, started) => usable?,
            Err(crashed) = self.until_a_unit_keeps_crashing(last_server, started) => return Err(crashed),
        };
        self.prove_policy(servers).await?;
        self.prove_selinux(&members).await
    }

    /// Goes on from the moment at which the last server was `started`.
    async fn make_usable(&self, servers: &[Member], agents: &[Member], started: Started) -> Done {
        let last_server = &servers[servers.len() - 1];
        let addons = self.distro.addons();
        // The controllers go first if the server is slow, since it would miss its own deadlines, or if the agents
        // can join in the idle time that the add-ons take.
        if last_server.node.time_scale != TimeScale::USUAL || !addons.is_empty() {
            tokio::try_join!(apply_all(self.session.api(), &addons), self.await_up(last_server, started))?;
            self.session.await_default_account().await?;
        }
        let start_agent = async |agent| -> Done<_> {
            let started = self.launch(agent, servers).await?;
            self.await_up(agent, started).await.map(|()| (agent, started))
        };
        let (mut unproved, ()) =
            tokio::try_join!(try_join_all(agents.iter().map(start_agent)), self.await_up(last_server, started))?;
        unproved.push((last_server, started));
        // Until the controllers have started they need the CPU, and after that the add-ons leave it idle.
        self.session.await_default_account().await?;
        let proved = try_join_all(unproved.iter().map(|(member, started)| self.settle(member, *started)));
        tokio::try_join!(proved, self.session.await_addons(self.distro.early_pod_event())).map(drop)
    }

    async fn equip_and_connect(&self, member: &Member) -> Done {
        self.equip(member).await?;
        Ok(self.distro.connect(member, &self.members()).await?)
    }

    /// Does all that needs no server. An agent's container runtime starts, so that its images are in when one is up.
    async fn warm_up(&self, member: &Member, servers: &[Member]) -> Done {
        self.equip_and_connect(member).await?;
        let layout = self.distro.layout(member.role);
        for unit in layout.units().filter(|unit| !member.is_server() && layout.kept_running.contains(unit)) {
            self.configure(member, servers).await?;
            member.node.run(&["systemctl", "start", "--no-block", unit]).await?;
        }
        Ok(())
    }

    async fn until_a_unit_keeps_crashing(&self, member: &Member, started: Started) -> Done {
        let units: Vec<_> = self.distro.layout(member.role).units().collect();
        let crashing = |state: &State| {
            let answer = check::unit::all_running(state, member.name(), &units, started.position);
            (answer.outcome == Outcome::Stuck).then_some(())
        };
        loop {
            self.session.history().until(crashing).await;
            self.await_up(member, started).await?;
        }
    }
}
