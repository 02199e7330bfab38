use crate::check::Outcome::*;
use crate::history::{Connections, Probe, Record, Span, Target};
use crate::testing::Story;

/// What the probe saw from each node, one character a second: `+` answered, `-` failed, and a space was not observed.
fn probed(target: Target, nodes: &[(&str, &str)]) -> Story {
    let probe = Probe { target, timeout_ms: 1000 };
    let mut story = Story::new();
    for (node, marks) in nodes {
        for (second, mark) in marks.chars().enumerate().filter(|(_, mark)| *mark != ' ') {
            let span = Span { from: second as f64, to: second as f64 + 1.0, failure: (mark == '-').then(String::new) };
            for connections in [Connections::New, Connections::Reused] {
                story.add(Record::Probed {
                    probe: probe.clone(),
                    node: (*node).into(),
                    connections,
                    span: span.clone(),
                });
            }
        }
    }
    story.add(Record::Measured { probe, from: 0.0, to: nodes[0].1.len() as f64 });
    story
}

fn api(marks: &str) -> Story {
    probed(Target::Api, &[("server-1", marks)])
}

#[test]
fn an_outage_of_just_the_budget_meets_it() {
    let story = api("+--+-+");
    for (budget, outcome) in [
        ("max-outage: 2s", Met),
        ("max-outage: 1990ms", Impossible),
        ("max-total-outage: 3s", Met),
        ("max-total-outage: 2990ms", Impossible),
        ("min-outage: 2s", Met),
        ("min-outage: 2010ms", Pending),
    ] {
        story.assert(&format!("api: {{{budget}}}"), outcome);
    }
    api("+++").assert("api: {min-outage: 0s}", Pending);
}

#[test]
fn an_outage_that_goes_on_is_undecided_only_if_its_end_matters() {
    let story = api("+--");
    story.assert("api: {max-outage: 5s}", Open);
    story.assert("api: {min-outage: 5s}", Open);
    story.assert("api: {min-outage: 1s}", Met);
}

#[test]
fn a_time_that_nobody_saw_voids_a_budget_that_it_could_have_broken() {
    api("+   +").assert("api: {max-outage: 2s}", Void);
    api("+   +").assert("api: {max-outage: 3s}", Met);
}

#[test]
fn a_removed_node_counts_only_if_it_was_there_in_the_checks_time() {
    let dns = Target::Dns("kubernetes.default.svc.cluster.local".into());
    let mut story = probed(dns, &[("server-1", "++++++"), ("agent-1", "+--+")]);
    story.wait(4.0).add(Record::NodeRemoved { node: "agent-1".into() }).wait(1.0).step("later");
    story.assert("dns: {max-outage: 1s}", Impossible);
    story.assert("dns: {max-outage: 1s, since: later}", Met);
    story.assert("dns: {max-outage: 1s, since: later, nodes: agents}", Pending);
}

#[test]
fn an_outage_is_told_with_the_server_that_had_it() {
    let seen = api("+--+").answer("api: {max-outage: 1s, nodes: servers}").seen;
    assert!(seen.starts_with("the API of server-1: 1 outage of 2.0s"), "{seen}");
}
