//! Each minor's install.sh, run by hopcheck's own scripts in the node image.

use super::{KUBERNETES_MINORS, name_of, releases, run_in_image};
use crate::support::{node_image, repository};

pub fn each_k3s_installer_works() {
    try_installers("k3s", [("server", "k3s"), ("agent", "k3s-agent")]);
}

pub fn each_rke2_installer_works() {
    try_installers("rke2", [("server", "rke2-server"), ("agent", "rke2-agent")]);
}

fn try_installers(distro: &str, units_of_roles: [(&str, &str); 2]) {
    let (image, drivers) = (node_image(), repository().join("harness/src/distro"));
    for release in releases(distro, KUBERNETES_MINORS) {
        for (role, unit) in units_of_roles {
            eprintln!("{} as {role}", name_of(&release));
            let folders = [("upstream", release.as_path()), ("drivers", &drivers)];
            run_in_image(&image, &folders, "try-installer.sh", &[distro, role, unit]);
        }
    }
}
