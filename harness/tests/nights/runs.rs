//! Made-up runs, and hopcheck run on them.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

/// A folder of runs, in which hopcheck is run.
pub struct Runs {
    folder: TempDir,
    /// The run.json files of the release's passed and failed runs.
    pub passed: Value,
    pub failed: Value,
}

pub fn unpack(name: &str, to: &Path) -> Value {
    let archive = std::fs::File::open(repository().join(format!("harness/tests/released/{name}.tar.zst"))).unwrap();
    tar::Archive::new(zstd::Decoder::new(archive).unwrap()).unpack(to).unwrap();
    serde_json::from_slice(&std::fs::read(to.join("run.json")).unwrap()).unwrap()
}

/// The value with these keys replaced.
pub fn with(mut value: Value, keys: Value) -> Value {
    value.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
    value
}

pub fn attempts(verdicts: &[&str]) -> Value {
    let attempt = |verdict| json!({"verdict": verdict, "seconds": 1.0, "cause": "why", "folder": "cells/it"});
    json!({"flaky": true, "attempts": verdicts.iter().map(attempt).collect::<Vec<_>>()})
}

impl Runs {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let [passed, failed] =
            ["passed", "failed"].map(|name| unpack(name, &folder.path().join("released").join(name)));
        Self { folder, passed, failed }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn hopcheck(&self, arguments: &str) -> (i32, String) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hopcheck"));
        let output = command.args(arguments.split(' ')).current_dir(self.path("")).env_clear().output().unwrap();
        (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    }

    /// The cell `it`, as this letter says. A capital also has a newer version to upgrade to.
    pub fn cell(&self, letter: char) -> Value {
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
    pub fn failure(&self, step: &str, message: &str, cause: Option<&str>) -> Value {
        let diagnosis = cause.map(|cause| json!({"chain": [], "cause": cause, "fix": null, "signature": null}));
        let failure = json!({"step": step, "name": null, "message": message, "diagnosis": diagnosis});
        with(self.cell('f'), json!({"cause": cause.unwrap_or(message), "failures": [failure]}))
    }

    /// Writes a run that began at this day and time in March 2026, such as `01T02:00`.
    pub fn write(&self, name: &str, time: &str, keys: Value) {
        let own = json!({"id": name.replace('/', "-"), "started": format!("2026-03-{time}:00Z")});
        std::fs::create_dir_all(self.path(name)).unwrap();
        let run = with(with(self.passed.clone(), own), keys);
        std::fs::write(self.path(name).join("run.json"), run.to_string()).unwrap();
    }

    /// Writes one run a day into `nights`, with this cell or with none. The folders' names do not sort as the days do.
    pub fn write_nights(&self, cells: impl IntoIterator<Item = Option<Value>>) {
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
    pub fn trend(&self, runs: &str) -> String {
        let (code, printed) = self.hopcheck(&format!("trend {runs} --out out"));
        assert_eq!(code, 0, "{printed}");
        self.read("out/trend.md")
    }

    /// The trend of a night for each letter. On a `.` the cell did not run.
    #[track_caller]
    pub fn trend_of(&self, letters: &str) -> String {
        self.write_nights(letters.chars().map(|letter| (letter != '.').then(|| self.cell(letter))));
        self.trend("nights")
    }

    pub fn compare(&self, before: Value, after: Value, flags: &str) -> (i32, String) {
        self.write("before", "01T02:00", json!({"cells": [before]}));
        self.write("after", "02T02:00", json!({"cells": [after]}));
        self.hopcheck(format!("compare before after {flags}").trim_end())
    }

    pub fn write_shard(&self, name: &str, time: &str, index: usize, letter: char) {
        let shards = json!({"held": [index], "count": 2, "cells": 2, "digest": "same", "is_merged": false});
        let cell = with(self.cell(letter), json!({"id": format!("cell-{index}"), "index": index}));
        self.write(name, time, json!({"shards": shards, "cells": [cell]}));
    }
}

/// The columns of a cell's row in trend.md, from its standing on.
#[track_caller]
pub fn columns(markdown: &str, id: &str) -> Vec<String> {
    let line = markdown.lines().find(|line| line.starts_with(&format!("| `{id}` |"))).expect(markdown);
    line.split('|').skip(2).map(|column| column.trim().replace('`', "")).collect()
}
