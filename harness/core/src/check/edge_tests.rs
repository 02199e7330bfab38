//! What checks read, what they refuse, and how they answer in states that no recorded history ends in.

use serde_json::json;

use super::Outcome::{Met, Pending, Unknown, Void};
use super::{Check, Running, WrittenCheck, sources};
use crate::history::{AuditSight, Entry, Record, Source, kinds};
use crate::testing::{Story, recorded, state_of};
use crate::yaml;

fn parse<T: serde::de::DeserializeOwned>(check: &str) -> T {
    yaml::read(&yaml::Source::new("check", check).documents().unwrap()[0]).unwrap()
}

#[test]
fn a_check_names_all_that_must_be_fresh_for_it() {
    let [job, pod] = [kinds::JOB, kinds::POD].map(Source::kind);
    assert_eq!(sources(&parse("avc: {}")), [Source::Nodes]);
    assert_eq!(sources(&parse("jobs: {nodes: servers}")), [job, pod]);
}

#[test]
fn a_check_says_whether_it_looks_back_and_whether_it_needs_something() {
    for (check, looks_back, is_positive) in [
        ("pods: {unchanged: uid}", true, true),
        ("pods: {count: 0}", false, false),
        ("object: {kind: Pod, unchanged: spec}", true, true),
        ("object: {kind: Pod, match: none}", false, false),
        ("release: {state: failed}", false, true),
        ("release: {state: failed, match: none}", false, false),
    ] {
        let parsed: Check = parse(check);
        assert_eq!((parsed.facets().looks_back, parsed.facets().is_positive), (looks_back, is_positive), "{check}");
        assert_eq!(parsed.has_unchanged(), looks_back, "{check}");
    }
}

#[test]
fn only_a_check_that_wants_something_to_be_well_may_end_early() {
    let mut story = Story::new();
    story.unit("server-1", "kubelet", "failed");
    assert!(story.answer("unit: {state: active}").needs_suspects);
    assert!(!story.answer("unit: {state: inactive}").needs_suspects);

    let template = json!({"metadata": {"labels": {"app": "web"}}});
    story.object(&json!({"kind": "Deployment", "metadata": {"name": "web", "namespace": "default"}, "spec": {"template": template}}));
    assert!(story.answer("pods: {selector: app=web}").needs_suspects);

    let upgraded = Story { state: state_of(&recorded("k3s-suc")) };
    assert!(upgraded.answer("plan: {state: complete}").needs_suspects);
}

#[test]
fn a_plan_is_idle_until_it_has_a_job_and_complete_only_once_its_nodes_are_marked() {
    let mut story = Story { state: state_of(&recorded("k3s-suc")) };
    let mut node = story.state.object(kinds::NODE, "agent-1").unwrap().clone();
    node["metadata"]["labels"]["plan.upgrade.cattle.io/hopcheck-agent"] = "older".into();
    story.object(&node).assert("plan: {name: hopcheck-agent, state: applying}", Met);

    let mut plan = story.state.object(kinds::PLAN, "system-upgrade/hopcheck-agent").unwrap().clone();
    plan["status"]["latestHash"] = "newer".into();
    story.add(Record::Object { kind: kinds::PLAN.into(), object: plan.into() });
    story.assert("plan: {name: hopcheck-agent, state: idle}", Met);
}

#[test]
fn no_denial_counts_as_none_only_if_the_audit_log_was_read_whole() {
    for (sight, outcome) in [
        (AuditSight::Reading, Met),
        (AuditSight::Blind("no file".into()), Unknown),
        (AuditSight::Gap("rotated".into()), Void),
        (AuditSight::Unenforced, Void),
    ] {
        let mut story = Story::new();
        for sight in [AuditSight::Reading, sight] {
            story.add(Record::Audit { node: "server-1".into(), sight });
        }
        story.assert("avc: {nodes: servers, absent: true}", outcome);
    }
}

#[test]
fn a_denial_that_was_cut_short_may_be_the_one_that_must_be_absent() {
    let mut story = Story { state: state_of(&recorded("selinux-reboot")) };
    let (_, whole) = story.state.denials.last().unwrap().clone();
    let mut cut = (*whole).clone();
    cut.denial.class = None;
    story.step("cut").assert("avc: {class: socket, absent: true, since: cut}", Met);
    assert!(!story.add(Record::Denial(cut.into())).answer("avc: {class: socket, absent: true, since: cut}").is_met());
}

#[test]
fn an_allowance_needs_only_one_key() {
    for (allowed, is_empty) in
        [("{}", true), ("{source: a_t}", false), ("{permission: read}", false), ("{pod: a}", false)]
    {
        assert_eq!(parse::<super::avc::Allowed>(allowed).description().is_empty(), is_empty, "{allowed}");
    }
}

#[test]
fn a_container_that_has_not_run_has_no_log_to_miss() {
    let talking = Story::pod("a", "a");
    let mut waiting = Story::pod("b", "b");
    waiting["status"]["containerStatuses"][0]["containerID"] = "".into();
    let mut story = Story::new();
    story.object(&talking).pod_logs(&talking, "main", "fine").object(&waiting);
    story.assert("logs: {selector: '!other', absent: panic}", Met);
}

#[test]
fn a_running_healthy_follows_pods_and_other_kinds_alike() {
    let healthy = Story::of_a_healthy_cluster().state;
    let written: WrittenCheck = parse("healthy: {}");
    let metadata = json!({"name": "a", "namespace": "default", "ownerReferences": [{"kind": "StatefulSet"}]});
    let of_a_workload = json!({"kind": "Job", "metadata": metadata});
    let bare = json!({"kind": "Pod", "metadata": {"name": "a", "namespace": "default"}});
    for (kind, object) in [(kinds::JOB, of_a_workload), (kinds::POD, bare)] {
        let mut state = healthy.clone();
        let mut running = Running::new(&written, &state);
        assert_eq!(running.answer.outcome, Met);
        let entry = Entry { at: state.now, record: Record::Object { kind: kind.into(), object: object.into() } };
        state.apply(&entry);
        running.follow(&entry, &state);
        assert_eq!(running.answer.outcome, Pending, "{kind}");
    }
}

#[test]
fn a_condition_that_was_never_seen_may_yet_come() {
    Story::new().assert("object: {kind: Node, condition: Nonesuch}", Pending);
}

#[test]
fn a_running_check_notices_a_change_in_a_field_that_only_unchanged_reads() {
    let mut state = Story::new().add(Record::StepEnded { number: 1, error: None, failure: None }).state.clone();
    let written: WrittenCheck = parse("object: {kind: Node, unchanged: status.conditions, since: first}");
    let mut running = Running::new(&written, &state);
    assert_eq!(running.answer.outcome, Met, "{}", running.answer.seen);
    let mut node = state.object(kinds::NODE, "agent-1").unwrap().clone();
    node["status"]["conditions"][0]["reason"] = "Other".into();
    let entry = Entry { at: state.now, record: Record::Object { kind: kinds::NODE.into(), object: node.into() } };
    state.apply(&entry);
    running.follow(&entry, &state);
    assert!(!running.answer.is_met());
}

#[test]
fn a_condition_is_not_called_unknown_for_a_kind_of_which_none_was_seen() {
    let check = "object: {kind: Pod, namespace: '*', condition: PodScheduled, match: none, count: 0}";
    Story::new().assert(check, Met);
}
