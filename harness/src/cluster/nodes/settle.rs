//! Starting a member's units, and proving that it then runs what it should.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use futures::FutureExt;
use hopcheck_core::base::object::{Object, list};
use hopcheck_core::base::version::Version;
use hopcheck_core::check::{self, Answer, Outcome};
use hopcheck_core::history::{Done, KindName, LogSource, Position, State, Stop, Suspect, kinds};
use hopcheck_core::judge::GiveUpTimer;
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::json;

use super::{KUBECONFIG, Nodes};
use crate::api::{Api, MERGE_PATCH, Resource};
use crate::cluster::POLL;
use crate::distro::{Member, Started};
use crate::machine::script;

const VERSION_POLL: Duration = Duration::from_secs(1);

impl Nodes<'_> {
    /// Marks this moment, for a start that something else will make.
    pub(super) async fn now_on(&self, member: &Member) -> Done<Started> {
        let second =
            member.node.run(&["date", "+%s"]).await?.trim().parse().context("the node's clock is unreadable")?;
        Ok(Started { position: self.session.history().read(|state| state.position), second })
    }

    /// Starts a member that is not yet part of the cluster.
    pub(super) async fn launch(&self, member: &Member, servers: &[Member]) -> Done<Started> {
        match servers {
            [only] if only.number == member.number => self.distro.bootstrap(self, member).await,
            _ => self.distro.join(self, member, servers).await,
        }
    }

    /// Restarts the member's units, but for those that are kept running and are not in `also`.
    pub(super) async fn restart(&self, member: &Member, also: &[&str]) -> Done<Started> {
        let layout = self.distro.layout(member.role);
        let kept = layout.kept_running.iter().copied().filter(|unit| !also.contains(unit));
        let kept = kept.collect::<Vec<_>>().join(" ");
        let all = layout.units().collect::<Vec<_>>().join(" ");
        let mut started = Started { position: self.session.history().read(|state| state.position), second: 0 };
        for (stage, units) in layout.stages.iter().enumerate() {
            self.session.waiter.doing(format!("{} was restarting", member.name()));
            let values = [&[kept.as_str(), &all], *units].concat();
            let said = member.node.script(script!("restart-units.sh"), &values).await.map_err(Stop::of_command)?;
            started.second = said.trim().parse().context("the node's clock is unreadable")?;
            if stage == 0 && member.role.serves_api() {
                self.await_api(member, units, started.position).await?;
                self.apply_policies(member).await?;
            }
        }
        self.session.recorder.catch_up_nodes().await;
        Ok(started)
    }

    /// A boot starts all stages at once. The later ones exit until the API answers, and that is no crash loop, so this
    /// returns the moment from which their restarts count.
    pub(super) async fn await_first_stage(&self, member: &Member, booted: Started) -> Done<Started> {
        let [first, _, ..] = self.distro.layout(member.role).stages else { return Ok(booted) };
        self.await_api(member, first, booted.position).await?;
        Ok(Started { position: self.session.history().read(|state| state.position), ..booted })
    }

    /// Waits until this server's API is ready, or one of `units` has kept crashing.
    pub(super) async fn await_api(&self, server: &Member, units: &[&str], since: Position) -> Done {
        let why_not = Mutex::new("it had not answered".to_owned());
        let ready = async {
            let api = self.connect(server).await?.of_server(server.node.clone());
            while let Err(error) = api.try_get("/readyz").await {
                let error = error.to_string();
                let failing: Vec<_> = error.split(['\n', '\\']).filter(|line| line.contains("[-]")).collect();
                *why_not.lock() = if failing.is_empty() { error.clone() } else { failing.join(" ") };
                tokio::time::sleep(server.node.time_scale.of(POLL)).await;
            }
            self.session.recorder.watch_built_in(self.session.api());
            Ok(())
        };
        let crashing =
            self.session.until_recorded(|state| match check::unit::all_running(state, server.name(), units, since) {
                stuck if stuck.outcome == Outcome::Stuck => stuck,
                _ => Answer::pending(format!("the API of {} was not ready: {}", server.name(), why_not.lock()))
                    .suspecting(vec![Suspect::Node(server.name().into())]),
            });
        tokio::select! {
            ready = ready => ready,
            crashed = crashing => crashed,
        }
    }

    /// Gives the session its client, once the first server has written the admin's kubeconfig.
    pub(super) async fn connect(&self, server: &Member) -> Done<&Api> {
        if !self.session.is_connected() {
            let kubeconfig = server.node.secret_script(script!("read-kubeconfig.sh"), &[KUBECONFIG]).await?;
            let roster = self.roster.clone();
            let servers = Arc::new(move || {
                let roster = roster.lock();
                roster.servers().into_iter().map(|server| server.node).collect()
            });
            self.session.connect(Api::new(&kubeconfig, servers).await?);
        }
        Ok(self.session.api())
    }

    /// Applies the member's policies through its own API, since in mid-hop the others may not serve these kinds.
    pub(super) async fn apply_policies(&self, member: &Member) -> Done {
        let policies = if member.role.serves_api() { self.distro.policies(member) } else { Vec::new() };
        apply_all(&self.session.api().of_server(member.node.clone()), &policies).await
    }

    /// Waits until the member is up since `started`, with every component on its release and its settings.
    pub(super) async fn settle(&self, member: &Member, started: Started) -> Done {
        let mut timer = GiveUpTimer::default();
        let mut pause = Duration::ZERO;
        loop {
            tokio::try_join!(self.await_up(member, started), self.session.recorder.ask_versions(&member.node).map(Ok))?;
            let judge =
                |state: &State| self.is_up(state, member, started).and_then(|| self.distro.prove(state, member));
            let mut answer = self.session.history().read(judge);
            if answer.is_met() {
                answer = self.distro.prove_settings(member).await;
            }
            if self.session.waiter.consider(answer.suspecting(vec![Suspect::Node(member.name().into())]), &mut timer)? {
                break;
            }
            // The first question may have come too early.
            tokio::time::sleep(pause).await;
            pause = member.node.time_scale.of(VERSION_POLL);
        }
        if member.role.serves_api() {
            let units: Vec<_> = self.distro.layout(member.role).units().collect();
            self.await_api(member, &units, started.position).await?;
        }
        self.label(member).await
    }

    pub(super) async fn await_up(&self, member: &Member, started: Started) -> Done {
        let suspects = || vec![Suspect::Node(member.name().into())];
        self.session.until_recorded(|state| self.is_up(state, member, started).suspecting(suspects())).await
    }

    fn is_up(&self, state: &State, member: &Member, started: Started) -> Answer {
        if let Err(unknown) = check::unit::are_seen(&state.nodes[member.name()]) {
            return unknown;
        }
        let units: Vec<_> = self.distro.layout(member.role).units().collect();
        check::unit::all_running(state, member.name(), &units, started.position)
            .and_then(|| self.has_finished_starting(state, member, started.position))
            .and_then(|| is_ready(state, member, started))
    }

    /// Whether the unit's current run has logged the line that ends its start.
    pub(super) fn has_finished_starting(&self, state: &State, member: &Member, since: Position) -> Answer {
        let Some(expected) = self.distro.started_line(member) else { return Answer::met("") };
        let unit = self.distro.layout(member.role).main_unit();
        let restarts = state.nodes[member.name()].units.get(unit).map(|unit| &unit.restarts);
        let run_began =
            restarts.and_then(|restarts| restarts.last()).map_or(since, |(position, _)| since.max(*position));
        let source = LogSource::Unit(unit.to_owned());
        let mut own =
            state.logged_from(run_began).filter(|lines| lines.node == member.name() && lines.source == source);
        match own.find(|lines| lines.text().contains(expected)) {
            Some(_) => Answer::met(""),
            None => Answer::pending(format!("{unit} on {} had not logged '{expected}'", member.name())),
        }
    }

    /// Proves that a new member has registered with its taints. Later on, a step may have taken them off.
    pub(super) async fn prove_taints(&self, member: &Member) -> Done {
        for wanted in &member.settings.taints {
            let path = Resource::built_in("v1", "Node").object_path(None, &member.hostname);
            let node = self.session.api().get(&path).await?;
            let is_it = |taint: &serde_json::Value| {
                ["/key", "/value", "/effect"].map(|field| taint.text(field))
                    == [&wanted.key, &wanted.value, &wanted.effect]
            };
            if !list(&node["spec"]["taints"]).iter().any(is_it) {
                return Err(Stop::failed(format!("{} has registered without the taint {wanted}", member.name())));
            }
        }
        Ok(())
    }

    /// Puts the labels on the Node, and waits until an API server has that of its role.
    async fn label(&self, member: &Member) -> Done {
        let mut labels = member.settings.labels.clone();
        if let Some(label) = self.distro.role_label(member.role) {
            labels.insert(label.into(), "true".into());
        }
        if !labels.is_empty() {
            let path = Resource::built_in("v1", "Node").object_path(None, &member.hostname);
            self.session.api().patch(&path, MERGE_PATCH, &json!({"metadata": {"labels": labels}})).await?;
        }
        // A server that labels itself is Ready before it has, and until then an agent's Plan would select it.
        self.session.until_recorded(|state| has_role_label(state, member)).await
    }
}

fn has_role_label(state: &State, member: &Member) -> Answer {
    let labels = state.object(kinds::NODE, &member.hostname).map(Object::labels);
    let has_role =
        |role: &str| labels.is_some_and(|labels| labels.get(format!("node-role.kubernetes.io/{role}")).is_some());
    if !member.role.serves_api() || has_role("control-plane") || has_role("master") {
        Answer::met("")
    } else {
        Answer::pending(format!("{} had no role label", member.name()))
    }
}

/// After a restart or a restore, Ready is stale until the kubelet has reported again.
fn is_ready(state: &State, member: &Member, started: Started) -> Answer {
    let name = member.name();
    let Some(node) = state.object(kinds::NODE, &member.hostname).filter(|_| state.can_see(kinds::NODE)) else {
        return Answer::pending(format!("the API had no Node for {name}"));
    };
    let ready = node.condition("Ready").unwrap_or(&serde_json::Value::Null);
    let heartbeat = ready.text("/lastHeartbeatTime").parse::<Timestamp>().ok().map(Timestamp::as_second);
    if heartbeat.is_none_or(|second| second < started.second) {
        return Answer::pending(format!("the kubelet of {name} had not reported since it was started"));
    }
    let reported = node.text("/status/nodeInfo/kubeletVersion");
    let wanted = member.release.components();
    if !reported.parse::<Version>().is_ok_and(|reported| reported.is_component_of(wanted)) {
        // The same second may still hold a heartbeat of the old kubelet, which the patience of a wait outlasts.
        let is_new_kubelet = heartbeat.is_some_and(|second| second > started.second);
        let seen = format!("{name} still runs {reported}, not {wanted}");
        return if is_new_kubelet { Answer::stuck(seen) } else { Answer::pending(seen) };
    }
    if ready["status"] != "True" {
        return Answer::pending(format!("{name} was not Ready: {}", ready.text("/message")));
    }
    Answer::met("")
}

/// Applies objects of our own. Unlike the `apply` of a step, it stops at the first that is refused.
pub async fn apply_all(api: &Api, objects: &[serde_json::Value]) -> Done {
    for object in objects {
        let kind = KindName::of(object);
        let resource = api.resolve(&kind).await?.ok_or_else(|| Stop::failed(kind.not_served()))?;
        api.apply(&resource, object).await?;
    }
    Ok(())
}
