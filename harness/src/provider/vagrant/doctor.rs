//! What VMs need of the host. Containers need none of it, so what is missing is never worse than a doubt.

use std::path::Path;

use anyhow::{Result, bail};

use super::host::{Hypervisor, LOCAL_BOX, NoHypervisor, box_folder, is_emulated, vagrant_plugins};
use crate::provider::doctor::{Finding, Grade};

fn doubt(is_fine: bool, what: String, fix: &str) -> Finding {
    Finding::new(is_fine, Grade::Doubtful, what, fix)
}

pub async fn of_host() -> Vec<Finding> {
    let hypervisor = match Hypervisor::find() {
        Ok(hypervisor) => hypervisor,
        Err(why) => {
            let what = match why {
                NoHypervisor::HostHas(lack) => format!("for VMs, the host has {lack}"),
                NoHypervisor::Unsupported(_) => why.to_string(),
            };
            return vec![doubt(false, what, "for SELinux, install Vagrant with libvirt or VirtualBox")];
        }
    };
    let mut findings = of_hypervisor(hypervisor).await;
    if hypervisor == Hypervisor::Libvirt {
        findings.extend(of_libvirt());
        findings.extend(of_firewall());
    }
    findings
}

/// Fails, with the fix, if no VM can start.
pub(super) async fn require_usable(hypervisor: Hypervisor) -> Result<()> {
    match of_hypervisor(hypervisor).await.into_iter().find(|finding| finding.grade != Grade::Fine) {
        Some(Finding { what, fix, .. }) => bail!("{what}; {fix}"),
        None => Ok(()),
    }
}

fn has(it: bool) -> &'static str {
    if it { "has" } else { "lacks" }
}

async fn of_hypervisor(hypervisor: Hypervisor) -> Vec<Finding> {
    let answers = hypervisor.version().await.is_ok();
    let mut findings = vec![doubt(
        answers,
        format!("{} {}", hypervisor.name(), if answers { "answers" } else { "does not answer" }),
        "for VMs, start it, and join its group",
    )];
    if hypervisor == Hypervisor::Libvirt {
        let has_plugin = vagrant_plugins().await.is_ok_and(|plugins| plugins.contains("vagrant-libvirt"));
        findings.push(doubt(
            has_plugin,
            format!("Vagrant {} vagrant-libvirt", has(has_plugin)),
            "run `vagrant plugin install vagrant-libvirt`",
        ));
    }
    findings
}

/// Docker drops forwarded packets by a rule of iptables, which libvirt's rules in nftables do not override.
/// libvirt has this file since it has had the choice.
fn of_firewall() -> Option<Finding> {
    let settings = std::fs::read_to_string("/etc/libvirt/network.conf").ok()?;
    let uses_iptables = settings.lines().any(|line| line.starts_with("firewall_backend") && line.contains("iptables"));
    (Path::new("/sys/class/net/docker0").exists() && !uses_iptables).then(|| {
        doubt(
            false,
            "beside Docker, libvirt's nftables backend leaves open VMs with no way out".into(),
            r#"put `firewall_backend = "iptables"` into /etc/libvirt/network.conf, and restart libvirt"#,
        )
    })
}

fn of_libvirt() -> [Finding; 2] {
    let has_box = box_folder(LOCAL_BOX).is_some_and(|folder| folder.is_dir());
    let has_kvm = !is_emulated();
    [
        doubt(
            has_box,
            format!("Vagrant {} the box {LOCAL_BOX}", has(has_box)),
            "run `hopcheck build-box`, or give scenarios another `box`",
        ),
        doubt(
            has_kvm,
            format!("this user {} KVM", has(has_kvm)),
            "turn on the CPU's virtualisation and join the group kvm, or VMs are emulated and slow",
        ),
    ]
}
