//! One cell's cluster: its members, and what can be done to them whatever the distro and provider.

mod addons;
mod checkpoint;
mod drain;
mod faults;
mod guard;
mod membership;
mod policy;
mod prepare;
mod provision;
mod selinux;
mod settle;
mod snapshot;
mod units;

pub use faults::{Fault, Harm};
pub use prepare::{BUSYBOX_IMAGE, PYTHON_IMAGE, Supplies};
pub use settle::POLL;

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use crate::api::Api;
use crate::distro::{Distro, Member};
use crate::environment::Environment;
use crate::history::{History, Record};
use crate::provider::{Node, Provider};
use crate::recorder::Recorder;
use crate::scenario::cluster::{ClusterSpec, Role};
use crate::wait::{Done, Stop, Waiter};

/// Every server has the admin's kubeconfig here, whatever its distro calls it.
pub const KUBECONFIG: &str = "/root/.kube/config";

/// On the objects that hopcheck makes to try the cluster. No check selects them.
pub const OWN_LABEL: &str = "hopcheck.local/own";

pub struct Cluster<'a> {
    pub environment: &'a Environment,
    pub spec: &'a ClusterSpec,
    pub distro: &'a dyn Distro,
    pub waiter: &'a Waiter,
    pub recorder: Recorder,
    pub supplies: Supplies,
    provider: Box<dyn Provider>,
    roster: Arc<Mutex<Roster>>,
    /// The admin's kubeconfig, and the client made from it, once the first server has written it.
    api: OnceLock<Api>,
    /// The members as they were at each snapshot.
    snapshots: Mutex<HashMap<String, Vec<Member>>>,
}

#[derive(Default)]
struct Roster {
    /// Oldest first.
    members: Vec<Member>,
    /// The role of every node that was ever made. Names and numbers are not used twice.
    made: Vec<Role>,
    faults: Vec<Fault>,
}

impl Roster {
    /// Those that no fault harms come first.
    fn servers(&self) -> Vec<Member> {
        let mut servers: Vec<_> = self.members.iter().filter(|member| member.is_server()).cloned().collect();
        servers.sort_by_key(|server| self.faults.iter().any(|fault| fault.member.number == server.number));
        servers
    }
}

impl<'a> Cluster<'a> {
    pub fn new(
        environment: &'a Environment,
        spec: &'a ClusterSpec,
        distro: &'a dyn Distro,
        waiter: &'a Waiter,
        provider: Box<dyn Provider>,
        supplies: Supplies,
    ) -> Self {
        let recorder = Recorder::new(waiter.history.clone());
        Self {
            environment,
            spec,
            distro,
            waiter,
            recorder,
            supplies,
            provider,
            roster: Arc::default(),
            api: OnceLock::new(),
            snapshots: Mutex::default(),
        }
    }

    pub fn history(&self) -> &History {
        &self.waiter.history
    }

    pub fn api(&self) -> &Api {
        self.api.get().expect("steps run only once the first server is up")
    }

    fn roster(&self) -> MutexGuard<'_, Roster> {
        self.roster.lock().expect("no panics under this lock")
    }

    /// Servers first, and then by age.
    pub fn members(&self) -> Vec<Member> {
        let mut members = self.roster().members.clone();
        members.sort_by_key(|member| (member.role, member.number));
        members
    }

    pub fn servers(&self) -> Vec<Member> {
        self.members().into_iter().filter(Member::is_server).collect()
    }

    /// The oldest that no fault harms, if there is one.
    pub fn first_server(&self) -> Member {
        self.roster().servers().swap_remove(0)
    }

    /// Where probes run: each node, and whether it is a server.
    pub fn vantages(&self) -> Vec<(Node, bool)> {
        self.members().into_iter().map(|member| (member.node.clone(), member.is_server())).collect()
    }

    /// The members that these names or groups mean; all, for no names. Each name must mean someone.
    pub fn select(&self, names: &[impl Deref<Target = String>]) -> Done<Vec<Member>> {
        let means = |name: &str, member: &Member| name == member.name() || member.role.is_in_group(name);
        let mut members = self.members();
        if let Some(stray) = names.iter().find(|name| !members.iter().any(|member| means(name, member))) {
            let present: Vec<_> = members.iter().map(Member::name).collect();
            return Err(Stop::failed(format!("`{}` means no node; the cluster has {}", **stray, present.join(", "))));
        }
        members.retain(|member| names.is_empty() || names.iter().any(|name| means(name, member)));
        Ok(members)
    }

    /// Adds the member, or replaces what is known of it.
    pub fn enrol(&self, member: &Member) {
        self.history()
            .record(Record::Installed { node: member.name().into(), version: member.release.components().clone() });
        let members = &mut self.roster().members;
        members.retain(|other| other.number != member.number);
        members.push(member.clone());
        members.sort_by_key(|member| member.number);
    }

    /// Warns if the members' versions are a mix that upstream does not support.
    pub fn warn_of_skew(&self) {
        let members = self.members();
        let of = |role| {
            members
                .iter()
                .filter(|member| member.role == role)
                .map(|member| &member.release.version)
                .collect::<Vec<_>>()
        };
        if let Some(warning) = crate::version::skew_warning(&of(Role::Server), &of(Role::Agent)) {
            self.waiter.progress.warn(warning);
        }
    }
}
