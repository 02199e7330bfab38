//! One cell's Vagrant project: a folder with the Vagrantfile and the cluster.json that drives it.
//! Vagrant knows only the machines of that folder, so nothing here can touch another's.

use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use parking_lot::{Mutex, MutexGuard};
use serde::{Deserialize, Serialize};

use super::Hypervisor;
use super::host::{run, vagrant};
use crate::fetch::Cache;
use crate::provider::addresses::Purpose;
use crate::provider::{AddressRange, ClusterRequest, NodeRequest, Owner, Subnet};

pub(super) const PLAN_FILE: &str = "cluster.json";
const BOOT_DEADLINE: Duration = Duration::from_secs(300);
/// The pool in which vagrant-libvirt keeps disks.
pub(super) const POOL: &str = "default";
const CPUS: u8 = 2;
const MEBIBYTES: i64 = 4096;

#[derive(Clone, Serialize, Deserialize)]
pub struct Plan {
    #[serde(flatten)]
    pub owner: Owner,
    pub hypervisor: Hypervisor,
    #[serde(rename = "box")]
    pub box_name: String,
    pub subnet: Subnet,
    pub management_subnet: Subnet,
    boot_seconds: u64,
    pub time_scale: f64,
    pub is_isolated: bool,
    pub is_emulated: bool,
    pub machines: Vec<MachinePlan>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct MachinePlan {
    pub name: String,
    pub address: Ipv4Addr,
    pub mac: String,
    cpus: u8,
    mebibytes: i64,
}

pub struct Project {
    pub folder: PathBuf,
    plan: Mutex<Plan>,
}

pub(super) fn root() -> Result<PathBuf> {
    Ok(crate::provider::state_folder()?.join("vagrant"))
}

impl Project {
    /// Makes the project's folder, and chooses networks that no other project of this user has.
    pub async fn new(
        request: &ClusterRequest<'_>,
        hypervisor: Hypervisor,
        is_emulated: bool,
        range: AddressRange,
    ) -> Result<Self> {
        let _lock = Cache::new(root()?).lock("").await?;
        let taken: Vec<_> = Self::all()?.iter().map(|other| other.plan().management_subnet.0[2]).collect();
        let first = fastrand::u8(..);
        let octet = (0..=u8::MAX).map(|n| first.wrapping_add(n)).find(|octet| !taken.contains(octet));
        let octet = octet.context("every network for VMs is taken; see `hopcheck ps`")?;
        let [subnet, management] = [Purpose::Vms, Purpose::VmManagement].map(|purpose| range.subnet(purpose, octet));
        let folder = root()?.join(&request.owner.cluster);
        let plan = Plan {
            owner: request.owner.clone(),
            hypervisor,
            box_name: request.node_image.clone(),
            subnet,
            management_subnet: management,
            boot_seconds: request.time_scale.of(BOOT_DEADLINE).as_secs(),
            time_scale: request.time_scale.0,
            is_isolated: request.is_isolated,
            is_emulated,
            machines: Vec::new(),
        };
        // It will hold the keys to the VMs.
        std::os::unix::fs::DirBuilderExt::mode(&mut std::fs::DirBuilder::new(), 0o700).create(&folder)?;
        std::fs::write(folder.join("Vagrantfile"), include_str!("../../../vagrant/Vagrantfile"))?;
        let project = Self { folder, plan: Mutex::new(plan) };
        project.save()?;
        Ok(project)
    }

    fn open(folder: &Path) -> Option<Self> {
        let plan = serde_json::from_slice(&std::fs::read(folder.join(PLAN_FILE)).ok()?).ok()?;
        Some(Self { folder: folder.to_owned(), plan: Mutex::new(plan) })
    }

    /// Lists every cluster of VMs that this user has.
    pub fn all() -> Result<Vec<Self>> {
        let folders = root()?.read_dir().into_iter().flatten().flatten();
        Ok(folders.filter_map(|entry| Self::open(&entry.path())).collect())
    }

    pub fn find(cluster: &str) -> Result<Option<Self>> {
        Ok(Self::open(&root()?.join(cluster)))
    }

    pub fn plan(&self) -> MutexGuard<'_, Plan> {
        self.plan.lock()
    }

    /// What the hypervisor calls this cluster's machine.
    pub(super) fn name_of(&self, machine: &str) -> String {
        format!("hopcheck-{}-{machine}", self.plan().owner.cluster)
    }

    /// What libvirt calls the nodes' own network, and the one for SSH.
    pub(super) fn networks(&self) -> [String; 2] {
        [self.name_of("").trim_end_matches('-').to_owned(), self.name_of("ssh")]
    }

    fn save(&self) -> Result<()> {
        hopcheck_core::base::files::write_whole(
            &self.folder.join(PLAN_FILE),
            serde_json::to_string_pretty(&*self.plan())?,
        )
    }

    pub(super) fn add(&self, request: &NodeRequest) -> Result<MachinePlan> {
        let address = self.plan().subnet.address_of(request)?;
        let [_, _, network, host] = address.octets();
        // Emulated CPUs spin while they wait for one that the host has no core for.
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let machine = MachinePlan {
            name: request.name.clone(),
            address,
            mac: format!("02:68:63:00:{network:02x}:{host:02x}"),
            cpus: request.cpus.unwrap_or(if self.plan().is_emulated && cores <= usize::from(CPUS) { 1 } else { CPUS }),
            mebibytes: request.memory.map_or(MEBIBYTES, |bytes| bytes >> 20),
        };
        self.plan().machines.push(machine.clone());
        self.save()?;
        Ok(machine)
    }

    pub(super) async fn vagrant(&self, arguments: &[&str]) -> Result<String> {
        let hypervisor = self.plan().hypervisor.name();
        run(vagrant().args(arguments).current_dir(&self.folder).env("VAGRANT_DEFAULT_PROVIDER", hypervisor)).await
    }

    pub(super) fn forget(&self, name: &str) -> Result<()> {
        self.plan().machines.retain(|machine| machine.name != name);
        self.save()
    }
}
