//! The nodes that hopcheck made, and what can be done to them whatever their distro and provider.

mod addresses;
mod checkpoint;

mod faults;
mod guard;
mod hop;
mod images;
mod kept;
mod membership;
mod packaged;
mod policy;
mod prepare;
mod provision;
mod selinux;
mod settle;
mod snapshot;
mod units;

pub use checkpoint::save;
pub use faults::{Fault, FaultKind};
pub use images::PYTHON_IMAGE;
pub use kept::KeptNodes;
pub use packaged::Baseline;
pub use prepare::NodeSupplies;

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::Arc;

use hopcheck_core::base::Role;
use hopcheck_core::base::version::skew_warning;
use hopcheck_core::history::{Done, Record, Stop};
use hopcheck_core::scenario::cluster::ClusterSpec;
use parking_lot::{Mutex, MutexGuard};

use super::Session;
use crate::distro::{Distro, Member};
use crate::environment::Environment;
use crate::machine::Node;
use crate::provider::Provider;

/// Every server has the admin's kubeconfig here, whatever its distro calls it.
pub const KUBECONFIG: &str = "/root/.kube/config";

pub struct Nodes<'a> {
    session: &'a Session<'a>,
    environment: &'a Environment,
    spec: &'a ClusterSpec,
    distro: &'a dyn Distro,
    provider: &'a dyn Provider,
    supplies: NodeSupplies,
    roster: Arc<Mutex<Roster>>,
    /// The members as they were at each snapshot.
    snapshots: Mutex<HashMap<String, Vec<Member>>>,
}

#[derive(Default)]
struct Roster {
    /// The members, oldest first.
    members: Vec<Member>,
    /// The role of every node that was ever made. Names and numbers are not used twice.
    made: Vec<Role>,
    faults: Vec<Fault>,
    /// The hops that have begun and not ended well, by the number of their member.
    unfinished_hops: HashMap<u8, hop::Unfinished>,
}

impl Roster {
    /// Returns the servers that answer for the API. Those that have no fault come first.
    fn servers(&self) -> Vec<Member> {
        let mut servers: Vec<_> = self.members.iter().filter(|member| member.role.serves_api()).cloned().collect();
        servers.sort_by_key(|server| self.faults.iter().any(|fault| fault.member.number == server.number));
        servers
    }
}

impl<'a> Nodes<'a> {
    /// Makes an empty roster. `create_nodes`, `restore_nodes` or `attach` fills it.
    pub fn new(
        session: &'a Session<'a>,
        environment: &'a Environment,
        spec: &'a ClusterSpec,
        distro: &'a dyn Distro,
        provider: &'a dyn Provider,
        supplies: NodeSupplies,
    ) -> Self {
        Self {
            session,
            environment,
            spec,
            distro,
            provider,
            supplies,
            roster: Arc::default(),
            snapshots: Mutex::default(),
        }
    }

    /// Whether the nodes have no way out of their own network.
    pub fn are_isolated(&self) -> bool {
        self.supplies.is_isolated
    }

    fn roster(&self) -> MutexGuard<'_, Roster> {
        self.roster.lock()
    }

    /// Returns the members in the order of an upgrade, and then by age.
    pub fn members(&self) -> Vec<Member> {
        let mut members = self.roster().members.clone();
        members.sort_by_key(|member| (member.role.upgrade_order(), member.number));
        members
    }

    pub fn servers(&self) -> Vec<Member> {
        self.members().into_iter().filter(Member::is_server).collect()
    }

    /// Returns the servers that serve the API.
    pub fn api_servers(&self) -> Vec<Member> {
        self.members().into_iter().filter(|member| member.role.serves_api()).collect()
    }

    /// Returns the oldest API server that has no fault, or the oldest if they all have one.
    pub fn first_server(&self) -> Member {
        self.roster().servers().swap_remove(0)
    }

    /// Returns the nodes that serve the API. Those that have no fault come first.
    pub fn ways_to_the_api(&self) -> Vec<Node> {
        self.roster().servers().into_iter().map(|server| server.node).collect()
    }

    /// Where probes run: each node, and whether it serves the API.
    pub fn vantages(&self) -> Vec<(Node, bool)> {
        self.members().into_iter().map(|member| (member.node.clone(), member.role.serves_api())).collect()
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
    fn enrol(&self, member: &Member) {
        let layout = self.distro.layout(member.role);
        let has_unit =
            |program| layout.units().chain(layout.hosted.iter().map(|(name, _)| *name)).any(|n| n == program);
        let programs = self.distro.programs(member).into_iter().filter(|program| !has_unit(*program));
        self.session.history().record(Record::Installed {
            node: member.name().into(),
            version: member.release.components().clone(),
            programs: programs.map(str::to_owned).collect(),
        });
        let members = &mut self.roster().members;
        members.retain(|other| other.number != member.number);
        members.push(member.clone());
        members.sort_by_key(|member| member.number);
    }

    /// Warns if the members' versions are a mix that upstream does not support.
    pub fn warn_of_skew(&self) {
        let members = self.members();
        let versions_of = |is_server| -> Vec<_> {
            members
                .iter()
                .filter(|member| member.is_server() == is_server)
                .map(|member| &member.release.version)
                .collect()
        };
        if let Some(warning) = skew_warning(&versions_of(true), &versions_of(false)) {
            self.session.history().warn(warning);
        }
    }
}
