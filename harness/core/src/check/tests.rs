//! Checks against histories that real k3s and RKE2 clusters left.

use super::*;
use crate::history::{Entry, Record, Sight, kinds};
use crate::testing::{recorded, state_of};
use crate::yaml;

fn parse(check: &str) -> Check {
    yaml::read(&yaml::Source::new("check", check).documents().unwrap()[0]).unwrap()
}

fn outcome(state: &State, check: &str) -> Outcome {
    judge(&parse(check), state).outcome
}

/// The first moment at which the check held.
fn first_met(entries: &[Entry], check: &str) -> usize {
    let parsed = parse(check);
    let mut state = State::default();
    let found = entries.iter().position(|entry| {
        state.apply(entry);
        judge(&parsed, &state).is_met()
    });
    found.unwrap_or_else(|| panic!("{check} never held"))
}

#[test]
fn a_plan_is_complete_only_after_its_job_and_the_uncordon() {
    let history = recorded("k3s-suc");
    let order = [
        "plan: {name: hopcheck-agent, state: applying}",
        "plan: {name: hopcheck-server, state: complete}",
        "nodes: {name: agent-1, schedulable: false}",
        "jobs: {namespace: system-upgrade, selector: 'upgrade.cattle.io/node=agent-1', state: complete}",
        "plan: {count: 2, state: complete, version: v1.21.2+k3s1}",
    ];
    let moments = order.map(|check| first_met(&history, check));
    assert!(moments[0] < moments[1] && moments[2] < moments[3] && moments[3] < moments[4], "{moments:?}");
    assert_eq!(outcome(&state_of(&history[..=moments[3]]), order[4]), Outcome::Pending);
    assert_eq!(outcome(&state_of(&history), "plan: {version: v1.20.8+k3s1}"), Outcome::Pending);
}

#[test]
fn what_is_out_of_sight_is_unknown_and_never_clean() {
    let history = recorded("k3s-rollback");
    let goes_blind =
        |entry: &Entry| matches!(&entry.record, Record::Sight { kind, sight: Sight::Blind(_) } if kind == kinds::POD);
    let blind = history.iter().rposition(goes_blind).unwrap();
    let nothing = "pods: {name: nonesuch, count: 0}";
    assert_eq!(outcome(&state_of(&history[..blind]), nothing), Outcome::Met);
    assert_eq!(outcome(&state_of(&history[..=blind]), nothing), Outcome::Unknown);

    let mut state = state_of(&history);
    assert!(state.has_gap(kinds::POD, blind) && !state.has_gap(kinds::POD, state.position));
    let no_panic = "logs: {unit: k3s, absent: 'panic:'}";
    assert_eq!(outcome(&state, no_panic), Outcome::Met);
    state.apply(&Entry { at: 0.0, record: Record::NodeLost { node: "agent-1".into(), why: "gone".into() } });
    assert_eq!(outcome(&state, no_panic), Outcome::Unknown);
    assert_eq!(outcome(&state, "logs: {unit: k3s, nodes: servers, absent: 'panic:'}"), Outcome::Met);
}

#[test]
fn a_running_check_has_the_outcome_of_a_whole_judgement_at_every_moment() {
    let history = recorded("k3s-suc");
    for text in [
        "pods: {namespace: '*', state: ready}",
        "pods: {namespace: system-upgrade, state: succeeded, match: any}",
        "pods: {namespace: system-upgrade, state: pending, match: none, count: {min: 2}}",
        "pods: {namespace: '*', nodes: agent-1, count: 1}",
        "pods: {namespace: kube-system, unchanged: [uid, restarts]}",
        "jobs: {namespace: '*', state: complete}",
        "object: {kind: Node, condition: Ready, unchanged: status.nodeInfo.kubeletVersion}",
    ] {
        let written: WrittenCheck = yaml::read(&yaml::Source::new("check", text).documents().unwrap()[0]).unwrap();
        let mut state = State::default();
        let mut outcomes = Vec::new();
        let mut running = Running::new(&written, &state);
        for entry in &history {
            state.apply(entry);
            running.follow(entry, &state);
            assert_eq!(running.answer.outcome, judge(written.check(), &state).outcome, "{text} at {}", state.position);
            outcomes.push(running.answer.outcome);
        }
        outcomes.dedup();
        assert!(outcomes.len() > 2, "{text}: {outcomes:?}");
    }
}

#[test]
fn a_rollback_undoes_a_version_and_a_write() {
    let history = recorded("k3s-rollback");
    first_met(&history, "nodes: {count: 2, version: v1.21.2+k3s1}");
    let end = state_of(&history);
    assert_eq!(outcome(&end, "nodes: {count: 2, state: ready, version: v1.20.8+k3s1}"), Outcome::Met);
    assert_eq!(outcome(&end, "object: {kind: ConfigMap, name: written-later}"), Outcome::Pending);
}

#[test]
fn stand_in_images_do_not_weaken_a_version_check() {
    let end = state_of(&recorded("rke2-cis"));
    assert_eq!(outcome(&end, "components: {name: rke2, version: v1.21.5+rke2r2}"), Outcome::Met);
    for check in [
        "components: {name: rke2, version: v1.21.5+rke2r1}",
        "components: {version: v1.21.5+rke2r2}",
        "nodes: {version: v1.21.5+rke2r2}",
    ] {
        assert_eq!(outcome(&end, check), Outcome::Pending, "{check}");
    }
}

#[test]
fn a_joined_node_is_judged_apart_from_the_others() {
    let end = state_of(&recorded("rke2-join"));
    assert_eq!(outcome(&end, "components: {name: rke2, nodes: server-2, version: v1.21.5+rke2r2}"), Outcome::Met);
    assert_eq!(outcome(&end, "components: {name: rke2, nodes: servers, version: v1.21.5+rke2r2}"), Outcome::Pending);
}

#[test]
fn a_unit_in_a_crash_loop_is_not_active() {
    let end = state_of(&recorded("rke2-webhook"));
    assert_eq!(outcome(&end, "unit: {name: rke2-server, state: crash-loop}"), Outcome::Met);
    assert_eq!(outcome(&end, "unit: {state: active}"), Outcome::Pending);
    assert_eq!(outcome(&end, "unit: {restarts: 0}"), Outcome::Impossible);
}

#[test]
fn denials_are_counted_across_rotation_and_a_reboot() {
    let history = recorded("selinux-reboot");
    let lost = history.iter().position(|entry| matches!(entry.record, Record::NodeLost { .. })).unwrap();
    let [before, during, after] = [lost, lost + 2, history.len()].map(|end| state_of(&history[..end]));
    let writes = |rest: &str| format!("avc: {{source: container_t, target: etc_t, permission: write, {rest}}}");
    assert_eq!(outcome(&before, &writes("count: 2, since: rotation")), Outcome::Met);
    assert_eq!(outcome(&during, &writes("absent: true, since: reboot")), Outcome::Unknown);
    assert_eq!(outcome(&after, &writes("absent: true, since: reboot")), Outcome::Impossible);
    assert_eq!(outcome(&after, &writes("count: 3, since: rotation")), Outcome::Met);
    assert_eq!(outcome(&after, "avc: {absent: true, source: container_t, allow: [{command: touch}]}"), Outcome::Met);
}

#[test]
fn a_check_that_could_only_pass_is_refused() {
    let load = |rest: &str| {
        let text = format!("{{hopcheck: 1, name: x, cluster: {{version: 1.33.4}}, {rest}}}");
        let file = crate::scenario::ScenarioFile::parse(yaml::Source::new("x.yaml", &text)).unwrap();
        file.cells(&Default::default()).err().map_or(String::new(), |yaml::Invalid(told)| told)
    };
    for (check, refusal) in [
        ("object: {kind: Pod, match: none, fields: {spec.a: {contain: x}}}", Some("write `contains`")),
        ("object: {kind: Pod, match: none, fields: {spec.a: {mni: 1}}}", Some("write `min`")),
        ("object: {kind: Pod, match: none, fields: {spec.a: {mix: 1, cpu: 2}}}", None),
        ("object: {kind: Pod, fields: {metadata.managedFields: null}}", Some("is not recorded")),
        ("file: {path: /tmp/*, exists: false}", Some("a path is no pattern")),
    ] {
        let told = load(&format!("steps: [expect: {{{check}}}]"));
        assert!(refusal.map_or(told.is_empty(), |words| told.contains(words)), "{check}: {told}");
    }
    let told = load("steps: [{name: a, exec: a}], bug: {at: a, signature: [error: {regex: 'denied|'}]}");
    assert!(told.contains("any failure could have this signature"), "{told}");
}
