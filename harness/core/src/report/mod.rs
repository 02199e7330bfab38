//! What people and programs are told of a run: the files of its folder.

mod attempts;
mod bundle;
mod causes;
pub mod compare;
mod fold;
mod grid;
mod html;
mod junit;
mod markdown;
pub mod merge;
mod observed;
mod result;
mod run;
mod stored_cell;
mod timeline;
pub mod trend;

pub use bundle::Bundle;
pub use fold::Fold;
pub use observed::{Denials, Outages, outages};
pub use result::{Attempt, CellResult, Phase};
pub use run::{FILE as RUN_FILE, FORMAT, RunResult, Shards};
pub use stored_cell::StoredCell;
pub use timeline::Timeline;

use std::collections::HashMap;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};

use crate::base::files::write_whole;
use crate::base::text::file_name;
use crate::history::{State, marker};

/// The files that programs read, which are cheap enough to write after each cell.
pub fn write_results(run: &RunResult, folder: &Path) -> Result<()> {
    write_whole(&folder.join(RUN_FILE), serde_json::to_string_pretty(run)? + "\n")?;
    write_whole(&folder.join("junit.xml"), junit::render(run)?)
}

/// All that is made from run.json and the cells' folders. It returns what could not be read of them.
pub fn write_pages(run: &RunResult, folder: &Path) -> Result<Vec<String>> {
    write_whole(&folder.join("junit.xml"), junit::render(run)?)?;
    write_whole(&folder.join("summary.md"), markdown::render(run))?;
    let mut warnings = Vec::new();
    write_whole(&folder.join("index.html"), html::render(run, folder, &mut warnings)?)?;
    Ok(warnings)
}

/// The history's lines as plain files: logs/NODE/SOURCE.log.
pub fn write_logs(state: &State, cell_folder: &Path) -> Result<()> {
    let mut logs: HashMap<_, Vec<_>> = HashMap::new();
    for lines in state.logged_from(0) {
        logs.entry((&lines.node, lines.source.to_string())).or_default().push(lines);
    }
    for ((node, source), parts) in logs {
        let folder = cell_folder.join("logs").join(file_name(node));
        let path = folder.join(format!("{}.log", file_name(&source)));
        let write = || {
            std::fs::create_dir_all(&folder)?;
            let mut file = BufWriter::new(std::fs::File::create(&path)?);
            parts.iter().try_for_each(|lines| writeln!(file, "{}", marker::without_digests(&lines.text())))?;
            file.flush()
        };
        write().with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}

/// A cell that was killed left its history, and no logs. It returns what could not be read of the history.
pub fn recover_logs(cell_folder: &Path) -> Result<Option<String>> {
    // A cell that never started has no history.
    let Ok(mut reader) = crate::history::Reader::open(&cell_folder.join(crate::history::FILE)) else { return Ok(None) };
    let mut state = State::default();
    reader.by_ref().for_each(|entry| state.apply(&entry));
    // Logs that are there were written from the whole history, and a damaged one would give less.
    if reader.unreadable.is_empty() || !cell_folder.join("logs").exists() {
        write_logs(&state, cell_folder)?;
    }
    Ok(reader.warning())
}
