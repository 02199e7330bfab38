//! The commands that need no cluster, as a user sees them.

use std::path::Path;
use std::process::Command;

const START: &str = "hopcheck: 1\nname: demo\ncluster: {version: 1.33.4}\n";

/// The exit code, and all that was printed.
fn hopcheck(folder: &Path, arguments: &[&str]) -> (i32, String) {
    let output =
        Command::new(env!("CARGO_BIN_EXE_hopcheck")).args(arguments).current_dir(folder).env_clear().output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

fn on(scenario: impl AsRef<[u8]>, arguments: &[&str]) -> (i32, String) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("demo.yaml"), scenario).unwrap();
    std::fs::write(folder.path().join("broken.yaml"), "apiVersion: v1\nkind: Pod\nspec:\n  a: 1\n  a: 2\n").unwrap();
    hopcheck(folder.path(), &[arguments, &["demo.yaml"]].concat())
}

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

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
fn files_from_other_editors_read_the_same() {
    let windows = format!("\u{feff}{}", MATRIX.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [windows.into_bytes(), utf16] {
        assert_eq!(on(saved, &["list"]), on(MATRIX, &["list"]));
    }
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
