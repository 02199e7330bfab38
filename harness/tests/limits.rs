//! Each limit on input is met with a refusal, and not with a crash, a hang or a full memory.

use std::path::Path;
use std::process::Command;

const START: &str = "hopcheck: 1\nname: demo\ncluster: {version: 1.33.4}\n";

/// Runs hopcheck on demo.yaml with 500 MB of memory and 60 s of CPU. Past either, it ends by a signal.
fn capped(folder: &Path, command: &str) -> (Option<i32>, String) {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", r#"ulimit -d 488000 && ulimit -t 60 && exec "$@""#, "sh", env!("CARGO_BIN_EXE_hopcheck")]);
    // Each thread's stack counts as memory, so their number must not depend on the host.
    shell.env_clear().env("TOKIO_WORKER_THREADS", "2").env("RAYON_NUM_THREADS", "2");
    let output = shell.args([command, "demo.yaml"]).current_dir(folder).output().unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[track_caller]
fn assert_refused(scenario: &str, other_file: &str, cause: &str) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("demo.yaml"), format!("{START}{scenario}")).unwrap();
    std::fs::write(folder.path().join("other.yaml"), other_file).unwrap();
    let (code, printed) = capped(folder.path(), "check");
    let is_told = printed.contains(cause) && printed.contains("help: ") && printed.len() < 5000;
    assert!(code == Some(2) && is_told, "{cause}: {code:?}: {printed:.400}");
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (1..=count).map(|number| line(number) + "\n").collect()
}

#[test]
fn every_kind_of_file_has_the_same_limits() {
    let wide = format!("[{}]", "a,".repeat(60_000));
    for (text, cause) in [
        (format!("# {}", "x".repeat(17 << 20)), "larger than 16 MiB"),
        (format!("a: {}", "[".repeat(100_000)), "nested more than 100 levels"),
        (format!("a:\n {}b", "- ".repeat(100_000)), "nested more than 100 levels"),
        (format!("{{\"a\": {}{}}}", "[".repeat(100_000), "]".repeat(100_000)), "nested more than 100 levels"),
        (
            format!("a0: &a0 a\n{}", lines(12_000, |n| format!("a{n}: &a{n} [*a{}]", n - 1))),
            "nested more than 100 levels",
        ),
        (
            format!("a0: &a0 a\n{}", lines(40, |n| format!("a{n}: &a{n} [*a{0}, *a{0}]", n - 1))),
            "aliases expand to over",
        ),
        (format!("a: &a {}\nb: [{}]", "x".repeat(1 << 20), "*a,".repeat(5000)), "aliases expand to over"),
        (format!("a: {}{wide}{}", "&a [".repeat(90), "]".repeat(90)), "anchors hold over"),
        (format!("a: \"{}\"", r"\'".repeat(500_000)), "unknown escape character"),
    ] {
        for step in ["use: other.yaml", "apply: other.yaml", "helm: {release: a, chart: ., values: other.yaml}"] {
            assert_refused(&format!("steps: [{step}]"), &text, cause);
        }
    }
    assert_refused("steps: [apply: /dev/zero]", "", "larger than 16 MiB");
}

#[test]
fn what_a_scenario_expands_to_is_limited() {
    let axes = |count| lines(count, |n| format!("  a{n}: [0,1,2,3,4,5,6,7,8,9]"));
    let references = lines(7, |n| format!("  l{n}: [{}]", format!("$(vars.l{}),", n - 1).repeat(30)));
    let deep = lines(7, |n| format!("  l{n}: {}$(vars.l{}){}", "[".repeat(97), n - 1, "]".repeat(97)));
    for (scenario, cause) in [
        (format!("steps: [exec: a]\nmatrix:\n{}", axes(40)), "over 100000 cells"),
        (
            format!("steps: [exec: $(vars.l7)]\nvars:\n  l0: a\n{references}matrix:\n{}", axes(5)),
            "references expand to over",
        ),
        (format!("steps: [exec: $(vars.l7)]\nvars:\n  l0: a\n{deep}"), "nested more than 100 levels"),
        ("steps: [exec: $(vars.a)]\nvars: {a: $(vars.a)}".into(), "leads back to itself"),
        ("steps: [exec: a]\nmatrix: {a: 1.0..1.99999999}".into(), "not the ends of a range"),
        (format!("steps:\n{}", "- use: other.yaml\n".repeat(1001)), "over 1000 times"),
    ] {
        assert_refused(&scenario, "- exec: a", cause);
    }
}

#[test]
fn paths_and_patterns_are_limited() {
    let with_path = |path: &str| format!("steps: [expect: {{object: {{kind: Pod, fields: {{? \"{path}\": 1}}}}}}]");
    for (path, cause) in [
        (format!("a{}{}", "[".repeat(5000), "]".repeat(5000)), "longer than 2000 bytes"),
        (format!("a{}", "[0]".repeat(5000)), "longer than 2000 bytes"),
        (format!("a{}{}", "[?@".repeat(25), "]".repeat(25)), "over 8 deep"),
        (format!("a[?{}@{}]", "(@.a==')'&&".repeat(100), ")".repeat(100)), "over 8 deep"),
        (format!("a{}!{}", "[?@".repeat(8), "]".repeat(8)), "is not a field path"),
    ] {
        assert_refused(&with_path(&path), "", cause);
    }
    for regex in ["(".repeat(5000) + &")".repeat(5000), "((a{1000}){1000}){1000}".into()] {
        assert_refused(&format!("steps: [exec: {{run: a, output: {{regex: '{regex}'}}}}]"), "", "not a valid regex");
    }
}

/// These cells would take some 800 MB if all were kept.
#[test]
fn a_large_matrix_is_listed_in_little_memory() {
    let folder = tempfile::tempdir().unwrap();
    let axes = lines(4, |n| format!("  a{n}: [0,1,2,3,4,5,6,7,8,9]"));
    let steps = "- expect: {pods: {name: a, count: $(matrix.a1)}}\n".repeat(20);
    std::fs::write(folder.path().join("demo.yaml"), format!("{START}matrix:\n{axes}steps:\n{steps}")).unwrap();
    let (code, printed) = capped(folder.path(), "list");
    assert_eq!((code, printed.lines().count()), (Some(0), 10_000), "{printed:.400}");
    assert_eq!(printed.lines().nth(1234), Some("demo/a1=1,a2=2,a3=3,a4=4"));
}
