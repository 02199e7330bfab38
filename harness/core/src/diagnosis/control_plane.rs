//! Follows the API to its servers and to etcd beneath them, and a controller to the servers that should run it.

use super::chain::Chain;
use super::lines;
use super::walk::Walk;
use crate::history::{EtcdAnswer, Lines, LogSource, NodeState};

impl<'a> Walk<'a> {
    /// Why each server that should run this program does not, and how many servers should.
    fn on_servers(&self, program: &str) -> (Vec<Chain<'a>>, usize) {
        let runs_it =
            |node: &&NodeState| if program == "etcd" { node.role.holds_data() } else { node.role.serves_api() };
        let servers: Vec<_> = self.state.nodes.values().filter(|node| !node.is_removed()).filter(runs_it).collect();
        let down = servers.iter().filter_map(|node| self.standing_fault(node).or_else(|| self.program(node, program)));
        (down.collect(), servers.len())
    }

    /// Why no server runs this controller. While one does, that one takes over.
    pub(super) fn control_plane(&self, program: &str) -> Option<Chain<'a>> {
        let (down, servers) = self.on_servers(program);
        (down.len() == servers).then(|| Chain::best(down))?
    }

    /// Why the API takes no writes, if it takes none.
    pub(super) fn api(&self) -> Option<Chain<'a>> {
        self.once("The API".into(), || {
            let (down, members) = self.on_servers("etcd");
            let without_quorum = (2 * down.len() >= members).then(|| Chain::best(down)).flatten();
            without_quorum.or_else(|| self.etcd_alarm()).or_else(|| self.control_plane("kube-apiserver"))
        })
    }

    /// An alarm stands until a person disarms it. Only what the inquiry has just been told counts.
    fn etcd_alarm(&self) -> Option<Chain<'a>> {
        self.state.inquiry.as_ref()?;
        self.state.nodes.values().filter(|node| !node.is_removed() && node.lost.is_none()).find_map(|node| {
            let EtcdAnswer::Status(status) = &node.etcd.latest else { return None };
            let text =
                format!("has the alarm {}, and a database of {} bytes", status.alarms.first()?, status.database_bytes);
            Some(self.fact(format!("etcd on {}", node.name), &text).conclusive())
        })
    }

    /// What an API server that runs and is not ready keeps complaining of.
    pub(super) fn unready_api(&self, server: &NodeState) -> Option<Chain<'a>> {
        if !self.is_about(&format!("the API of {} was not ready", server.name)) {
            return None;
        }
        let is_its_log = |lines: &Lines| {
            lines.node == server.name
                && match &lines.source {
                    LogSource::Unit(unit) => unit == server.unit_for("kube-apiserver"),
                    LogSource::Pod { name, .. } => *name == format!("kube-apiserver-{}", server.hostname),
                }
        };
        let log = self.state.lines_of(self.state.current_step(), is_its_log).rev();
        let line = lines::kept_saying(log, self.signatures)?;
        Some(self.evidence(format!("Log of kube-apiserver on {}", server.name), &line, false))
    }
}
