//! Secrets on a real cluster: checks judge them, and no output holds them.

use std::process::Command;

use crate::support::{Run, hopcheck, scratch, succeed};

crate::tests!(checks_judge_true_values_and_no_output_holds_them);

fn checks_judge_true_values_and_no_output_holds_them() {
    let folder = scratch("secrets");
    let mut command = hopcheck(&["run", "-vv", "harness/tests/scenarios/secrets/secrets.yaml"]);
    command.args(["--set", r#"password=it's\$"QUOTED-0013-zzzz!"#, "--out"]).arg(&folder);
    let output = command.env("API_TOKEN", "CUTTITLE-0011-0123456789-0123456789-zzzz").output().unwrap();
    std::fs::write(folder.join("stderr"), &output.stderr).unwrap();
    let run = Run::read(output, folder);

    let cell = run.cell(0);
    let failed: Vec<_> = cell["failures"].as_array().unwrap().iter().map(|failure| failure["name"].as_str()).collect();
    assert_eq!((run.code, failed), (Some(1), vec![Some("printed-secret"), Some("printed-key")]));
    assert_eq!(cell["id"], "secrets/user=postgres");

    let cell_folder = run.folder.join(cell["folder"].as_str().unwrap());
    succeed(Command::new("tar").args(["--extract", "--file=bundle.tar.gz"]).current_dir(cell_folder));
    // In base64, these are the chart's own Secret, the first value of `s`, and the words PRIVATE KEY in a PEM file.
    let encoded = ["Q0hBUlRNQURF", "YmVmb3Jl", "UklWQVRFIEtFW", "BSSVZBVEUgS0VZ", "UFJJVkFURSBLRV"];
    for trace in ["zzzz", "CUTTITLE", "900400040004", "PRIVATE KEY"].into_iter().chain(encoded) {
        assert!(!run.holds_anywhere(trace), "{trace} is in {}", run.folder.display());
    }
    for kept in ["--listed=[removed] --number=[removed]", "generated: [removed]", "tls.key: [removed]"] {
        assert!(run.holds_anywhere(kept), "{kept}");
    }
}
