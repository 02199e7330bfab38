//! The scripts of the upgrade images, run by the real controller on the Plans that hopcheck generates. The scripts are
//! the newest, and the programs that they put in place are those of the artifact folder.

use std::io::Read;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use super::stand_in::StandIn;
use super::{artifacts, entries, name_of, own, run_offline, upstream};
use crate::support::scratch;

/// Runs the script with a Plan's `args`, or else the image's default. Debian's busybox would prefer its own `ps`, and
/// its `cp` replaces a running program only when forced, which that of the real images does unasked.
const ENTRY: &str = r#"
ps() { /bin/ps "$@"; }
cp() { /bin/cp -f "$@"; }
[ $# != 0 ] || set -- upgrade
set -xe
. /bin/upgrade.sh"#;

pub fn the_k3s_upgrade_script_follows_the_plans() {
    let target = "v1.21.2+k3s1";
    let image = with_scripts("k3s").host_program("jq").file("/opt/k3s", &artifacts().join(format!("k3s/{target}/k3s")));
    // This script reads the output of procps, and RKE2's that of busybox.
    hop_by_plans(&image.host_program("ps"), "k3s", target);
}

pub fn the_rke2_upgrade_script_follows_the_plans() {
    let target = "v1.21.5+rke2r2";
    hop_by_plans(&with_scripts("rke2").bytes("/opt/rke2", rke2_program(target)), "rke2", target);
}

fn with_scripts(distro: &str) -> StandIn {
    StandIn::new().file("/bin/upgrade.sh", &upstream(&format!("{distro}-upgrade/upgrade.sh"))).script("/entry", ENTRY)
}

fn rke2_program(version: &str) -> Vec<u8> {
    let tarball = std::fs::File::open(artifacts().join(format!("rke2/{version}/rke2.linux-amd64.tar.gz"))).unwrap();
    let mut tar = tar::Archive::new(flate2::read::GzDecoder::new(tarball));
    let mut files = tar.entries().unwrap().map(Result::unwrap);
    let mut program = Vec::new();
    files.find(|file| file.path().unwrap().ends_with("bin/rke2")).unwrap().read_to_end(&mut program).unwrap();
    program
}

fn hop_by_plans(image: &StandIn, distro: &str, target: &str) {
    let folder = artifacts_with(image, &format!("rancher/{distro}-upgrade:{}", target.replace('+', "-")));
    let scenario = own(&format!("scenarios/{distro}-plans.yaml"));
    run_offline(&format!("{distro}-plans"), &scenario, &folder, &[("target", target)]).assert_passed();
}

/// An artifact folder that links to all of the real one but for this image.
fn artifacts_with(image: &StandIn, name: &str) -> PathBuf {
    let file = format!("{}.tar", name.replace(['/', ':'], "_"));
    let folder = scratch(&format!("contract-artifacts-with-{file}"));
    link_entries(&artifacts(), &folder, "images");
    link_entries(&artifacts().join("images"), &folder.join("images"), &file);
    image.save(&folder.join("images").join(file), &[name]);
    folder
}

fn link_entries(source: &Path, target: &Path, except: &str) {
    std::fs::create_dir_all(target).unwrap();
    for entry in entries(source).iter().filter(|entry| name_of(entry) != except) {
        symlink(entry, target.join(name_of(entry))).unwrap();
    }
}
