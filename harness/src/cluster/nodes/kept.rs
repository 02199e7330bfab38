//! The roster of a cluster that is kept, and the same roster made again by a later run.

use std::collections::HashMap;
use std::net::Ipv4Addr;

use anyhow::{Context, Result};
use futures::future::try_join_all;
use hopcheck_core::base::{Role, Selinux};
use hopcheck_core::history::{Done, Record, State};
use hopcheck_core::values::late;
use serde::{Deserialize, Serialize};

use super::hop::Unfinished;
use super::prepare::PlannedNode;
use super::{Fault, FaultKind, Nodes};
use crate::distro::{Image, Member, Release, Settings};
use crate::machine::{Node, helper};
use crate::provider::NodeRequest;

#[derive(Clone, Serialize, Deserialize)]
pub struct KeptNodes {
    members: Vec<KeptMember>,
    made: Vec<Role>,
    /// Each fault that stands, with the name of its node.
    faults: Vec<(String, FaultKind)>,
    unfinished_hops: HashMap<u8, Vec<KeptMember>>,
    snapshots: HashMap<String, Vec<KeptMember>>,
    selinux: HashMap<String, Selinux>,
    /// The images that every node has been given.
    images: Vec<Image>,
    has_python: bool,
    saved: Vec<SavedOutput>,
}

/// A `Member` without the way to its machine.
#[derive(Clone, Serialize, Deserialize)]
struct KeptMember {
    name: String,
    hostname: String,
    role: Role,
    number: u8,
    release: Release,
    settings: Settings,
    // A provider that lists its nodes does not know these three.
    address: Ipv4Addr,
    is_restricted: bool,
    private_interface: Option<String>,
}

/// What `exec` kept for `$(saved.NAME)`.
#[derive(Clone, Serialize, Deserialize)]
struct SavedOutput {
    reference: String,
    text: String,
    is_secret: bool,
}

impl KeptNodes {
    /// How many nodes the cluster has ever had.
    pub fn count_made(&self) -> u8 {
        self.made.len().try_into().unwrap_or(u8::MAX)
    }
}

fn kept_members(members: &[Member]) -> Vec<KeptMember> {
    let keep = |Member { node, hostname, role, number, release, settings }| KeptMember {
        name: node.name,
        hostname,
        role,
        number,
        release,
        settings,
        address: node.address,
        is_restricted: node.is_restricted,
        private_interface: node.private_interface,
    };
    members.iter().cloned().map(keep).collect()
}

fn saved_outputs(state: &State) -> Vec<SavedOutput> {
    let saved = state.bound.iter().filter(|(reference, _)| reference.starts_with(&late::saved("")));
    let output = |(reference, text): (&String, &String)| SavedOutput {
        reference: reference.clone(),
        text: text.clone(),
        is_secret: state.secret_references.contains(reference),
    };
    saved.map(output).collect()
}

impl Nodes<'_> {
    /// The roster as it is now. `before` is how this run found it, unless this run made the cluster.
    pub fn as_kept(&self, before: Option<&KeptNodes>) -> KeptNodes {
        let (selinux, saved) = self.session.history().read(|state| {
            let modes = state.nodes.iter().filter_map(|(name, node)| Some((name.to_string(), node.selinux?)));
            (modes.collect(), saved_outputs(state))
        });
        let roster = self.roster();
        let hops = roster.unfinished_hops.iter();
        let snapshots = self.snapshots.lock();
        KeptNodes {
            members: kept_members(&roster.members),
            made: roster.made.clone(),
            faults: roster.faults.iter().map(|fault| (fault.member.name().to_owned(), fault.kind.clone())).collect(),
            unfinished_hops: hops.map(|(number, hop)| (*number, kept_members(&hop.states))).collect(),
            snapshots: snapshots.iter().map(|(name, members)| (name.clone(), kept_members(members))).collect(),
            selinux,
            images: self.supplies.images.clone(),
            has_python: self.supplies.needs_python || before.is_some_and(|before| before.has_python),
            saved,
        }
    }

    /// Fills the roster from a kept cluster, whose nodes are `found`, and begins to observe it.
    ///
    /// It changes nothing that `kept` tells of. It asks for no health either, since people keep broken clusters.
    pub async fn attach(&self, kept: &KeptNodes, found: &[Node]) -> Done {
        let history = self.session.history();
        let revive = |members: &[KeptMember]| -> Result<Vec<Member>> {
            members.iter().map(|member| self.member_again(member, found)).collect()
        };
        for Member { node, hostname, role, number, release, settings } in revive(&kept.members)? {
            let request = NodeRequest { name: node.name.clone(), hostname, number, memory: None, cpus: None };
            self.enrol(&self.admit(PlannedNode { request, role, release, settings }, node));
        }
        self.roster().made = kept.made.clone();
        for (name, kind) in &kept.faults {
            let Some(member) = self.members().into_iter().find(|member| member.name() == name) else { continue };
            let fault = Fault { member, kind: kind.clone() };
            if kind.is_lasting() {
                history.record(fault.record(false));
            }
            self.roster().faults.push(fault);
        }
        for (number, states) in &kept.unfinished_hops {
            self.roster().unfinished_hops.insert(*number, Unfinished { states: revive(states)?, staged: None });
        }
        // A snapshot whose nodes have left cannot be rolled back to.
        let snapshots = kept.snapshots.iter().filter_map(|(name, then)| Some((name.clone(), revive(then).ok()?)));
        self.snapshots.lock().extend(snapshots);
        for SavedOutput { reference, text, is_secret } in kept.saved.iter().cloned() {
            if is_secret {
                self.environment.redactor.learn(&text);
            }
            history.record(Record::Bound { reference, text, is_secret });
        }

        self.confirm_nodes_are_on().await?;
        try_join_all(self.members().iter().map(|member| self.follow_again(member, kept))).await?;
        self.session.recorder.watch_built_in(self.connect(&self.first_server()).await?);
        Ok(())
    }

    fn member_again(&self, kept: &KeptMember, found: &[Node]) -> Result<Member> {
        let KeptMember { name, hostname, role, number, release, settings, address, is_restricted, private_interface } =
            kept.clone();
        let node = found.iter().find(|node| node.name == name).with_context(|| format!("{name} no longer exists"))?;
        let time_scale = self.session.history().time_scale;
        let node = Node { address, is_restricted, private_interface, time_scale, ..node.clone() };
        Ok(Member { node, hostname, role, number, release, settings })
    }

    /// Follows a member's logs, and gives it what the edited scenario needs and the earlier one did not.
    async fn follow_again(&self, member: &Member, kept: &KeptNodes) -> Done {
        if self.is_meant_to_run(member) {
            member.node.upload(helper::files()).await?;
            self.supply_tools(&member.node).await?;
            let is_new = |image: &&Image| !kept.images.contains(image);
            self.import_images(member, &self.supplies.images.iter().filter(is_new).cloned().collect::<Vec<_>>())
                .await?;
            if self.supplies.needs_python && !kept.has_python {
                self.import_python(member).await?;
            }
        }
        self.follow(member, kept.selinux.get(member.name()).copied());
        Ok(())
    }
}
