//! Stored runs: their pages in real Chromium, and `report`, `merge` and `compare`.
//! The runs here are made from the real one in reports/sample.

#[allow(dead_code, reason = "the tests of the cell's page use the rest")]
#[path = "common/browser.rs"]
mod browser;

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

const HOSTILE: &str = "<script>document.title='ran'</script><img src=x> | `` ``` [a](http://b) @all \u{1b}[2J\u{0}]]>";

fn sample() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../reports/sample")
}

fn hopcheck(arguments: &[&dyn AsRef<std::ffi::OsStr>]) -> (i32, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_hopcheck")).args(arguments).env_clear().output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

fn read(folder: &Path, name: &str) -> String {
    std::fs::read_to_string(folder.join(name)).unwrap()
}

/// A copy of the sample. `change` is given its run.json, whose first cell is a reproduction and whose second passed.
fn run(change: impl FnOnce(&mut Value)) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    assert!(Command::new("cp").arg("-R").arg(sample().join("cells")).arg(folder.path()).status().unwrap().success());
    let mut run: Value = serde_json::from_str(&read(&sample(), "run.json")).unwrap();
    change(&mut run);
    std::fs::write(folder.path().join("run.json"), run.to_string()).unwrap();
    assert_eq!(hopcheck(&[&"report", &folder.path()]).0, 0);
    folder
}

/// What a script makes of the page, opened at `fragment` in a window as wide as a laptop's.
fn in_chromium(folder: &Path, fragment: &str, script: &str) -> Value {
    browser::Window::USUAL.ask(folder, &format!("index.html{fragment}"), script)
}

#[test]
fn a_cell_shows_its_cause_first_and_its_logs_a_click_away() {
    let folder = run(|_| {});
    let overview = in_chromium(folder.path(), "", r#"[shown("article").length, shown(".square").map(a => a.hash)]"#);
    assert_eq!(overview, json!([0, ["#cell-0", "#cell-1"]]));
    let script = r#"{
        grids: shown(".grid").length,
        cause: shown("h3")[0].textContent,
        order: [".finding", ".timeline"].map(query => shown(query)[0].offsetTop),
        groups: shown(".timeline h4").map(title => title.textContent),
        links: shown("dd a").map(a => decodeURIComponent(a.getAttribute("href"))),
    }"#;
    let cell = in_chromium(folder.path(), "#cell-0", script);
    assert_eq!(cell["grids"], 0);
    assert!(cell["cause"].as_str().unwrap().contains("hashes containers differently"));
    assert!(cell["order"][0].as_u64() < cell["order"][1].as_u64());
    assert!(["Steps", "Nodes", "Pods"].iter().all(|group| cell["groups"].as_array().unwrap().contains(&json!(group))));
    let links = cell["links"].as_array().unwrap();
    assert!(links.iter().any(|link| link.as_str().unwrap().ends_with("kubelet.log")));
    assert!(links.iter().all(|link| folder.path().join(link.as_str().unwrap()).is_file()));
}

#[test]
fn five_hundred_cells_fit_a_laptop_and_group_by_cause() {
    let folder = run(|run| {
        let cell = |n: usize| {
            let mut cell = run["cells"][usize::from(!n.is_multiple_of(20))].clone();
            cell["id"] = format!("many/{n}").into();
            cell["labels"] = json!({"from": format!("v1.{}.3+rke2r1", 10 + n / 20), "method": format!("m{}", n / 4 % 5), "cis": format!("{}", n & 2 == 0), "selinux": format!("{}", n & 1 == 0)});
            if n.is_multiple_of(20) {
                cell["verdict"] = "failed".into();
                cell["cause"] =
                    if n < 400 { format!("Pod web-x7k{}z waited {n}s", 4 + n % 3) } else { "another".into() }.into();
            }
            cell
        };
        run["cells"] = (0..500).map(cell).collect();
    });
    let script = r#"[shown(".square").length, shown(".cause .chip").map(chip => chip.textContent), shown(".grid").every(grid => grid.scrollWidth <= grid.clientWidth)]"#;
    assert_eq!(in_chromium(folder.path(), "", script), json!([500, ["20 failed", "5 failed"], true]));
    assert!(read(folder.path(), "summary.md").len() < 65_000);
}

#[test]
fn hostile_text_stays_text_in_every_report() {
    let folder = run(|run| {
        let cell = &mut run["cells"][0];
        cell["verdict"] = "failed".into();
        cell["labels"] = json!({HOSTILE: HOSTILE});
        cell["warnings"] = json!([HOSTILE]);
        for place in [
            "/id",
            "/scenario",
            "/about",
            "/cause",
            "/rerun",
            "/phases/2/name",
            "/failures/0/message",
            "/failures/0/diagnosis/chain/0/evidence",
        ] {
            *cell.pointer_mut(place).unwrap() = HOSTILE.into();
        }
    });
    let shown = HOSTILE.replace('\u{1b}', "\\u{1b}").replace('\0', "\\u{0}");
    let page = in_chromium(
        folder.path(),
        "#cell-0",
        r#"[page.querySelectorAll("script, img").length, shown("code")[0].textContent]"#,
    );
    assert_eq!(page, json!([0, shown]));

    let junit = read(folder.path(), "junit.xml");
    let junit = roxmltree::Document::parse(&junit).unwrap();
    assert_eq!(
        junit.descendants().find(|node| node.has_tag_name("failure")).unwrap().attribute("message"),
        Some(&*shown)
    );

    let summary = read(folder.path(), "summary.md");
    let (mut is_in_code, mut times_as_code) = (false, 0);
    for event in pulldown_cmark::Parser::new_ext(&summary, pulldown_cmark::Options::ENABLE_TABLES) {
        use pulldown_cmark::{Event, Tag, TagEnd};
        match event {
            Event::Start(Tag::CodeBlock(_)) => is_in_code = true,
            Event::End(TagEnd::CodeBlock) => is_in_code = false,
            Event::Code(text) => times_as_code += usize::from(*text == shown),
            Event::Text(text) => assert!(is_in_code || !text.contains("@all"), "{text}"),
            Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Link { .. }) => panic!("{event:?}"),
            _ => {}
        }
    }
    assert!(times_as_code >= 4 && !summary.contains('\u{1b}'));
}

fn shard(index: usize) -> TempDir {
    run(|run| {
        run["id"] = format!("shard-{index}").into();
        run["shards"] = json!({"held": [index], "count": 2, "cells": 2, "digest": "same", "is_merged": false});
        run["cells"] = json!([run["cells"][index - 1]]);
    })
}

#[test]
fn merge_joins_shards_and_names_a_missing_one() {
    let (first, second, out) = (shard(1), shard(2), tempfile::tempdir().unwrap());
    let (whole, part) = (out.path().join("whole"), out.path().join("part"));
    assert_eq!(hopcheck(&[&"merge", &second.path(), &first.path(), &"--out", &whole]).0, 0);
    assert_eq!(hopcheck(&[&"compare", &sample(), &whole]), (0, "nothing changed\n".into()));
    assert!(read(&whole, "index.html").contains("kubelet.log"));

    let (code, printed) = hopcheck(&[&"merge", &second.path(), &out.path().join("never-ran"), &"--out", &part]);
    assert!(code == 3 && printed.contains("shard 1/2 is missing"), "{printed}");
    assert!(
        ["index.html", "summary.md", "junit.xml"]
            .iter()
            .all(|name| read(&part, name).replace("&#x2f;", "/").contains("shard 1/2 is missing"))
    );

    let other =
        run(|run| run["shards"] = json!({"held": [2], "count": 2, "cells": 2, "digest": "other", "is_merged": false}));
    assert_eq!(hopcheck(&[&"merge", &first.path(), &other.path(), &"--out", &out.path().join("mixed")]).0, 2);
}

#[test]
fn compare_shows_failures_fixes_and_what_took_longer() {
    let timed = |run: &mut Value, seconds: f64| {
        run["cells"][1]["upgrade_seconds"] = (10.0 * seconds).into();
        run["cells"][1]["outages"] =
            json!([{"subject": "the API", "longest": seconds, "total": seconds, "outages": [], "unknown": []}]);
    };
    let before = run(|run| timed(run, 2.0));
    let after = run(|run| {
        timed(run, 4.0);
        run["cells"][0]["verdict"] = "failed".into();
    });
    let (code, printed) = hopcheck(&[&"compare", &before.path(), &after.path()]);
    let titles: Vec<_> = printed.lines().filter(|line| line.ends_with("(1)")).collect();
    assert_eq!((code, titles), (1, vec!["New failures (1)", "Longer outages (1)", "Longer upgrades (1)"]));
    let (code, printed) = hopcheck(&[&"compare", &after.path(), &before.path()]);
    assert!(code == 0 && printed.starts_with("Fixed (1)") && !printed.contains("Longer"), "{printed}");
}

#[test]
fn a_run_that_cannot_be_trusted_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let stored = read(&sample(), "run.json");
    for (text, complaint) in [
        (stored.replacen("\"format\": 1", "\"format\": 2", 1), "not 2"),
        (stored.replacen("\"cells/", "\"cells/../../", 1), "not inside the run"),
        (stored[..200].to_owned(), "damaged"),
    ] {
        std::fs::write(folder.path().join("run.json"), text).unwrap();
        let (code, printed) = hopcheck(&[&"report", &folder.path()]);
        assert!(code == 2 && printed.contains(complaint), "{printed}");
    }
}
