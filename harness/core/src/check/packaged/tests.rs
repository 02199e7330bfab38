use serde_json::json;

use super::*;
use crate::check::Outcome;
use crate::testing::Story;

fn chart(version: &str) -> Value {
    let metadata = json!({"name": "canal", "namespace": "kube-system", "annotations": {ADDON_NAME: "canal"}});
    json!({"kind": "HelmChart", "metadata": metadata, "spec": {"chartContent": version}})
}

fn job(uid: &str, is_complete: bool) -> Value {
    let conditions = if is_complete { json!([{"type": "Complete", "status": "True"}]) } else { json!([]) };
    let metadata = json!({"name": "helm-install-canal", "namespace": "kube-system", "uid": uid});
    json!({"kind": "Job", "metadata": metadata, "status": {"conditions": conditions}})
}

fn daemon_set(release: &str, generation: u64, ready: u64) -> Value {
    let annotations = json!({"meta.helm.sh/release-name": release});
    json!({
        "kind": "DaemonSet",
        "metadata": {"name": release, "uid": release, "generation": generation, "annotations": annotations},
        "status": {
            "observedGeneration": generation,
            "desiredNumberScheduled": 2,
            "updatedNumberScheduled": 2,
            "numberReady": ready,
        },
    })
}

fn packaged(chart: Value) -> Packaged {
    Packaged {
        manifests: [("canal".into(), ["new".into()].into())].into(),
        addons: vec![json!({"metadata": {"name": "canal"}, "spec": {"checksum": "new"}})],
        charts: vec![chart],
        ..Packaged::default()
    }
}

#[test]
fn a_manifest_is_applied_only_with_the_checksum_that_a_server_has() {
    let mut packaged = packaged(chart("2"));
    assert_eq!(packaged.unapplied(), None);
    packaged.addons[0]["spec"]["checksum"] = "old".into();
    assert_eq!(packaged.unapplied(), Some("canal"));
    packaged.addons.clear();
    assert_eq!(packaged.unapplied(), Some("canal"));
}

#[test]
fn a_server_that_keeps_no_checksums_logs_what_it_applied() {
    let mut packaged = packaged(chart("2"));
    packaged.addons[0]["spec"] = json!({});
    packaged.take_log_line(r#"msg="reason: 'ApplyingManifest' Applying manifest at \"/manifests/canal.yaml\"""#);
    packaged.take_log_line(r#"msg="reason: 'AppliedManifest' Applied manifest at \"/manifests/dns.yaml\"""#);
    assert_eq!(packaged.unapplied(), Some("canal"));
    packaged.take_log_line(r#"msg="reason: 'AppliedManifest' Applied manifest at \"/manifests/canal.yaml\"""#);
    assert_eq!(packaged.unapplied(), None);
}

#[test]
fn the_complete_job_of_the_old_chart_proves_nothing_of_the_new_one() {
    let mut story = Story::new();
    let before = Before::new(&story.object(&job("old", true)).state, &[chart("1")]);
    let outcome = |story: &Story, version| packaged(chart(version)).are_installed(&story.state, &before).outcome;
    assert_eq!(outcome(&story, "1"), Outcome::Met);
    assert_eq!(outcome(&story, "2"), Outcome::Pending);
    assert_eq!(outcome(story.object(&job("new", false)), "2"), Outcome::Pending);
    assert_eq!(outcome(story.object(&job("new", true)), "2"), Outcome::Met);
}

#[test]
fn a_job_is_given_up_on_after_five_restarts() {
    let mut story = Story::new();
    let mut pod = Story::pod("helm", "helm");
    pod["metadata"]["ownerReferences"] = json!([{"uid": "new"}]);
    for (restarts, outcome) in [(4, Outcome::Pending), (5, Outcome::Stuck)] {
        pod["status"]["containerStatuses"][0]["restartCount"] = restarts.into();
        story.object(&job("new", false)).object(&pod);
        assert_eq!(packaged(chart("2")).are_installed(&story.state, &Before::default()).outcome, outcome);
    }
}

#[test]
fn only_the_releases_own_managed_charts_are_awaited() {
    let changed = |key: &str, value: &str| {
        let mut chart = chart("2");
        chart["metadata"]["annotations"][key] = value.into();
        packaged(chart).own_charts().count()
    };
    assert_eq!(changed("other", "x"), 1);
    assert_eq!(changed(ADDON_NAME, "of-the-user"), 0);
    assert_eq!(changed("helmcharts.helm.cattle.io/unmanaged", ""), 0);
    assert_eq!(packaged(chart("")).own_charts().count(), 0);
}

#[test]
fn a_workload_that_was_unwell_is_excused_until_the_hop_changes_it() {
    let mut story = Story::new();
    story.object(&daemon_set("canal", 1, 1));
    let before = Before::new(&story.state, &[]);
    let is_met = |story: &Story, before: &Before| packaged(chart("2")).are_rolled_out(&story.state, before).is_met();
    assert!(is_met(&story, &before) && !is_met(&story, &Before::default()));
    assert!(!is_met(story.object(&daemon_set("canal", 2, 1)), &before));
    assert!(is_met(story.object(&daemon_set("canal", 2, 2)).object(&daemon_set("of-the-user", 1, 0)), &before));
}
