//! The checks that are refused before any cluster starts, each beside the nearest one that is taken.

use crate::scenario::ScenarioFile;
use crate::testing::cell_with;
use crate::yaml::{Invalid, Source};

#[track_caller]
fn assert_refused(refused: &str, words: &str, taken: &str) {
    let [of_refused, of_taken] = [refused, taken].map(|check| {
        let steps = format!("steps: [{{name: first, exec: a}}, {{name: own, expect: {{{check}}}}}]");
        cell_with(&steps).err().map_or(String::new(), |Invalid(told)| told)
    });
    assert!(of_refused.contains(words), "{refused}: {of_refused}");
    assert_eq!(of_taken, "", "{taken}");
}

#[test]
fn a_step_to_compare_with_needs_something_to_compare() {
    for (check, field) in [("pods: {name: a", "uid"), ("object: {kind: Pod", "spec"), ("file: {path: /a", "mode")] {
        let with = |keys: &str| format!("{check}, {keys}}}");
        let sound = with(&format!("since: first, unchanged: {field}"));
        assert_refused(&with("since: first"), "`since` goes with `unchanged`", &sound);
        assert_refused(&with("before: first"), "`before` goes with `unchanged`", &format!("{check}}}"));
        assert_refused(&with(&format!("since: first, before: first, unchanged: {field}")), "exclude each", &sound);
        let [since_own, before_own] = ["since", "before"].map(|key| with(&format!("{key}: own, unchanged: {field}")));
        assert_refused(&since_own, "this one has not ended", &before_own);
    }
}

#[test]
fn a_file_is_named_by_its_whole_path_and_has_no_traits_if_it_must_be_missing() {
    let missing = "file: {path: /a, exists: false}";
    assert_refused("file: {path: a}", "not a whole path", "file: {path: /a}");
    assert_refused("file: {path: /a, exists: false, unchanged: mode}", "has nothing to check", missing);
    assert_refused("file: {path: /a, exists: false, label: etc_t}", "has nothing to check", missing);
}

#[test]
fn a_check_of_selinux_needs_a_cluster_that_has_it() {
    assert_refused("file: {path: /a, label: etc_t}", "needs SELinux", "file: {path: /a}");
    assert_refused("process: {name: a, domain: spc_t}", "needs SELinux", "process: {name: a}");
}

#[test]
fn a_probe_needs_a_budget_a_timeout_that_can_be_kept_and_a_server_to_ask() {
    assert_refused("api: {}", "has no budget", "api: {max-total-outage: 1s}");
    assert_refused(
        "dns: {min-outage: 1s, timeout: 99ms}",
        "shorter than a tick",
        "dns: {min-outage: 1s, timeout: 100ms}",
    );
    for taken in ["api: {max-outage: 1s, nodes: servers}", "dns: {max-outage: 1s, nodes: agents}"] {
        assert_refused("api: {max-outage: 1s, nodes: agents}", "an agent serves no API", taken);
    }
    let with_path = |path: &str| format!("service: {{name: a, max-outage: 1s, path: {path}}}");
    for path in ["healthz", "/a b"] {
        assert_refused(&with_path(path), "is not a URL's path", &with_path("/healthz"));
    }
}

#[test]
fn a_search_names_one_kind_of_log_and_one_text() {
    for of_pods in ["name: a", "selector: a=b", "namespace: a", "container: a"] {
        let both = format!("logs: {{unit: a, {of_pods}, message: a}}");
        assert_refused(&both, "one kind of log", &format!("logs: {{{of_pods}, message: a}}"));
    }
    assert_refused("logs: {unit: a, absent: true}", "looks for no text", "logs: {unit: a, absent: a}");
    assert_refused("events: {message: a, absent: b}", "both give text", "events: {message: a, absent: true}");
    assert_refused("events: {absent: true, count: 1}", "exclude each other", "events: {count: 1}");
}

#[test]
fn denials_are_either_absent_or_counted() {
    let load = |keys: &str| {
        let cluster = "cluster: {version: 1.33.4, provider: vagrant, selinux: enforcing}";
        let text = format!("{{hopcheck: 1, name: x, {cluster}, steps: [expect: {{avc: {{{keys}}}}}]}}");
        ScenarioFile::parse(Source::new("x.yaml", &text))?.cells(&Default::default()).map(drop)
    };
    assert!(load("absent: true, count: 1").unwrap_err().0.contains("exclude each other"));
    load("count: 1").unwrap();
}

#[test]
fn access_is_asked_about_exactly_one_who_asks() {
    let can = |who: &str| format!("can: {{verb: get, resource: pods, {who}}}");
    for (refused, words, taken) in [
        ("", "exactly one of", "user: a"),
        ("user: a, node: agent-1", "exactly one of", "node: agent-1"),
        ("service-account: a, groups: b", "`groups` go with `user`", "user: a, groups: [b, c]"),
        ("node: agents", "a group of nodes", "node: server-1"),
        ("node: agent-2", "unknown node", "node: agent-1"),
        ("user: 'system:serviceaccount:a:b'", "would lack the groups", "service-account: a/b"),
    ] {
        assert_refused(&can(refused), words, &can(taken));
    }
}

#[test]
fn only_a_file_that_exists_has_content_and_absent_names_text() {
    assert_refused(
        "file: {path: /a, exists: false, content: a}",
        "has nothing to check",
        "file: {path: /a, content: a}",
    );
    assert_refused(
        "file: {path: /a, absent: true}",
        "the text that must not occur",
        "file: {path: /a, absent: 'true'}",
    );
}

#[test]
fn etcd_is_asked_only_where_it_runs() {
    assert_refused("etcd: {nodes: agents}", "an agent runs no etcd", "etcd: {nodes: servers}");
    assert_refused("etcd: {leader: servers}", "a group of nodes", "etcd: {leader: server-1}");
    assert_refused("etcd: {leader: server-2}", "unknown node", "etcd: {leader: false}");
    assert_refused("etcd: {alarms: [none, nospace]}", "beside other alarms", "etcd: {alarms: none}");
    let is_taken = |keys: &str, step: &str| {
        let text =
            format!("{{hopcheck: 1, name: x, cluster: {{version: v1.33, {keys}}}, steps: [{step}, expect: etcd]}}");
        let told = ScenarioFile::parse(Source::new("x.yaml", &text)).unwrap().cells(&Default::default()).err();
        told.inspect(|Invalid(told)| assert!(told.contains("run no etcd"), "{told}")).is_none()
    };
    for keys in ["distro: rke2", "distro: k3s, servers: 3", "distro: k3s, datastore: etcd"] {
        assert!(is_taken(keys, "exec: a"), "{keys}");
    }
    for step in ["join: server", "upgrade: {config: {cluster-init: true}}"] {
        assert!(is_taken("distro: k3s", step), "{step}");
    }
    for keys in ["distro: k3s", "distro: k3s, servers: 2, datastore: postgres"] {
        assert!(!is_taken(keys, "exec: a"), "{keys}");
    }
}

#[test]
fn a_request_goes_to_one_service_or_one_ingress() {
    for (refused, words, taken) in [
        ("path: /", "one Service or one Ingress", "service: a"),
        ("service: a, ingress: a", "one Service or one Ingress", "ingress: a"),
        ("service: 'http://a.test'", "cannot be a name", "service: a, host: a.test"),
        ("ingress: a, via: node-port", "`via` goes with `service`", "service: a, via: node-port"),
        ("service: a, host: a b", "not a host", "service: a, host: 'a:80'"),
        ("service: a, status: 20", "no answer has this status", "service: a, status: {min: 200, max: 399}"),
        ("service: a, port: 0", "no port 0", "service: a, port: 1"),
        ("service: a, timeout: 1ms", "too short", "service: a, timeout: 100ms"),
    ] {
        assert_refused(&format!("http: {{{refused}}}"), words, &format!("http: {{{taken}}}"));
    }
}
