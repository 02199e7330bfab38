//! The `rancher` step on Rancher's own chart of each minor. Rancher's image is a stand-in that does nothing, so the
//! scenario puts in place what Rancher would: its Settings, and its system charts.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use regex::Regex;
use serde_json::{Value, json};

use super::stand_in::{DONE, IDLE, StandIn, serve};
use super::{artifacts, fleet, name_of, own, releases, run_offline, upstream};
use crate::support::{hopcheck, scratch, succeed};

/// The versions of the system charts that rancher-surroundings.yaml installs.
const FLEET: &str = "103.1.2+up0.9.2";
const WEBHOOK: &str = "1.0.0";

pub fn each_rancher_chart_takes_the_values_and_names() {
    let releases = releases("rancher", 7..=15);
    let files = scratch("contract-rancher-files");
    save_images(&files, &releases);
    write_repository(&files, &releases);

    let mut steps = vec![json!({"use": own("scenarios/rancher-surroundings.yaml")})];
    let mut tried = BTreeSet::new();
    for release in &releases {
        let settings = settings_in(&release.join("Dockerfile"));
        let version = version_of(release);
        steps.push(json!({"exec": "kubectl delete settings.management.cattle.io --all"}));
        steps.push(json!({"apply": settings.iter().map(|name| setting(name, installed(name))).collect::<Vec<_>>()}));
        steps.push(json!({"use": own("scenarios/rancher-hop.yaml"), "with": {"version": version}}));
        // A Setting that hopcheck did not read would pass as well, so each must also hold the step up once.
        for name in settings.iter().filter(|name| tried.insert(name.to_string())) {
            steps.push(json!({"apply": setting(name, "999.0.0")}));
            steps.push(json!({"use": own("scenarios/rancher-held-up.yaml"), "with": {"version": version}}));
            steps.push(json!({"apply": setting(name, installed(name))}));
        }
    }
    let images = ["rancher.tar", "controllers.tar", "agent.tar"];
    let scenario = json!({
        "hopcheck": 1,
        "name": "contract-rancher",
        "vars": {"repo": files, "fleet": upstream("fleet"), "version": null},
        // Every chart allows it, and it has no PodSecurityPolicies, which the 2.7 chart must be told.
        "cluster": {"version": "1.25.3", "images": images},
        "steps": steps,
    });
    let path = files.join("scenario.yaml");
    std::fs::write(&path, format!("{scenario:#}")).unwrap();
    succeed(hopcheck(&["pull"]).arg(&path));
    run_offline("rancher", &path, &artifacts(), &[]).assert_passed();
}

fn version_of(release: &Path) -> &str {
    name_of(release).trim_start_matches('v')
}

/// The Settings for the system charts' versions that Rancher's image does not leave empty. CATTLE_A_B sets `a-b`.
fn settings_in(dockerfile: &Path) -> BTreeSet<String> {
    let variable = Regex::new(r"(?m)^ENV CATTLE_((?:FLEET|RANCHER_WEBHOOK)\w*_VERSION)=[$0-9]").unwrap();
    let text = std::fs::read_to_string(dockerfile).unwrap();
    let names: BTreeSet<_> = variable.captures_iter(&text).map(|set| set[1].to_lowercase().replace('_', "-")).collect();
    assert_eq!(names.len(), 2, "{} sets {names:?}", dockerfile.display());
    names
}

fn installed(setting: &str) -> &'static str {
    if setting.starts_with("fleet") { FLEET } else { WEBHOOK }
}

fn setting(name: &str, value: &str) -> Value {
    json!({"apiVersion": "management.cattle.io/v3", "kind": "Setting", "metadata": {"name": name}, "value": value})
}

fn write_repository(folder: &Path, releases: &[PathBuf]) {
    let entry = |release: &PathBuf| {
        let version = version_of(release);
        json!({"version": version, "urls": [release.join(format!("rancher-{version}.tgz"))]})
    };
    let index = json!({"entries": {"rancher": releases.iter().map(entry).collect::<Vec<_>>()}});
    std::fs::write(folder.join("index.yaml"), index.to_string()).unwrap();
}

fn save_images(folder: &Path, releases: &[PathBuf]) {
    let base = StandIn::new();
    fleet::save_images(&base, folder);
    let mut names: Vec<_> = releases.iter().map(|release| format!("rancher/rancher:{}", name_of(release))).collect();
    // The pre-upgrade hook of newer charts is a Bash script, run in this image.
    names.push("rancher/shell:stand-in".into());
    let image = base.script("/entry", &format!("{}\n{IDLE}", serve(80, "/healthz"))).script("/bin/bash", DONE);
    image.save(&folder.join("rancher.tar"), &names);
}
