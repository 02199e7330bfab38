//! Which addresses are asked, and what counts as an answer.

use serde_json::{Value, json};

use super::*;
use crate::check::Outcome;
use crate::history::{Record, Sight, kinds};
use crate::testing::Story;
use crate::values::late;
use crate::yaml;

fn request(keys: &str) -> HttpRequest {
    yaml::read::<Http>(&yaml::Source::new("check", keys).documents().unwrap()[0]).unwrap().request()
}

/// What each node would ask of a LoadBalancer with these addresses in its status.
fn routes(keys: &str, published: Value) -> Result<Vec<String>, HttpResult> {
    let mut story = Story::new();
    for (node, address) in [("server-1", "192.0.2.1"), ("agent-1", "192.0.2.2")] {
        story.add(Record::Bound { reference: late::address_of(node), text: address.into(), is_secret: false });
    }
    let ports = json!([{"protocol": "UDP", "port": 53}, {"protocol": "TCP", "port": 80, "nodePort": 30080}]);
    story.add(Record::Sight { kind: kinds::SERVICE.into(), sight: Sight::Listed }).object(&json!({
        "kind": "Service",
        "metadata": {"name": "web", "namespace": "default"},
        "spec": {"type": "LoadBalancer", "clusterIP": "192.0.2.100", "ports": ports},
        "status": {"loadBalancer": {"ingress": published}},
    }));
    let routes = request(keys).routes(&story.state)?;
    Ok(routes.by_node.iter().map(|(node, addresses)| format!("{node} {addresses:?}")).collect())
}

#[test]
fn each_way_to_a_service_has_its_own_addresses() {
    let asked = |keys| routes(keys, json!([{"ip": "192.0.2.2"}])).unwrap();
    assert_eq!(asked("web"), ["server-1 [192.0.2.2:80]", "agent-1 [192.0.2.2:80]"]);
    assert_eq!(asked("{service: web, via: NodePort}"), ["server-1 [192.0.2.2:30080]", "agent-1 [192.0.2.1:30080]"]);
    assert_eq!(asked("{service: web, via: cluster-ip, nodes: agents}"), ["agent-1 [192.0.2.100:80]"]);
    for keys in ["web", "wbe", "{service: web, via: cluster-ip, port: 53}"] {
        assert!(matches!(routes(keys, json!([])), Err(HttpResult::NoAddress(_))), "{keys}");
    }
}

#[test]
fn an_address_that_is_not_the_clusters_is_never_given_out() {
    for foreign in [json!({"ip": "192.0.2.3"}), json!({"hostname": "balancer.example.test"})] {
        let refused = routes("web", json!([{"ip": "192.0.2.1"}, foreign]));
        assert!(matches!(refused, Err(HttpResult::Unasked(_))), "{refused:?}");
    }
}

#[test]
fn what_was_not_asked_or_not_read_whole_is_unknown() {
    let answered = |status, is_cut| HttpReply::Answered { status, body: "hello".into(), is_cut };
    for (replies, keys, outcome) in [
        ([answered(200, false), answered(200, false)], "absent: bye", Outcome::Met),
        ([answered(200, false), answered(200, true)], "absent: bye", Outcome::Unknown),
        ([answered(200, false), answered(302, true)], "status: {max: 399}", Outcome::Met),
        ([answered(200, false), HttpReply::Unasked], "body: hello", Outcome::Unknown),
        ([answered(503, false), HttpReply::Unasked], "body: hello", Outcome::Pending),
    ] {
        let exchanges = replies.map(|reply| HttpExchange { node: "a".into(), address: "b".into(), reply });
        let mut story = Story::new();
        story.assert("http: web", Outcome::Unknown);
        story.add(Record::Http { request: request("web").into(), result: HttpResult::Asked(exchanges.into()).into() });
        story.assert(&format!("http: {{service: web, {keys}}}"), outcome);
    }
}
