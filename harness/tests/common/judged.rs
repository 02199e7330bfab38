//! Holds `hopcheck judge` to the live verdict of every real cluster that a test ran.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

fn cells(run: &Path) -> Vec<Value> {
    let run: Value = serde_json::from_slice(&std::fs::read(run.join("run.json")).unwrap()).unwrap();
    run["cells"].as_array().unwrap().clone()
}

/// How each step and each of its checks came out.
fn standings(run: &Path, cell: &Value) -> Vec<Value> {
    let stored = std::fs::read(run.join(cell["folder"].as_str().unwrap()).join("evidence.json"));
    let evidence: Value = stored.map_or(Value::Null, |bytes| serde_json::from_slice(&bytes).unwrap());
    let standing = |step: &Value| {
        let is_check = |part: &&Value| ["held", "unmet", "unknown"].contains(&part["kind"].as_str().unwrap());
        let checks: Vec<_> =
            step["parts"].as_array().unwrap().iter().filter(is_check).map(|part| &part["kind"]).collect();
        serde_json::json!([step["number"], step["status"], checks])
    };
    evidence["steps"].as_array().into_iter().flatten().map(standing).collect()
}

pub fn assert_judged_alike(run: &Path) {
    let out = tempfile::tempdir().unwrap();
    let mut judge = Command::new(env!("CARGO_BIN_EXE_hopcheck"));
    let output = judge.arg("judge").arg(run).arg("--out").arg(out.path()).env_clear().output().unwrap();
    assert!(out.path().join("run.json").exists(), "{output:?}");
    let (live, judged) = (cells(run), cells(out.path()));
    assert_eq!(judged.len(), live.len());
    for (live, judged) in live.iter().zip(judged) {
        for key in ["id", "verdict", "flaky", "cause", "failures", "outages", "denials"] {
            assert_eq!(judged[key], live[key], "`judge` gives another {key} for {}", live["id"]);
        }
        if live["finished"] == true && judged["verdict"] != "error" {
            assert_eq!(standings(out.path(), &judged), standings(run, live), "the evidence of {}", live["id"]);
        }
    }
}
