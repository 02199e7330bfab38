//! What nodes in containers need of the engine and its kernel.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail};
use hopcheck_core::base::text::{counted, sha256_of_text};
use indicatif::HumanBytes;

use super::Engine;
use crate::machine::script;
use crate::provider::ClusterRequest;
use crate::provider::doctor::{Finding, Grade};
use crate::provider::resources::GIBIBYTE;

const LEAST_API: (usize, usize) = (1, 41);
/// The limits that kind recommends, for a few clusters at once.
const INOTIFY: [(&str, u64); 2] = [("max_user_instances", 512), ("max_user_watches", 524_288)];

pub fn of_engine(engine: &Engine) -> Vec<Finding> {
    if engine.is_podman {
        let what =
            format!("the engine is Podman {}, whose networks and names hopcheck does not handle", engine.version);
        let fix = "install Docker Engine beside it and choose that with DOCKER_HOST, or use `provider: vagrant`";
        return vec![Finding::new(false, Grade::Broken, what, fix)];
    }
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
            format!("the engine has {} and {}", counted(engine.cores, "core"), HumanBytes(engine.memory)),
            "give it 2 cores and 4 GiB, or use --time-scale",
        ),
    ]
}

fn of_inotify(name: &str, value: u64) -> Option<Finding> {
    let (_, wanted) = INOTIFY.into_iter().find(|(known, _)| *known == name)?;
    let fix = format!(
        "with too few, nodes fail with 'too many open files'; on the engine's host, run `sysctl fs.inotify.{name}={wanted}`"
    );
    Some(Finding::new(value >= wanted, Grade::Doubtful, format!("fs.inotify.{name} is {value}"), fix))
}

/// Reports inotify's limit, but only if the engine runs on this kernel and it is too low even for this many nodes.
pub fn of_inotify_here(engine: &Engine, nodes: usize) -> Option<Finding> {
    const INSTANCES_A_NODE: u64 = 30;
    let read = |setting: &str| std::fs::read_to_string(Path::new("/proc/sys").join(setting)).ok();
    let instances = read("fs/inotify/max_user_instances")?.trim().parse().ok()?;
    let is_short =
        engine.system.ends_with(read("kernel/osrelease")?.trim()) && instances < INSTANCES_A_NODE * nodes as u64;
    of_inotify(INOTIFY[0].0, instances).filter(|_| is_short)
}

/// Reads the findings from what doctor.sh printed.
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
    match engine.try_as_a_node(node_image, script!("doctor.sh")).await {
        Ok(said) => of_trials(&said),
        Err(error) => {
            let what = format!("a container with a node's capabilities does not start: {error:#}");
            vec![Finding::new(false, Grade::Broken, what, "allow this user privileged containers")]
        }
    }
}

/// Fails if the kernel lacks what this cluster needs. A kernel that has it all is tried only once.
pub async fn require_kernel(engine: &Arc<Engine>, request: &ClusterRequest<'_>) -> Result<()> {
    const FOLDER: &str = "kernels";
    let cache = &request.store.cache;
    let name = &sha256_of_text(format!("{} {}", engine.id, engine.system))[..16];
    let _lock = cache.lock(FOLDER).await?;
    if cache.get(FOLDER, name).await?.is_some() {
        return Ok(());
    }
    let said = engine.try_as_a_node(&request.node_image, script!("doctor.sh")).await;
    let said = said.map_err(|error| error.context("a container with a node's capabilities does not start"))?;
    // A distro that brings its own runtime brings an overlay network too.
    if let Some(lack) = first_lack(&said, request.has_checkpoint || !request.needs_container_runtime) {
        bail!("{}; {}", lack.what, lack.fix);
    }
    if first_lack(&said, true).is_none() {
        cache.store(FOLDER, name, said.as_bytes())?;
    }
    Ok(())
}

fn first_lack(said: &str, needs_vxlan: bool) -> Option<Finding> {
    let relevant = said.lines().filter(|line| needs_vxlan || !line.starts_with("vxlan "));
    relevant.flat_map(of_trials).find(|finding| finding.grade == Grade::Broken)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_is_refused_only_for_what_its_cluster_needs() {
        let lack = |said, needs_vxlan| first_lack(said, needs_vxlan).map(|finding| finding.what);
        assert_eq!(lack("vxlan 0\nbr_netfilter 0\nmax_user_instances 128\n", false), None);
        assert_eq!(lack("veth 1\nvxlan 0\n", true).unwrap(), "the kernel lacks vxlan");
        assert_eq!(lack("vxlan 0\nmemory-cgroup 0\n", false).unwrap(), "the kernel lacks the memory cgroup");
    }

    #[test]
    fn what_a_kernel_lacks_comes_with_its_fix() {
        let findings = of_trials("veth 1\nvxlan 0\nbr_netfilter 0\nmax_user_instances 128\nmax_user_watches 524288\n");
        let grades: Vec<_> = findings.iter().map(|finding| finding.grade).collect();
        assert_eq!(grades, [Grade::Fine, Grade::Broken, Grade::Doubtful, Grade::Doubtful, Grade::Fine]);
        assert!(findings[1].fix.contains("modprobe vxlan") && findings[3].fix.contains("max_user_instances=512"));
    }
}
