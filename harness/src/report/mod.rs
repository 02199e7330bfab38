//! What people and programs are told of a run: the terminal, run.json, junit.xml and the logs.

mod junit;
mod progress;
mod result;
mod terminal;

pub use progress::CellProgress;
pub use result::{CellResult, Denials, FailedStep, Phase, RunResult, outages};
pub use terminal::Terminal;

use std::collections::HashMap;
use std::fmt::Write as _;

use std::path::Path;

use anyhow::{Context, Result};

use crate::files::write_whole;
use crate::history::State;
use crate::text::file_name;

/// Writes the run's files anew. A reader never finds one half written.
pub fn write_run(run: &RunResult, folder: &Path) -> Result<()> {
    write_whole(&folder.join("run.json"), serde_json::to_string_pretty(run)? + "\n")?;
    write_whole(&folder.join("junit.xml"), junit::render(run)?)
}

/// The history's lines as plain files: logs/NODE/SOURCE.log.
pub fn write_logs(state: &State, cell_folder: &Path) -> Result<()> {
    let mut logs: HashMap<_, String> = HashMap::new();
    for (_, line) in &state.lines {
        writeln!(logs.entry((&line.node, &line.source)).or_default(), "{}", line.text)?;
    }
    for ((node, source), text) in logs {
        let folder = cell_folder.join("logs").join(file_name(node));
        let path = folder.join(format!("{}.log", file_name(&source.to_string())));
        std::fs::create_dir_all(&folder)
            .and_then(|()| std::fs::write(&path, text))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}
