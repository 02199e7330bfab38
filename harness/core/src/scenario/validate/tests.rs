//! Layouts, builds and pasted settings: what is taken, what is refused, and what is warned of.

use serde_json::json;

use crate::base::Role;
use crate::base::version::Wanted;
use crate::scenario::{Cell, ScenarioFile, warnings};
use crate::yaml::Source;

pub(super) fn load_in(folder: &std::path::Path, cluster: &str, steps: &str) -> Result<Cell, String> {
    let text = format!("{{hopcheck: 1, name: x, cluster: {{{cluster}}}, steps: [{steps}]}}");
    let file = ScenarioFile::parse(Source::new(folder.join("x.yaml"), &text));
    file.and_then(|file| file.cells(&Default::default())).map(|mut cells| cells.remove(0)).map_err(|invalid| invalid.0)
}

fn k3s(keys: &str, steps: &str) -> Result<Cell, String> {
    load_in("".as_ref(), &format!("distro: k3s, version: v1.33.4+k3s1, {keys}"), steps)
}

#[track_caller]
pub(super) fn assert_refused(loaded: Result<Cell, String>, words: &str) {
    let refusal = loaded.err().unwrap_or_else(|| panic!("it was taken, and should say: {words}"));
    assert!(refusal.starts_with("x.yaml:1:") && refusal.contains("help:"), "{refusal}");
    assert!(refusal.lines().next().unwrap().contains(words), "{refusal}");
}

#[test]
fn a_key_that_hopcheck_must_own_is_refused_with_its_reason() {
    for (keys, words) in [
        ("config: {server: 'https://lb.example.test:6443'}", "join another cluster"),
        ("agents: 1, nodes: {agents: {config: {server: 'https://lb.example.test:6443'}}}", "join another cluster"),
        ("agents: 1, config: {server: 'https://server-1:6443'}", "join another cluster"),
        ("agents: 1, config: {node-name: first}", "one name"),
        ("agents: 1, nodes: {agents: {config: {s: 'https://lb.example.test'}}}", "join another cluster"),
        ("agents: 1, nodes: {agents: {config: {server: 'https://server-1:1@a.test'}}}", "join another cluster"),
        ("agents: 1, nodes: {agent-1: {config: {server: 'https://agent-1:6443'}}}", "no server to join"),
        ("agents: 1, config: {server: ''}", "no server to join"),
        ("datastore: 'postgres://db.example.test/k3s', config: {token: theirs}", "owns that datastore"),
        ("datastore: sqlite, config: {cluster-init: true}", "contradicts `datastore`"),
        ("servers: 2, nodes: {server-2: {roles: etcd, config: {disable-etcd: true}}}", "this server's `roles`"),
        ("config: {node-name: first}", "hide the node"),
        ("config: {node-ip: $NODEIP}", "an address that they do not have"),
        ("agents: 1, config: {node-ip: 192.0.2.1}", "an address that they do not have"),
        ("config: {with-node-id: true}", "names that hopcheck cannot know"),
        ("servers: 3, config: {cluster-init: false}", "must be on"),
        ("config: {cluster-reset: true}", "reset the cluster"),
        ("config: {https-listen-port: 7443}", "move the API"),
        ("config: {disable-apiserver: true}", "waiting for this server's API"),
        ("config: {disable-etcd: true}", "without a datastore"),
        ("config: {datastore-endpoint: 'postgres://db.example.test/k3s', token: theirs}", "owns that datastore"),
    ] {
        assert_refused(k3s(keys, "exec: a"), words);
    }
    assert_refused(k3s("", "upgrade: {config: {server: 'https://lb.example.test'}}"), "join another cluster");
    assert_refused(
        k3s("", "join: {role: agent, config: {server+: 'https://lb.example.test'}}"),
        "join another cluster",
    );
}

#[test]
fn those_keys_are_taken_where_they_do_no_harm() {
    for keys in [
        "servers: 2, agents: 1, nodes: {agent-1: {config: {server: 'https://server-2:6443'}}}",
        "config: {node-name: server-1, cluster-init: false, with-node-id: false, https-listen-port: 6443}",
        "agents: 1, config: {server: null, token: mine}",
    ] {
        assert_eq!(k3s(keys, "exec: a").err(), None);
    }
}

#[test]
fn a_key_or_a_version_that_is_not_known_gets_a_warning() {
    let told = |keys: &str, steps: &str| warnings([&k3s(keys, steps).unwrap()]).join("\n");
    assert!(told("config: {secrets-encrypton: true}", "exec: a").contains("did you mean `secrets-encryption`?"));
    assert!(told("config: {cluster-secret: a}", "exec: a").contains("k3s 1.33 knows no key `cluster-secret`"));
    assert!(told("config: {kubelet-arg: [{max-pods: 50}]}", "exec: a").contains("takes no map"));
    assert!(told("", "upgrade: v1.37").contains("knows k3s up to 1.36"));
    assert_eq!(told("config: {secrets-encryption: true, kubelet-arg+: [v=2]}", "upgrade: v1.36"), "");
}

#[test]
fn config_and_registries_may_be_files_as_people_save_them() {
    let folder = tempfile::tempdir().unwrap();
    let load = |config: &[u8]| {
        std::fs::write(folder.path().join("config.yaml"), config).unwrap();
        load_in(folder.path(), "distro: k3s, version: v1.33, config: config.yaml, registries: r.yaml", "exec: a")
    };
    let registries =
        "mirrors:\n  '*':\n  a.test: {endpoint: [b], rewrite: {'^a': b}}\nconfigs: {b: {tls: {ca_file: /ca}}}";
    std::fs::write(folder.path().join("r.yaml"), registries).unwrap();
    let cell = load(b"\xef\xbb\xbf---\r\nwrite-kubeconfig-mode: 0644\r\n---\r\n").unwrap();
    assert_eq!(cell.resolved()["cluster"]["config"], json!({"write-kubeconfig-mode": "0644"}));
    assert_eq!(
        json!(cell.scenario.cluster.registries.mirrors),
        json!({"*": null, "a.test": {"endpoint": ["b"], "rewrite": {"^a": "b"}}})
    );
    assert!(load(b"# nothing yet\n").unwrap().scenario.cluster.config.is_empty());
    assert!(load(b"- a\n").err().unwrap().contains("config.yaml is not one map of keys"));
    assert!(load(b"a: [\n").err().unwrap().contains("config.yaml:"));
    let refusal = load(b"debug: true\nserver: https://lb.example.test\n").err().unwrap();
    assert!(refusal.contains("config.yaml:2:1: `server` would make these nodes join another cluster"), "{refusal}");
    for (registries, words) in [
        ("mirrors:\n  a.test:\n  endpoint: [b]\n", "r.yaml:3:13: found a list"),
        ("mirrors:\n  *:\n", "r.yaml:2:3: YAML takes a bare `*`"),
        ("mirrors:\n  configs:\n", "r.yaml:2:3: `configs` is among the mirrors"),
    ] {
        std::fs::write(folder.path().join("r.yaml"), registries).unwrap();
        let refusal = load(b"").err().unwrap();
        assert!(refusal.contains(words), "{refusal}");
    }
}

#[test]
fn the_password_inside_a_registrys_auth_is_a_secret_too() {
    let cell = k3s("registries: {configs: {a.test: {auth: {auth: Y2k6U0VDUkVULTE=}}}}", "exec: a").unwrap();
    let (_, credentials) = cell.scenario.cluster.registries.credentials().next().unwrap();
    assert_eq!(Vec::from_iter(credentials.secrets()), ["Y2k6U0VDUkVULTE=", "SECRET-1"]);
}

#[test]
fn no_error_or_warning_quotes_a_secret() {
    for keys in [
        "config: {etcd-s3: true,\netcd-s3-secret-key: SECRET-1}",
        "config: {debug: true, token: SECRET-1, debug: false}",
        "install-env: {K3S_TOKEN: 'SECRET-1'}",
        "registries: {configs: {a.test: {auth: SECRET-1}}}",
        "registries: {configs: {a.test: {auth: {password: \"é SECRET-1\", user: é}}}}",
        "datastore: 'postgres://h/k?user=u&password=SECRET-1', network: isolated",
        "datastore: 'mysql://u:a/SECRET-1@tcp(h:3306)/k', network: isolated",
    ] {
        let told = k3s(keys, "exec: a").map_or_else(|refusal| refusal, |cell| warnings([&cell]).join("\n"));
        assert!(told.contains("***") && !told.contains("SECRET-1"), "{told}");
    }
}

#[test]
fn roles_narrow_a_server_and_must_add_up_to_a_cluster() {
    let split = "servers: 3, agents: 1, nodes: {servers: {roles: etcd}, server-2: {roles: [controlplane, worker]}}";
    let cluster = k3s(split, "exec: a").unwrap().scenario.cluster;
    let roles: Vec<_> = cluster.node_names().map(|(name, role)| (role, cluster.is_worker(&name, role))).collect();
    assert_eq!(roles, [(Role::Etcd, false), (Role::ControlPlane, true), (Role::Etcd, false), (Role::Agent, true)]);
    for (keys, words) in [
        ("agents: 1, nodes: {servers: {roles: etcd}}", "role `control-plane`"),
        ("agents: 1, nodes: {servers: {roles: control-plane}}", "role `etcd`"),
        ("nodes: {servers: {roles: [etcd, control-plane]}}", "role `worker`"),
        ("nodes: {servers: {roles: worker}}", "a server needs"),
        ("agents: 1, nodes: {agent-1: {roles: etcd}}", "an agent is a worker"),
        ("servers: 2, datastore: postgres, nodes: {server-2: {roles: etcd}}", "their own etcd"),
    ] {
        assert_refused(k3s(keys, "exec: a"), words);
    }
}

#[test]
fn what_a_datastore_or_an_installer_cannot_do_is_refused() {
    for (keys, steps, words) in [
        ("datastore: postgress", "exec: a", "not a datastore"),
        ("datastore: 'postgres:5432'", "exec: a", "not a datastore"),
        ("datastore: 'postgres://'", "exec: a", "no host"),
        ("install-env: {K3S_CLUSTER_RESET: true}", "exec: a", "out of hopcheck's hands"),
        ("", "controller: v1.33.4+k3s1", "not a release of the controller"),
        ("datastore: sqlite, servers: 2", "exec: a", "one server only"),
        ("datastore: mysql", "snapshot: a", "cannot save"),
        ("datastore: 'mysql://db.example.test', network: isolated", "exec: a", "cannot reach"),
        ("install-env: {INSTALL_K3S_EXEC: agent}", "exec: a", "out of hopcheck's hands"),
        ("install-env: {K3S_URL: 'https://lb.example.test'}", "exec: a", "out of hopcheck's hands"),
        ("install-env: {INSTALL_RKE2_METHOD: tar}", "exec: a", "not read by the installer of k3s"),
        ("install-env: {'A;b': c}", "exec: a", "not the name of a variable"),
    ] {
        assert_refused(k3s(keys, steps), words);
    }
    for keys in ["datastore: postgres", "install-env: {A: b}", "nodes: {servers: {roles: etcd}}"] {
        assert_refused(load_in("".as_ref(), &format!("version: 1.33.4, {keys}"), "exec: a"), "only k3s and rke2");
    }
}

#[test]
fn a_version_may_be_a_build() {
    let cell = k3s("", "upgrade: {file: Cargo.toml}, upgrade: {to: [{image: 'a/b:c'}], method: suc}").unwrap();
    let hops: Vec<_> = cell.installed_versions().skip(1).map(|wanted| wanted.value.clone()).collect();
    assert_eq!(hops, [Wanted::File("Cargo.toml".into()), Wanted::Image("a/b:c".into())]);
    assert_refused(k3s("", "upgrade: {file: absent}"), "absent does not exist");
    assert_refused(k3s("", "upgrade: {file: src}"), "src is a folder");
    assert_refused(k3s("", "upgrade: dist/k3s"), "is not a version");
    assert_refused(k3s("", "upgrade: {to: {file: Cargo.toml}, method: suc}"), "cannot install a file");
}
