//! What this host has for VMs: Vagrant, a hypervisor and boxes.

use std::process::Stdio;

use anyhow::{Context, Result, bail};
use hopcheck_core::base::text::last_lines;
use serde::{Deserialize, Serialize};
use tokio::process::Command;

use crate::fetch::{Missing, Store};

/// What vagrant/build-box builds.
pub const LOCAL_BOX: &str = "hopcheck/debian13";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Hypervisor {
    Libvirt,
    Virtualbox,
}

fn is_on_path(program: &str) -> bool {
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).any(|folder| folder.join(program).is_file())
}

/// Whether libvirt must do without KVM.
pub fn is_emulated() -> bool {
    std::fs::File::options().read(true).write(true).open("/dev/kvm").is_err()
        || std::fs::read_to_string("/proc/cpuinfo").is_ok_and(|cpus| cannot_virtualise(&cpus))
}

/// Some sandboxes have a /dev/kvm all the same, and an ordinary guest hangs on it. Only x86 has `flags`.
fn cannot_virtualise(cpuinfo: &str) -> bool {
    let flags = cpuinfo.lines().find(|line| line.starts_with("flags"));
    flags.is_some_and(|flags| !flags.split_whitespace().any(|flag| matches!(flag, "vmx" | "svm")))
}

/// Unless a line comes first, the end of its input ends its whole process group. So it does not go on making VMs
/// after hopcheck has given up on it, or has been killed.
const TIED: &str = r#"
exec 3<&0 </dev/null
{ read -r _ <&3 || kill -KILL 0; } >/dev/null 2>&1 &
exec "$0" "$@" 3<&-"#;

fn tied(program: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", TIED, program]);
    command
}

pub(super) fn libvirt_uri() -> String {
    std::env::var("LIBVIRT_DEFAULT_URI").unwrap_or_else(|_| "qemu:///system".into())
}

pub(super) async fn virsh(arguments: &[&str]) -> Result<String> {
    run(tied("virsh")
        .env("LIBVIRT_DEFAULT_URI", libvirt_uri())
        .env_remove("VIRSH_DEFAULT_CONNECT_URI")
        .env("LC_ALL", "C")
        .args(arguments))
    .await
}

pub(super) fn vagrant() -> Command {
    let mut command = tied("vagrant");
    command.env("VAGRANT_CHECKPOINT_DISABLE", "1").env("VAGRANT_NO_COLOR", "1");
    // These would lead Vagrant to the user's own machines.
    for variable in ["VAGRANT_CWD", "VAGRANT_DOTFILE_PATH", "VAGRANT_VAGRANTFILE"] {
        command.env_remove(variable);
    }
    command
}

/// What a program that must succeed printed.
pub(super) async fn run(command: &mut Command) -> Result<String> {
    let words = command.as_std().get_args().skip(2).take(2);
    let called = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
    // In a group of its own, a Ctrl-C does not reach it, and so cannot cut a clean-up short.
    let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0).spawn();
    let mut child = child.with_context(|| format!("cannot run `{called}`"))?;
    let mut tie = child.stdin.take().expect("piped");
    let output = child.wait_with_output().await?;
    let _ = tokio::io::AsyncWriteExt::write_all(&mut tie, b"\n").await;
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    if !output.status.success() {
        // Ruby's backtrace comes after the error, and would push it out.
        let stderr = stderr.lines().filter(|line| !line.starts_with("\tfrom ")).collect::<Vec<_>>().join("\n");
        bail!("`{called}` failed:\n{}", last_lines(&format!("{}\n{stderr}", last_lines(&stdout, 5)), 25));
    }
    Ok(stdout)
}

pub async fn vagrant_plugins() -> Result<String> {
    run(vagrant().args(["plugin", "list"]).current_dir("/")).await
}

/// Where Vagrant keeps a box's files.
pub fn box_folder(name: &str) -> Option<std::path::PathBuf> {
    let home = std::env::var_os("VAGRANT_HOME").map(Into::into).or_else(|| Some(dirs::home_dir()?.join(".vagrant.d")));
    Some(home?.join("boxes").join(name.replace('/', "-VAGRANTSLASH-")))
}

impl Hypervisor {
    /// The one that `VAGRANT_DEFAULT_PROVIDER` names, or else the one that is installed; or why there is none.
    pub fn find() -> Result<Self, String> {
        if let Some(absent) = ["vagrant", "ssh"].into_iter().find(|program| !is_on_path(program)) {
            return Err(format!("this cell needs VMs, and the host has no `{absent}`"));
        }
        match std::env::var("VAGRANT_DEFAULT_PROVIDER").unwrap_or_default().as_str() {
            "libvirt" => Ok(Self::Libvirt),
            "virtualbox" => Ok(Self::Virtualbox),
            "" if is_on_path("virsh") => Ok(Self::Libvirt),
            "" if is_on_path("VBoxManage") => Ok(Self::Virtualbox),
            "" => Err("this cell needs VMs, and the host has neither libvirt's `virsh` nor VirtualBox".into()),
            other => Err(format!("VAGRANT_DEFAULT_PROVIDER is {other}; hopcheck drives libvirt and virtualbox")),
        }
    }

    pub fn name(self) -> &'static str {
        if self == Self::Libvirt { "libvirt" } else { "virtualbox" }
    }

    /// What the hypervisor says of its version, if it answers.
    pub async fn version(self) -> Result<String> {
        if self == Self::Libvirt { virsh(&["version"]).await } else { run(tied("VBoxManage").arg("--version")).await }
    }

    /// Has Vagrant download the box, if it lacks it.
    pub async fn fetch_box(self, name: &str, store: &Store, tell: &(dyn Fn(&str) + Sync)) -> Result<()> {
        let _lock = store.cache.lock("vagrant-boxes").await?;
        let listed = run(vagrant().args(["box", "list"]).current_dir(store.cache.path("vagrant-boxes"))).await?;
        let is_it = |line: &str| {
            line.split_once('(').is_some_and(|(found, rest)| found.trim() == name && rest.starts_with(self.name()))
        };
        if listed.lines().any(is_it) {
            return Ok(());
        }
        let place = format!("the {} box {name}", self.name());
        match (name == LOCAL_BOX, store.offline) {
            (true, false) => {
                bail!("Vagrant lacks {place}; build it with `hopcheck build-box`, or give the cluster another `box`")
            }
            (true, true) => return Err(Missing { place, origin: "`hopcheck build-box` builds it".into() }.into()),
            (false, true) => return Err(Missing { place, origin: "`vagrant box add` gets it".into() }.into()),
            (false, false) => tell(&format!("downloading {place} (first use only)")),
        }
        let mut add = vagrant();
        add.args(["box", "add", "--provider", self.name(), "--", name]).current_dir(store.cache.path("vagrant-boxes"));
        run(&mut add).await.map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_x86_cpu_needs_its_extension_for_kvm() {
        assert!(cannot_virtualise("processor\t: 0\nflags\t\t: fpu svm_lock hypervisor\n"));
        assert!(!cannot_virtualise("flags\t\t: fpu vmx\n") && !cannot_virtualise("flags\t\t: svm fpu\n"));
        assert!(!cannot_virtualise("Features\t: fp asimd\n"));
    }
}
