//! The archives that hopcheck asks for, against the lists from which each RKE2 release packs its own.

use std::collections::BTreeSet;
use std::path::Path;

use regex::Regex;
use serde_json::{Value, json};

use super::{KUBERNETES_MINORS, name_of, own, releases, run_in_image};
use crate::support::{hopcheck, node_image, scratch};

/// Each ingress controller, and a part of its image's name.
const INGRESSES: [(&str, &str); 2] = [("ingress-nginx", "nginx-ingress-controller"), ("traefik", "traefik")];
const CNI_CHOICES: [&[&str]; 6] = [&["canal"], &["calico"], &["cilium"], &["flannel"], &["multus", "canal"], &["none"]];
/// Each `cloud-provider-name` that has an archive, and the end of that archive's name.
const CLOUDS: [(&str, &str); 2] = [("rancher-vsphere", "vsphere"), ("harvester", "harvester")];

struct Release {
    version: String,
    /// Pairs of an archive, such as `rke2-images-core`, and an image in it.
    packed: Vec<(String, String)>,
}

impl Release {
    fn read(node_image: &str, folder: &Path) -> Self {
        let version = name_of(folder);
        let listed = run_in_image(node_image, &[("upstream", folder)], "list-images.sh", &[version]);
        let pairs = listed.lines().map(|line| line.split_once(' ').unwrap());
        Self { version: version.into(), packed: pairs.map(|(archive, image)| (archive.into(), image.into())).collect() }
    }

    fn images_in(&self, archive: &str) -> Vec<&str> {
        self.packed.iter().filter(|(name, _)| name == archive).map(|(_, image)| image.as_str()).collect()
    }

    fn images_of(&self, part: &str) -> Vec<&str> {
        self.images_in(&format!("rke2-images-{part}"))
    }

    fn image_named(&self, part_of_name: &str) -> Option<&str> {
        self.packed.iter().map(|(_, image)| image.as_str()).find(|image| image.contains(part_of_name))
    }

    /// The ingress that a new cluster gets is the one among the core images.
    fn default_ingress(&self) -> &'static str {
        let core = self.images_of("core");
        INGRESSES.iter().map(|(_, name)| *name).find(|name| core.iter().any(|image| image.contains(name))).unwrap()
    }

    /// Each config.yaml that this release takes, and the images that it needs beyond the core.
    fn choices(&self) -> Vec<(Value, Vec<&str>)> {
        let mut choices = vec![(json!({}), self.images_of("canal"))];
        for plugins in CNI_CHOICES {
            if plugins.iter().all(|plugin| *plugin == "none" || !self.images_of(plugin).is_empty()) {
                let images = plugins.iter().flat_map(|plugin| self.images_of(plugin));
                choices.push((json!({"cni": plugins}), images.collect()));
            }
        }
        for (cloud, part) in CLOUDS {
            choices.push((json!({"cloud-provider-name": cloud}), self.images_of(part)));
        }
        // The key came with Traefik.
        for (ingress, name) in INGRESSES.iter().filter(|_| self.image_named("traefik").is_some()) {
            for cni in ["canal", "cilium"] {
                let images = [self.images_of(cni), vec![self.image_named(name).unwrap()]].concat();
                choices.push((json!({"cni": cni, "ingress-controller": ingress}), images));
            }
        }
        choices
    }

    /// The archives of this release that hopcheck wants for a cluster that starts at `from` and ends here.
    fn asked_for(&self, from: &Self, config: &Value) -> BTreeSet<String> {
        // With nothing in the cache, --offline lists every file as missing.
        let mut pull = hopcheck(&["pull", "--offline", "--cache"]);
        pull.args([scratch("contract-empty-cache"), own("scenarios/image-lists.yaml")]);
        pull.args(["--set", &format!("from={}", from.version), "--set", &format!("target={}", self.version)]);
        let output = pull.args(["--set", &format!("config={config}")]).output().unwrap();
        let printed = String::from_utf8_lossy(&output.stderr);
        assert!(printed.contains("these are missing"), "{printed}");
        let archive = Regex::new(&format!(r"rke2/{}/(rke2-images[a-z-]*)\.", regex::escape(&self.version))).unwrap();
        archive.captures_iter(&printed).map(|found| found[1].to_owned()).collect()
    }

    /// What is wrong with hopcheck's choice of archives, a line for each fault.
    fn faults(&self, from: &Self, config: &Value, needed: &[&str]) -> Vec<String> {
        let archives = self.asked_for(from, config);
        let held: Vec<_> = archives.iter().flat_map(|archive| self.images_in(archive)).collect();
        let unknown = archives.iter().filter(|archive| self.images_in(archive).is_empty());
        let core = self.images_of("core");
        let lacking = core.iter().chain(needed).filter(|image| !held.contains(image));
        let faults = unknown
            .map(|archive| format!("upstream has no {archive}"))
            .chain(lacking.map(|image| format!("{image} is not in {archives:?}")));
        faults.map(|fault| format!("{} to {} with {config}: {fault}", from.version, self.version)).collect()
    }
}

pub fn the_chosen_archives_hold_the_images_of_rke2() {
    let image = node_image();
    let all: Vec<_> = releases("rke2", KUBERNETES_MINORS).iter().map(|folder| Release::read(&image, folder)).collect();
    let mut faults = Vec::new();
    for release in &all {
        for (config, needed) in release.choices() {
            faults.extend(release.faults(release, &config, &needed));
        }
    }
    // An upgraded cluster keeps its ingress, even when the default changes.
    for (old, new) in all.iter().zip(&all[1..]) {
        faults.extend(new.faults(old, &json!({}), &[new.image_named(old.default_ingress()).unwrap()]));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
