//! `run --on`: steps on a cluster that an earlier run has kept.

use std::process::{Command, Stdio};
use std::time::Duration;

use crate::support::{Run, hopcheck, repository, scratch, succeed};

crate::tests!(steps_run_on_a_kept_cluster);

const SCENARIO: &str = "harness/tests/scenarios/kept.yaml";

/// The cluster is removed also when an assertion fails.
struct Cluster(String);

impl Drop for Cluster {
    fn drop(&mut self) {
        let _ = hopcheck(&["down", &self.0]).status();
    }
}

impl Cluster {
    /// Runs the scenario from this step, after one replacement in its text and with more steps at its end.
    fn command(&self, from: &str, (old, new): (&str, &str), more: &str) -> Command {
        let text = std::fs::read_to_string(repository().join(SCENARIO)).unwrap();
        assert!(text.contains(old));
        let file = scratch("kept-edited").join("kept.yaml");
        std::fs::write(&file, text.replacen(old, new, 1) + more).unwrap();
        let mut command = hopcheck(&["run", "--on", &self.0, "--from", from]);
        command.arg(file);
        command
    }
}

const AS_IT_IS: (&str, &str) = ("", "");

fn refusal(mut command: Command) -> String {
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    String::from_utf8(output.stderr).unwrap()
}

fn steps_run_on_a_kept_cluster() {
    let up = Run::of(&mut hopcheck(&["up", SCENARIO, "--to", "saved"]), "kept-up");
    let cluster = Cluster(up.cell(0)["kept"].as_str().unwrap().into());
    up.assert_passed();
    assert_eq!(up.cell(0)["warnings"], serde_json::json!([]));

    let too_soon = Run::of(&mut cluster.command("versions", ("10s", "1s"), ""), "kept-too-soon");
    assert_eq!(too_soon.verdicts(), ["failed"]);
    assert!(too_soon.printed.contains("seen server-1: ready, v1.32.3"));
    assert!(too_soon.cell(0)["warnings"][1].as_str().unwrap().starts_with("step 3 (hop: upgrade v1.33.4) was skipped"));

    let hop = Run::of(&mut cluster.command("hop", AS_IT_IS, ""), "kept-hop");
    hop.assert_passed();
    let warnings = hop.cell(0)["warnings"].to_string();
    assert!(warnings.contains("from step 3 on the kept cluster") && !warnings.contains("was skipped"), "{warnings}");
    assert!(!hop.holds_anywhere("the-kept-token"));

    let other_cluster = cluster.command("after", ("{version: 1.32.3}", "{version: 1.32.3, agents: 1}"), "");
    assert!(refusal(other_cluster).contains("was made with another `agents`"));

    // The cluster began without a webhook's image, and only the first run saw the snapshot being taken.
    let more = "  - webhook: {name: guard, resources: configmaps}
  - rollback: old
  - expect: {nodes: {state: ready, version: 1.32.3}}
";
    Run::of(&mut cluster.command("4", AS_IT_IS, more), "kept-more").assert_passed();

    let mut waiting = cluster.command("6", AS_IT_IS, "  - exec: touch /tmp/begun && sleep 600\n");
    let mut waiting = waiting.arg("--out").arg(scratch("kept-killed")).stdout(Stdio::null()).spawn().unwrap();
    while !hopcheck(&["shell", &cluster.0, "--", "test", "-e", "/tmp/begun"]).status().unwrap().success() {
        assert_eq!(waiting.try_wait().unwrap(), None);
        std::thread::sleep(Duration::from_millis(200));
    }
    assert!(refusal(cluster.command("after", AS_IT_IS, "")).contains("in use by another run"));
    waiting.kill().unwrap();
    waiting.wait().unwrap();
    assert!(refusal(cluster.command("after", AS_IT_IS, "")).contains("a run on it was killed"));
    assert!(succeed(&mut hopcheck(&["ps"])).contains(&cluster.0));

    drop(cluster);
    up.assert_left_nothing();
}
