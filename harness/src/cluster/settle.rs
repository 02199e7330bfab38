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

use super::{Cluster, KUBECONFIG};
use crate::api::{Api, MERGE_PATCH, Resource};
use crate::distro::Member;

pub const POLL: Duration = Duration::from_millis(150);
const VERSION_POLL: Duration = Duration::from_secs(1);

/// Units are stopped before this returns, so nothing can answer in place of the new ones.
const RESTART: &str = r#"
lasting=$1 all=$2 loaded=/run/hopcheck-units-loaded
shift 2
for unit; do
    case " $lasting " in *" $unit "*) ;; *) stopping="${stopping-} $unit" ;; esac
done
if [ ! -e $loaded ] || [ -n "$(find /etc/systemd/system /usr/local/lib/systemd -cnewer $loaded 2>/dev/null)" ]; then
    systemctl enable --quiet --no-reload $all
    touch $loaded
    systemctl daemon-reload
fi
[ -z "${stopping-}" ] || systemctl stop $stopping
date +%s
systemctl start --no-block "$@""#;

/// When a member was started. What was said of it before then proves nothing.
#[derive(Clone, Copy)]
pub struct Started {
    pub position: Position,
    /// By the node's own clock, which its heartbeats follow.
    pub second: i64,
}

impl Cluster<'_> {
    /// Marks this moment, for a start that something else will make.
    pub async fn now_on(&self, member: &Member) -> Done<Started> {
        let second =
            member.node.run(&["date", "+%s"]).await?.trim().parse().context("the node's clock is unreadable")?;
        Ok(Started { position: self.history().read(|state| state.position), second })
    }

    /// Starts a member that is not yet part of the cluster.
    pub(super) async fn launch(&self, member: &Member, servers: &[Member]) -> Done<Started> {
        self.configure(member, servers).await?;
        if member.is_server() && servers.len() > 1 {
            self.distro.announce(member, servers).await?;
        }
        self.restart(member, &[]).await
    }

    /// Restarts the member's units, but for lasting ones that are not in `also`.
    pub async fn restart(&self, member: &Member, also: &[&str]) -> Done<Started> {
        let layout = self.distro.layout(member.role);
        let lasting: Vec<_> = layout.lasting.iter().copied().filter(|unit| !also.contains(unit)).collect();
        let all = layout.units().collect::<Vec<_>>().join(" ");
        let mut started = Started { position: self.history().read(|state| state.position), second: 0 };
        for (stage, units) in layout.stages.iter().enumerate() {
            self.waiter.doing(format!("{} was restarting", member.name()));
            let said = member.node.script(RESTART, &[&[lasting.join(" ").as_str(), &all], *units].concat()).await?;
            started.second = said.trim().parse().context("the node's clock is unreadable")?;
            if stage == 0 && member.is_server() {
                self.await_api(member, units, started.position).await?;
                self.apply_policies(member).await?;
            }
        }
        self.recorder.catch_up_nodes().await;
        Ok(started)
    }

    /// A boot starts all stages at once. The later ones exit until the API answers, and that is no crash loop, so this
    /// returns the moment from which their restarts count.
    pub(super) async fn await_first_stage(&self, member: &Member, booted: Started) -> Done<Started> {
        let [first, _, ..] = self.distro.layout(member.role).stages else { return Ok(booted) };
        self.await_api(member, first, booted.position).await?;
        Ok(Started { position: self.history().read(|state| state.position), ..booted })
    }

    /// Waits until this server's API is ready, or one of `units` has kept crashing.
    pub async fn await_api(&self, server: &Member, units: &[&str], since: Position) -> Done {
        let why_not = Mutex::new("it had not answered".to_owned());
        let ready = async {
            let api = self.connect(server).await?.of_server(server.node.clone());
            while let Err(error) = api.try_get("/readyz").await {
                let error = error.to_string();
                let failing: Vec<_> = error.split(['\n', '\\']).filter(|line| line.contains("[-]")).collect();
                *why_not.lock() = if failing.is_empty() { error.clone() } else { failing.join(" ") };
                tokio::time::sleep(server.node.time_scale.of(POLL)).await;
            }
            self.recorder.watch_built_in(self.api());
            Ok(())
        };
        let crashing = self.waiter.until(|state| match check::unit::all_running(state, server.name(), units, since) {
            stuck if stuck.outcome == Outcome::Stuck => stuck,
            _ => Answer::pending(format!("the API of {} was not ready: {}", server.name(), why_not.lock()))
                .suspecting(vec![Suspect::Node(server.name().into())]),
        });
        tokio::select! {
            ready = ready => ready,
            crashed = crashing => crashed,
        }
    }

    async fn connect(&self, server: &Member) -> Done<&Api> {
        if self.api.get().is_none() {
            let kubeconfig = server
                .node
                .script(r#"until grep -qs client-key-data "$1"; do sleep 0.1; done; cat "$1""#, &[KUBECONFIG])
                .await?;
            let roster = self.roster.clone();
            let servers = Arc::new(move || {
                let roster = roster.lock();
                roster.servers().into_iter().map(|server| server.node).collect()
            });
            let api = Api::new(&kubeconfig, servers).await?;
            self.api.get_or_init(|| api);
        }
        Ok(self.api())
    }

    /// Asked of the server itself, since in mid-hop the others may not serve these kinds.
    pub async fn apply_policies(&self, member: &Member) -> Done {
        let policies = if member.is_server() { self.distro.policies(member) } else { Vec::new() };
        apply_all(&self.api().of_server(member.node.clone()), &policies).await
    }

    /// Waits until the member is up since `started`, with every component on its release.
    pub async fn settle(&self, member: &Member, started: Started) -> Done {
        let (mut timer, mut pause) = (GiveUpTimer::default(), Duration::ZERO);
        loop {
            tokio::try_join!(self.await_up(member, started), self.recorder.ask_versions(&member.node).map(Ok))?;
            let answer = self
                .history()
                .read(|state| self.is_up(state, member, started).and_then(|| self.runs_its_release(state, member)));
            if self.waiter.consider(answer.suspecting(vec![Suspect::Node(member.name().into())]), &mut timer)? {
                break;
            }
            // The first question may have come too early.
            tokio::time::sleep(std::mem::replace(&mut pause, member.node.time_scale.of(VERSION_POLL))).await;
        }
        if member.is_server() {
            let units: Vec<_> = self.distro.layout(member.role).units().collect();
            self.await_api(member, &units, started.position).await?;
        }
        self.label(member).await
    }

    pub(super) async fn await_up(&self, member: &Member, started: Started) -> Done {
        let suspects = || vec![Suspect::Node(member.name().into())];
        self.waiter.until(|state| self.is_up(state, member, started).suspecting(suspects())).await
    }

    fn is_up(&self, state: &State, member: &Member, started: Started) -> Answer {
        let units: Vec<_> = self.distro.layout(member.role).units().collect();
        check::unit::all_running(state, member.name(), &units, started.position)
            .and_then(|| self.has_finished_starting(state, member, started.position))
            .and_then(|| is_ready(state, member, started))
    }

    /// Whether the unit's current run has logged the line that ends its start.
    pub fn has_finished_starting(&self, state: &State, member: &Member, since: Position) -> Answer {
        let Some(expected) = self.distro.started_line(member) else { return Answer::met("") };
        let unit = self.distro.layout(member.role).stages[0][0];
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

    fn runs_its_release(&self, state: &State, member: &Member) -> Answer {
        let (name, release) = (member.name(), &member.release);
        let running = state.nodes[name].components.as_deref().unwrap_or_default();
        if let Some(absent) = self
            .distro
            .layout(member.role)
            .programs
            .iter()
            .find(|program| !running.iter().any(|(found, _)| found == *program))
        {
            return Answer::pending(format!("{absent} was not running on {name}"));
        }
        for (program, reported) in running {
            let wanted = if *program == self.spec.distro.as_str() { &release.version } else { release.components() };
            if !check::components::reports(program, reported, wanted) {
                return Answer::pending(format!("{program} on {name} still runs {reported}, not {wanted}"));
            }
        }
        if release.components() == &release.version { Answer::met("") } else { has_its_image_tags(state, member) }
    }

    async fn label(&self, member: &Member) -> Done {
        let mut labels = member.settings.labels.clone();
        if member.is_server() && self.spec.distro == hopcheck_core::base::DistroName::Kubernetes {
            labels.insert("node-role.kubernetes.io/control-plane".into(), "true".into());
        }
        if !labels.is_empty() {
            let path = Resource::built_in("v1", "Node").object_path(None, &member.hostname);
            self.api().patch(&path, MERGE_PATCH, &json!({"metadata": {"labels": labels}})).await?;
        }
        // A k3s or RKE2 server is Ready before it has this label, and until then an agent's Plan would select it.
        self.waiter
            .until(|state| {
                let labels = state.object(kinds::NODE, &member.hostname).map(Object::labels);
                let has_role = |role: &str| {
                    labels.is_some_and(|labels| labels.get(format!("node-role.kubernetes.io/{role}")).is_some())
                };
                if !member.is_server() || has_role("control-plane") || has_role("master") {
                    Answer::met("")
                } else {
                    Answer::pending(format!("{} had no role label", member.name()))
                }
            })
            .await
    }
}

/// After a restart or a restore, Ready is stale until the kubelet has reported again.
fn is_ready(state: &State, member: &Member, started: Started) -> Answer {
    let name = member.name();
    let Some(node) = state.object(kinds::NODE, &member.hostname).filter(|_| state.can_see(kinds::NODE)) else {
        return Answer::pending(format!("the API had no Node for {name}"));
    };
    let ready = node.condition("Ready").unwrap_or(&serde_json::Value::Null);
    if !ready.text("/lastHeartbeatTime").parse::<Timestamp>().is_ok_and(|beat| beat.as_second() >= started.second) {
        return Answer::pending(format!("the kubelet of {name} had not reported since it was started"));
    }
    let (reported, wanted) = (node.text("/status/nodeInfo/kubeletVersion"), member.release.components());
    if !reported.parse::<Version>().is_ok_and(|reported| reported.is_component_of(wanted)) {
        // The same second may still hold a heartbeat of the old kubelet, which the patience of a wait outlasts.
        let is_new_kubelet =
            ready.text("/lastHeartbeatTime").parse::<Timestamp>().is_ok_and(|beat| beat.as_second() > started.second);
        let seen = format!("{name} still runs {reported}, not {wanted}");
        return if is_new_kubelet { Answer::stuck(seen) } else { Answer::pending(seen) };
    }
    if ready["status"] != "True" {
        return Answer::pending(format!("{name} was not Ready: {}", ready.text("/message")));
    }
    Answer::met("")
}

/// Stand-in images hold other versions, so RKE2's static pods prove a hop by their tags.
fn has_its_image_tags(state: &State, member: &Member) -> Answer {
    let tag = format!("/hardened-kubernetes:{}-", member.release.version.without_prerelease().image_tag());
    let on_node = state.objects(kinds::POD).filter(|pod| pod.text("/spec/nodeName") == member.hostname);
    let static_pods: Vec<_> =
        on_node.filter(|pod| pod.text("/spec/containers/0/image").contains("/hardened-kubernetes:")).collect();
    let is_current = |pod: &&&serde_json::Value| {
        list(&pod["spec"]["containers"]).iter().all(|container| container.text("/image").contains(&tag))
            && pod.has_condition("Ready")
    };
    match static_pods.iter().find(|pod| !is_current(pod)) {
        Some(pod) => Answer::pending(format!(
            "{} was not ready on an image of {}: it has {}",
            pod.name(),
            member.release.version,
            pod.text("/spec/containers/0/image")
        )),
        None if member.is_server() && static_pods.len() < 3 => {
            Answer::pending(format!("{} lacked some of its static pods", member.name()))
        }
        None => Answer::met(""),
    }
}

pub async fn apply_all(api: &Api, objects: &[serde_json::Value]) -> Done {
    for object in objects {
        let kind = KindName::of(object);
        api.apply(&api.resolve(&kind).await?.ok_or_else(|| Stop::failed(kind.not_served()))?, object).await?;
    }
    Ok(())
}
