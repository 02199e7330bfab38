//! What people and programs are told of a run: the files of its folder.

mod attempts;
mod bundle;
mod causes;
pub mod compare;
mod details;
mod evidence;
mod external;
mod fold;
mod grid;
mod html;
mod junit;
mod logs;
mod markdown;
pub mod merge;
mod moments;
mod observed;
mod result;
mod run;
mod scenario;
mod stored_cell;
mod timeline;
pub mod trend;
mod validation;

pub use bundle::Bundle;
pub use details::Details;
pub use fold::Fold;
pub use junit::Cases;
pub use observed::{Denials, Outages, outages};
pub use result::{Attempt, CellResult, Phase};
pub use run::{FILE as RUN_FILE, FORMAT, RunResult, Shards};
pub use stored_cell::StoredCell;
use timeline::Timeline;

use std::collections::HashMap;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};

use crate::base::files::write_whole;
use crate::history::{State, marker};

/// The files that programs read, which are cheap enough to write after each cell.
pub fn write_results(run: &RunResult, folder: &Path) -> Result<()> {
    write_whole(&folder.join(RUN_FILE), serde_json::to_string_pretty(run)? + "\n")?;
    write_whole(&folder.join("junit.xml"), junit::render(run)?)
}

/// All that is made from run.json and the cells' folders. It returns what could not be read of them.
pub fn write_pages(run: &RunResult, folder: &Path) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    let mut page = html::Page::new(run, folder)?;
    let mut evidence = vec![Default::default(); run.cells.len()];
    // A page has room for only so many cells in full, and those that went wrong get it first.
    let mut cells: Vec<_> = run.cells.iter().enumerate().collect();
    cells.sort_by_key(|(_, cell)| !cell.needs_bundle());
    for (index, cell) in cells {
        let details = Details::load(cell, &folder.join(&cell.folder), &mut warnings);
        page.add(index, &details)?;
        evidence[index] = details.evidence;
    }
    write_whole(&folder.join("junit.xml"), junit::render_with(run, &evidence)?)?;
    write_whole(&folder.join("summary.md"), markdown::render(run, &evidence))?;
    write_whole(&folder.join(html::FILE), page.finish()?)?;
    Ok(warnings)
}

/// The history's lines as plain files: logs/NODE/SOURCE.log.
pub fn write_logs(state: &State, cell_folder: &Path) -> Result<()> {
    let mut logs: HashMap<_, Vec<_>> = HashMap::new();
    for lines in state.logged_from(0) {
        logs.entry((&lines.node, lines.source.to_string())).or_default().push(lines);
    }
    for ((node, source), parts) in logs {
        let path = cell_folder.join(logs::path_of(node, &source));
        let write = || {
            std::fs::create_dir_all(path.parent().unwrap_or(cell_folder))?;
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
