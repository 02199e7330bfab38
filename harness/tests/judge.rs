//! `hopcheck judge` and `-v` on the command line, with the quickstart's stored history and no cluster.

#[allow(dead_code, reason = "the other tests of the command line use the rest")]
mod common;
#[path = "common/recorded.rs"]
mod recorded;

use std::path::Path;

use common::{hopcheck, repository};
use serde_json::{Value, json};

/// A folder that holds the quickstart's run as `run`, and its scenario with this edit as `edited.yaml`.
fn stored_quickstart(from: &str, to: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    recorded::write_run(&folder.path().join("run"), &["quickstart"]);
    let scenario = std::fs::read_to_string(repository().join("scenarios/quickstart.yaml")).unwrap();
    assert!(scenario.contains(from));
    std::fs::write(folder.path().join("edited.yaml"), scenario.replace(from, to)).unwrap();
    folder
}

fn cell_of(run: &Path) -> Value {
    serde_json::from_slice::<Value>(&std::fs::read(run.join("run.json")).unwrap()).unwrap()["cells"][0].take()
}

#[test]
fn the_exit_code_follows_the_new_verdict() {
    for (from, to, code, told) in [
        ("", "", 0, "passed quickstart"),
        ("name: quickstart", "name: renamed", 0, "passed quickstart"),
        ("reached 2 pods", "reached 3 pods", 1, "the stored verdict is passed"),
        ("- jobs: {name: fetch-web, state: complete}", "- process: kubelet", 3, "never recorded"),
        ("target: 1.33.4", "target: 1.34.3", 2, "edited.yaml:19:"),
        ("state: complete", "state: compleet", 2, "did you mean `complete`"),
        ("tags:", "matrix: {cis: [true]}\ntags:", 2, "keep the matrix as it was"),
    ] {
        let (exit, printed) = hopcheck(stored_quickstart(from, to).path(), &["judge", "run", "edited.yaml"]);
        assert!(exit == code && printed.contains(told), "{to} exited {exit}:\n{printed}");
    }
}

#[test]
fn out_takes_a_whole_run_and_the_stored_one_stays_as_it_is() {
    let folder = stored_quickstart("reached 2 pods", "reached 3 pods");
    let [run, out] = ["run", "out"].map(|name| folder.path().join(name));
    let before = std::fs::read(run.join("cells/quickstart/history.jsonl")).unwrap();
    assert_eq!(hopcheck(folder.path(), &["judge", "run", "edited.yaml", "--out", "out"]).0, 1);
    assert_eq!(std::fs::read(run.join("cells/quickstart/history.jsonl")).unwrap(), before);
    assert_eq!(run.read_dir().unwrap().count(), 2);

    let cell = cell_of(&out);
    assert_eq!((&cell["verdict"], &cell["rerun"]), (&json!("failed"), &json!("hopcheck run edited.yaml")));
    for file in ["index.html", "summary.md", "junit.xml"] {
        assert!(std::fs::read_to_string(out.join(file)).unwrap().contains("reached 3 pods"), "{file}");
    }
    assert!(out.join("cells/quickstart/bundle.tar.gz").is_file());
    assert_eq!(hopcheck(folder.path(), &["judge", "out"]).0, 1);
    assert_eq!(hopcheck(folder.path(), &["compare", "run", "out"]).0, 1);
    for inside in ["run", "nope/../run", "run/cells/quickstart", "run/cells/new"] {
        for command in ["judge", "merge"] {
            assert_eq!(hopcheck(folder.path(), &[command, "run", "--out", inside]).0, 2, "{command} --out {inside}");
        }
    }
}

#[test]
fn a_pass_by_edited_checks_says_so() {
    for (from, to, heading) in
        [("", "", "## Validated"), ("reached 2 pods", "reached", "## Passed, by checks that were")]
    {
        let folder = stored_quickstart(from, to);
        assert_eq!(hopcheck(folder.path(), &["judge", "run", "edited.yaml", "--out", "out"]).0, 0);
        let summary = std::fs::read_to_string(folder.path().join("out/summary.md")).unwrap();
        assert!(summary.contains(heading), "{summary}");
    }
}

#[test]
fn a_run_and_its_judged_copy_are_one_attempt() {
    let folder = stored_quickstart("", "");
    assert_eq!(hopcheck(folder.path(), &["judge", "run", "--out", "out"]).0, 0);
    assert_eq!(hopcheck(folder.path(), &["merge", "run", "out", "--out", "both"]).0, 0);
    assert_eq!(cell_of(&folder.path().join("both")), cell_of(&folder.path().join("out")));
}

#[test]
fn a_history_without_a_header_is_not_judged() {
    let folder = stored_quickstart("", "");
    let history = folder.path().join("run/cells/quickstart/history.jsonl");
    let text = std::fs::read_to_string(&history).unwrap();
    std::fs::write(&history, text.split_once('\n').unwrap().1).unwrap();
    let (exit, printed) = hopcheck(folder.path(), &["judge", "run"]);
    assert!(exit == 3 && printed.contains("has no header"), "{printed}");

    std::fs::write(&history, text.replacen("\"format\":2", "\"format\":3", 1)).unwrap();
    let (exit, printed) = hopcheck(folder.path(), &["judge", "run"]);
    assert!(exit == 3 && printed.contains("use a newer one"), "{printed}");

    std::fs::write(&history, text.replacen("\"time_scale\":", "\"time_scale\":-", 1)).unwrap();
    assert_eq!(hopcheck(folder.path(), &["judge", "run"]).0, 3);

    std::fs::remove_file(&history).unwrap();
    assert_eq!(hopcheck(folder.path(), &["judge", "run"]).0, 3);
}

#[test]
fn report_names_a_line_that_it_cannot_read_and_draws_the_rest() {
    let folder = stored_quickstart("", "");
    let lanes = || {
        let printed = hopcheck(folder.path(), &["report", "run"]).1;
        (
            std::fs::read_to_string(folder.path().join("run/index.html")).unwrap().matches("class=\"lane\"").count(),
            printed,
        )
    };
    let (all, _) = lanes();
    let history = folder.path().join("run/cells/quickstart/history.jsonl");
    let text = std::fs::read_to_string(&history).unwrap();
    std::fs::write(&history, text.replacen('\n', "\n{\"at\":1.0,\"added-later\":{}}\n", 1)).unwrap();
    let (drawn, printed) = lanes();
    assert!(
        all > 5 && drawn == all && printed.contains("line 2: this hopcheck knows no record `added-later`"),
        "{printed}"
    );
}

#[test]
fn any_command_takes_verbose_and_a_misspelt_level_is_refused() {
    let folder = stored_quickstart("", "");
    assert_eq!(hopcheck(folder.path(), &["-v", "judge", "run"]).0, 0);
    assert_eq!(hopcheck(folder.path(), &["schema", "-vv"]).0, 0);
    let exit_with = |level: &str| {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_hopcheck"));
        command.arg("schema").env("HOPCHECK_LOG", level).output().unwrap().status.code()
    };
    assert_eq!(["debug", "hopcheck=trace,kube=debug", "degub"].map(exit_with), [Some(0), Some(0), Some(2)]);
}
