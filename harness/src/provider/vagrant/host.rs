//! What this host has for VMs: Vagrant, a hypervisor and boxes.

use std::process::Stdio;
use std::sync::LazyLock;

use anyhow::{Result, bail};
use hopcheck_core::base::text::last_lines;
use serde::{Deserialize, Serialize};
use tokio::process::Command;

use crate::machine::host::tied;
use crate::machine::{HOST, Invocation, Output};

/// The box that vagrant/build-box builds.
pub const LOCAL_BOX: &str = "hopcheck/debian13";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Hypervisor {
    Libvirt,
    Virtualbox,
}

/// Why this host cannot run VMs.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum NoHypervisor {
    /// A program is missing. The text says which, as in "no `ssh`".
    #[error("this cell needs VMs, and the host has {0}")]
    HostHas(String),
    #[error("VAGRANT_DEFAULT_PROVIDER is {0}; hopcheck drives libvirt and virtualbox")]
    Unsupported(String),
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

pub(super) fn libvirt_uri() -> String {
    std::env::var("LIBVIRT_DEFAULT_URI").ok().filter(|uri| !uri.is_empty()).unwrap_or_else(|| "qemu:///system".into())
}

/// Whether libvirt answers and Vagrant has its plugin. Desktops often have `virsh` with neither.
static CAN_DRIVE_LIBVIRT: LazyLock<bool> = LazyLock::new(|| {
    let output_of = |program: &str, arguments: &[&str]| {
        let mut command = std::process::Command::new(program);
        let output = command.args(arguments).current_dir("/").env("VAGRANT_CHECKPOINT_DISABLE", "1").output().ok()?;
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
    };
    output_of("virsh", &["--connect", &libvirt_uri(), "version"]).is_some()
        && output_of("vagrant", &["plugin", "list"]).is_some_and(|plugins| plugins.contains("vagrant-libvirt"))
});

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

/// Runs a command from `tied` that must succeed, and returns what it printed.
pub(super) async fn run(command: &mut Command) -> Result<String> {
    // The program comes after `-c` and the script.
    let argv: Vec<_> = command.as_std().get_args().skip(2).map(|word| word.to_string_lossy().into_owned()).collect();
    let output = Invocation::of_program(HOST, &argv).output(run_to_its_end(command)).await?;
    if output.code != 0 {
        let called = argv[..argv.len().min(2)].join(" ");
        // Ruby's backtrace comes after the error, and would push it out.
        let stderr = output.stderr.lines().filter(|line| !line.starts_with("\tfrom ")).collect::<Vec<_>>().join("\n");
        bail!("`{called}` failed:\n{}", last_lines(&format!("{}\n{stderr}", last_lines(&output.stdout, 5)), 25));
    }
    Ok(output.stdout)
}

async fn run_to_its_end(command: &mut Command) -> Result<Output> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    // In a group of its own, a Ctrl-C does not reach it, and so cannot cut a clean-up short.
    let mut child = command.process_group(0).spawn()?;
    let mut tie = child.stdin.take().expect("piped");
    let output = child.wait_with_output().await?;
    // The line tells tied.sh that the program ended by itself.
    let _ = tokio::io::AsyncWriteExt::write_all(&mut tie, b"\n").await;
    Ok(output.into())
}

pub async fn vagrant_plugins() -> Result<String> {
    run(vagrant().args(["plugin", "list"]).current_dir("/")).await
}

/// Returns the folder in which Vagrant keeps a box's files.
pub fn box_folder(name: &str) -> Option<std::path::PathBuf> {
    let home = std::env::var_os("VAGRANT_HOME").map(Into::into).or_else(|| Some(dirs::home_dir()?.join(".vagrant.d")));
    Some(home?.join("boxes").join(name.replace('/', "-VAGRANTSLASH-")))
}

impl Hypervisor {
    /// Finds the hypervisor that `VAGRANT_DEFAULT_PROVIDER` names, or else the one that is installed. Of two, it
    /// takes libvirt if that is usable.
    pub fn find() -> Result<Self, NoHypervisor> {
        if let Some(absent) = ["vagrant", "ssh"].into_iter().find(|program| !is_on_path(program)) {
            return Err(NoHypervisor::HostHas(format!("no `{absent}`")));
        }
        match std::env::var("VAGRANT_DEFAULT_PROVIDER").unwrap_or_default().as_str() {
            "libvirt" => Ok(Self::Libvirt),
            "virtualbox" => Ok(Self::Virtualbox),
            "" if is_on_path("virsh") && is_on_path("VBoxManage") => {
                Ok(if *CAN_DRIVE_LIBVIRT { Self::Libvirt } else { Self::Virtualbox })
            }
            "" if is_on_path("virsh") => Ok(Self::Libvirt),
            "" if is_on_path("VBoxManage") => Ok(Self::Virtualbox),
            "" => Err(NoHypervisor::HostHas("neither libvirt's `virsh` nor VirtualBox".into())),
            other => Err(NoHypervisor::Unsupported(other.to_owned())),
        }
    }

    pub fn name(self) -> &'static str {
        if self == Self::Libvirt { "libvirt" } else { "virtualbox" }
    }

    /// Returns what the hypervisor says of its version, if it answers.
    pub async fn version(self) -> Result<String> {
        if self == Self::Libvirt { virsh(&["version"]).await } else { run(tied("VBoxManage").arg("--version")).await }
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
