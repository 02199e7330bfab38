//! RKE2's packaged charts against the wait for add-ons at the end of a hop.
//!
//! They run on k3s, which has the same helm-controller and a pod network of its own. On RKE2 a stand-in for Canal's
//! image would leave the cluster with none.

use std::path::Path;
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::stand_in::{DONE, IDLE, StandIn, serve};
use super::{artifacts, entries, name_of, own, run_offline, upstream};
use crate::support::{scratch, succeed};

pub fn a_hop_waits_for_the_charts_of_rke2() {
    let files = scratch("contract-addons-files");
    save_images(&files);
    let image = json!({"tag": "stand-in"});
    let calico = json!({"cniImage": image, "nodeImage": image, "flexvolImage": image});
    let nginx = json!({"image": image, "admissionWebhooks": {"patch": {"image": image}}});
    let charts = [
        helm_chart(&files, "rke2-canal", json!({"flannel": {"image": image}, "calico": calico})),
        helm_chart(&files, "rke2-coredns", json!({"image": image, "autoscaler": {"image": image}})),
        helm_chart(&files, "rke2-ingress-nginx", json!({"controller": nginx})),
    ];
    // This is only how the manifest reaches the node.
    let manifest = charts.map(|chart| format!("---\n{chart}\n")).concat();
    let carrier =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "charts"}, "data": {"all": manifest}});
    std::fs::write(files.join("charts.json"), carrier.to_string()).unwrap();
    let vars = [("files", files.to_str().unwrap())];
    run_offline("addons", &own("scenarios/addons.yaml"), &artifacts(), &vars).assert_passed();
}

/// The HelmChart in which RKE2 would ship this chart.
fn helm_chart(scratch: &Path, name: &str, values: Value) -> Value {
    let archives = entries(&upstream("rke2-charts"));
    let archive = archives.iter().find(|archive| name_of(archive).starts_with(name));
    let archive = archive.unwrap_or_else(|| panic!("contracts/rke2-charts has no {name}"));
    // Canal's CRDs have validation rules, which Kubernetes 1.21 does not know.
    succeed(Command::new("tar").args(["--exclude=crds", "-xzf"]).arg(archive).current_dir(scratch));
    succeed(Command::new("tar").args(["-czf", "chart.tgz", name]).current_dir(scratch));
    json!({
        "apiVersion": "helm.cattle.io/v1",
        "kind": "HelmChart",
        "metadata": {"name": name, "namespace": "kube-system"},
        "spec": {
            "chartContent": BASE64_STANDARD.encode(std::fs::read(scratch.join("chart.tgz")).unwrap()),
            "valuesContent": values.to_string(),
            "set": {"global.clusterCIDR": "10.42.0.0/16", "global.clusterDNS": "10.43.0.10"},
        },
    })
}

/// Each image has the programs that its chart runs, and answers the chart's probes.
fn save_images(folder: &Path) {
    let serving = |probes: &[(u16, &str)]| -> String {
        probes.iter().map(|(port, path)| serve(*port, path) + "\n").chain([IDLE.into()]).collect()
    };
    let base = StandIn::new();
    let common = base
        .clone()
        .script("/opt/cni/bin/install", DONE)
        .script("/usr/local/bin/flexvol.sh", DONE)
        .script("/usr/bin/calico-node", DONE)
        .script("/usr/bin/start_runit", &serving(&[(9099, "/readiness")]))
        .script("/opt/bin/flanneld", IDLE)
        .script("/cluster-proportional-autoscaler", &serving(&[(8080, "/healthz")]))
        .script("/wait-shutdown", DONE)
        .script("/entry", &serving(&[(8080, "/health"), (8181, "/ready"), (10254, "/healthz")]));
    let names = [
        "hardened-calico",
        "hardened-flannel",
        "hardened-coredns",
        "hardened-cluster-autoscaler",
        "nginx-ingress-controller",
    ];
    common.save(&folder.join("common.tar"), &names.map(|name| format!("rancher/{name}:stand-in")));
    base.clone().script("/entry", DONE).save(&folder.join("hook.tar"), &["rancher/kube-webhook-certgen:stand-in"]);
    let broken = base.script("/entry", "echo 'fatal: this nginx is broken'; exit 1");
    broken.save(&folder.join("broken.tar"), &["rancher/nginx-ingress-controller:broken"]);
}
