//! What VMs need of the host. Containers need none of it, so what is missing is never worse than a doubt.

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
    let answers = hypervisor.version().await.is_ok();
    let mut findings = vec![doubt(
        answers,
        format!("{} {}", hypervisor.name(), if answers { "answers" } else { "does not answer" }),
        "for VMs, start it, and join its group",
    )];
    if hypervisor == Hypervisor::Libvirt {
        findings.extend(of_libvirt().await);
    }
    findings
}

async fn of_libvirt() -> [Finding; 3] {
    let has = |it: bool| if it { "has" } else { "lacks" };
    let has_plugin = vagrant_plugins().await.is_ok_and(|plugins| plugins.contains("vagrant-libvirt"));
    let has_box = box_folder(LOCAL_BOX).is_some_and(|folder| folder.is_dir());
    let has_kvm = !is_emulated();
    [
        doubt(
            has_plugin,
            format!("Vagrant {} vagrant-libvirt", has(has_plugin)),
            "run `vagrant plugin install vagrant-libvirt`",
        ),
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
