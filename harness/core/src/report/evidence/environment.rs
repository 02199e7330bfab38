//! The nodes that a cell began with: their systems, their roles and their SELinux modes.

use indexmap::IndexMap;

use super::cluster::{Cluster, roles_of};
use super::{Kind, Part, row, table};
use crate::base::object::Object;
use crate::base::text::counted;
use crate::base::{Role, Selinux};
use crate::history::Record;

#[derive(Default)]
pub struct Machines(IndexMap<String, Machine>);

struct Machine {
    hostname: String,
    role: Role,
    selinux: Option<Selinux>,
}

impl Machines {
    pub fn take(&mut self, record: &Record) {
        match record {
            Record::NodeAdded { node, hostname, role, .. } => {
                self.0.insert(node.clone(), Machine { hostname: hostname.clone(), role: *role, selinux: None });
            }
            Record::Selinux { node, mode } => {
                self.0.get_mut(node).into_iter().for_each(|own| own.selinux = Some(*mode))
            }
            _ => {}
        }
    }

    /// Whether hopcheck reached any node, and not just an API.
    pub fn are_known(&self) -> bool {
        !self.0.is_empty()
    }

    pub fn parts(&self, cluster: &Cluster) -> Vec<Part> {
        // A cluster that hopcheck did not make has only the nodes that its API tells of.
        let own = self.0.iter().map(|(name, machine)| (name, Some(machine), cluster.nodes.get(&machine.hostname)));
        let others = cluster.nodes.iter().filter(|(name, _)| self.0.values().all(|own| own.hostname != **name));
        let nodes: Vec<_> = own.chain(others.map(|(name, node)| (name, None, Some(node)))).collect();
        if nodes.is_empty() {
            return Vec::new();
        }
        let mut roles = vec![row(["NODE", "ROLE", "ROLES IN KUBERNETES"])];
        let (mut systems, mut modes) = (Vec::new(), Vec::new());
        for (name, machine, node) in nodes {
            let role = machine.map_or("unknown", |machine| match machine.role {
                Role::Server => "server",
                Role::Etcd => "server, etcd only",
                Role::ControlPlane => "server, no etcd",
                Role::Agent => "agent",
            });
            roles.push(row([name, role, &node.map_or("it has no Node".into(), |node| roles_of(node))]));
            let system = node.map(|node| {
                let [system, architecture, kernel] =
                    ["/osImage", "/architecture", "/kernelVersion"].map(|field| node["status"]["nodeInfo"].text(field));
                format!("{system}, {architecture}, kernel {kernel}")
            });
            systems.push((name, system.unwrap_or("not known, since the API has no Node for it".into())));
            let mode = machine.and_then(|machine| machine.selinux);
            modes.push((name, mode.map_or("not set by the scenario, and not checked".into(), |mode| mode.to_string())));
        }
        let servers = self.0.values().filter(|machine| machine.role.is_server()).count();
        let size = match self.0.len() {
            0 => counted(cluster.nodes.len(), "node"),
            all => format!("{}, {}", counted(servers, "server"), counted(all - servers, "agent")),
        };
        vec![
            Part::new(Kind::Systems, "systems", by_value(systems)),
            Part::new(Kind::Roles, "roles", format!("{size}\n{}", table(&roles))),
            Part::new(Kind::Selinux, "SELinux", by_value(modes)),
        ]
    }
}

/// A line for each value, after the nodes that have it.
fn by_value(values: Vec<(&String, String)>) -> String {
    let mut nodes_of: IndexMap<String, Vec<&str>> = IndexMap::new();
    values.into_iter().for_each(|(node, value)| nodes_of.entry(value).or_default().push(node));
    nodes_of.iter().map(|(value, nodes)| format!("{}: {value}", nodes.join(", "))).collect::<Vec<_>>().join("\n")
}
