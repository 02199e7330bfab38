//! Reads the machines of an external cluster that `--hosts` lists. No file is put on them, and nothing is changed.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use async_trait::async_trait;
use futures::future::try_join_all;
use hopcheck_core::base::object::{Object, list};
use hopcheck_core::base::{DistroName, Role, Selinux};
use hopcheck_core::history::{External, Record, kinds};
use serde::Deserialize;
use serde_json::Value;

use super::Session;
use crate::distro::Layout;
use crate::machine::{Duplex, File, Machine, Node, Process, helper};
use crate::observe::external::note;
use crate::provider::ssh::{Host, look_at};

/// The units and logs that a distro has on a node of a role.
type Layouts<'a> = &'a dyn Fn(DistroName, Role) -> Layout;

pub struct Machines<'a> {
    pub hosts: &'a [Host],
    pub layouts: Layouts<'a>,
}

/// What node/present.py prints.
#[derive(Deserialize)]
struct Present {
    hostname: String,
    units: Vec<String>,
    selinux: Option<Selinux>,
    places: Places,
}

/// For each helper that follows logs, where it begins.
type Places = HashMap<String, BTreeMap<String, String>>;

impl Session<'_> {
    /// Follows each of these machines that is a node. The nodes must have been listed.
    pub(super) async fn read_machines(&self, Machines { hosts, layouts }: Machines<'_>) -> Result<()> {
        if hosts.is_empty() {
            return Ok(());
        }
        let history = self.history();
        // Which distro a machine runs is known only once it is found among the nodes.
        let log_files: Vec<_> =
            DistroName::ALL.into_iter().flat_map(|name| layouts(name, Role::Server).log_files).copied().collect();
        let machines = try_join_all(hosts.iter().map(async |host| {
            let machine = look_at(host, &host.name, history.time_scale).await?;
            let said =
                with_helpers(&machine, Places::new(), None).run_quietly(&helper::command("present", &log_files)).await;
            let said = said.with_context(|| format!("cannot read {}, which needs Python 3.8 or later", host.name))?;
            anyhow::Ok((host, machine, serde_json::from_str::<Present>(&said)?))
        }));
        for (host, machine, present) in machines.await? {
            let names = [machine.address.to_string(), host.address.clone()];
            let found = history.read(|state| {
                let has_address = |node: &&Value, names: &[String]| {
                    list(&node["status"]["addresses"])
                        .iter()
                        .any(|own| names.iter().any(|name| own["address"] == **name))
                };
                // Machines of different clusters often share a hostname, so a node is known by it only with no other sign.
                let is_named = |node: &&Value| node.name() == host.name && node.name() == present.hostname;
                let nodes = || state.objects(kinds::NODE);
                nodes().find(|node| has_address(node, &names)).or_else(|| nodes().find(is_named)).cloned()
            });
            match found {
                Some(node) => self.follow_machine(&node, machine, present, layouts),
                None => history.warn(format!("the machine {} is no node of this cluster, and is not read", host.name)),
            }
        }
        let has_any = history.read(|state| state.external.iter().any(|cluster| !cluster.machines.is_empty()));
        ensure!(has_any, "no machine of --hosts has the address of a node of this cluster");
        Ok(())
    }

    fn follow_machine(&self, node: &Value, machine: Node, present: Present, layouts: Layouts<'_>) {
        let (history, name) = (self.history(), node.name().to_owned());
        let role = history.read(|state| state.nodes[&name].role);
        let version = node.text("/status/nodeInfo/kubeletVersion");
        let is_its_distro =
            |distro: &DistroName| distro.facts().revision.is_some_and(|revision| version.contains(revision));
        let distro = DistroName::ALL.into_iter().find(is_its_distro).unwrap_or_default();
        let layout = layouts(distro, role);
        history.record(Record::NodeAdded {
            node: name.clone(),
            hostname: name.clone(),
            role,
            // Under kubeadm, most of upstream's components are pods and no units.
            units: present.units.into_iter().filter(|unit| layout.units().any(|own| own == unit)).collect(),
            hosts: layout.hosted.iter().map(|(component, unit)| ((*component).into(), (*unit).into())).collect(),
        });
        note(history, External::Machine { node: name.clone() });
        let machine = Node { name: name.clone(), ..with_helpers(&machine, present.places, distro.facts().program) };
        self.recorder.follow(&machine, layout.log_files);
        // A container would tell of its host's SELinux.
        if let Some(mode) = present.selinux.filter(|_| !machine.is_container) {
            history.record(Record::Selinux { node: name, mode });
            self.recorder.follow_denials(&machine);
        }
    }
}

fn with_helpers(node: &Node, places: Places, program: Option<&'static str>) -> Node {
    Node { machine: Arc::new(WithoutFiles { machine: node.machine.clone(), places, program }), ..node.clone() }
}

/// A machine that has no files of hopcheck's helpers. It is given each helper's text on the command line.
struct WithoutFiles {
    machine: Arc<dyn Machine>,
    places: Places,
    /// The distro's own program, which versions.py looks for.
    program: Option<&'static str>,
}

#[async_trait]
impl Machine for WithoutFiles {
    async fn spawn(&self, mut argv: Vec<String>) -> Result<Process> {
        let Some(name) = helper::name_in(&argv) else { return self.machine.spawn(argv).await };
        // A follower's first argument has its places. It has reported only those from which it has moved on.
        if let Some(first) = self.places.get(name) {
            let mut places = first.clone();
            places.extend(serde_json::from_str::<BTreeMap<String, String>>(&argv[3])?);
            argv[3] = serde_json::to_string(&places)?;
        }
        argv.extend(self.program.filter(|_| name == "versions").map(str::to_owned));
        argv.splice(2..3, ["-c", helper::source(name)].map(str::to_owned));
        self.machine.spawn(argv).await
    }

    async fn upload(&self, _: Vec<File>) -> Result<()> {
        bail!("hopcheck puts no file on a machine of a cluster that it did not make")
    }

    async fn connect(&self, port: u16) -> Result<Box<dyn Duplex>> {
        self.machine.connect(port).await
    }

    async fn is_on(&self) -> Result<bool> {
        self.machine.is_on().await
    }

    async fn reboot(&self) -> Result<()> {
        bail!("hopcheck reboots no machine of a cluster that it did not make")
    }
}
