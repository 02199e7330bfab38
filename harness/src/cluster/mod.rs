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
mod session;
mod settle;
mod snapshot;
mod units;

pub use faults::{Fault, FaultKind};
pub use prepare::{PYTHON_IMAGE, Supplies};
pub use session::Session;
pub use settle::POLL;

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::Arc;

use hopcheck_core::base::Role;
use hopcheck_core::history::{Done, Record, Stop};
use hopcheck_core::scenario::cluster::ClusterSpec;
use parking_lot::{Mutex, MutexGuard};

use crate::distro::{Distro, Member};
use crate::environment::Environment;
use crate::live::Waiter;
use crate::machine::Node;
use crate::provider::Provider;

/// Every server has the admin's kubeconfig here, whatever its distro calls it.
pub const KUBECONFIG: &str = "/root/.kube/config";

pub struct Cluster<'a> {
    pub environment: &'a Environment,
    pub spec: &'a ClusterSpec,
    pub distro: &'a dyn Distro,
    pub session: Session<'a>,
    pub supplies: Supplies,
    provider: Box<dyn Provider>,
    roster: Arc<Mutex<Roster>>,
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
        Self {
            environment,
            spec,
            distro,
            session: Session::new(waiter),
            supplies,
            provider,
            roster: Arc::default(),
            snapshots: Mutex::default(),
        }
    }

    fn roster(&self) -> MutexGuard<'_, Roster> {
        self.roster.lock()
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
        if let Some(warning) = hopcheck_core::base::version::skew_warning(&of(Role::Server), &of(Role::Agent)) {
            self.history().warn(warning);
        }
    }
}

impl<'a> Deref for Cluster<'a> {
    type Target = Session<'a>;

    fn deref(&self) -> &Session<'a> {
        &self.session
    }
}
