//! `check` and `list`. Neither keeps its cells, so that the largest matrix fits in little memory.

use anyhow::Result;
use hopcheck_core::base::text::counted;
use indexmap::IndexSet;

use super::selection::Selection;
use super::share::Share;
use super::{Exit, print, warn};

pub fn check(selection: &Selection) -> Result<Exit> {
    let mut count = 0;
    let mut warnings = IndexSet::new();
    let of_files = selection.in_batches(|cells| {
        count += cells.len();
        warnings.extend(hopcheck_core::scenario::warnings(&cells));
    })?;
    let Some(of_files) = of_files else { return Ok(Exit::NothingRan) };
    warnings.extend(of_files);
    warnings.iter().for_each(|warning| warn(warning));
    print(&format!("{} valid", counted(count, "cell")));
    Ok(Exit::Success)
}

pub fn list(selection: &Selection, share: &Share) -> Result<Exit> {
    let mut ids = Vec::new();
    if selection.in_batches(|cells| ids.extend(cells.into_iter().map(|cell| cell.id)))?.is_none() {
        return Ok(Exit::NothingRan);
    }
    let Some(portion) = share.among(ids, |id| id)? else { return Ok(Exit::NothingRan) };
    if !portion.cells.is_empty() {
        print(&portion.cells.iter().map(|id| id.replace('\n', "\\n")).collect::<Vec<_>>().join("\n"));
    }
    Ok(Exit::Success)
}
