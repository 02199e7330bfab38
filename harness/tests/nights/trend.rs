//! `hopcheck trend`.

use std::process::Command;

use serde_json::{Value, json};

use crate::browser::{PHONE, Window};
use crate::runs::{Runs, columns, repository, unpack, with};

const HOSTILE: &str = "<script>x</script>\"'><img src=x> | `` ``` [a](http://b), @all \u{1b}[2J\n# h \u{202e}";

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
