//! The commands that need no cluster, as a user sees them.

mod common;

use std::path::Path;
use std::process::Command;

use common::{START, hopcheck, on, repository};

#[test]
fn an_error_shows_its_line_and_a_fix() {
    let (code, printed) = on(format!("{START}steps:\n  - expect:\n      - pods: {{selectr: 'app=web'}}\n"), &["check"]);
    assert_eq!(code, 2);
    insta::assert_snapshot!(printed);
}

#[test]
fn bad_scenarios_are_refused_at_their_place() {
    let mut all = String::new();
    for steps in [
        "- {apply: absent.yaml}",
        "- {apply: broken.yaml}",
        "- {apply: {kind: Pod}}",
        "- {exec: a, upgrade: 1.34.3}",
        "- {name: alone}",
        "- {exec: a, within: 30}",
        "- {exec: a, for: 1s}",
        "- {exec: {run: a, nodes: agent-1}}",
        "- {exec: a, when: {cis: true}}",
        "- {exec: $(vars.missing)}",
        "- {exec: $(env.UNSET)}",
        "- {upgrade: 1.34.x}",
        "- {upgrade: v1.34.1+k3s1}",
        "- {upgrade: {to: 1.34.3, method: suc}}",
        "- {upgrade: {args: {kubelet: [--feature-gates=A=true,B=true]}}}",
        "- {upgrade: {args: {kublet: [--v=4]}}}",
        "- {rollback: never-taken}",
        "- {expect: []}",
        "- {expect: [pod: {}]}",
        "- {expect: [{pods: {}, state: ready}]}",
        "- {expect: [pods: {state: redy}]}",
        "- {expect: [pods: {count: -1}]}",
        "- {expect: [pods: {selector: 'app: web'}]}",
        "- {expect: [logs: {unit: kubelet}]}",
        "- {expect: [logs: {unit: kubelet, absent: {regex: '('}}]}",
        "- {expect: [events: {since: later}]}",
        "- {expect: [object: {name: x}]}",
        "- {helm: {release: app, chart: app, repo: 'https://example.test'}}",
        "- {exec: a, name: x}\nbug: {at: x, signature: [events: {absent: true}]}",
        "- {exec: 'unclosed}",
        "- {expect: [avc: {absent: true}]}",
        "- {expect: [api: {}]}",
        "- {expect: [pods: {since: x}], name: x}",
        "- {interrupt: kill}",
        "- {exec: a, faults: [upgrade: 1.34.3]}",
        "- {use: demo.yaml}",
    ] {
        let (code, printed) = on(format!("{START}steps:\n{steps}\n"), &["check"]);
        assert_eq!(code, 2, "{steps}: {printed}");
        let words: Vec<_> = printed
            .lines()
            .map(str::trim)
            .filter(|line| line.starts_with("error:") || line.starts_with("help:"))
            .collect();
        all += &format!("{steps}\n    {}\n", words.join("\n    "));
    }
    insta::assert_snapshot!(all);
}

const MATRIX: &str = "
hopcheck: 1
name: demo
tags: [nightly]
vars: {agents: null}
matrix:
  hop: [{id: old, from: 1.30}, {from: 1.32.3}]
  cis: [true, false]
exclude: [{hop.from: 1.30, cis: false}]
include: [{hop: {from: 1.20.3}, cis: false}]
cluster: {version: $(matrix.hop.from), cis: $(matrix.cis), agents: $(vars.agents)}
steps: [exec: 'echo $(hostname) $(matrix.hop.from)']
";

#[test]
fn list_expands_and_selects_cells() {
    let list = |flags: &[&str]| on(MATRIX, &[&["list"], flags].concat());
    let all = "demo/hop=old,cis=true\ndemo/hop=1.32.3,cis=true\ndemo/hop=1.32.3,cis=false\ndemo/hop=1.20.3,cis=false\n";
    assert_eq!(list(&[]), (0, all.into()));
    assert_eq!(list(&["--tag", "nightly", "--set", "agents=2"]), (0, all.into()));
    assert_eq!(list(&["--only", "hop.from=1.30"]), (0, "demo/hop=old,cis=true\n".into()));
    assert_eq!(
        list(&["--only", "hop=old", "--only", "hop=1.20.3", "--only", "cis=false"]),
        (0, "demo/hop=1.20.3,cis=false\n".into())
    );
    assert_eq!(list(&["--set", "hop=old"]), (0, "demo/hop=old,cis=true\n".into()));
    assert_eq!(list(&["--tag", "other"]).0, 4);
    assert_eq!(list(&["--only", "hop=old", "--only", "cis=false"]).0, 4);
    for (flags, error) in [
        (["--only", "hop.from=1.3"], "unknown value of hop.from `1.3`"),
        (["--only", "ciss=true"], "did you mean `cis`?"),
        (["--set", "agent=1"], "did you mean `agents`?"),
        (["--set", "agents=many"], "demo.yaml:11:68: found `many`"),
    ] {
        let (code, printed) = list(&flags);
        assert!(code == 2 && printed.contains(error), "{printed}");
    }
}

#[test]
fn ranges_and_hops_are_written_out() {
    let list = |axis: &str| on(format!("{START}matrix: {{v: {axis}}}\nsteps: [exec: a]"), &["list"]);
    let ids = |values: &[&str]| (0, values.iter().map(|value| format!("demo/v={value}\n")).collect());
    assert_eq!(list("[1.29..1.31, stable]"), ids(&["1.29", "1.30", "1.31", "stable"]));
    assert_eq!(list("v1.33.9+k3s1..v1.33.10+k3s1"), ids(&["v1.33.9+k3s1", "v1.33.10+k3s1"]));
    assert_eq!(list("{hops: v1.29..v1.31}"), ids(&["v1.29_v1.30", "v1.30_v1.31"]));
    assert_eq!(list("../a..b"), ids(&["../a..b"]));
    for backwards_or_mixed in ["1.31..1.29", "1.30.1..1.31.2", "{hops: [1.30]}"] {
        assert_eq!(list(backwards_or_mixed).0, 2);
    }
}

#[test]
fn shared_steps_keep_their_own_paths_and_lines() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    std::fs::create_dir(folder.path().join("common")).unwrap();
    write("common/map.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}");
    write("common/hop.yaml", "- apply: map.yaml\n- name: hop\n  upgrade: $(vars.to)\n");
    let steps = "steps:\n- {use: common/hop.yaml, with: {to: 1.34.3}}\n- expect: [events: {since: hop}]";
    write("demo.yaml", &format!("{START}{steps}"));
    assert_eq!(hopcheck(folder.path(), &["check", "."]), (0, "1 cell valid\n".into()));
    for (shared, complaint) in [
        ("- exec: a\n- exek: b\n", "common/hop.yaml:2:3: unknown key `exek`"),
        ("- use: hop.yaml\n", "common/hop.yaml:1:8: this file uses itself"),
        ("- [\n", "common/hop.yaml:"),
    ] {
        write("common/hop.yaml", shared);
        let (code, printed) = hopcheck(folder.path(), &["check", "demo.yaml"]);
        assert!(code == 2 && printed.contains(complaint), "{printed}");
    }
}

#[test]
fn shards_come_from_flags_gitlab_and_kubernetes() {
    let list = |variables: &[(&str, &str)]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hopcheck"));
        let output = command
            .args(["list", "scenarios/nightly.yaml"])
            .current_dir(repository())
            .env_clear()
            .envs(variables.to_vec())
            .output()
            .unwrap();
        (
            output.status.code().unwrap(),
            String::from_utf8(output.stdout).unwrap().lines().map(str::to_owned).collect::<Vec<_>>(),
        )
    };
    let shards = ["1/3", "2/3", "3/3"].map(|shard| list(&[("HOPCHECK_SHARD", shard)]).1);
    let (mut together, mut all) = (shards.concat(), list(&[]).1);
    together.sort();
    all.sort();
    assert!(together == all && shards.iter().all(|shard| shard.len() == all.len() / 3));
    assert_eq!(list(&[("CI_NODE_INDEX", "2"), ("CI_NODE_TOTAL", "3")]).1, shards[1]);
    assert_eq!(list(&[("JOB_COMPLETION_INDEX", "1"), ("HOPCHECK_SHARDS", "3")]).1, shards[1]);
    assert_eq!(list(&[("HOPCHECK_SHARD", "999/999")]), (0, vec![]));
    for wrong in [("JOB_COMPLETION_INDEX", "1"), ("HOPCHECK_SHARD", "0/3"), ("CI_NODE_INDEX", "2")] {
        assert_eq!(list(&[wrong]).0, 2);
    }
}

#[test]
fn avc_turns_a_paste_into_a_signature_that_check_accepts() {
    let paste = "It fails:\r\n> avc: denied { unlink } for comm=\"mv\" name=6120272428656E762E5829 scontext=u:r:container_t:s0:c1,c2 tcontext=u:r:container_file_t:s0:c3,c4 tclass=file\r\n";
    let (code, printed) = on(paste, &["avc"]);
    assert!(code == 0 && printed.starts_with("1 denial\n") && printed.contains("c1,c2 against c3,c4"), "{printed}");
    let utf16: Vec<u8> = format!("\u{feff}{paste}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(on(utf16, &["avc"]), (0, printed));
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(&on(paste, &["avc", "--json"]).1).unwrap()["name"],
        "a '$(env.X)"
    );
    let signature = on(paste, &["avc", "--signature"]).1.replace('\n', "\n  ");
    let start = START.replace("1.33.4", "1.33.4, selinux: Enforcing");
    assert_eq!(
        on(format!("{start}steps: [{{name: x, exec: a}}]\nbug:\n  at: x\n  {signature}"), &["check"]),
        (0, "1 cell valid\n".into())
    );
}

#[test]
fn real_vagrant_accepts_the_vagrantfile() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::copy(repository().join("vagrant/Vagrantfile"), folder.path().join("Vagrantfile")).unwrap();
    let validate = |address: &str| {
        let machine = serde_json::json!({"name": "server-1", "address": address, "mac": "02:68:63:00:01:0b", "cpus": 2, "mebibytes": 4096});
        let cluster = serde_json::json!({
            "cluster": "abc123", "box": "a/b", "boot_seconds": 300, "management_subnet": [10, 215, 1],
            "is_isolated": true, "is_emulated": true, "machines": [machine],
        });
        std::fs::write(folder.path().join("cluster.json"), cluster.to_string().replace("\"address\":\"\",", ""))
            .unwrap();
        let mut vagrant = Command::new("vagrant");
        vagrant.args(["validate", "--ignore-provider"]).current_dir(&folder).env("VAGRANT_CHECKPOINT_DISABLE", "1");
        vagrant.env("VAGRANT_HOME", folder.path().join("home")).status().unwrap().success()
    };
    assert!(validate("10.214.1.11"));
    assert!(!validate(""));
}

#[test]
fn a_broken_scenario_in_a_folder_is_not_passed_over() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("good.yaml"), MATRIX).unwrap();
    std::fs::write(folder.path().join("manifest.yaml"), "{{ a template }}: [").unwrap();
    assert_eq!(hopcheck(folder.path(), &["check", "."]), (0, "4 cells valid\n".into()));
    std::fs::write(folder.path().join("bad.yaml"), "hopcheck: 1\nsteps: [").unwrap();
    assert_eq!(hopcheck(folder.path(), &["check", "."]).0, 2);
}

#[test]
fn new_writes_a_valid_scenario_and_overwrites_nothing() {
    for distro in ["kubernetes", "k3s", "rke2"] {
        let folder = tempfile::tempdir().unwrap();
        assert_eq!(hopcheck(folder.path(), &["new", "--distro", distro]).0, 0);
        assert_eq!(hopcheck(folder.path(), &["list", "."]), (0, "upgrade\n".into()));
        assert_eq!(hopcheck(folder.path(), &["check", "."]), (0, "1 cell valid\n".into()));
        assert_eq!(hopcheck(folder.path(), &["new"]).0, 2);
    }
}

#[test]
fn a_run_without_docker_is_an_error() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_hopcheck"));
    let folder = tempfile::tempdir().unwrap();
    let socket = format!("unix://{}/absent.sock", folder.path().display());
    let output = command
        .args(["run", "scenarios/quickstart.yaml"])
        .current_dir(repository())
        .env("DOCKER_HOST", socket)
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(3));
    assert!(String::from_utf8_lossy(&output.stderr).contains("no Docker engine answers"));
}

#[test]
fn a_local_step_is_valid_and_is_refused_before_anything_starts_unless_allowed() {
    for steps in ["[local: 'true']", "[{exec: a, faults: [local: 'true']}]"] {
        let scenario = format!("{START}steps: {steps}");
        assert_eq!(on(&scenario, &["check"]).0, 0);
        for command in ["run", "up"] {
            let (code, printed) = on(&scenario, &[command]);
            assert!(code == 2 && printed.contains("demo.yaml:4:") && printed.contains("--allow-local"), "{printed}");
        }
    }
}

fn scenarios_under(folder: &Path) -> Vec<String> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let texts = paths.flat_map(|path| {
        if path.is_dir() { scenarios_under(&path) } else { vec![std::fs::read_to_string(path).unwrap()] }
    });
    texts.filter(|text| text.starts_with("hopcheck: 1")).collect()
}

#[test]
fn every_shipped_scenario_passes_check_and_the_schema() {
    let (code, printed) = hopcheck(repository(), &["check", "scenarios"]);
    assert_eq!(code, 0, "{printed}");
    let schema =
        jsonschema::validator_for(&serde_json::from_str(&hopcheck(repository(), &["schema"]).1).unwrap()).unwrap();
    let flaws = |text: &str| {
        schema.iter_errors(&serde_saphyr::from_str(text).unwrap()).map(|flaw| flaw.to_string()).collect::<Vec<_>>()
    };
    let scenarios = scenarios_under(&repository().join("scenarios"));
    assert!(scenarios.len() > 20);
    for scenario in scenarios {
        assert_eq!(flaws(&scenario), [""; 0], "{scenario}");
    }
    for steps in ["[expect: [pods: {selectr: x}]]", "[expect: [pods: {state: redy}]]", "[upgrade: {too: 1.34.3}]"] {
        assert_ne!(flaws(&format!("{START}steps: {steps}")), [""; 0], "{steps}");
    }
}
