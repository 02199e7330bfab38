//! The copy of a box's disks that vagrant-libvirt makes in libvirt's pool on first use.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::host::{box_folder, libvirt_uri, virsh};
use super::project::POOL;

/// Fails if libvirt has only a part of the box.
///
/// A kill leaves a part of the copy behind. The plugin then takes it for whole, and its VMs never boot.
/// It is not removed here, since another user may be making it just now.
pub(super) async fn refuse_a_partial_copy(box_name: &str) -> Result<()> {
    for (volume, whole) in box_folder(box_name).map(|folder| volumes_of(&folder)).unwrap_or_default() {
        // There is none before the first use.
        let Ok(info) = virsh(&["vol-info", "--physical", "--bytes", "--pool", POOL, "--vol", &volume]).await else {
            continue;
        };
        let copied =
            info.lines().find_map(|line| line.strip_prefix("Physical:")?.split_whitespace().next()?.parse().ok());
        let copied: u64 = copied.unwrap_or(whole);
        ensure!(
            copied >= whole,
            "libvirt's copy of the box {box_name} has {copied} of {whole} bytes, so its import was cut short; \
             unless another is under way, remove it with `virsh --connect {} vol-delete --pool {POOL} {volume}`",
            libvirt_uri()
        );
    }
    Ok(())
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Lists the plugin's name for each disk of each version of the box, and the disk's size.
fn volumes_of(box_folder: &Path) -> Vec<(String, u64)> {
    let volume = |version: &Path, disk: PathBuf| {
        let file = disk.extension().filter(|kind| *kind == "img" || *kind == "qcow2").and(disk.metadata().ok())?;
        let version = version.file_name()?.to_str()?;
        let version = if version == "0" { format!("0_{}", file.mtime()) } else { version.to_owned() };
        let name = box_folder.file_name()?.to_str()?;
        let disk = disk.file_stem()?.to_str()?;
        Some((format!("{name}_vagrant_box_image_{version}_{disk}.img"), file.len()))
    };
    let mut volumes = Vec::new();
    for version in entries(box_folder) {
        // Since Vagrant 2.4, a folder for the architecture may come between.
        for parent in entries(&version).chain([version.clone()]) {
            volumes.extend(entries(&parent.join("libvirt")).filter_map(|disk| volume(&version, disk)));
        }
    }
    volumes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn volumes_are_named_as_the_plugin_names_them() {
        let home = tempfile::tempdir().unwrap();
        let folder = home.path().join("a-VAGRANTSLASH-b");
        for file in
            ["0/libvirt/box.img", "0/libvirt/metadata.json", "1.2/amd64/libvirt/box_0.qcow2", "3/vmware/box.img"]
        {
            std::fs::create_dir_all(folder.join(file).parent().unwrap()).unwrap();
            std::fs::write(folder.join(file), "four").unwrap();
        }
        let made = folder.join("0/libvirt/box.img").metadata().unwrap().mtime();
        let mut volumes = volumes_of(&folder);
        volumes.sort();
        let named = |end: &str| (format!("a-VAGRANTSLASH-b_vagrant_box_image_{end}.img"), 4);
        assert_eq!(volumes, [named(&format!("0_{made}_box")), named("1.2_box_0")]);
    }
}
