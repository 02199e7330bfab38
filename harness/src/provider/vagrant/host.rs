//! What this host has for VMs: Vagrant, a hypervisor and boxes.

use std::process::Stdio;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use tokio::process::Command;

use crate::artifact::{Missing, Store};
use crate::text::last_lines;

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
}

pub(super) fn vagrant() -> Command {
    let mut command = Command::new("vagrant");
    command.env("VAGRANT_CHECKPOINT_DISABLE", "1").env("VAGRANT_NO_COLOR", "1");
    // These would lead Vagrant to the user's own machines.
    for variable in ["VAGRANT_CWD", "VAGRANT_DOTFILE_PATH", "VAGRANT_VAGRANTFILE"] {
        command.env_remove(variable);
    }
    command
}

/// What a program that must succeed printed.
pub(super) async fn run(command: &mut Command) -> Result<String> {
    let words = [command.as_std().get_program()].into_iter().chain(command.as_std().get_args().take(1));
    let called = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
    // In a group of its own, a Ctrl-C does not reach it, and so cannot cut a clean-up short.
    let child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0).spawn();
    let child = child.with_context(|| format!("cannot run `{called}`"))?;
    let mut group = Group(child.id());
    let output = child.wait_with_output().await?;
    group.0 = None;
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    if !output.status.success() {
        bail!("`{called}` failed:\n{}", last_lines(&format!("{}\n{stderr}", last_lines(&stdout, 5)), 25));
    }
    Ok(stdout)
}

/// Ends a process group that is given up on. Vagrant's launcher does not pass a signal on to its Ruby.
struct Group(Option<u32>);

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(leader) = self.0.and_then(|id| rustix::process::Pid::from_raw(id.try_into().ok()?)) {
            let _ = rustix::process::kill_process_group(leader, rustix::process::Signal::KILL);
        }
    }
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
                bail!("Vagrant lacks {place}; build it with vagrant/build-box, or give the cluster another `box`")
            }
            (true, true) => return Err(Missing { place, origin: "vagrant/build-box builds it".into() }.into()),
            (false, true) => return Err(Missing { place, origin: "`vagrant box add` gets it".into() }.into()),
            (false, false) => tell(&format!("downloading {place} (first use only)")),
        }
        let mut add = vagrant();
        add.args(["box", "add", "--provider", self.name(), "--", name]).current_dir(store.cache.path("vagrant-boxes"));
        run(&mut add).await.map(drop)
    }
}
