//! Field names are from the controller's types.go, and `prepare` is from the upgrade images' scripts.

use super::*;

fn members(names: &[&str], version: &str, cluster: &str) -> Vec<Member> {
    names.iter().map(|name| Member::example(name, version, cluster)).collect()
}

fn waves(distro: DistroName, targets: &[Member], cluster: &[Member], drain: bool) -> Vec<Vec<Value>> {
    let controller = Controller { namespace: "its-own".into(), account: "itself".into(), has_job_deadlines: drain };
    let (to, targets, cluster) = (&cluster[0].release, &Planned::of(targets), &Planned::of(cluster));
    Hop { distro, to, targets, cluster, drain, controller: &controller }.plans()
}

fn names(waves: &[Vec<Value>]) -> Vec<Vec<&str>> {
    waves.iter().map(|wave| wave.iter().map(|plan| plan.name().trim_start_matches("hopcheck-")).collect()).collect()
}

fn role(name: &str, operator: &str) -> Value {
    json!({"key": format!("node-role.kubernetes.io/{name}"), "operator": operator})
}

#[test]
fn plans_upgrade_servers_before_agents_where_the_controller_runs() {
    for (distro, version) in [(DistroName::K3s, "v1.36.3+k3s1"), (DistroName::Rke2, "v1.24.1+rke2r1")] {
        let cluster = members(&["server-1", "server-2", "agent-1"], version, "");
        let image = format!("rancher/{distro}-upgrade");
        let plans = waves(distro, &cluster, &cluster, false).remove(0);
        let server = json!({
            "version": version,
            "concurrency": 1,
            "nodeSelector": {"matchExpressions": [role("control-plane", "Exists")]},
            "cordon": true,
            "serviceAccountName": "itself",
            "tolerations": [{"operator": "Exists"}],
            "upgrade": {"image": image},
        });
        assert_eq!((&plans[0]["spec"], plans[0].namespace()), (&server, "its-own"));
        assert_eq!(
            plans[1]["spec"]["nodeSelector"]["matchExpressions"],
            json!([role("control-plane", "DoesNotExist")])
        );
        assert_eq!(plans[1]["spec"]["prepare"], json!({"image": image, "args": ["prepare", plans[0].name()]}));

        let some = waves(distro, &cluster[1..], &cluster, true);
        assert_eq!(some[0][0]["spec"]["nodeSelector"]["matchExpressions"][1]["values"], json!(["server-2"]));
        let agents = &some[1][0]["spec"];
        assert!(agents["prepare"].is_null() && agents["drain"]["force"] == true);
        assert_eq!(agents["jobActiveDeadlineSecs"], JOB_SECONDS);
    }
}

#[test]
fn etcd_servers_have_a_wave_before_the_others() {
    let cluster = members(&["server-1", "server-2", "agent-1"], "v1.33.4+k3s1", "nodes: {server-2: {roles: etcd}}");
    let waves = waves(DistroName::K3s, &cluster, &cluster, false);
    assert_eq!(names(&waves), [vec!["etcd"], vec!["server", "agent"]]);
    let named = |plan: &Value| plan["spec"]["nodeSelector"]["matchExpressions"][1]["values"].clone();
    assert_eq!([named(&waves[0][0]), named(&waves[1][1])], [json!(["server-2"]), json!(["agent-1"])]);
}

#[test]
fn agents_have_a_wave_of_their_own_where_no_kubelet_would_report_the_plans_version() {
    for (distro, version, count) in
        [(DistroName::Rke2, "v1.33.4-rc1+rke2r1", 2), (DistroName::K3s, "v1.33.4-rc1+k3s1", 1)]
    {
        let cluster = members(&["server-1", "agent-1"], version, "");
        assert_eq!(waves(distro, &cluster, &cluster, false).len(), count);
    }
}

#[test]
fn the_controller_has_a_crd_file_from_v0_9() {
    let names = |version: &str, crd| {
        manifests(&version.parse().unwrap(), crd).iter().map(Artifact::place).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(names("v0.6.2", true), "system-upgrade-controller/v0.6.2/system-upgrade-controller.yaml");
    assert!(names("v0.13.4", true).starts_with("system-upgrade-controller/v0.13.4/crd.yaml "));
    assert!(!names("v0.13.4", false).contains("crd.yaml"));
}
