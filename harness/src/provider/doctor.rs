//! What hopcheck needs of its host, whether the host has it, and how to get it.

use std::path::Path;
use std::sync::Arc;

use indicatif::HumanBytes;

use super::docker::Engine;
use super::vagrant::{self, Hypervisor};

const GIBIBYTE: u64 = 1 << 30;
const LEAST_API: (usize, usize) = (1, 41);
/// What kind recommends, for a few clusters at once.
const INOTIFY: [(&str, u64); 2] = [("max_user_instances", 512), ("max_user_watches", 524_288)];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Grade {
    Fine,
    /// Some cells will fail, or all may.
    Doubtful,
    /// No cell in containers can run.
    Broken,
}

pub struct Finding {
    pub grade: Grade,
    pub what: String,
    pub fix: String,
}

impl Finding {
    pub fn new(is_fine: bool, otherwise: Grade, what: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { grade: if is_fine { Grade::Fine } else { otherwise }, what: what.into(), fix: fix.into() }
    }
}

pub fn of_engine(engine: &Engine) -> Vec<Finding> {
    let (major, minor) = engine.api();
    vec![
        Finding::new(
            (major, minor) >= LEAST_API && engine.is_linux,
            Grade::Broken,
            format!("Docker {}, API {major}.{minor}, on {}, {}", engine.version, engine.system, engine.arch),
            "use Docker Engine 20.10 or later, with Linux containers",
        ),
        Finding::new(
            !engine.is_rootless,
            Grade::Broken,
            format!("the engine runs {}", if engine.is_rootless { "in a user namespace" } else { "as root" }),
            "a kubelet needs the real root; use an engine that is neither rootless nor under userns-remap",
        ),
        Finding::new(
            engine.cores >= 2 && engine.memory >= 3 * GIBIBYTE,
            Grade::Doubtful,
            format!(
                "the engine has {} and {}",
                hopcheck_core::base::text::counted(engine.cores, "core"),
                HumanBytes(engine.memory)
            ),
            "give it 2 cores and 4 GiB, or use --time-scale",
        ),
    ]
}

pub fn of_space(what: &str, folder: &Path, least: u64) -> Option<Finding> {
    let found = folder.ancestors().chain([Path::new(".")]).find_map(|folder| rustix::fs::statvfs(folder).ok())?;
    let free = found.f_bavail.saturating_mul(found.f_frsize);
    let told = format!("{what}, {}, has {} free", folder.display(), HumanBytes(free));
    Some(Finding::new(
        free >= least * GIBIBYTE,
        Grade::Doubtful,
        told,
        format!("free {least} GiB; `hopcheck cache` shows what can be pruned"),
    ))
}

fn of_inotify(name: &str, value: u64) -> Option<Finding> {
    let (_, wanted) = INOTIFY.into_iter().find(|(known, _)| *known == name)?;
    let fix = format!(
        "with too few, nodes fail with 'too many open files'; on the engine's host, run `sysctl fs.inotify.{name}={wanted}`"
    );
    Some(Finding::new(value >= wanted, Grade::Doubtful, format!("fs.inotify.{name} is {value}"), fix))
}

/// Only if the engine runs on this kernel, and its limit is too low even for this many nodes.
pub fn of_inotify_here(engine: &Engine, nodes: usize) -> Option<Finding> {
    const INSTANCES_A_NODE: u64 = 30;
    let read = |setting: &str| std::fs::read_to_string(Path::new("/proc/sys").join(setting)).ok();
    let instances = read("fs/inotify/max_user_instances")?.trim().parse().ok()?;
    let is_short =
        engine.system.ends_with(read("kernel/osrelease")?.trim()) && instances < INSTANCES_A_NODE * nodes as u64;
    of_inotify(INOTIFY[0].0, instances).filter(|_| is_short)
}

/// From what node/doctor.sh printed.
fn of_trials(said: &str) -> Vec<Finding> {
    let finding = |(name, value): (&str, &str)| {
        let has = if value == "1" { "has" } else { "lacks" };
        let load = format!("on the engine's host, run `modprobe {name}`");
        of_inotify(name, value.parse().unwrap_or_default()).unwrap_or_else(|| match name {
            "memory-cgroup" => Finding::new(
                value == "1",
                Grade::Broken,
                format!("the kernel {has} the memory cgroup"),
                "boot it with cgroup_enable=memory",
            ),
            "br_netfilter" => Finding::new(
                value == "1",
                Grade::Doubtful,
                format!("the kernel {has} {name}, which k3s and RKE2 use"),
                load,
            ),
            _ => Finding::new(value == "1", Grade::Broken, format!("the kernel {has} {name}"), load),
        })
    };
    said.lines().filter_map(|line| line.split_once(' ')).map(finding).collect()
}

pub async fn of_kernel(engine: &Arc<Engine>, node_image: &str) -> Vec<Finding> {
    match engine.try_as_a_node(node_image, include_str!("../../node/doctor.sh")).await {
        Ok(said) => of_trials(&said),
        Err(error) => {
            let what = format!("a container with a node's capabilities does not start: {error:#}");
            vec![Finding::new(false, Grade::Broken, what, "allow this user privileged containers")]
        }
    }
}

/// None of it is needed for containers.
pub async fn of_vms() -> Vec<Finding> {
    let doubt = |is_fine, what: String, fix: &str| Finding::new(is_fine, Grade::Doubtful, what, fix);
    let hypervisor = match Hypervisor::find() {
        Ok(hypervisor) => hypervisor,
        Err(why) => {
            return vec![doubt(
                false,
                why.replace("this cell needs VMs, and", "for VMs,"),
                "for SELinux, install Vagrant with libvirt or VirtualBox",
            )];
        }
    };
    let (name, answers) = (hypervisor.name(), hypervisor.version().await.is_ok());
    let mut findings = vec![doubt(
        answers,
        format!("{name} {}", if answers { "answers" } else { "does not answer" }),
        "for VMs, start it, and join its group",
    )];
    if hypervisor == Hypervisor::Libvirt {
        let has = |it: bool| if it { "has" } else { "lacks" };
        let has_plugin = vagrant::vagrant_plugins().await.is_ok_and(|plugins| plugins.contains("vagrant-libvirt"));
        let has_box = vagrant::box_folder(vagrant::LOCAL_BOX).is_some_and(|folder| folder.is_dir());
        findings.extend([
            doubt(
                has_plugin,
                format!("Vagrant {} vagrant-libvirt", has(has_plugin)),
                "run `vagrant plugin install vagrant-libvirt`",
            ),
            doubt(
                has_box,
                format!("Vagrant {} the box {}", has(has_box), vagrant::LOCAL_BOX),
                "run `hopcheck build-box`, or give scenarios another `box`",
            ),
            doubt(
                !vagrant::is_emulated(),
                format!("this user {} KVM", has(!vagrant::is_emulated())),
                "turn on the CPU's virtualisation and join the group kvm, or VMs are emulated and slow",
            ),
        ]);
    }
    findings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_kernel_lacks_comes_with_its_fix() {
        let findings = of_trials("veth 1\nvxlan 0\nbr_netfilter 0\nmax_user_instances 128\nmax_user_watches 524288\n");
        let grades: Vec<_> = findings.iter().map(|finding| finding.grade).collect();
        assert_eq!(grades, [Grade::Fine, Grade::Broken, Grade::Doubtful, Grade::Doubtful, Grade::Fine]);
        assert!(findings[1].fix.contains("modprobe vxlan") && findings[3].fix.contains("max_user_instances=512"));
    }
}
