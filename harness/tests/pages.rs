//! A cell's evidence on its page in real Chromium, in summary.md and in junit.xml. The runs are recorded ones.

#[path = "common/browser.rs"]
mod browser;
#[allow(dead_code, reason = "the other tests of the command line use the rest")]
mod common;
#[path = "common/recorded.rs"]
mod recorded;

use std::path::{Path, PathBuf};

use browser::{PHONE, Window};
use common::hopcheck;
use serde_json::{Value, json};

/// A folder that holds these histories as `stored`, and what `hopcheck judge` makes of them as the second.
fn judged(names: &[&str]) -> (tempfile::TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    recorded::write_run(&folder.path().join("stored"), names);
    let (code, printed) = hopcheck(folder.path(), &["judge", "stored", "--out", "run"]);
    assert_eq!(code, 0, "{printed}");
    let run = folder.path().join("run");
    (folder, run)
}

fn read(run: &Path, name: &str) -> String {
    std::fs::read_to_string(run.join(name)).unwrap()
}

fn report(run: &Path, flags: &[&str]) {
    let (code, printed) = hopcheck(run, &[&["report", "."], flags].concat());
    assert_eq!(code, 0, "{printed}");
}

/// Each case's name, and the element that tells its outcome if it did not pass.
fn junit_cases(run: &Path) -> Vec<String> {
    let text = read(run, "junit.xml");
    let document = roxmltree::Document::parse(&text).unwrap();
    let told = |case: roxmltree::Node<'_, '_>| {
        let mut inner = case.children().map(|child| child.tag_name().name());
        let outcome = inner.find(|name| ["failure", "error", "skipped"].contains(name)).unwrap_or_default();
        format!("{} {outcome}", case.attribute("name").unwrap()).trim().to_owned()
    };
    document.descendants().filter(|node| node.has_tag_name("testcase")).map(told).collect()
}

#[test]
fn a_page_opens_on_its_evidence_with_or_without_scripts_at_any_width() {
    let (_folder, run) = judged(&["quickstart", "stuck-hook"]);
    let question = r##"(() => {
        const texts = query => shown(query).map(each => each.textContent.trim());
        const fits = () => page.documentElement.scrollWidth <= page.documentElement.clientWidth;
        const answer = {steps: texts(".step .title"), held: texts(".held .label").length, hidden: texts(".listing").length};
        shown(".step > summary")[3].click();
        answer.nodes = texts(".listing pre")[3];
        answer.legend = texts(".legend span").length;
        const isCut = label => label.offsetTop < 10 ? label.offsetLeft + label.offsetWidth > label.parentNode.offsetWidth + 1 : false;
        answer.cutLabels = shown(".lane a b").filter(isCut).length;
        answer.moments = [shown("aside").length];
        shown(".lane a").findLast(bar => bar.title.endsWith(": v1.33.4")).click();
        answer.moments.push(shown("aside").length);
        answer.moment = texts("aside")[0];
        shown("aside nav a").at(-1).click();
        answer.moments.push(shown("aside").length, shown("article").length);
        answer.fits = fits();
        page.defaultView.location.hash = "#cell-1";
        answer.failed = [texts(".step[open] .chip"), texts(".signature .label")[0], fits()];
        answer.log = texts(".log summary")[0];
        answer.links = [...page.querySelectorAll(".links a, .log a")].map(a => a.getAttribute("href")).filter(to => to[0] != "#");
        return answer;
    })()"##;
    for window in [Window::USUAL, Window { width: PHONE, has_scripts: false }] {
        let page = window.ask(&run, "index.html#cell-0", question);
        assert_eq!(
            (&page["steps"][3], &page["held"], &page["hidden"]),
            (&json!("3. hop: upgrade v1.33.4"), &json!(6), &json!(0))
        );
        assert_eq!(page["nodes"].as_str().unwrap().matches("v1.33.4").count(), 2);
        assert_eq!((&page["legend"], &page["cutLabels"], &page["fits"]), (&json!(6), &json!(0), &json!(true)));
        assert_eq!(page["moments"], json!([0, 1, 0, 1]));
        let moment = page["moment"].as_str().unwrap();
        assert!(["server-1 v1.33.4", "Events", "Log lines"].iter().all(|text| moment.contains(text)), "{moment}");
        assert_eq!(page["failed"], json!([["failed, as the bug does"], "bug signature, seen", true]));
        assert!(page["log"].as_str().unwrap().contains("error line"), "{}", page["log"]);
        let links = page["links"].as_array().unwrap();
        assert!(links.len() > 8 && links.iter().all(|link| run.join(link.as_str().unwrap()).is_file()), "{links:?}");
    }
}

#[test]
fn junit_has_a_case_for_each_step_only_on_request() {
    let (folder, run) = judged(&["quickstart"]);
    assert_eq!(junit_cases(&run), ["quickstart"]);
    let scenario = read(common::repository(), "scenarios/quickstart.yaml").replacen("count: 2", "count: 3", 1);
    std::fs::write(folder.path().join("edited.yaml"), scenario).unwrap();
    assert_eq!(hopcheck(folder.path(), &["judge", "run", "edited.yaml", "--out", "edited"]).0, 1);

    let edited = folder.path().join("edited");
    report(&edited, &["--junit", "steps"]);
    let cases = junit_cases(&edited);
    let first =
        ["quickstart failure", "1. apply web.yaml", "2. expect pods failure", "3. hop: upgrade v1.33.4 skipped"];
    assert_eq!((&cases[..4], cases.len()), (&first.map(String::from)[..], 6));
    let summary = read(&edited, "summary.md");
    assert!(
        summary.starts_with("## Failed with") && summary.contains("**Step 2** `expect pods`: **failed"),
        "{summary}"
    );

    // The history beside it tells of the checks that ran, and these are others.
    std::fs::remove_file(edited.join("cells/quickstart/evidence.json")).unwrap();
    report(&edited, &[]);
    let summary = read(&edited, "summary.md");
    assert!(summary.contains("`expect pods`: **failed") && !summary.contains("held ("), "{summary}");
}

#[test]
fn a_run_from_before_evidence_says_what_it_lacks() {
    let run = tempfile::tempdir().unwrap();
    recorded::write_run(run.path(), &["quickstart"]);
    let history = read(run.path(), "cells/quickstart/history.jsonl");
    let older: Vec<_> =
        history.lines().filter(|line| !line.contains(r#","checked":{"#) && !line.contains(r#","inputs":["#)).collect();
    std::fs::write(run.path().join("cells/quickstart/history.jsonl"), older.join("\n")).unwrap();
    report(run.path(), &[]);
    for text in ["index.html", "summary.md"].map(|name| read(run.path(), name)) {
        assert!(text.contains("did not record what its checks saw") && text.contains("2 nodes after the step"));
        assert!(!text.contains("held (") && !text.contains(">held<"));
    }
}

#[test]
fn hundreds_of_cells_with_evidence_fit_a_comment_and_a_page() {
    let (_folder, run) = judged(&["steps-and-checks"]);
    let mut json: Value = serde_json::from_str(&read(&run, "run.json")).unwrap();
    let cell = |index: usize| {
        let mut cell = json["cells"][0].clone();
        (cell["id"], cell["scenario"]) = (format!("{index}-{}", "long".repeat(50)).into(), format!("s{index}").into());
        // Only the first cells have a folder, which keeps this test short.
        if index >= 30 {
            cell["folder"] = "cells/none".into();
            (cell["verdict"], cell["phases"]) = ("failed".into(), json!([]));
            cell["cause"] = format!("{} {}", "x".repeat(index), "why ".repeat(90)).into();
        }
        cell
    };
    json["cells"] = (0..300).map(cell).collect();
    std::fs::write(run.join("run.json"), json.to_string()).unwrap();
    report(&run, &[]);
    assert!(read(&run, "summary.md").len() < 61_000 && read(&run, "index.html").len() < 7 << 20);

    let own_page = Window::USUAL.ask(&run, "index.html#cell-29", r#"shown(".own-page")[0].getAttribute("href")"#);
    let links = r#"[shown(".step").length, shown("dd a")[0].getAttribute("href")]"#;
    let page = Window::USUAL.ask(&run, own_page.as_str().unwrap(), links);
    assert_eq!(page[0], 49);
    assert!(run.join("cells/steps-and-checks").join(page[1].as_str().unwrap()).is_file());
}
