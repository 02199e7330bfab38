//! bundle.tar.gz: all that a bug report about one cell needs.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::json;

use super::CellResult;
use crate::base::Used;
use crate::base::object::Object;
use crate::base::text::printable;
use crate::history::{Event, LOG_FILE, Redactor, State};
use crate::scenario::Cell;

pub const FILE: &str = "bundle.tar.gz";

fn events(state: &State) -> String {
    let mut events: Vec<_> = state.events.iter().collect();
    events.sort_by_key(|event| event.changed);
    let line = |event: &Event| {
        let at = event.changed_at;
        let about = event.about();
        let count = event.occurrences_since(0);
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

/// What a bundle holds besides the cell's result and its state.
pub struct Bundle<'a> {
    pub cell: &'a Cell,
    pub redactor: &'a Redactor,
    /// The system and the engine that it ran on.
    pub host: String,
    pub artifacts: BTreeMap<String, Used>,
    /// The last text of each generated configuration file, by its node and its path there.
    pub configs: BTreeMap<(String, String), String>,
}

impl Bundle<'_> {
    /// `state` must be that of the stored history, which is clean of secrets. The scenario is cleaned here.
    pub fn write(&self, result: &CellResult, state: &State, folder: &Path) -> Result<()> {
        let root = Path::new(&self.cell.folder_name()).to_owned();
        let file = std::fs::File::create(folder.join(FILE))?;
        let mut archive = tar::Builder::new(GzEncoder::new(file, Compression::fast()));
        let configs = self.configs.iter().map(|((node, path), text)| (format!("config/{node}{path}"), text.clone()));
        let texts = self.texts(result, state)?.map(|(name, text)| (name.to_owned(), text));
        for (name, text) in texts.into_iter().chain(configs) {
            let mut header = tar::Header::new_gnu();
            header.set_size(text.len() as u64);
            header.set_mode(0o644);
            header.set_mtime(jiff::Timestamp::now().as_second().unsigned_abs());
            archive.append_data(&mut header, root.join(name), text.as_bytes())?;
        }
        if let Ok(log) = std::fs::read(folder.join(LOG_FILE)) {
            // The log may still grow, so its length is taken from what was read.
            let mut header = tar::Header::new_gnu();
            header.set_metadata(&folder.join(LOG_FILE).metadata()?);
            header.set_size(log.len() as u64);
            archive.append_data(&mut header, root.join(LOG_FILE), log.as_slice())?;
        }
        for name in ["logs", super::evidence::STEPS_FOLDER].into_iter().filter(|name| folder.join(name).is_dir()) {
            archive.append_dir_all(root.join(name), folder.join(name))?;
        }
        archive.into_inner()?.finish()?;
        Ok(())
    }

    fn texts(&self, result: &CellResult, state: &State) -> Result<[(&'static str, String); 6]> {
        let mut scenario = self.cell.resolved();
        self.redactor.clean_scenario(&mut scenario);
        let versions = json!({
            "hopcheck": env!("CARGO_PKG_VERSION"),
            "host": self.host,
            "versions": result.versions,
            "artifacts": self.artifacts,
        });
        let mut objects: Vec<_> = state.all_live().collect();
        objects.sort_by_key(|object| (object.text("/kind"), object.namespace(), object.name()));
        let objects = json!({"apiVersion": "v1", "kind": "List", "items": objects});
        let denials = state.denials.iter().map(|(_, seen)| format!("node={} {}\n", seen.node, seen.denial.text));
        Ok([
            ("README.txt", printable(&format!("{} {}\n\n{}\n", result.verdict, result.id, result.explanation()))),
            (super::scenario::FILE, super::scenario::text(self.cell, scenario)),
            ("versions.json", serde_json::to_string_pretty(&versions)?),
            ("objects.json", serde_json::to_string_pretty(&objects)?),
            ("events.txt", printable(&events(state))),
            ("denials.log", denials.collect()),
        ])
    }
}
