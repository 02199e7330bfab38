//! Holds hopcheck to the files of upstream releases that cannot run here. They are read from `contracts/` in the
//! folder that HOPCHECK_ARTIFACTS names, and docs/contracts.md lists them.

mod addons;
mod fleet;
mod image_lists;
mod installers;
mod plans;
mod rancher;
mod stand_in;

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::Command;

use addons::a_hop_waits_for_the_charts_of_rke2;
use fleet::fleets_hook_is_stuck_under_cis_until_its_fix;
use image_lists::the_chosen_archives_hold_the_images_of_rke2;
use installers::{each_k3s_installer_works, each_rke2_installer_works};
use plans::{the_k3s_upgrade_script_follows_the_plans, the_rke2_upgrade_script_follows_the_plans};
use rancher::each_rancher_chart_takes_the_values_and_names;

use crate::support::{Run, artifact_folder, hopcheck, repository, succeed};

crate::tests!(
    each_k3s_installer_works,
    each_rke2_installer_works,
    the_chosen_archives_hold_the_images_of_rke2,
    the_k3s_upgrade_script_follows_the_plans,
    the_rke2_upgrade_script_follows_the_plans,
    a_hop_waits_for_the_charts_of_rke2,
    each_rancher_chart_takes_the_values_and_names,
    fleets_hook_is_stuck_under_cis_until_its_fix,
);

const KUBERNETES_MINORS: RangeInclusive<u32> = 24..=36;

fn artifacts() -> PathBuf {
    artifact_folder().unwrap().canonicalize().unwrap()
}

/// A file or folder of upstream's.
fn upstream(path: &str) -> PathBuf {
    let path = artifacts().join("contracts").join(path);
    assert!(path.exists(), "{} is missing; see docs/contracts.md", path.display());
    path
}

/// A file or folder beside this one.
fn own(path: &str) -> PathBuf {
    repository().join("harness/tests/clusters/contracts").join(path)
}

fn name_of(path: &Path) -> &str {
    path.file_name().unwrap().to_str().unwrap()
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut entries: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    entries.sort();
    entries
}

/// The folders of a project's releases, oldest minor first. None of `minors` may be left out.
fn releases(project: &str, minors: RangeInclusive<u32>) -> Vec<PathBuf> {
    let minor_of = |release: &PathBuf| name_of(release).split('.').nth(1).unwrap().parse::<u32>().unwrap();
    let mut releases = entries(&upstream(project));
    releases.sort_by_key(minor_of);
    let missing: Vec<_> = minors.filter(|minor| releases.iter().all(|release| minor_of(release) != *minor)).collect();
    assert!(missing.is_empty(), "contracts/{project} has no release of the minors {missing:?}");
    releases
}

/// Runs one of scripts/ with no network, and returns what it printed. It finds each of `folders` at /NAME.
fn run_in_image(image: &str, folders: &[(&str, &Path)], script: &str, arguments: &[&str]) -> String {
    let mut command = Command::new("docker");
    command.args(["run", "--rm", "--network=none"]);
    for (name, folder) in [("scripts", own("scripts").as_path())].iter().chain(folders) {
        command.arg(format!("--volume={}:/{name}:ro", folder.display()));
    }
    succeed(command.args([image, "sh", &format!("/scripts/{script}")]).args(arguments))
}

/// Runs a scenario with no way out, on the releases in the folder `artifacts`.
fn run_offline(name: &str, scenario: &Path, artifacts: &Path, vars: &[(&str, &str)]) -> Run {
    let mut command = hopcheck(&["run", "--offline", "--artifacts"]);
    command.args([artifacts, scenario]).args(vars.iter().map(|(var, value)| format!("--set={var}={value}")));
    Run::of(&mut command, &format!("contract-{name}"))
}

/// Puts Helm in the cache, since an artifact folder need not hold it.
fn fetch_helm() {
    succeed(&mut hopcheck(&["pull", "scenarios/bugs/fleet-hook-cis/offline.yaml"]));
}
