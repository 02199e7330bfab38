//! Brings up the cluster that a scenario starts with.

use futures::future::try_join_all;
use hopcheck_core::base::TimeScale;
use hopcheck_core::base::object::list;
use hopcheck_core::check::{self, Answer, Outcome};
use hopcheck_core::history::{Done, State, Suspect, kinds};
use serde_json::Value;

use super::settle::apply_all;
use super::{Baseline, Nodes};
use crate::distro::{Member, Release, Started};

const NOT_READY: &str = "node.kubernetes.io/not-ready";

impl Nodes<'_> {
    /// Creates the nodes, and installs the distro on the first server. The others have time until that is up.
    pub async fn create_nodes(&self, release: &Release) -> Done {
        let members = self.create(self.plan_first_nodes(release)).await?;
        members.iter().for_each(|member| self.enrol(member));
        self.warn_of_skew();
        self.equip_and_connect(&self.members()[0]).await
    }

    /// Starts the servers one at a time and then the agents, and waits until the cluster is usable.
    pub async fn start(&self) -> Done {
        let baseline = Baseline::of_nothing(self.session);
        let members = self.members();
        let servers = &in_starting_order(self.servers());
        let agents = &members[servers.len()..];
        let warm_up = try_join_all(members[1..].iter().map(|member| self.warm_up(member, servers)));
        let (started, _) = tokio::try_join!(self.launch(&servers[0], &servers[..1]), warm_up)?;
        let started = self.launch_other_servers(servers, started, async {}).await?;
        let last_server = &servers[servers.len() - 1];
        tokio::select! {
            usable = self.make_usable(servers, agents, started) => usable?,
            Err(crashed) = self.until_a_unit_keeps_crashing(last_server, started) => return Err(crashed),
        };
        self.await_packaged(&baseline, servers).await?;
        try_join_all(members.iter().map(|member| self.prove_taints(member))).await?;
        self.prove_policy(servers).await?;
        self.prove_selinux(&members).await
    }

    /// Goes on from the moment at which the first server was `started`, and returns when the last was.
    ///
    /// All but the last have settled by then. `once_served` is awaited as soon as there is an API.
    pub(super) async fn launch_other_servers(
        &self,
        servers: &[Member],
        mut started: Started,
        once_served: impl Future<Output = ()>,
    ) -> Done<Started> {
        let mut launched = 1;
        if servers[0].role.serves_api() {
            once_served.await;
        } else {
            // A server with only etcd cannot settle until another serves the API.
            self.session.waiter.doing(format!("{} was not taking other servers yet", servers[0].name()));
            tokio::select! {
                joinable = self.distro.await_joinable(&servers[0]) => joinable?,
                Err(crashed) = self.until_a_unit_keeps_crashing(&servers[0], started) => return Err(crashed),
            };
            let second = self.launch(&servers[1], &servers[..2]).await?;
            once_served.await;
            self.settle(&servers[0], started).await?;
            (launched, started) = (2, second);
        }
        for joining in launched..servers.len() {
            self.settle(&servers[joining - 1], started).await?;
            started = self.launch(&servers[joining], &servers[..=joining]).await?;
        }
        Ok(started)
    }

    /// Goes on from the moment at which the last server was `started`.
    async fn make_usable(&self, servers: &[Member], agents: &[Member], started: Started) -> Done {
        let last_server = &servers[servers.len() - 1];
        let (workloads, addons): (Vec<_>, Vec<_>) =
            self.distro.addons().into_iter().partition(|object| object["kind"] == "Deployment");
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
        let (mut unproved, (), ()) = tokio::try_join!(
            try_join_all(agents.iter().map(start_agent)),
            self.await_up(last_server, started),
            self.apply_once_schedulable(last_server, &workloads)
        )?;
        unproved.push((last_server, started));
        // Until the controllers have started they need the CPU, and after that the add-ons leave it idle.
        self.session.await_default_account().await?;
        let proved = try_join_all(unproved.iter().map(|(member, started)| self.settle(member, *started)));
        tokio::try_join!(proved, self.session.await_addons(self.distro.early_pod_event())).map(drop)
    }

    /// A pod that finds no node rests for a second or two before the scheduler tries it again.
    async fn apply_once_schedulable(&self, server: &Member, workloads: &[Value]) -> Done {
        let is_tainted = |node: &Value| list(&node["spec"]["taints"]).iter().any(|taint| taint["key"] == NOT_READY);
        let takes_pods = |state: &State| match state.object(kinds::NODE, &server.hostname) {
            Some(node) if !is_tainted(node) => Answer::met(""),
            _ => Answer::pending(format!("{} still had the taint {NOT_READY}", server.name()))
                .suspecting(vec![Suspect::Node(server.name().into())]),
        };
        if !workloads.is_empty() {
            self.session.until_recorded(takes_pods).await?;
        }
        apply_all(self.session.api(), workloads).await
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

/// Puts a server with an API second, if the first has none.
pub(super) fn in_starting_order(mut servers: Vec<Member>) -> Vec<Member> {
    if let Some(place @ 2..) = servers.iter().position(|server| server.role.serves_api()) {
        servers[1..=place].rotate_right(1);
    }
    servers
}
