//! States of several members, which no recorded history of one server has.

use crate::base::Role;
use crate::check::Outcome::{Met, Pending, Unknown};
use crate::history::{EtcdAnswer, EtcdMember, EtcdStatus, Record};
use crate::testing::Story;

fn member(number: u8) -> EtcdMember {
    EtcdMember { id: format!("a{number}"), name: format!("server-{number}-0123abcd"), is_learner: false }
}

fn status(number: u8) -> EtcdStatus {
    let members = Some(vec![member(1), member(2)]);
    EtcdStatus { id: format!("a{number}"), leader: Some("a2".into()), members, ..EtcdStatus::default() }
}

/// Two sound servers, of which the second leads, and then that one's next answer.
fn after(answer: EtcdAnswer) -> Story {
    let mut story = Story::new();
    let node = "server-2".to_owned();
    story.add(Record::NodeAdded { hostname: node.clone(), node, role: Role::Server, units: vec![], hosts: [].into() });
    for (node, answer) in [(1, EtcdAnswer::Status(status(1))), (2, EtcdAnswer::Status(status(2))), (2, answer)] {
        story.wait(1.0).add(Record::Etcd { node: format!("server-{node}"), answer });
    }
    story
}

#[test]
fn with_no_keys_any_flaw_of_any_member_fails_it() {
    after(EtcdAnswer::Status(status(2))).assert("etcd", Met);
    let with = |extra: EtcdMember| Some(vec![member(1), member(2), extra]);
    for (flawed, words) in [
        (EtcdStatus { leader: None, ..status(2) }, "has no leader"),
        (EtcdStatus { leader: Some("a1".into()), ..status(2) }, "has the leader server-1, unlike"),
        (EtcdStatus { alarms: vec!["NOSPACE".into()], ..status(2) }, "has the alarm NOSPACE"),
        (EtcdStatus { members: with(member(3)), ..status(2) }, "3 voting members for 2 servers"),
        (EtcdStatus { members: with(EtcdMember { is_learner: true, ..member(3) }), ..status(2) }, "(a learner)"),
        (EtcdStatus { members: None, ..status(2) }, "does not list its members"),
    ] {
        let answer = after(EtcdAnswer::Status(flawed)).answer("etcd");
        assert!(answer.outcome == Pending && answer.seen.contains(words), "{words}: {answer:?}");
    }
}

#[test]
fn an_earlier_status_never_stands_in_for_a_member_that_is_silent_or_was_not_asked() {
    let silent = after(EtcdAnswer::Silent("it refuses connections".into()));
    silent.assert("etcd", Pending);
    silent.assert("etcd: {nodes: server-1, leader: server-2}", Met);
    silent.assert("etcd: {nodes: server-1, leader: server-1}", Pending);
    let (server, at, _) = silent.state.etcd_status().unwrap();
    assert_eq!((server.name.as_str(), at), ("server-2", 2.0));

    after(EtcdAnswer::Absent).assert("etcd", Pending);
    after(EtcdAnswer::Unasked).assert("etcd", Unknown);
    after(EtcdAnswer::Unasked).assert("etcd: {members: 3}", Pending);
}

#[test]
fn a_flaw_can_be_asked_for_and_must_then_be_the_only_one() {
    let full = EtcdStatus { alarms: vec!["NOSPACE".into()], leader: None, ..status(2) };
    let story = after(EtcdAnswer::Status(full));
    story.assert("etcd: {nodes: server-2, alarms: NOSPACE, leader: false}", Met);
    for keys in ["alarms: NOSPACE", "leader: false", "alarms: [nospace, corrupt], leader: false"] {
        story.assert(&format!("etcd: {{nodes: server-2, {keys}}}"), Pending);
    }
}
