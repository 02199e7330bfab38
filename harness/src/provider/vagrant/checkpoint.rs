//! Saved VMs, on libvirt: each one's disk, with a snapshot of its memory inside. A copy has no boot to wait for.
//!
//! Vagrant can only boot, so copies are made with virsh and then handed to it. They keep their addresses on the
//! nodes' own network, which the host is not on, and get new ones for SSH.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use futures::future::try_join_all;
use regex::Regex;

use super::host::virsh;
use super::project::{PLAN_FILE, POOL, Plan};
use super::{Project, vm};
use crate::machine::{Node, script};
use crate::provider::{CheckpointLocation, NodeRequest};

const SNAPSHOT: &str = "hopcheck";
/// Vagrant's files about a machine that a copy needs too.
const VAGRANTS_OWN: [&str; 2] = ["private_key", "box_meta"];
/// The guest must notice that its link has gone, to ask for an address again.
const LINK_PAUSE: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(300);

fn text(path: &Path) -> Result<&str> {
    path.to_str().with_context(|| format!("virsh cannot be given {}; choose another --cache", path.display()))
}

fn vagrants_folder(project: &Project, machine: &str) -> std::path::PathBuf {
    project.folder.join(".vagrant/machines").join(machine).join("libvirt")
}

pub async fn save(project: &Project, names: &[&str], location: &CheckpointLocation) -> Result<()> {
    for name in names {
        virsh(&["suspend", &project.name_of(name)]).await?;
    }
    for name in names {
        let domain = project.name_of(name);
        let folder = location.folder.join(name);
        std::fs::create_dir_all(&folder)?;
        virsh(&["snapshot-create-as", &domain, SNAPSHOT]).await?;
        std::fs::write(folder.join("snapshot.xml"), virsh(&["snapshot-dumpxml", &domain, SNAPSHOT]).await?)?;
        virsh(&["snapshot-delete", "--metadata", &domain, SNAPSHOT]).await?;
        let turn = project.take_turn().await?;
        virsh(&["destroy", &domain]).await?;
        drop(turn);
        std::fs::write(folder.join("domain.xml"), virsh(&["dumpxml", &domain]).await?)?;
        virsh(&["vol-download", "--pool", POOL, &format!("{domain}.img"), text(&folder.join("disk.qcow2"))?]).await?;
        copy_vagrants_own(&vagrants_folder(project, name), &folder)?;
    }
    hopcheck_core::base::files::write_whole(&location.folder.join(PLAN_FILE), serde_json::to_vec(&*project.plan())?)
}

fn copy_vagrants_own(from: &Path, to: &Path) -> Result<()> {
    std::fs::create_dir_all(to)?;
    for name in VAGRANTS_OWN.iter().filter(|name| from.join(name).exists()) {
        std::fs::copy(from.join(name), to.join(name))?;
    }
    Ok(())
}

pub async fn restore(
    project: &Arc<Project>,
    requests: &[&NodeRequest],
    location: &CheckpointLocation,
) -> Result<Vec<Node>> {
    let saved: Plan = serde_json::from_slice(&std::fs::read(location.folder.join(PLAN_FILE))?)?;
    project.plan().subnet = saved.subnet;
    let machines = requests.iter().map(|request| project.add(request)).collect::<Result<Vec<_>>>()?;
    make_networks(project).await?;
    let copying: Vec<_> = machines.iter().map(|machine| copy(project, &machine.name, &saved, location)).collect();
    try_join_all(copying).await?;

    let gateways = [saved.management_subnet, project.plan().management_subnet].map(|subnet| subnet.host(1).to_string());
    let waking: Vec<_> = (machines.iter())
        .map(async |machine| {
            start(project, &machine.name).await?;
            let node = vm::find(project.clone(), machine).await?;
            node.run(&["true"]).await?;
            let now = format!("{:.3}", jiff::Timestamp::now().as_duration().as_secs_f64());
            let interface = node.script(script!("wake.sh"), &[&now, &gateways[0], &gateways[1], &machine.mac]).await?;
            Ok(Node { private_interface: Some(interface.trim().to_owned()), ..node })
        })
        .collect();
    try_join_all(waking).await
}

async fn make_networks(project: &Project) -> Result<()> {
    let _turn = project.take_turn().await?;
    let [own, ssh] = project.networks();
    let plan = project.plan().clone();
    let forward = if plan.is_isolated { "" } else { "<forward mode='nat'/>" };
    let host = |host| plan.management_subnet.host(host);
    let range = format!("<dhcp><range start='{}' end='{}'/></dhcp>", host(2), host(254));
    let ssh_keys = format!("{forward}<ip address='{}' prefix='24'>{range}</ip>", host(1));
    for (name, keys) in [(own, String::new()), (ssh, ssh_keys)] {
        let file = project.folder.join("network.xml");
        std::fs::write(&file, format!("<network><name>{name}</name><bridge stp='off'/>{keys}</network>"))?;
        virsh(&["net-define", text(&file)?]).await?;
        virsh(&["net-start", &name]).await?;
    }
    Ok(())
}

/// Defines a copy of a saved VM, with this project's names and a UUID of its own.
async fn copy(project: &Project, machine: &str, saved: &Plan, location: &CheckpointLocation) -> Result<()> {
    let domain = project.name_of(machine);
    let from = location.folder.join(machine);
    let to = vagrants_folder(project, machine);
    let disk = format!("{domain}.img");
    let token = crate::pki::random_token();
    let uuid = [0..8, 8..12, 12..16, 16..20, 20..32].map(|part| &token[part]).join("-");
    copy_vagrants_own(&from, &to)?;
    let old_uuid = Regex::new("<uuid>.*?</uuid>")?;
    for name in ["domain.xml", "snapshot.xml"] {
        let xml = std::fs::read_to_string(from.join(name))?;
        let xml = xml.replace(&format!("hopcheck-{}", saved.owner.cluster), &project.networks()[0]);
        std::fs::write(to.join(name), &*old_uuid.replace_all(&xml, format!("<uuid>{uuid}</uuid>")))?;
    }
    virsh(&["vol-create-as", POOL, &disk, "1M", "--format", "qcow2"]).await?;
    virsh(&["vol-upload", "--pool", POOL, &disk, text(&from.join("disk.qcow2"))?]).await?;
    virsh(&["define", text(&to.join("domain.xml"))?]).await?;
    std::fs::write(to.join("id"), uuid)?;
    virsh(&["snapshot-create", "--redefine", &domain, text(&to.join("snapshot.xml"))?]).await.map(drop)
}

/// Returns once the VM runs, and has an address for SSH. The caller's deadline ends the wait.
async fn start(project: &Project, machine: &str) -> Result<()> {
    let domain = project.name_of(machine);
    let [_, ssh] = project.networks();
    virsh(&["snapshot-revert", "--running", "--force", &domain, SNAPSHOT]).await?;
    virsh(&["snapshot-delete", "--metadata", &domain, SNAPSHOT]).await?;
    let interfaces = virsh(&["domiflist", &domain]).await?;
    let mac = interfaces.lines().find(|line| line.contains(&ssh)).and_then(|line| line.split_whitespace().last());
    let mac = mac.context("the copy has no interface for SSH")?;
    let time_scale = hopcheck_core::base::TimeScale(project.plan().time_scale);
    loop {
        virsh(&["domif-setlink", &domain, mac, "down"]).await?;
        tokio::time::sleep(LINK_PAUSE).await;
        virsh(&["domif-setlink", &domain, mac, "up"]).await?;
        let asked = std::time::Instant::now();
        while asked.elapsed() < time_scale.of(2 * LINK_PAUSE) {
            if virsh(&["domifaddr", &domain]).await?.contains("ipv4") {
                return Ok(());
            }
            tokio::time::sleep(POLL).await;
        }
    }
}
