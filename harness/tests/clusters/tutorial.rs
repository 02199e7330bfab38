//! The tutorial, followed as a reader would: its files and its commands are taken from the page itself.

use std::path::Path;
use std::process::{Command, Output};

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use regex::Regex;

use crate::support::{HOPCHECK, Run, repository, scratch};

crate::tests!(its_commands_print_what_the_page_shows);

/// The page's `console` blocks are run. A `yaml` block says in its fence what the reader does with it:
/// `save=FILE`, `append=FILE`, or `shows=FILE` for a file that hopcheck wrote.
fn its_commands_print_what_the_page_shows() {
    let page = std::fs::read_to_string(repository().join("docs/tutorial.md")).unwrap();
    let folder = scratch("tutorial");
    let read = |file: &str| std::fs::read_to_string(folder.join(file)).unwrap();
    let mut runs = Vec::new();
    for pair in Parser::new(&page).collect::<Vec<_>>().windows(2) {
        let [Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(fence))), Event::Text(text)] = pair else { continue };
        match fence.split_once('=').unwrap_or((fence, "")) {
            ("console", _) => runs.extend(type_in(text, &folder)),
            ("yaml save", file) => std::fs::write(folder.join(file), text.as_bytes()).unwrap(),
            ("yaml append", file) => std::fs::write(folder.join(file), read(file) + text).unwrap(),
            ("yaml shows", file) => assert_eq!(read(file), **text, "the page shows another {file}"),
            _ => panic!("the tutorial has a `{fence}` block, which this test would not try"),
        }
    }

    let [starter, bug] = &runs[..] else { panic!("the tutorial made {} runs", runs.len()) };
    starter.assert_passed();
    assert_eq!(starter.cell(0)["warnings"], serde_json::json!([]), "the scenario of `hopcheck new` gave a warning");
    assert_eq!(bug.verdicts(), ["failed", "passed"]);
}

/// Runs each command of a `console` block, and returns the runs that they made. A command must exit with 0, unless the
/// page shows its exit code with `echo $?`. It must print the lines that are shown, in order, and may print others.
fn type_in(block: &str, folder: &Path) -> Vec<Run> {
    let block = format!("\n{block}");
    let mut entries = block.split("\n$ ").skip(1).map(|entry| entry.split_once('\n').unwrap_or((entry, ""))).peekable();
    let mut runs = Vec::new();
    while let Some((command, shown)) = entries.next() {
        let code = entries.next_if(|(next, _)| *next == "echo $?").map_or(0, |(_, code)| code.trim().parse().unwrap());
        let output = shell(command, folder);
        let printed = String::from_utf8_lossy(&output.stdout).into_owned();
        assert_eq!(output.status.code(), Some(code), "{command}\n{printed}");
        let mut lines = printed.lines();
        for line in shown.lines().filter(|line| line.trim() != "...") {
            let pattern = pattern_of(line);
            assert!(lines.any(|line| pattern.is_match(line)), "`{command}` did not print\n{line}\nbut\n{printed}");
        }
        if let Some((_, out)) = command.strip_prefix("hopcheck run ").and_then(|rest| rest.split_once("--out ")) {
            runs.push(Run::read(output, folder.join(out)));
        }
    }
    runs
}

/// Runs a line with this build of hopcheck on the PATH. Both its outputs go to one, as on a terminal.
fn shell(line: &str, folder: &Path) -> Output {
    let path = format!("{}:{}", Path::new(HOPCHECK).parent().unwrap().display(), std::env::var("PATH").unwrap());
    let mut command = Command::new("sh");
    command.args(["-c", &format!("exec 2>&1; {line}")]).current_dir(folder);
    command.env("PATH", path).env_remove("HOPCHECK_ARTIFACTS").output().unwrap()
}

/// A line of output as the page shows it. `...` stands for any text, a time for any time, and spaces for any spaces.
fn pattern_of(line: &str) -> Regex {
    let time = r"(?:\d+m ?)?\d+(?:\.\d)?s";
    let is_time = Regex::new(&format!(r"\b{time}\b")).unwrap();
    let timeless = |text: &str| is_time.split(text).map(regex::escape).collect::<Vec<_>>().join(time);
    let words = line.split_whitespace().collect::<Vec<_>>().join(" ");
    let pattern = words.split("...").map(timeless).collect::<Vec<_>>().join(".*");
    Regex::new(&format!(r"^\s*{}\s*$", pattern.replace(' ', r"\s+"))).unwrap()
}
