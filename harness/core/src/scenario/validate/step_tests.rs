//! The keys of steps that set a cluster up: what is taken and what is refused.

use super::tests::{assert_refused, load_in};
use crate::base::Role;
use crate::history::Redactor;
use crate::scenario::Cell;
use crate::scenario::step::Action;

fn load(keys: &str, steps: &str) -> Result<Cell, String> {
    load_in("".as_ref(), &format!("version: 1.33.4, {keys}"), steps)
}

#[test]
fn put_needs_a_place_and_one_source() {
    for (keys, words) in [
        ("path: etc/a, content: b", "is absolute"),
        ("path: /etc/, content: b", "does not end in a name"),
        ("path: [], content: b", "nowhere to put"),
        ("path: /a", "what it puts there"),
        ("path: /a, content: b, file: Cargo.toml", "what it puts there"),
        ("path: /a, file: absent", "absent does not exist"),
        ("path: /a, content: b, mode: 0688", "not a mode"),
        ("path: /a, content: b, mode: u+x", "not a mode"),
        ("path: /a, content: b, nodes: agent-1", "agent-1"),
    ] {
        assert_refused(load("", &format!("put: {{{keys}}}")), words);
    }
    let folder = tempfile::tempdir().unwrap();
    let refusal = load_in(folder.path(), "version: 1.33.4", "put: {path: /a, file: .}").err().unwrap();
    assert!(refusal.contains("holds no files"), "{refusal}");
}

#[test]
fn a_mode_is_octal_however_it_is_typed_and_stays_so_when_stored() {
    for typed in ["0640", "640", "'0640'"] {
        let cell = load("", &format!("put: {{path: /a, content: '', mode: {typed}}}")).unwrap();
        let stored = Cell::from_stored(&cell.stored(&[], &Redactor::default()).unwrap()).unwrap();
        for cell in [cell, stored] {
            let Some(Action::Put(put)) = cell.actions().next() else { panic!("the step is a `put`") };
            assert_eq!(put.mode.unwrap().0, 0o640);
        }
    }
}

#[test]
fn the_secrets_that_put_writes_are_removed() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("settings"), "DB_PASSWORD=SECRET-1\n").unwrap();
    let steps = "put: {path: /etc/app, file: settings}, put: {path: /etc/token, content: SECRET-2}";
    let redactor = Redactor::default();
    load_in(folder.path(), "version: 1.33.4", steps).unwrap().teach_secrets(&redactor);
    assert!(redactor.knows_secret_in("SECRET-1") && redactor.knows_secret_in("SECRET-2"));
}

#[test]
fn the_images_of_a_node_and_of_a_hop_are_names_or_archives_that_exist() {
    assert_eq!(load("nodes: {servers: {images: 'a/b:1'}}", "upgrade: {images: ['a/b:2']}").err(), None);
    assert_refused(load("nodes: {servers: {images: absent.tar}}", "exec: a"), "absent.tar does not exist");
    assert_refused(load("", "upgrade: {to: 1.34.3, images: [absent.tar.zst]}"), "absent.tar.zst does not exist");
    assert_refused(load("", "upgrade: {to: 1.34.3, images: ./images}"), "neither the name of an image");
}

#[test]
fn keys_of_helm_delete_and_patch_that_contradict_each_other_are_refused() {
    let object = "{apiVersion: v1, kind: Pod, metadata: {name: a}}";
    for (step, words) in [
        ("helm: {release: a, uninstall: true, rollback: 0}", "install, roll back or uninstall"),
        ("helm: {release: a, uninstall: false}", "install, roll back or uninstall"),
        ("helm: {release: a, uninstall: true, values: {a: b}}", "has no use for"),
        ("delete: {name: a}", "what it deletes"),
        ("delete: absent.yaml", "absent.yaml does not exist"),
        (&format!("delete: {{kind: Pod, manifests: {object}}}"), "what it deletes"),
        (&format!("delete: {{namespace: b, manifests: {object}}}"), "already say which"),
        ("delete: [{apiVersion: v1, kind: Pod, metadata: {generateName: a}}]", "no name"),
        ("delete: {kind: Pod, name: a, cascade: orphans}", "orphans"),
        ("patch: {kind: Pod, name: a, subresource: ../b, merge: {}}", "not the name of a subresource"),
    ] {
        assert_refused(load("", step), words);
    }
}

#[test]
fn taints_add_up_and_must_leave_a_node_for_pods() {
    let nodes = "all: {taints: 'a.test/b:PreferNoSchedule'}, agents: {taints: 'c=1:NoExecute'}, agent-2: {taints: 'c=2:NoExecute'}";
    let cluster = load(&format!("agents: 2, nodes: {{{nodes}}}"), "drain: agents").unwrap().scenario.cluster;
    let taints: Vec<_> = cluster.taints_of("agent-2", Role::Agent).iter().map(ToString::to_string).collect();
    assert_eq!(taints, ["a.test/b:PreferNoSchedule", "c=2:NoExecute"]);
    for (taint, words) in [
        ("a=b", "has no effect"),
        ("a=b:noschedule", "has no effect"),
        ("a=b,c=d:NoSchedule", "cannot be the key and value"),
        ("A.test/b:NoSchedule", "cannot be the key and value"),
        (":NoSchedule", "cannot be the key and value"),
        ("a=b:NoSchedule", "every worker is tainted"),
    ] {
        assert_refused(load(&format!("nodes: {{servers: {{taints: '{taint}'}}}}"), "exec: a"), words);
    }
    assert_refused(load("", "drain: []"), "names no node");
    assert_refused(load("", "uncordon: agent-1"), "agent-1");
}

#[test]
fn a_kustomize_folder_serves_only_where_it_is_built() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("kustomization.yaml"), "configMapGenerator: [{name: a}]").unwrap();
    let load = |steps| load_in(folder.path(), "distro: k3s, version: v1.33", steps).err();
    assert_eq!(load("apply: ., delete: ."), None);
    assert!(load("apply: ., controller: {manifests: .}").unwrap().contains("only `apply` and `delete` run kustomize"));
}

#[test]
fn addons_are_for_the_distro_that_has_none_of_its_own() {
    assert_eq!(load("addons: storage", "exec: a").err(), None);
    assert_refused(load("addons: [ingress]", "exec: a"), "ingress");
    assert_refused(
        load_in("".as_ref(), "distro: k3s, version: v1.33, addons: storage", "exec: a"),
        "only the kubernetes distro",
    );
}
