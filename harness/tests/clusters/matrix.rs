//! Many cells, and what is left when a run is killed.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::json;

use crate::support::{Run, docker, hopcheck, repository, scratch, succeed};

crate::tests!(
    a_flaky_cell_keeps_its_attempts_and_no_secret,
    a_killed_run_leaves_nothing_and_can_be_reported,
    the_next_cell_boots_early_and_fail_fast_removes_it,
    no_event_of_many_is_lost_or_counted_in_a_later_step,
    selinux_in_containers_is_skipped,
    the_indexed_jobs_pods_partition_the_matrix
);

fn a_flaky_cell_keeps_its_attempts_and_no_secret() {
    // The first attempt fails, and the file is then changed for the second.
    let folder = scratch("flaky");
    let (scenario, manifest, secret) = (folder.join("flaky.yaml"), folder.join("map.yaml"), "planted-77c0ffee");
    std::fs::write(&scenario, include_str!("../scenarios/hostile-text.yaml")).unwrap();
    let write_map = |name: &str| {
        std::fs::write(&manifest, format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}}}")).unwrap()
    };
    write_map("wrong");
    let mut command =
        hopcheck(&["run", scenario.to_str().unwrap(), "--retries=1", "--out", folder.join("run").to_str().unwrap()]);
    let mut child = command.env("PLANTED", secret).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut progress = String::new();
    for line in BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap) {
        eprintln!("{line}");
        if line.starts_with("attempt 1 of") {
            write_map("right");
        }
        progress += &line;
    }
    let run = Run::read(child.wait_with_output().unwrap(), folder.join("run"));
    let cell = run.cell(0);
    assert_eq!((run.code, &cell["verdict"], &cell["flaky"]), (Some(0), &json!("passed"), &json!(true)));
    assert_eq!([0, 1].map(|number| cell["attempts"][number]["verdict"].as_str().unwrap()), ["failed", "passed"]);

    let first = run.folder.join(cell["attempts"][0]["folder"].as_str().unwrap());
    succeed(Command::new("tar").args(["--extract", "--file=bundle.tar.gz"]).current_dir(&first));
    let bundled = |name: &str| std::fs::read_to_string(first.join("hostile-text").join(name)).unwrap();
    assert!(
        bundled("versions.json").contains("kubernetes/v1.33.4/kubelet") && bundled("events.txt").contains("coredns")
    );
    assert!(bundled("objects.json").contains("planted") && bundled("logs/server-1/hostile.log").contains("<script>"));
    assert!(bundled("README.txt").contains("the password is [removed]") && bundled("scenario.yaml").contains("1.33.4"));
    assert!(bundled("config/server-1/etc/kubernetes/kubelet.yaml").contains("KubeletConfiguration"));
    assert!(bundled("config/server-1/etc/containerd/config.toml").contains("password = [removed]"));
    assert!(bundled("hopcheck.log").contains("server-1: uploaded"));
    for planted in [secret, "cGxhbnRlZC03N2MwZmZlZQ", "registry-pw-5150", "BEGIN PRIVATE KEY"] {
        assert!(!run.holds_anywhere(planted) && !progress.contains(planted), "{planted}");
    }
    let key = bundled("logs/server-1/hostile.log");
    assert!(key.contains("[removed]") && key.lines().all(|line| line == "[removed]" || line.contains(' ')));
    assert!(!progress.contains('\u{1b}'));
    roxmltree::Document::parse(&std::fs::read_to_string(run.folder.join("junit.xml")).unwrap()).unwrap();
}

fn a_killed_run_leaves_nothing_and_can_be_reported() {
    let folder = scratch("killed");
    let mut command = hopcheck(&["run", "scenarios/quickstart.yaml", "--out"]);
    let mut child = command.arg(&folder).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    assert!(BufReader::new(child.stderr.take().unwrap()).lines().any(|line| line.unwrap().contains("create 2 nodes")));
    child.kill().unwrap();
    let (output, killed) = (child.wait_with_output().unwrap(), Instant::now());
    while !docker(&["network", "ls", "--quiet", "--filter=label=hopcheck.cell=quickstart"]).is_empty() {
        assert!(killed.elapsed() < Duration::from_secs(120), "the cluster is still there");
        std::thread::sleep(Duration::from_millis(500));
    }
    let run = Run::read(output, folder);
    assert_eq!((run.verdicts(), &run.cell(0)["finished"]), (vec!["error"], &json!(false)));
    succeed(&mut hopcheck(&["report", run.folder.to_str().unwrap()]));
    assert!(std::fs::read_to_string(run.folder.join("index.html")).unwrap().contains("systemd-journald.log"));
}

fn the_next_cell_boots_early_and_fail_fast_removes_it() {
    let mut command = hopcheck(&["run", "harness/tests/scenarios/run-ahead.yaml", "--jobs=1", "--fail-fast"]);
    let run = Run::of(&mut command, "run-ahead");
    assert_eq!((run.code, run.verdicts()), (Some(1), vec!["passed", "failed", "skipped"]));
    let folder_of = |cell: usize| run.folder.join(run.cell(cell)["folder"].as_str().unwrap());
    let has_waited =
        |cell| std::fs::read_to_string(folder_of(cell).join("history.jsonl")).unwrap().contains("wait for its turn");
    assert_eq!([0, 1].map(has_waited), [false, true]);
    assert!(!folder_of(2).exists());
}

/// The benchmark's scenario, with just so many events that hopcheck no longer lists them between steps.
fn no_event_of_many_is_lost_or_counted_in_a_later_step() {
    let sizes = ["--set=pods=50", "--set=events=1000", "--set=megabytes=2"];
    let run = Run::of(hopcheck(&["run", "ci/benchmarks/load.yaml"]).args(sizes), "many-events");
    run.assert_passed();
    let read = |name: &str| std::fs::read_to_string(run.folder.join("cells/load").join(name)).unwrap();
    assert!(read("hopcheck.log").contains("events/hopcheck-mark-"));
    assert!(!read("history.jsonl").contains("hopcheck-mark-"));
}

fn selinux_in_containers_is_skipped() {
    let scenario = scratch("selinux-in-docker").join("it.yaml");
    std::fs::write(
        &scenario,
        "{hopcheck: 1, name: it, cluster: {version: 1.33.4, selinux: enforcing}, steps: [exec: 'true']}",
    )
    .unwrap();
    let state = scenario.with_file_name("state");
    let run = Run::of(hopcheck(&["run", scenario.to_str().unwrap()]).env("XDG_STATE_HOME", &state), "selinux-skipped");
    assert_eq!((run.code, run.verdicts()), (Some(4), vec!["skipped"]));
    assert!(run.printed.contains("provider: vagrant"));
    // A cell with no lease asks the engine to remove nothing, however many of them a matrix has.
    assert!(!state.join("hopcheck/leases").exists());
}

/// The pods list their cells, as they have no engine to run them on.
fn the_indexed_jobs_pods_partition_the_matrix() {
    let folder = scratch("indexed-job");
    let pack = r#"tar -ch --transform='s|.*/hopcheck$|bin/hopcheck|' "$0" $(ldd "$0" | grep -o '/[^ ]*') scenarios |
        docker import --change='ENV PATH=/bin' - hopcheck.local/hopcheck:1"#;
    succeed(Command::new("sh").args(["-c", pack, env!("CARGO_BIN_EXE_hopcheck")]).current_dir(repository()));
    let job = include_str!("../../../ci/indexed-job.yaml")
        .replace(
            "[run, /scenarios/nightly.yaml, --out, /runs/hopcheck/$(JOB_COMPLETION_INDEX)]",
            "[list, /scenarios/nightly.yaml]",
        )
        .replace("persistentVolumeClaim: {claimName: hopcheck-runs}", "emptyDir: {}");
    std::fs::write(folder.join("job.yaml"), job).unwrap();
    let scenario = "{hopcheck: 1, name: it, cluster: {version: 1.33.4, images: ['hopcheck.local/hopcheck:1']}, \
        steps: [apply: job.yaml, expect: [jobs: {name: hopcheck, state: complete}]]}";
    std::fs::write(folder.join("it.yaml"), scenario).unwrap();
    let run = Run::of(&mut hopcheck(&["run", folder.join("it.yaml").to_str().unwrap()]), "indexed-job-run");
    docker(&["rmi", "hopcheck.local/hopcheck:1"]);
    run.assert_passed();

    let cells = |text: &str| -> Vec<String> {
        text.split_whitespace().filter(|word| word.starts_with("nightly/")).map(Into::into).collect()
    };
    let logs = std::fs::read_dir(run.folder.join("cells/it/logs/server-1")).unwrap().map(|log| log.unwrap().path());
    let shards: Vec<_> = logs
        .filter(|log| log.to_str().unwrap().ends_with("_hopcheck.log"))
        .map(|log| cells(&std::fs::read_to_string(log).unwrap()))
        .collect();
    let (mut listed, mut all) = (shards.concat(), cells(&succeed(&mut hopcheck(&["list", "scenarios/nightly.yaml"]))));
    listed.sort();
    all.sort();
    assert_eq!(shards.iter().map(Vec::len).collect::<Vec<_>>(), [40; 3]);
    assert_eq!(listed, all);
}
