//! Each minor's install.sh, run by hopcheck's own scripts in the node image.

use std::path::Path;

use super::{KUBERNETES_MINORS, name_of, releases, run_in_image};
use crate::support::{node_image, repository};

pub fn each_k3s_installer_works() {
    let image = node_image();
    for release in releases("k3s", KUBERNETES_MINORS) {
        try_on(&image, &release, "try-installer.sh", &["k3s", "server", "k3s"]);
        try_on(&image, &release, "try-installer.sh", &["k3s", "agent", "k3s-agent"]);
    }
}

pub fn each_rke2_installer_works() {
    let image = node_image();
    for release in releases("rke2", KUBERNETES_MINORS) {
        try_on(&image, &release, "try-installer.sh", &["rke2", "server", "rke2-server"]);
        try_on(&image, &release, "try-installer.sh", &["rke2", "agent", "rke2-agent"]);
        try_on(&image, &release, "try-methods.sh", &[name_of(&release)]);
    }
}

fn try_on(image: &str, release: &Path, script: &str, arguments: &[&str]) {
    eprintln!("{}: {script} {}", name_of(release), arguments.join(" "));
    let drivers = repository().join("harness/src/distro");
    run_in_image(image, &[("upstream", release), ("drivers", &drivers)], script, arguments);
}
