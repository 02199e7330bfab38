//! `trend`, `compare` and `merge` on runs that are made from those of the first release, and the nightly workflow.

#[path = "common/browser.rs"]
mod browser;

use std::path::{Path, PathBuf};
use std::process::Command;

use browser::{PHONE, Window};
use serde_json::{Value, json};
use tempfile::TempDir;

const HOSTILE: &str = "<script>x</script>\"'><img src=x> | `` ``` [a](http://b), @all \u{1b}[2J\n# h \u{202e}";

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

/// A folder of runs, in which hopcheck is run.
struct Runs {
    folder: TempDir,
    /// The run.json files of the release's passed and failed runs.
    passed: Value,
    failed: Value,
}

fn unpack(name: &str, to: &Path) -> Value {
    let archive = std::fs::File::open(repository().join(format!("harness/tests/released/{name}.tar.zst"))).unwrap();
    tar::Archive::new(zstd::Decoder::new(archive).unwrap()).unpack(to).unwrap();
    serde_json::from_slice(&std::fs::read(to.join("run.json")).unwrap()).unwrap()
}

/// The value with these keys replaced.
fn with(mut value: Value, keys: Value) -> Value {
    value.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
    value
}

fn attempts(verdicts: &[&str]) -> Value {
    let attempt = |verdict| json!({"verdict": verdict, "seconds": 1.0, "cause": "why", "folder": "cells/it"});
    json!({"flaky": true, "attempts": verdicts.iter().map(attempt).collect::<Vec<_>>()})
}

impl Runs {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let [passed, failed] =
            ["passed", "failed"].map(|name| unpack(name, &folder.path().join("released").join(name)));
        Self { folder, passed, failed }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    fn hopcheck(&self, arguments: &str) -> (i32, String) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hopcheck"));
        let output = command.args(arguments.split(' ')).current_dir(self.path("")).env_clear().output().unwrap();
        (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    }

    /// The cell `it`, as this letter says. A capital also has a newer version to upgrade to.
    fn cell(&self, letter: char) -> Value {
        let never_ran = json!({"versions": {}, "outages": [], "upgrade_seconds": 0.0, "phases": [], "cause": "why"});
        let target = if letter.is_uppercase() { "v1.33.5" } else { "v1.33.4" };
        let own = json!({
            "id": "it", "folder": "cells/it", "scenario_digest": "first",
            "versions": {"v1.32.3": "v1.32.3", "stable": target},
        });
        let failure = &self.failed["cells"][0];
        let keys = match letter.to_ascii_lowercase() {
            'p' => json!({}),
            'f' => json!({"verdict": "failed", "cause": failure["cause"], "failures": failure["failures"]}),
            'r' => json!({"verdict": "reproduced", "cause": failure["cause"], "failures": failure["failures"]}),
            'n' => json!({"verdict": "not-reproduced", "cause": "the bug did not show"}),
            '~' => attempts(&["failed", "passed"]),
            '+' => attempts(&["error", "passed"]),
            'e' => with(never_ran, json!({"verdict": "error"})),
            's' => with(never_ran, json!({"verdict": "skipped"})),
            'u' => with(never_ran, json!({"verdict": "error", "finished": false})),
            other => panic!("no cell is written {other}"),
        };
        with(with(self.passed["cells"][0].clone(), own), keys)
    }

    /// A cell that failed at this step with this message, and with a diagnosis if `cause` is given.
    fn failure(&self, step: &str, message: &str, cause: Option<&str>) -> Value {
        let diagnosis = cause.map(|cause| json!({"chain": [], "cause": cause, "fix": null, "signature": null}));
        let failure = json!({"step": step, "name": null, "message": message, "diagnosis": diagnosis});
        with(self.cell('f'), json!({"cause": cause.unwrap_or(message), "failures": [failure]}))
    }

    /// Writes a run that began at this day and time in March 2026, such as `01T02:00`.
    fn write(&self, name: &str, time: &str, keys: Value) {
        let own = json!({"id": name.replace('/', "-"), "started": format!("2026-03-{time}:00Z")});
        std::fs::create_dir_all(self.path(name)).unwrap();
        let run = with(with(self.passed.clone(), own), keys);
        std::fs::write(self.path(name).join("run.json"), run.to_string()).unwrap();
    }

    /// Writes one run a day into `nights`, with this cell or with none. The folders' names do not sort as the days do.
    fn write_nights(&self, cells: impl IntoIterator<Item = Option<Value>>) {
        let _there_were_none = std::fs::remove_dir_all(self.path("nights"));
        for (day, cell) in (1..).zip(cells) {
            self.write(
                &format!("nights/{}", 50 - day),
                &format!("{day:02}T02:00"),
                json!({"cells": Vec::from_iter(cell)}),
            );
        }
    }

    #[track_caller]
    fn trend(&self, runs: &str) -> String {
        let (code, printed) = self.hopcheck(&format!("trend {runs} --out out"));
        assert_eq!(code, 0, "{printed}");
        self.read("out/trend.md")
    }

    /// The trend of a night for each letter. On a `.` the cell did not run.
    #[track_caller]
    fn trend_of(&self, letters: &str) -> String {
        self.write_nights(letters.chars().map(|letter| (letter != '.').then(|| self.cell(letter))));
        self.trend("nights")
    }

    fn compare(&self, before: Value, after: Value, flags: &str) -> (i32, String) {
        self.write("before", "01T02:00", json!({"cells": [before]}));
        self.write("after", "02T02:00", json!({"cells": [after]}));
        self.hopcheck(format!("compare before after {flags}").trim_end())
    }

    fn write_shard(&self, name: &str, time: &str, index: usize, letter: char) {
        let shards = json!({"held": [index], "count": 2, "cells": 2, "digest": "same", "is_merged": false});
        let cell = with(self.cell(letter), json!({"id": format!("cell-{index}"), "index": index}));
        self.write(name, time, json!({"shards": shards, "cells": [cell]}));
    }
}

/// The columns of a cell's row in trend.md, from its standing on.
#[track_caller]
fn columns(markdown: &str, id: &str) -> Vec<String> {
    let line = markdown.lines().find(|line| line.starts_with(&format!("| `{id}` |"))).expect(markdown);
    line.split('|').skip(2).map(|column| column.trim().replace('`', "")).collect()
}

#[test]
fn each_history_gets_its_standing_its_first_bad_night_and_its_flake_rate() {
    const NEWER: &str = "v1.33.4 → v1.33.5";
    let runs = Runs::new();
    for (letters, expected) in [
        ("ppp", ["steady", "✓✓✓", "", "", "0% (0/3)"]),
        ("ppFF", ["failing", "✓✓✗✗", "2026-03-03", NEWER, "0% (0/4)"]),
        ("pPFF", ["failing", "✓✓✗✗", "2026-03-03", "", "0% (0/4)"]),
        ("ff", ["failing", "✗✗", "2026-03-01 or earlier", "", "0% (0/2)"]),
        // Only a night that tested the cell begins or ends its bad nights.
        ("pesu.F", ["failing", "✓!–?·✗", "2026-03-06", NEWER, "0% (0/2)"]),
        ("pfesf.", ["failing", "✓✗!–✗·", "2026-03-02", "", "0% (0/3)"]),
        ("ppe", ["untested", "✓✓!", "", "", "0% (0/2)"]),
        ("pp.", ["untested", "✓✓·", "", "", "0% (0/2)"]),
        ("su", ["untested", "–?", "", "", ""]),
        ("pep", ["steady", "✓!✓", "", "", "0% (0/2)"]),
        // An expected bug is good, and its absence is bad.
        ("rrr", ["steady", "RRR", "", "", "0% (0/3)"]),
        ("rrN", ["failing", "RRN", "2026-03-03", NEWER, "0% (0/3)"]),
        ("p~pp", ["flaky", "✓~✓✓", "", "", "25% (1/4)"]),
        ("p+p", ["steady", "✓✓✓", "", "", "0% (0/3)"]),
        ("pfp", ["flaky", "✓✗✓", "", "", "33% (1/3)"]),
        // A bad version that was taken back is no flake.
        ("pFp", ["recovered", "✓✗✓", "2026-03-02", NEWER, "0% (0/3)"]),
        ("pffp", ["recovered", "✓✗✗✓", "2026-03-02", "", "0% (0/4)"]),
        ("pfppFF", ["failing", "✓✗✓✓✗✗", "2026-03-05", NEWER, "17% (1/6)"]),
    ] {
        assert_eq!(columns(&runs.trend_of(letters), "it")[..5], expected, "{letters}");
    }
    let told = runs.trend_of("peeF.");
    assert!(told.contains("The last good night was 2026-03-01, and 2 nights in between did not test it."), "{told}");
    assert!(told.contains("No night after 2026-03-04 has tested it."), "{told}");
}

#[test]
fn a_first_bad_night_tells_all_that_changed_and_what_is_not_known() {
    let runs = Runs::new();
    let edited = with(runs.cell('f'), json!({"scenario_digest": "second"}));
    runs.write_nights([runs.cell('p'), edited.clone(), runs.cell('p')].map(Some));
    assert_eq!(
        columns(&runs.trend("nights"), "it")[..5],
        ["recovered", "✓✗✓", "2026-03-02", "the scenario", "0% (0/3)"]
    );

    runs.write_nights([Some(with(runs.cell('p'), json!({"scenario_digest": null})))]);
    runs.write("nights/2", "02T02:00", json!({"cells": [edited], "hopcheck": "9.0.0", "hosts": ["another"]}));
    let told = runs.trend("nights");
    assert!(told.contains("`hopcheck 0.1.0 → 9.0.0`") && told.contains("→ another`"), "{told}");
    assert!(told.contains("do not record whether the scenario changed"), "{told}");
}

#[test]
fn a_trend_tells_when_a_failure_became_another() {
    let runs = Runs::new();
    let failed = |cause| runs.failure("2. expect pods", "no", Some(cause));
    let nights = [runs.cell('p'), failed("web-x7k2z is stuck"), failed("web-b4n9q is stuck"), failed("etcd is full")];
    runs.write_nights(nights[..3].iter().cloned().map(Some));
    assert!(!runs.trend("nights").contains("is another"));
    runs.write_nights(nights.map(Some));
    let told = runs.trend("nights");
    assert!(told.contains("**Since 2026-03-02, 1 cell:**"), "{told}");
    assert!(
        told.contains("From 2026-03-04 the failure is another: `failed at \"2. expect pods\": etcd is full`"),
        "{told}"
    );
}

#[test]
fn a_plot_shows_only_what_was_measured() {
    let runs = Runs::new();
    let timed = |seconds: f64, is_open: bool| {
        let outages = json!({
            "subject": "the API", "longest": seconds / 10.0, "total": 9.0, "outages": [], "unknown": [], "is_open": is_open,
        });
        Some(with(runs.cell('p'), json!({"upgrade_seconds": seconds, "outages": [outages]})))
    };
    runs.write_nights([timed(70.0, false), Some(runs.cell('e')), None, timed(10.0, false), timed(30.0, true)]);
    assert_eq!(columns(&runs.trend("nights"), "it")[5..7], ["█··▂▄ 30.0s", "█··▂≥ ≥3.0s"]);
    assert!(
        runs.read("out/trend.html")
            .contains(r#"<path d="M0.5 100v-100M3.5 100v-14"/><path class="bound" d="M4.5 100v-43"/>"#)
    );
    // A failed cell's upgrade may have lasted to its deadline, and last night's time is not an earlier night's.
    assert_eq!(columns(&runs.trend_of("pf"), "it")[5..7], ["█·", "█≥ ≥9.5s"]);

    for (times, standing) in [([30, 31, 29, 45, 44, 46], "slower"), ([30, 31, 29, 30, 90, 90], "steady")] {
        runs.write_nights(times.map(|seconds| timed(seconds.into(), false)));
        assert_eq!(columns(&runs.trend("nights"), "it")[0], standing, "{times:?}");
    }
}

#[test]
fn the_order_of_the_runs_and_their_copies_change_nothing() {
    let runs = Runs::new();
    let plain = runs.trend_of("ppf");
    assert_eq!(runs.trend("nights/47 nights/49/run.json ./nights/47 nights/48 nights out"), plain);

    // The first was copied while it ran, and the second is judged by other checks.
    runs.write("copy", "03T02:00", json!({"id": "nights-47", "cells": [runs.cell('u')]}));
    runs.write("again", "03T02:00", json!({"id": "nights-47-judged", "cells": [runs.cell('p')]}));
    let (code, printed) = runs.hopcheck("trend again copy nights --out out");
    assert_eq!((code, runs.read("out/trend.md")), (0, plain));
    assert!(["copy", "again"].iter().all(|run| printed.contains(&format!("{run} is left out, since nights/47"))));
}

#[test]
fn the_shards_of_a_night_are_one_night_whether_merged_or_not() {
    let runs = Runs::new();
    runs.write_shard("nights/a/1", "01T23:50", 1, 'p');
    runs.write_shard("nights/a/2", "02T00:10", 2, 'p');
    runs.write_shard("nights/b/2", "02T23:50", 2, 'f');
    runs.write_shard("nights/c/1", "03T23:50", 1, 'p');
    let told = runs.trend("nights");
    assert_eq!([&columns(&told, "cell-1")[1], &columns(&told, "cell-2")[1]], ["✓·✓", "✓✗·"]);
    assert!(told.contains("2026-03-02 has 1 of its 2 shards") && !told.contains("2026-03-01 has"), "{told}");

    assert_eq!(runs.hopcheck("merge nights/a --out merged").0, 0);
    assert_eq!(runs.trend("merged nights"), told);
    let mut of_first_release: Value = serde_json::from_str(&runs.read("merged/run.json")).unwrap();
    of_first_release.as_object_mut().unwrap().remove("merged_from").unwrap();
    runs.write("older", "01T23:50", of_first_release);
    assert_eq!(runs.trend("older nights"), told);

    // A shard that ran again after the merge has a result of its own.
    runs.write_shard("rerun", "02T03:00", 2, 'f');
    let told = runs.trend("merged nights rerun");
    assert_eq!(columns(&told, "cell-2")[1..3], ["✓✗✗·", "2026-03-02 03:00"]);
}

#[test]
fn a_run_that_cannot_be_read_is_named_in_every_report() {
    let runs = Runs::new();
    runs.trend_of("ppf");
    let whole = runs.read("nights/47/run.json");
    for damaged in [&whole[..300], "", "[]", &whole.replacen("\"format\":1", "\"format\":2", 1)] {
        std::fs::write(runs.path("nights/47/run.json"), damaged).unwrap();
        let (code, printed) = runs.hopcheck("trend nights --out out");
        assert!(code == 3 && printed.contains("a run is left out: nights/47/run.json"), "{printed}");
        assert!(["md", "html"].iter().all(|end| runs.read(&format!("out/trend.{end}")).contains("A run is left out")));
    }
    std::fs::remove_file(runs.path("nights/47/run.json")).unwrap();
    std::fs::create_dir(runs.path("nights/47/cells")).unwrap();
    assert_eq!(runs.hopcheck("trend nights --out out").0, 3);
    for arguments in ["nights/47", "nights/48 nigths/49"] {
        let (code, printed) = runs.hopcheck(&format!("trend {arguments} --out unwritten"));
        assert!(code == 2 && printed.contains("give the folder of a run"), "{printed}");
        assert!(!runs.path("unwritten").exists());
    }
}

#[test]
fn the_first_releases_runs_are_read_as_they_are_and_linked() {
    let runs = Runs::new();
    for name in ["killed", "reproduced"] {
        unpack(name, &runs.path("released").join(name));
    }
    let told = runs.trend("released");
    assert!(told.starts_with("# 4 cells over 1 night: 1 failing, 1 untested, 2 steady"), "{told}");
    assert_eq!(columns(&told, "passed")[5..7], ["█ 27.2s", "█ 9.5s"]);
    let page = runs.read("out/trend.html").replace("&#x2f;", "/");
    assert!(page.contains(r#"href="../released/failed/index.html""#) && !page.contains("killed/index.html"));
    runs.trend("released/failed/run.json");
    assert!(runs.read("out/trend.html").contains("index.html"));
}

#[test]
fn hostile_text_stays_text_in_a_trend() {
    let runs = Runs::new();
    let mut failed = runs.failure(HOSTILE, HOSTILE, Some(HOSTILE));
    failed["versions"]["stable"] = HOSTILE.into();
    failed["outages"][0]["subject"] = HOSTILE.into();
    for (time, cell) in [("01T02:00", runs.cell('p')), ("02T02:00", failed)] {
        let cells = [with(cell, json!({"id": HOSTILE}))];
        let run = json!({"id": HOSTILE, "hopcheck": format!("{HOSTILE}{time}"), "hosts": [HOSTILE], "cells": cells});
        runs.write(&format!("nights/<img>\"{time}"), time, run);
        std::fs::write(runs.path(&format!("nights/<img>\"{time}/index.html")), "").unwrap();
    }
    let markdown = runs.trend("nights");
    let page = runs.read("out/trend.html");
    assert!(page.matches("&lt;script&gt;").count() >= 8);
    for markup in ["<script", "<img", "\"'>", "\u{1b}", "\u{202e}"] {
        assert!(!page.contains(markup), "{markup}");
    }
    let mut table_cells = 0;
    for event in pulldown_cmark::Parser::new_ext(&markdown, pulldown_cmark::Options::ENABLE_TABLES) {
        use pulldown_cmark::{Event, Tag};
        match event {
            Event::Start(Tag::TableCell) => table_cells += 1,
            Event::Text(text) => assert!(!text.contains("@all"), "{text}"),
            Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Link { .. }) => panic!("{event:?}"),
            _ => {}
        }
    }
    assert_eq!(table_cells, 2 * 8);
}

#[test]
fn thirty_nights_of_72_cells_fit_a_laptop_and_a_phone_with_no_script() {
    let runs = Runs::new();
    let mut generator = Command::new("python3");
    generator.arg(repository().join("ci/benchmarks/nights.py")).arg(runs.path("nights")).args(["30", "72"]);
    assert!(generator.status().unwrap().success());
    runs.trend("nights");
    let question = r#"{
        nights: shown(".cell .strip i").length,
        failures: shown(".regression summary b").map(title => title.textContent),
        linked: shown(".regression a").every(a => page.querySelector(a.hash + " .id").textContent == a.textContent),
        plots: [shown("figure").length, (page.querySelector(".cell").open = true, shown("figure").length)],
        edges: new Set(shown(".strip, figure svg").map(each => Math.round(each.getBoundingClientRect().right))).size,
        overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    }"#;
    let expected = json!({
        "nights": 30 * 72,
        "failures": ["Since 2026-12-29, 1 cell", "Since 2026-12-24, 3 cells"],
        "linked": true,
        "plots": [0, 4],
        "edges": 1,
        "overflow": 0,
    });
    for width in [Window::USUAL.width, PHONE] {
        let window = Window { width, has_scripts: false };
        assert_eq!(window.ask(&runs.path("out"), "trend.html", question), expected, "{width}");
    }
}

#[test]
fn compare_tells_another_failure_from_the_same_one_in_other_words() {
    let runs = Runs::new();
    let has_changed = |before: Value, after: Value| {
        let (code, printed) = runs.compare(before, after, "--fail-on cause");
        assert_eq!(code == 1, printed.starts_with("Failing for another cause (1)"), "{printed}");
        code == 1
    };
    for (before, after, is_another) in [
        ("Pod web-7d9f8b6c5d-x7k2z is Pending", "Pod web-5c689d88bb-qwrtz is Pending", false),
        ("dial 10.42.0.7:8080: refused", "dial 10.42.13.201:31544: refused", false),
        ("dial [fd00:10:2a::f]:53 on veth1a2bcdef", "dial [fd00::ab1c]:53 on vethffee0a1b", false),
        ("no answer after 1m30s, at Mon Nov 30 23:59:01", "no answer after 850ms, at Tue Dec 1 00:02:44", false),
        ("uid 3f2a9c1e-ab4d-4e5f-9cde-0123456789ab", "uid aa11bb22-1c2f-40ba-b7a1-fedcba987654", false),
        ("1 pod: web-x7k2z Pending", "2 pods: web-b4n9q Pending, web-zzt45 Pending", false),
        ("v1.33.4+k3s1 did not start", "v1.33.5-rc1+k3s1 did not start", false),
        ("the command exited 1", "the command exited 137", true),
        ("HTTP 403", "HTTP 503", true),
        ("Pod web-x7k2z is Pending", "Pod coredns-x7k2z is Pending", true),
        ("dial 10.42.0.7: refused", "dial 10.42.0.7: timed out", true),
    ] {
        let failed = |message| runs.failure("2. expect pods", message, None);
        assert_eq!(has_changed(failed(before), failed(after)), is_another, "{after}");
    }
    let diagnosed = |step, message| runs.failure(step, message, Some("The node is gone."));
    let before = diagnosed("2. expect pods", "expected pods: {name: web}\n seen none");
    for (step, message, is_another) in [
        ("2. expect pods", "expected pods: {name: web}\n seen web: Unknown", false),
        ("2. expect pods", "expected pods: {name: shop}\n seen none", true),
        ("5. expect pods", "expected pods: {name: web}\n seen none", true),
    ] {
        assert_eq!(has_changed(before.clone(), diagnosed(step, message)), is_another, "{step}: {message}");
    }
    let mut twice = before.clone();
    twice["failures"] = json!([before["failures"][0], runs.cell('f')["failures"][0]]);
    let (code, printed) = runs.compare(before, twice, "--fail-on cause");
    assert!(code == 1 && printed.contains(r#"The node is gone. (and later at "2. expect jobs")"#), "{printed}");
}

#[test]
fn fail_on_makes_just_its_kind_of_change_exit_1() {
    let runs = Runs::new();
    let passed = |keys| with(runs.cell('p'), keys);
    let mut longer_outage = runs.cell('p');
    longer_outage["outages"][0]["longest"] = 20.into();
    let kinds = ["error", "cause", "outage", "upgrade", "flaky", "missing", "version", "scenario"];
    for (kind, before, after, told) in [
        ("error", 'p', runs.cell('e'), "New errors (1)\n  it: was passed, is error: why"),
        ("cause", 'f', runs.cell('n'), "is not-reproduced: the bug did not show\n    was failed at \"2. expect jobs\""),
        ("outage", 'p', longer_outage, "the API at the longest 20.0s, was 9.5s"),
        ("upgrade", 'p', passed(json!({"upgrade_seconds": 60.0})), "60.0s, was 27.2s"),
        ("flaky", 'p', runs.cell('~'), "Newly flaky (1)"),
        ("missing", 'p', runs.cell('s'), "No longer run (1)"),
        ("missing", 'p', passed(json!({"id": "other"})), "No longer run (1)\n  it"),
        ("version", 'p', runs.cell('P'), "Changed versions (1)\n  v1.33.4 → v1.33.5, in it"),
        ("version", 'p', passed(json!({"versions": {"v1.32.3": "v1.32.3", "v1.34": "v1.34.1"}})), "v1.33.4 → v1.34.1"),
        ("scenario", 'p', passed(json!({"scenario_digest": "second"})), "Changed scenarios (1)"),
    ] {
        let compare = |flags: &str| runs.compare(runs.cell(before), after.clone(), flags);
        let (code, printed) = compare(&format!("--fail-on {kind}"));
        assert!(code == 1 && printed.contains(told), "{kind}: {printed}");
        let others: Vec<_> = kinds.into_iter().filter(|other| *other != kind).collect();
        assert_eq!(compare(&format!("--fail-on {}", others.join(","))), (0, printed), "{kind}");
    }
    let (code, printed) = runs.compare(runs.cell('p'), runs.cell('F'), "--fail-on flaky");
    assert!(code == 1 && printed.contains("last words\n    changed: v1.33.4 → v1.33.5"), "{printed}");
    assert_eq!(runs.compare(runs.cell('p'), with(runs.cell('e'), json!({"id": "new"})), "--fail-on error").0, 1);
    assert!(runs.compare(runs.cell('r'), runs.cell('p'), "").1.contains("was reproduced, is passed"));
    assert_eq!(runs.compare(runs.cell('p'), runs.cell('p'), "--fail-on eror").0, 2);
}

#[test]
fn merge_calls_a_cell_flaky_only_if_it_was_given_the_same_twice() {
    let runs = Runs::new();
    let edited = |letter| with(runs.cell(letter), json!({"scenario_digest": "second"}));
    runs.write("first", "01T02:00", json!({"cells": [runs.cell('f')]}));
    for (number, (later, exit, verdict, change)) in [
        (runs.cell('p'), 0, "passed", None),
        (edited('p'), 0, "passed", Some("(the scenario)")),
        (runs.cell('P'), 0, "passed", Some("(v1.33.4 → v1.33.5)")),
        (edited('e'), 1, "failed", Some("(the scenario)")),
    ]
    .into_iter()
    .enumerate()
    {
        runs.write("second", "01T03:00", json!({"cells": [later]}));
        let (code, printed) = runs.hopcheck(&format!("merge second first --out merged-{number}"));
        let cell =
            &serde_json::from_str::<Value>(&runs.read(&format!("merged-{number}/run.json"))).unwrap()["cells"][0];
        assert_eq!((code, &cell["verdict"], &cell["flaky"]), (exit, &json!(verdict), &json!(change.is_none())));
        assert_eq!(runs.read(&format!("merged-{number}/junit.xml")).contains("<flakyFailure"), change.is_none());
        assert!(change.is_none_or(|change| printed.contains(change) && cell["warnings"].to_string().contains(change)));
        let rate = &columns(&runs.trend(&format!("merged-{number} first second")), "it")[4];
        assert_eq!(rate, if change.is_none() { "100% (1/1)" } else { "0% (0/1)" });
    }
}

fn workflow() -> Value {
    serde_saphyr::from_str(&std::fs::read_to_string(repository().join("ci/nightly.yml")).unwrap()).unwrap()
}

fn script<'a>(job: &'a Value, words: &str) -> &'a str {
    let mut scripts = job["steps"].as_array().unwrap().iter().filter_map(|step| step["run"].as_str());
    scripts.find(|script| script.contains(words)).unwrap()
}

#[test]
fn a_nightly_shard_has_time_for_every_try_of_every_cell() {
    const MINUTES_TO_SET_UP: usize = 30;
    let job = &workflow()["jobs"]["shard"];
    let words: Vec<_> = script(job, "hopcheck run").split_whitespace().collect();
    let after = |word: &str| words[words.iter().position(|own| *own == word).unwrap() + 1];
    let number = |flag| after(flag).trim_end_matches('m').parse::<usize>().unwrap();
    // With no --times, the first shard has the most cells.
    assert!(!script(job, "hopcheck run").to_lowercase().contains("times"));
    let shard = format!("1/{}", job["strategy"]["matrix"]["shard"].as_array().unwrap().len());
    let mut list = Command::new(env!("CARGO_BIN_EXE_hopcheck"));
    list.args(["list", after("run"), "--only", after("--only"), "--shard", &shard])
        .current_dir(repository())
        .env_clear();
    let cells = String::from_utf8(list.output().unwrap().stdout).unwrap().lines().count();
    let minutes = cells * (1 + number("--retries")) * number("--deadline") + MINUTES_TO_SET_UP;
    assert!(cells > 0 && minutes as u64 <= job["timeout-minutes"].as_u64().unwrap(), "{minutes} minutes");
}

#[test]
fn the_nightly_workflow_keeps_thirty_nights_and_shows_them() {
    let runs = Runs::new();
    std::fs::create_dir(runs.path("kit")).unwrap();
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_hopcheck"), runs.path("kit/hopcheck")).unwrap();
    let workflow = workflow();
    let night = |day: usize, letter| {
        runs.write("nightly", &format!("{day:02}T02:00"), json!({"id": day.to_string(), "cells": [runs.cell(letter)]}));
        assert_eq!(runs.hopcheck("report nightly").0, 0);
        std::fs::write(runs.path("summary"), "").unwrap();
        let mut bash = Command::new("bash");
        bash.args(["-ec", script(&workflow["jobs"]["report"], "hopcheck trend")]).current_dir(runs.path(""));
        let output = bash.env("GITHUB_RUN_ID", day.to_string()).env("GITHUB_STEP_SUMMARY", "summary").output().unwrap();
        assert!(output.status.success(), "{output:?}");
        runs.read("summary")
    };
    assert!(night(1, 'p').contains("# 1 cell over 1 night: 1 steady"));
    for day in 2..=30 {
        let run = json!({"cells": [runs.cell(if day == 30 { 'p' } else { 'f' })]});
        runs.write(&format!("nights/{day}"), &format!("{day:02}T02:00"), run);
    }
    // The second time is a job that is run again.
    for summary in [night(31, 'F'), night(31, 'F')] {
        assert!(summary.contains("    New failures (1)") && summary.contains("# 1 cell over 30 nights: 1 failing"));
    }
    assert!(runs.path("nightly/trend.html").exists() && runs.path("nights/31/run.json").exists());
    assert!(!runs.path("nights/1").exists() && runs.path("nights").read_dir().unwrap().count() == 30);
}
