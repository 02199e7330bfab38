//! Starting, stopping and removing a project's VMs, in turns with this user's other cells.

use std::fs::File;
use std::time::Duration;

use anyhow::{Context, Result};
use hopcheck_core::base::text::sha256_of_text;

use super::box_import::refuse_a_partial_copy;
use super::host::virsh;
use super::project::{POOL, root};
use super::{Hypervisor, Project};
use crate::fetch::Cache;

const POLL: Duration = Duration::from_millis(500);

impl Project {
    fn is_on_libvirt(&self) -> bool {
        self.plan().hypervisor == Hypervisor::Libvirt
    }

    /// Keeps other cells, of any process, from changing libvirt until it is dropped. vagrant-libvirt locks nothing
    /// between processes: it boots from a box that another is still importing, picks the same name for a bridge,
    /// and fails if a VM or network goes while it lists them.
    pub(super) async fn take_turn(&self) -> Result<Option<File>> {
        Ok(if self.is_on_libvirt() { Some(Cache::new(root()?).lock("turn").await?) } else { None })
    }

    pub(super) async fn is_running(&self, name: &str) -> Result<bool> {
        if self.is_on_libvirt() {
            return Ok(virsh(&["domstate", &self.name_of(name)]).await?.trim() == "running");
        }
        Ok(self.vagrant(&["status", "--machine-readable", name]).await?.contains(",state,running"))
    }

    pub(super) async fn up(&self, names: &[&str]) -> Result<()> {
        let turn = self.take_turn().await?;
        if self.is_on_libvirt() {
            let box_name = self.plan().box_name.clone();
            refuse_a_partial_copy(&box_name).await?;
        }
        // Once they run, Vagrant only waits for them to boot.
        let give_way = async {
            if turn.is_some() {
                for name in names {
                    while !self.is_running(name).await.unwrap_or(false) {
                        tokio::time::sleep(POLL).await;
                    }
                }
            }
            drop(turn);
            std::future::pending().await
        };
        let arguments = [&["up", "--parallel"], names].concat();
        tokio::select! {
            ended = self.vagrant(&arguments) => ended.map(drop),
            never = give_way => never,
        }
    }

    pub(super) async fn first_up(&self, names: &[&str], cache: &Cache) -> Result<()> {
        if self.is_on_libvirt() {
            return self.up(names).await;
        }
        // A box's first use imports it into VirtualBox, which two processes must not do at once.
        let folder = format!("vagrant-boxes/{}", &sha256_of_text(&self.plan().box_name)[..16]);
        let imported = cache.path(&folder).join("imported");
        let _lock = Some(cache.lock(&folder).await?).filter(|_| !imported.exists());
        // Vagrant takes VirtualBox's machines one by one, so each but the first gets a process of its own.
        let (first, others) = names.split_at(usize::from(!imported.exists()));
        for group in [first, others] {
            let starting: Vec<_> = group.chunks(1).map(|one| self.up(one)).collect();
            futures::future::try_join_all(starting).await?;
        }
        Ok(std::fs::write(imported, "")?)
    }

    pub(super) async fn cut_power(&self, name: &str) -> Result<()> {
        let _turn = self.take_turn().await?;
        if self.is_on_libvirt() {
            // Even with --force, vagrant-libvirt asks the guest to shut down, and fails if it does not.
            return virsh(&["destroy", &self.name_of(name)]).await.map(drop);
        }
        self.vagrant(&["halt", "--force", name]).await.map(drop)
    }

    pub(super) async fn remove(&self, name: &str) -> Result<()> {
        let _turn = self.take_turn().await?;
        self.vagrant(&["destroy", "--force", name]).await?;
        self.forget(name)
    }

    /// Removes the VMs, their networks and the folder.
    pub async fn destroy(&self) -> Result<()> {
        let _turn = self.take_turn().await?;
        let plan = self.plan().clone();
        if !plan.machines.is_empty() {
            self.vagrant(&["destroy", "--force"]).await?;
        }
        if self.is_on_libvirt() {
            // Vagrant forgets a machine whose making was cut short, and a network whose first machine has gone.
            for domain in plan.machines.iter().map(|machine| self.name_of(&machine.name)) {
                let disk = format!("{domain}.img");
                for removal in [
                    &["destroy", &domain][..],
                    &["undefine", "--snapshots-metadata", &domain],
                    &["vol-delete", &disk, POOL],
                ] {
                    let _already_gone = virsh(removal).await;
                }
            }
            for network in self.networks() {
                for verb in ["net-destroy", "net-undefine"] {
                    let _already_gone = virsh(&[verb, &network]).await;
                }
            }
        }
        std::fs::remove_dir_all(&self.folder).with_context(|| format!("cannot remove {}", self.folder.display()))
    }
}
