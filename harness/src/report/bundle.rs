//! bundle.tar.gz: all that a bug report about one cell needs.

use std::path::Path;

use anyhow::Result;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::json;

use super::CellResult;
use crate::environment::Environment;
use crate::history::{Event, State};
use crate::object::Object;
use crate::scenario::Cell;
use crate::text::printable;

pub const FILE: &str = "bundle.tar.gz";

fn events(state: &State) -> String {
    let mut events: Vec<_> = state.events.iter().collect();
    events.sort_by_key(|event| event.changed);
    let line = |event: &Event| {
        let (at, about, count) = (event.changed_at, event.about(), event.occurrences_since(0));
        format!(
            "{at:>8.1}s {:<7} {}/{} {}: {} (x{count}): {}\n",
            event.severity(),
            about.namespace,
            about.kind,
            about.name,
            event.reason(),
            event.message()
        )
    };
    events.into_iter().map(line).collect()
}

/// The history is clean of secrets already, and the scenario is cleaned here.
pub fn write(cell: &Cell, result: &CellResult, state: &State, environment: &Environment, folder: &Path) -> Result<()> {
    let (redactor, mut scenario) = (&environment.redactor, cell.resolved());
    redactor.strip_scenario(&mut scenario);
    redactor.clean_json(&mut scenario);
    let versions = json!({
        "hopcheck": env!("CARGO_PKG_VERSION"),
        "host": environment.host(),
        "versions": result.versions,
        "artifacts": environment.store.used(),
    });
    let mut objects: Vec<_> = state.all_live().collect();
    objects.sort_by_key(|object| (object.text("/kind"), object.namespace(), object.name()));
    let texts = [
        ("README.txt", printable(&format!("{} {}\n\n{}\n", result.verdict, result.id, result.explanation()))),
        ("scenario.yaml", crate::distro::to_yaml(&scenario)?),
        ("versions.json", serde_json::to_string_pretty(&versions)?),
        ("objects.json", serde_json::to_string_pretty(&json!({"apiVersion": "v1", "kind": "List", "items": objects}))?),
        ("events.txt", printable(&events(state))),
        (
            "denials.log",
            state.denials.iter().map(|(_, seen)| format!("node={} {}\n", seen.node, seen.denial.text)).collect(),
        ),
    ];
    let root = Path::new(&cell.folder_name()).to_owned();
    let mut archive = tar::Builder::new(GzEncoder::new(std::fs::File::create(folder.join(FILE))?, Compression::fast()));
    for (name, text) in texts {
        let mut header = tar::Header::new_gnu();
        header.set_size(text.len() as u64);
        header.set_mode(0o644);
        header.set_mtime(jiff::Timestamp::now().as_second().unsigned_abs());
        archive.append_data(&mut header, root.join(name), text.as_bytes())?;
    }
    if folder.join("logs").is_dir() {
        archive.append_dir_all(root.join("logs"), folder.join("logs"))?;
    }
    archive.into_inner()?.finish()?;
    Ok(())
}
