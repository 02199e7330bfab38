//! Runs that are made of histories which real clusters left.

use std::path::Path;

use serde_json::json;

/// Makes `folder` a run with a cell for each of these histories. Its verdicts are placeholders, for `hopcheck judge`.
pub fn write_run(folder: &Path, names: &[&str]) {
    let cell = |(index, name): (usize, &&str)| {
        let cell_folder = folder.join("cells").join(name);
        std::fs::create_dir_all(&cell_folder).unwrap();
        let packed = format!("{}/core/tests/histories/{name}.jsonl.zst", env!("CARGO_MANIFEST_DIR"));
        let history = zstd::decode_all(std::fs::File::open(packed).unwrap()).unwrap();
        std::fs::write(cell_folder.join("history.jsonl"), history).unwrap();
        json!({
            "id": name, "scenario": name, "file": format!("{name}.yaml"), "matrix": {}, "labels": {}, "index": index,
            "finished": true, "verdict": "passed", "seconds": 1, "upgrade_seconds": 1, "attempts": [], "flaky": false,
            "failures": [], "versions": {}, "warnings": [], "phases": [], "folder": format!("cells/{name}"),
            "rerun": format!("hopcheck run {name}.yaml"),
        })
    };
    let run = json!({
        "format": 1, "id": "it", "started": "2026-01-01T00:00:00Z", "hopcheck": "0.1.0", "hosts": [], "artifacts": {},
        "cells": names.iter().enumerate().map(cell).collect::<Vec<_>>(),
    });
    std::fs::write(folder.join("run.json"), run.to_string()).unwrap();
}
