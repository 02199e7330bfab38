//! What the release 0.1.0 stored and accepted must keep working. The folder `released` holds what it wrote.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

use regex::Regex;
use serde_json::Value;
use tempfile::TempDir;

/// The stored runs, each with the exit code that it has when it is merged.
const RUNS: [(&str, i32); 5] = [("passed", 0), ("failed", 1), ("reproduced", 0), ("killed", 3), ("bisect", 0)];

fn released(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released").join(name)
}

fn read(path: impl AsRef<Path>) -> String {
    let path = path.as_ref();
    std::fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

fn read_json(path: impl AsRef<Path>) -> Value {
    serde_json::from_str(&read(path)).unwrap()
}

/// A folder with the release's scenarios and runs, in which hopcheck has its own state and cache.
struct Workspace(TempDir);

#[derive(Debug)]
struct Printed {
    code: i32,
    stdout: String,
    stderr: String,
}

impl Workspace {
    fn new() -> Self {
        let workspace = Self(tempfile::tempdir().unwrap());
        for name in RUNS.map(|(name, _)| name).into_iter().chain(["killed-reported"]) {
            let archive = File::open(released(&format!("{name}.tar.zst"))).unwrap();
            tar::Archive::new(zstd::Decoder::new(archive).unwrap()).unpack(workspace.path(name)).unwrap();
        }
        for scenario in released("scenarios").read_dir().unwrap().map(Result::unwrap) {
            std::fs::copy(scenario.path(), workspace.path(scenario.file_name())).unwrap();
        }
        workspace
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    fn hopcheck(&self, arguments: &[&str]) -> Printed {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hopcheck"));
        command.args(arguments).current_dir(self.path("")).env_clear();
        command.envs(std::env::vars().filter(|(name, _)| name == "PATH" || name.starts_with("DOCKER_")));
        command.env("XDG_STATE_HOME", self.path("state")).env("XDG_CACHE_HOME", self.path("cache"));
        let output = command.output().unwrap();
        Printed {
            code: output.status.code().unwrap(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    /// Returns the output of a command that must exit with this code, and warn of nothing.
    #[track_caller]
    fn output(&self, code: i32, arguments: &[&str]) -> String {
        let printed = self.hopcheck(arguments);
        assert_eq!((printed.code, printed.stderr.as_str()), (code, ""), "{arguments:?} printed {}", printed.stdout);
        printed.stdout
    }

    /// Writes a run's pages anew, and returns its index.html.
    #[track_caller]
    fn report(&self, run: &str) -> String {
        for page in ["index.html", "summary.md", "junit.xml"] {
            // A killed run lacks some of them.
            let _ = std::fs::remove_file(self.path(run).join(page));
        }
        let printed = self.output(0, &["report", run]);
        assert_eq!(printed.lines().count(), 1, "`report` said more than its tally: {printed}");
        read(self.path(run).join("index.html"))
    }
}

/// Returns the paths of all files under a folder, relative to it.
fn files_under(folder: &Path) -> BTreeSet<PathBuf> {
    let mut files = BTreeSet::new();
    for entry in folder.read_dir().unwrap().map(Result::unwrap) {
        let name = PathBuf::from(entry.file_name());
        if entry.path().is_dir() {
            files.extend(files_under(&entry.path()).iter().map(|inner| name.join(inner)));
        } else {
            files.insert(name);
        }
    }
    files
}

#[track_caller]
fn assert_holds_files_of(folder: &Path, original: &Path) {
    let files = files_under(original);
    assert!(!files.is_empty(), "{} is empty", original.display());
    for file in files {
        let is_same = std::fs::read(folder.join(&file)).ok() == std::fs::read(original.join(&file)).ok();
        assert!(is_same, "{} is missing or differs", folder.join(&file).display());
    }
}

/// Asserts that `now` has each key of `stored`, at any depth and with its value. It may have more keys.
fn assert_keeps(now: &Value, stored: &Value, path: &str) {
    match (now, stored) {
        (Value::Object(now), Value::Object(stored)) => {
            for (key, value) in stored {
                let kept = now.get(key).unwrap_or_else(|| panic!("{path}.{key} is gone"));
                assert_keeps(kept, value, &format!("{path}.{key}"));
            }
        }
        (Value::Array(now), Value::Array(stored)) if now.len() == stored.len() => {
            for (index, (kept, value)) in now.iter().zip(stored).enumerate() {
                assert_keeps(kept, value, &format!("{path}[{index}]"));
            }
        }
        _ => assert_eq!(now, stored, "{path} has changed"),
    }
}

/// Returns the name of each lane in a page's timelines, followed by the times and the text of each of its bars.
fn lanes(page: &str) -> Vec<Vec<&str>> {
    let lane = Regex::new(r#"(?s)<div class="lane"><span title=.*?</div>"#).unwrap();
    let title = Regex::new(r#"title="([^"]*)""#).unwrap();
    let titles = |lane| title.captures_iter(lane).map(|found| found.get(1).unwrap().as_str()).collect();
    let lanes: Vec<_> = lane.find_iter(page).map(|lane| titles(lane.as_str())).collect();
    assert!(lanes.len() >= 3, "a timeline has lanes for the steps, a node and a pod, but this has {lanes:?}");
    lanes
}

/// Returns the name of each test case in a run's junit.xml, with the elements in it that tell its outcome.
fn junit_outcomes(run: &Path) -> Vec<String> {
    let text = read(run.join("junit.xml"));
    let document = roxmltree::Document::parse(&text).unwrap();
    let outcomes = document.descendants().filter_map(|node| match node.tag_name().name() {
        "testcase" => node.attribute("name"),
        name @ ("failure" | "error" | "skipped") => Some(name),
        _ => None,
    });
    outcomes.map(str::to_owned).collect()
}

#[test]
fn a_finished_run_is_reported_as_the_release_did_with_or_without_its_timeline() {
    let workspace = Workspace::new();
    for name in ["passed", "failed", "reproduced", "bisect"] {
        let folder = workspace.path(name);
        let released_page = read(folder.join("index.html"));
        let released_outcomes = junit_outcomes(&folder);
        assert_eq!(lanes(&workspace.report(name)), lanes(&released_page), "{name}");

        for cell in read_json(folder.join("run.json"))["cells"].as_array().unwrap() {
            std::fs::remove_file(folder.join(cell["folder"].as_str().unwrap()).join("timeline.json")).unwrap();
        }
        assert_eq!(lanes(&workspace.report(name)), lanes(&released_page), "{name}, from its history");
        assert_eq!(junit_outcomes(&folder), released_outcomes, "{name}");
    }
}

#[test]
fn a_failed_run_keeps_its_cause_and_its_evidence() {
    let workspace = Workspace::new();
    for page in [workspace.report("failed"), read(workspace.path("failed/summary.md"))] {
        assert!(page.contains("last words") && page.contains("container main ended with code 1"), "{page}");
    }
}

#[test]
fn a_killed_run_gets_its_timeline_and_its_logs_from_its_history() {
    let workspace = Workspace::new();
    let logs = workspace.path("killed/cells/killed/logs");
    let by_the_release = workspace.path("killed-reported");
    assert!(!logs.exists());

    assert_eq!(lanes(&workspace.report("killed")), lanes(&read(by_the_release.join("index.html"))));
    assert_eq!(junit_outcomes(&workspace.path("killed")), junit_outcomes(&by_the_release));
    assert_holds_files_of(&logs, &by_the_release.join("cells/killed/logs"));
    assert!(read(logs.join("server-1/witness.log")).contains("before the kill"));
}

#[test]
fn a_merge_keeps_every_key_and_every_file() {
    let workspace = Workspace::new();
    for (name, code) in RUNS {
        let merged = format!("{name}-merged");
        workspace.output(code, &["merge", name, "--out", &merged]);

        let mut stored = read_json(workspace.path(name).join("run.json"));
        stored["id"] = format!("{}-merged", stored["id"].as_str().unwrap()).into();
        assert_keeps(&read_json(workspace.path(&merged).join("run.json")), &stored, name);
        assert_holds_files_of(&workspace.path(&merged).join("cells"), &workspace.path(name).join("cells"));
    }
}

#[test]
fn several_runs_merge_into_one() {
    let workspace = Workspace::new();
    let printed = workspace.output(1, &["merge", "passed", "failed", "reproduced", "--out", "all"]);
    assert!(printed.starts_with("3 cells: 1 passed, 1 reproduced, 1 failed;"), "{printed}");
}

#[test]
fn compare_finds_a_new_failure_and_a_fix() {
    let workspace = Workspace::new();
    for (name, _) in RUNS {
        workspace.output(0, &["compare", name, name]);
    }

    // The failed cell takes the id of the one that passed, so that the two are compared.
    let mut failed = read_json(workspace.path("failed/run.json"));
    failed["cells"][0]["id"] = "passed".into();
    std::fs::write(workspace.path("failed/run.json"), failed.to_string()).unwrap();
    let worse = workspace.output(1, &["compare", "passed", "failed"]);
    assert!(worse.to_lowercase().contains("new failure") && worse.contains("last words"), "{worse}");
    let better = workspace.output(0, &["compare", "failed", "passed"]);
    assert!(better.to_lowercase().contains("fix"), "{better}");
}

#[test]
fn failed_in_selects_the_cells_that_failed_or_did_not_finish() {
    let workspace = Workspace::new();
    let list = |run| ["list", "passed.yaml", "failed.yaml", "killed.yaml", "bug.yaml", "--failed-in", run];
    assert_eq!(workspace.output(0, &list("failed")), "failed\n");
    assert_eq!(workspace.output(0, &list("killed")), "killed\n");
    for run in ["passed", "reproduced"] {
        let printed = workspace.hopcheck(&list(run));
        assert!(printed.code == 4 && printed.stderr.contains("no selected cell failed"), "{printed:?}");
    }
}

#[test]
fn times_balance_the_shards() {
    let workspace = Workspace::new();
    workspace.output(1, &["merge", "passed", "failed", "reproduced", "--out", "all"]);
    let shard = ["list", "bug.yaml", "failed.yaml", "passed.yaml", "--shard", "1/4"];
    assert_eq!(workspace.output(0, &shard), "bug/code=0\n");
    // The first shard now gets the cell that took longest.
    assert_eq!(workspace.output(0, &[&shard[..], &["--times", "all"]].concat()), "passed\n");
}

#[test]
fn a_bisect_resumes_with_all_that_it_saw() {
    let workspace = Workspace::new();
    let record = workspace.path("bisect/bisect.json");
    let stored = read_json(&record);
    let cells = read_json(workspace.path("bisect/run.json"))["cells"].take();

    // With --offline and an empty cache, a cell that was run again would be an error.
    let printed = workspace.hopcheck(&["bisect", "bug.yaml", "--resume", "bisect", "--offline"]);
    assert_eq!(printed.code, 0, "{printed:?}");
    assert!(printed.stdout.contains("needs code=3"), "{printed:?}");
    assert_keeps(&read_json(&record), &stored, "bisect.json");
    assert_keeps(&read_json(workspace.path("bisect/run.json"))["cells"], &cells, "cells");

    let other = workspace.hopcheck(&["bisect", "bug.yaml", "--set", "code=[0,4]", "--resume", "bisect", "--offline"]);
    assert!(other.code == 2 && other.stderr.contains("is about other cells"), "{other:?}");
}

/// A Docker network with the label that the release gave to all parts of a cluster. It is removed when dropped.
struct LeftNetwork(String);

impl LeftNetwork {
    fn of(cluster: &str) -> Self {
        let label = format!("hopcheck.cluster={cluster}");
        let network = Self(cluster.to_owned());
        assert!(network.docker(&["create", "--internal", "--label", &label]), "Docker cannot create a network");
        network
    }

    fn docker(&self, arguments: &[&str]) -> bool {
        Command::new("docker").arg("network").args(arguments).arg(&self.0).output().unwrap().status.success()
    }

    fn exists(&self) -> bool {
        self.docker(&["inspect"])
    }
}

impl Drop for LeftNetwork {
    fn drop(&mut self) {
        self.docker(&["rm"]);
    }
}

#[test]
fn a_lease_is_respected_while_it_is_locked_and_reaped_afterwards() {
    let workspace = Workspace::new();
    let cluster = format!("released-lease-{:08x}", fastrand::u32(..));
    let network = LeftNetwork::of(&cluster);

    // A lease is named after its cluster, and counts only for the engine at its address.
    let mut terms = read_json(released("lease.json"));
    terms["address"] = std::env::var("DOCKER_HOST").ok().into();
    let leases = workspace.path("state/hopcheck/leases");
    let lease = leases.join(&cluster);
    std::fs::create_dir_all(leases).unwrap();
    std::fs::write(&lease, terms.to_string()).unwrap();

    let owner = File::open(&lease).unwrap();
    owner.lock().unwrap();
    let printed = workspace.hopcheck(&["ps"]);
    assert!(printed.code == 0 && lease.exists() && network.exists(), "{printed:?}");

    owner.unlock().unwrap();
    let printed = workspace.hopcheck(&["ps"]);
    assert!(printed.stderr.contains(&format!("removed the cluster {cluster}")), "{printed:?}");
    assert!(!lease.exists() && !network.exists());
}

/// Returns each flag in a command's help, alone and with each of its short form, its variable and its listed values.
fn flags(help: &str) -> BTreeSet<String> {
    let flag = Regex::new(r"^ {2}(?:(-\w), | {4})(--[\w-]+)( <)?").unwrap();
    let detail = Regex::new(r"\[env: (\w+)|^ +- ([\w-]+):").unwrap();
    let mut found = BTreeSet::new();
    let mut current = "";
    for line in help.lines() {
        if let Some(parts) = flag.captures(line) {
            current = parts.get(2).unwrap().as_str();
            found.insert(if parts.get(3).is_some() { format!("{current} VALUE") } else { current.to_owned() });
            found.extend(parts.get(1).map(|short| format!("{current} {}", short.as_str())));
        }
        if let Some(parts) = detail.captures(line) {
            found.insert(format!("{current} {}", parts.get(1).or(parts.get(2)).unwrap().as_str()));
        }
    }
    found
}

#[test]
fn every_command_keeps_its_flags_and_their_variables() {
    let workspace = Workspace::new();
    let transcript = read(released("help.txt"));
    let mut checked = BTreeSet::new();
    for section in transcript.split("$ hopcheck ").skip(1) {
        let (command, help) = section.split_once('\n').unwrap();
        let arguments: Vec<_> = command.split(' ').collect();
        let now = flags(&workspace.output(0, &arguments));
        let stored = flags(help);
        let lost: Vec<_> = stored.difference(&now).collect();
        assert!(lost.is_empty(), "`hopcheck {command}` has lost {lost:?}");
        checked.extend(stored);
    }
    for sample in ["--keep", "--jobs VALUE", "--jobs -j", "--jobs HOPCHECK_JOBS", "--checkpoints none"] {
        assert!(checked.contains(sample), "{sample} was not found in the release's help");
    }
}

/// Collects the keys and the fixed words that a JSON Schema allows, by their paths in a scenario. The names of the
/// schema's definitions are no part of those, since they may change.
struct SchemaKeys<'a> {
    root: &'a Value,
    /// The references that are being followed. One that leads back to itself is not followed again.
    open_references: Vec<&'a str>,
    found: BTreeSet<String>,
}

impl<'a> SchemaKeys<'a> {
    fn of(root: &'a Value) -> BTreeSet<String> {
        let mut keys = Self { root, open_references: Vec::new(), found: BTreeSet::new() };
        keys.visit(root, "");
        keys.found
    }

    fn visit(&mut self, schema: &'a Value, path: &str) {
        let Some(keywords) = schema.as_object() else { return };
        for (keyword, value) in keywords {
            match (keyword.as_str(), value) {
                ("properties", Value::Object(properties)) => {
                    for (key, inner) in properties {
                        let inner_path = format!("{path}.{key}");
                        self.visit(inner, &inner_path);
                        self.found.insert(inner_path);
                    }
                }
                ("anyOf" | "oneOf" | "allOf", Value::Array(choices)) => {
                    choices.iter().for_each(|choice| self.visit(choice, path));
                }
                ("items", inner) => self.visit(inner, &format!("{path}[]")),
                ("additionalProperties", inner) => self.visit(inner, &format!("{path}.*")),
                ("enum", Value::Array(words)) => self.found.extend(words.iter().map(|word| format!("{path}: {word}"))),
                ("const", word) => self.found.extend([format!("{path}: {word}")]),
                ("$ref", Value::String(reference)) if !self.open_references.contains(&reference.as_str()) => {
                    self.open_references.push(reference);
                    // A reference is a URI, in which the `|` of some names is escaped.
                    let pointer = reference.trim_start_matches('#').replace("%7C", "|");
                    self.visit(self.root.pointer(&pointer).expect(reference), path);
                    self.open_references.pop();
                }
                _ => {}
            }
        }
    }
}

#[test]
fn the_schema_keeps_every_scenario_key() {
    let archive = File::open(released("schema.json.zst")).unwrap();
    let stored = SchemaKeys::of(&serde_json::from_slice(&zstd::decode_all(archive).unwrap()).unwrap());
    for sample in [".steps[].upgrade.to", ".steps[].expect[].pods.selector", r#".cluster.distro: "rke2""#] {
        assert!(stored.contains(sample), "{sample} was not found in the release's schema");
    }

    let now = SchemaKeys::of(&serde_json::from_str(&Workspace::new().output(0, &["schema"])).unwrap());
    let lost: Vec<_> = stored.difference(&now).collect();
    assert!(lost.is_empty(), "the schema has lost {lost:#?}");
}

#[test]
fn the_shipped_scenarios_keep_the_ids_and_the_order_of_their_cells() {
    let scenarios = Path::new(env!("CARGO_MANIFEST_DIR")).join("../scenarios");
    let listed = Workspace::new().output(0, &["list", scenarios.to_str().unwrap()]);
    let stored = read(released("cells.txt"));
    let stored: Vec<_> = stored.lines().collect();
    assert!(stored.contains(&"quickstart"));

    // Cells may have been added since.
    let kept: Vec<_> = listed.lines().filter(|id| stored.contains(id)).collect();
    assert_eq!(kept, stored);
}
