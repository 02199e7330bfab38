//! `etcd`: the members, the leader and the alarms of the etcd that the servers run.

use schemars::JsonSchema;
use serde::Deserialize;

use super::common::select::{Inspection, Match, conclude};
use super::{Answer, Checker, Context, Early, Facets, Rejudge};
use crate::base::Reach;
use crate::base::text::counted;
use crate::history::{EtcdAnswer, EtcdMember, EtcdStatus, NodeState, Source, State};
use crate::values::{Count, NodeNames};
use crate::yaml::{OneOrMany, Spanned, Validation, boolean};

/// etcd, as the member on each of the `nodes` tells of it. What is not given must be as in a sound cluster.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Etcd {
    /// The servers whose members must answer. Default: all that run etcd.
    #[serde(default)]
    #[schemars(title = "Nodes")]
    nodes: NodeNames,
    /// How many members vote. Default: one for each server with etcd, and no learner.
    members: Option<Count>,
    /// `true` if all must follow the same leader, `false` if there must be none, or the server that must lead. Default:
    /// `true`.
    leader: Option<Spanned<String>>,
    /// Exactly the alarms that are raised. Default: `none`.
    #[serde(default)]
    alarms: OneOrMany<Alarm>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Alarm {
    None,
    Nospace,
    Corrupt,
}

impl Checker for Etcd {
    fn facets(&self) -> Facets<'_> {
        Facets {
            since: None,
            nodes: &self.nodes,
            version: None,
            has_unchanged: false,
            is_cumulative: false,
            looks_back: false,
            is_positive: true,
            reach: Reach::Hosts,
            rejudge: Rejudge::Always,
        }
    }

    fn validate(&self, context: &Context<'_>) -> Validation {
        let fix = "set `datastore: etcd` in `cluster`, or leave such cells out with `when`";
        context.require(context.has_etcd, "this cluster's servers run no etcd", fix)?;
        let has_agents = self.nodes.iter().any(|node| node.starts_with("agent"));
        context.require(!has_agents, "an agent runs no etcd", "name servers")?;
        if let Some(server) = self.leading_server() {
            context.require_one_node(server)?;
            context.require(!server.starts_with("agent"), "an agent runs no etcd", "name a server as `leader`")?;
        }
        let is_clear = self.alarms.len() == 1 || !self.alarms.contains(&Alarm::None);
        context.require(is_clear, "`none` stands beside other alarms", "keep `none`, or the others")
    }

    fn sources(&self) -> Vec<Source> {
        vec![Source::Etcd]
    }

    fn judge(&self, state: &State) -> Early<Answer> {
        let mut inspections = Vec::new();
        let mut unasked = None;
        let mut first_leader = None;
        for node in state.present_nodes(&self.nodes).filter(|node| node.role.holds_data()) {
            let flaws = match &node.etcd.latest {
                EtcdAnswer::Unasked => {
                    unasked = Some(Answer::unknown(format!("{} could not be asked", node.name)));
                    continue;
                }
                EtcdAnswer::Absent => vec!["is not installed".to_owned()],
                EtcdAnswer::Silent(why) => vec![format!("does not answer: {why}")],
                EtcdAnswer::Status(status) => {
                    let first_leader = *first_leader.get_or_insert(&status.leader);
                    let of_leader = self.flaw_of_leader(status, first_leader.as_deref(), state);
                    [self.flaw_of_alarms(status), of_leader, self.flaw_of_members(status, state)]
                        .into_iter()
                        .flatten()
                        .collect()
                }
            };
            let seen = match &node.etcd.latest {
                EtcdAnswer::Status(status) if flaws.is_empty() => describe(status),
                _ => flaws.join(", and "),
            };
            inspections.push(Inspection {
                holds: flaws.is_empty(),
                seen: format!("etcd on {} {seen}", node.name),
                suspect: None,
            });
        }
        // A flaw that one member shows is a flaw, whatever another would have said.
        match unasked.filter(|_| inspections.iter().all(|inspection| inspection.holds)) {
            Some(unknown) => Err(unknown),
            None => Ok(conclude("server with etcd", None, Match::All, inspections)),
        }
    }
}

impl Etcd {
    fn leading_server(&self) -> Option<&Spanned<String>> {
        self.leader.as_ref().filter(|leader| boolean(leader).is_none())
    }

    fn flaw_of_alarms(&self, status: &EtcdStatus) -> Option<String> {
        let wanted = self.alarms.iter().filter(|alarm| **alarm != Alarm::None);
        let wanted: Vec<_> = wanted.map(|alarm| format!("{alarm:?}").to_uppercase()).collect();
        let raised = &status.alarms;
        if raised.iter().all(|alarm| wanted.contains(alarm)) && wanted.iter().all(|alarm| raised.contains(alarm)) {
            return None;
        }
        let mebibytes = status.database_bytes as f64 / f64::from(1 << 20);
        Some(match raised.is_empty() {
            true => "has no alarm".to_owned(),
            false => format!("has the alarm {} with a database of {mebibytes:.1} MiB", raised.join(" and ")),
        })
    }

    /// `first` is the leader of the first member that answered, which all others must follow too.
    fn flaw_of_leader(&self, status: &EtcdStatus, first: Option<&str>, state: &State) -> Option<String> {
        let must_have_one = self.leader.as_ref().is_none_or(|leader| boolean(leader) != Some(false));
        let Some(id) = status.leader.as_deref() else { return must_have_one.then(|| "has no leader".to_owned()) };
        let member = status.members.iter().flatten().find(|member| member.id == id);
        let server = state.nodes.values().find(|node| !node.is_removed() && is_member(node, id, member));
        let name = server.map_or(id, |server| &server.name);
        if !must_have_one || self.leading_server().is_some_and(|wanted| wanted.value != name) {
            return Some(format!("has the leader {name}"));
        }
        first.filter(|first| *first != id).map(|_| format!("has the leader {name}, unlike another member"))
    }

    fn flaw_of_members(&self, status: &EtcdStatus, state: &State) -> Option<String> {
        let Some(members) = &status.members else {
            return Some("does not list its members, as a learner does not".into());
        };
        let voting = members.iter().filter(|member| !member.is_learner).count();
        let servers = state.nodes.values().filter(|node| !node.is_removed() && node.role.holds_data()).count();
        let holds =
            self.members.map_or(voting == servers && members.len() == servers, |count| count.holds(voting as u64));
        let names: Vec<_> = members.iter().map(title_of).collect();
        (!holds).then(|| {
            format!("has {} for {}: {}", counted(voting, "voting member"), counted(servers, "server"), names.join(", "))
        })
    }
}

/// Whether the member of this id is the node's. One that does not answer is known by its name, to which k3s and RKE2
/// add eight digits.
fn is_member(node: &NodeState, id: &str, listed: Option<&EtcdMember>) -> bool {
    match (&node.etcd.latest, listed) {
        (EtcdAnswer::Status(own), _) => own.id == id,
        (_, Some(member)) => {
            let stem = member.name.rsplit_once('-').filter(|(_, digits)| digits.len() == 8).map(|(stem, _)| stem);
            member.name == node.name || stem == Some(&node.hostname)
        }
        (_, None) => false,
    }
}

fn describe(status: &EtcdStatus) -> String {
    let members = || status.members.iter().flatten();
    let leader = status.leader.as_ref().map_or("no leader".to_owned(), |id| {
        format!("the leader {}", members().find(|member| member.id == *id).map_or(id.clone(), title_of))
    });
    let alarms = match status.alarms.is_empty() {
        true => "no alarm".to_owned(),
        false => format!("the alarm {}", status.alarms.join(" and ")),
    };
    let names: Vec<_> = members().map(title_of).collect();
    let members = if names.is_empty() { String::new() } else { format!("; its members are {}", names.join(", ")) };
    format!("has {leader} and {alarms}{members}")
}

fn title_of(member: &EtcdMember) -> String {
    match (member.name.as_str(), member.is_learner) {
        ("", _) => format!("{} (never started)", member.id),
        (name, true) => format!("{name} (a learner)"),
        (name, false) => name.to_owned(),
    }
}

#[cfg(test)]
mod tests;
