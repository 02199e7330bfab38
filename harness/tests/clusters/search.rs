//! Checkpoints and bisect.

use std::process::Command;

use serde_json::json;

use crate::support::{Run, docker, hopcheck, scratch, stdout, succeed};

crate::tests!(cells_start_from_a_checkpoint_and_a_failure_is_confirmed, bisect_names_the_trigger_and_resumes);

fn cells_start_from_a_checkpoint_and_a_failure_is_confirmed() {
    let scenario = "harness/tests/scenarios/checkpoint.yaml";
    let run = Run::of(&mut hopcheck(&["run", scenario, "--jobs=2"]), "checkpoint");
    let name = run.cell(0)["restored_from"].as_str().unwrap();
    let listed = succeed(&mut hopcheck(&["cache"]));
    succeed(&mut hopcheck(&["cache", "prune", "--older-than=1h", name]));
    let survived = succeed(&mut hopcheck(&["cache"])).contains(name);
    succeed(&mut hopcheck(&["cache", "prune", name]));

    run.assert_passed();
    let phases = run.json["cells"].as_array().unwrap().iter().flat_map(|cell| cell["phases"].as_array().unwrap());
    assert_eq!(phases.filter(|phase| phase["name"] == "checkpoint: save").count(), 1);
    let confirmed = run.cell(1);
    assert_eq!((&confirmed["restored_from"], &confirmed["confirms"]["verdict"]), (&json!(null), &json!("failed")));
    assert_eq!(confirmed["flaky"], true);
    assert!(run.printed.contains("run on a fresh cluster, after it ended failed"));
    assert!(
        std::fs::read_to_string(run.folder.join("index.html"))
            .unwrap()
            .contains(&format!("restored from the checkpoint {name}"))
    );
    assert!(listed.contains(&format!("{name}  built by checkpoint/")) && survived);
    assert!(!docker(&["images"]).contains(name) && !docker(&["volume", "ls"]).contains(name));
}

fn bisect_names_the_trigger_and_resumes() {
    let bisect = || hopcheck(&["bisect", "scenarios/regressions/helm-pending-upgrade.yaml"]);
    let run = Run::of(&mut bisect(), "bisect");
    assert_eq!((run.code, run.verdicts()), (Some(0), vec!["reproduced", "passed"]));
    let conclusion = run.printed.lines().find(|line| line.starts_with("needs ")).unwrap();
    assert!(conclusion.ends_with(run.cell(0)["id"].as_str().unwrap().split_once('/').unwrap().1), "{conclusion}");

    // With all known, it starts no cluster.
    let folder = scratch("bisect-resumed");
    succeed(Command::new("cp").arg("-rT").args([&run.folder, &folder]));
    let resumed = bisect().arg("--resume").arg(&folder).output().unwrap();
    assert!(stdout(&resumed).contains(conclusion) && !String::from_utf8_lossy(&resumed.stderr).contains("create"));
    let other = hopcheck(&["bisect", "scenarios/bisect/hook-trigger.yaml", "--resume"]).arg(&folder).output().unwrap();
    assert_eq!(other.status.code(), Some(2));
}
