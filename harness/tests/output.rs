//! What a command writes costs the user nothing: no file of theirs, no log, and no output that is lost unnoticed.

mod common;

use std::fs::File;
use std::process::{Command, Stdio};

use common::{START, hopcheck, on, repository};

#[test]
fn a_full_disk_on_standard_output_is_an_error_and_a_closed_pipe_is_not() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("audit.log");
    std::fs::write(&log, "avc: denied { read } for scontext=u:r:a_t:s0 tcontext=u:r:b_t:s0 tclass=file").unwrap();
    let log = log.to_str().unwrap();
    for arguments in [
        &["list", "scenarios/quickstart.yaml"][..],
        &["schema"],
        &["avc", log],
        &["avc", "--json", log],
        &["compare", "reports/sample", "reports/sample"],
    ] {
        let run = |stdout: Stdio| {
            let mut command = Command::new(env!("CARGO_BIN_EXE_hopcheck"));
            let output = command.args(arguments).current_dir(repository()).env_clear().stdout(stdout).output().unwrap();
            (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
        };
        let (code, told) = run(File::create("/dev/full").unwrap().into());
        assert!(code == 3 && told.contains("cannot write to standard output: No space"), "{arguments:?}: {told}");
        let (_, closed) = std::io::pipe().unwrap();
        assert_eq!(run(closed.into()), (0, String::new()), "{arguments:?}");
    }
}

#[test]
fn out_overwrites_no_file_of_the_users() {
    let sample = repository().join("reports/sample");
    for name in ["index.html", "summary.md", "junit.xml"] {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(name), "mine").unwrap();
        std::fs::write(folder.path().join("demo.yaml"), format!("{START}steps: [exec: a]")).unwrap();
        for arguments in [["merge", sample.to_str().unwrap()], ["run", "demo.yaml"]] {
            let (code, printed) = hopcheck(folder.path(), &[&arguments[..], &["--out", "."]].concat());
            assert!(code == 2 && printed.contains(&format!("{name} would be overwritten")), "{printed}");
        }
        assert_eq!(std::fs::read_to_string(folder.path().join(name)).unwrap(), "mine");
        std::fs::remove_file(folder.path().join(name)).unwrap();
        assert_eq!(hopcheck(folder.path(), &["merge", sample.to_str().unwrap(), "--out", "."]).0, 0);
    }
}

#[test]
fn a_damaged_history_does_not_replace_good_logs() {
    let folder = tempfile::tempdir().unwrap();
    let archive = File::open(repository().join("harness/tests/released/killed.tar.zst")).unwrap();
    tar::Archive::new(zstd::Decoder::new(archive).unwrap()).unpack(folder.path()).unwrap();
    let history = folder.path().join("cells/killed/history.jsonl");
    let whole = std::fs::read_to_string(&history).unwrap();
    let log_after_report = |text: &str| {
        std::fs::write(&history, text).unwrap();
        let (code, printed) = hopcheck(folder.path(), &["report", "."]);
        assert_eq!(code, 0, "{printed}");
        (std::fs::read_to_string(history.with_file_name("logs/server-1/witness.log")).unwrap(), printed)
    };
    let (good, _) = log_after_report(&whole);
    assert_eq!(log_after_report(&whole.replace('\n', "\r\n")).0, good);
    // The line is no longer JSON, and a later one would make the log anew.
    let line = whole.lines().find(|line| line.contains("before the kill") && line.contains("\"lines\"")).unwrap();
    let (log, printed) =
        log_after_report(&whole.replace(line, &format!("{}\n{}", &line[9..], line.replace("before", "after"))));
    assert!(log == good && printed.contains("cannot be read"), "{printed}");
}

#[test]
fn a_users_text_is_no_command_to_a_ci_runner() {
    let (_, printed) = on(format!("{START}steps: [{{exec: a, within: \"1\\n::error::a ##[error]b\"}}]"), &["check"]);
    assert!(printed.contains("##\\[error]") && !printed.contains("##["), "{printed}");
    let paste = "avc: denied { read } for name=\"##[error]\" scontext=u:r:a_t:s0 tcontext=u:r:b_t:s0 tclass=file";
    let (_, json) = on(paste, &["avc", "--json"]);
    assert!(!json.contains("##["), "{json}");
    assert_eq!(serde_json::from_str::<serde_json::Value>(&json).unwrap()["name"], "##[error]");
}
