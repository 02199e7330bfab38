//! What a run keeps of each step, on a real cluster.

use std::process::Command;

use crate::support::{Run, hopcheck, repository, succeed};

crate::tests!(each_step_leaves_its_evidence);

fn each_step_leaves_its_evidence() {
    let scenario = "harness/tests/scenarios/evidence.yaml";
    let run = Run::of(&mut hopcheck(&["run", scenario, "--only=kind=own", "--junit=steps"]), "evidence");
    let read = |name: &str| std::fs::read_to_string(run.folder.join(name)).unwrap();
    let of_cell = |name: &str| format!("{}/{name}", run.cell(0)["folder"].as_str().unwrap());
    assert_eq!(run.verdicts(), ["failed"]);

    let summary = read("summary.md");
    let digest = succeed(Command::new("sha256sum").arg(repository().join("scenarios/fixtures/web.yaml")));
    for told in [
        "applied Deployment default/web",
        "held (at ",
        "server-1 (exit 0): $ seq 100000\n    1\n",
        "[99955 lines are left out]",
        "1 node after hop 1",
        "**Step 7** `exec printf",
        "**Step 8** `expect healthy`: not run",
        &digest[..64],
    ] {
        assert!(summary.contains(told), "{told} is not in\n{summary}");
    }
    let hops = read(&of_cell("steps/6.txt"));
    let versions: Vec<_> = hops.lines().filter(|line| line.contains("containerd://")).collect();
    assert!(["v1.31.4", "v1.32.3", "v1.33.4"].iter().zip(&versions).all(|(version, row)| row.contains(version)));
    assert_eq!(versions.len(), 3, "{hops}");
    assert!(read("junit.xml").contains(r#"<testcase name="6. hops: upgrade"#));

    // Long output is whole in the step's file, and cut everywhere else.
    assert_eq!(
        read(&of_cell("steps/4.txt")).lines().filter(|line| line.trim().parse::<u32>().is_ok()).count(),
        100_000
    );
    assert!(read(&of_cell("steps/7.txt")).contains(&"0".repeat(1_000_000)));
    let reports = ["summary.md", "index.html", "junit.xml", "run.json"].map(read);
    for text in reports.iter().chain([&run.printed]) {
        assert!(!text.contains(&"0".repeat(1000)) && text.contains("7.txt in the cell"));
    }
    assert!(!reports[1].contains("<img") && roxmltree::Document::parse(&reports[2]).is_ok());
    for trace in ["Planted-p", " cTd6", "\"cTd6\""] {
        assert!(!run.holds_anywhere(trace), "{trace}");
    }

    // The history alone gives the same reports.
    std::fs::remove_file(run.folder.join(of_cell("evidence.json"))).unwrap();
    succeed(hopcheck(&["report"]).arg(&run.folder));
    assert_eq!(["summary.md", "index.html", "junit.xml", "run.json"].map(read), reports);
}
