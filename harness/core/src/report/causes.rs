//! Cells that went wrong, grouped by why.

use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::Regex;
use serde::Serialize;

use super::{CellResult, RunResult};
use crate::base::Verdict;

/// What differs between two tellings of one cause: generated names, numbers, times and versions.
static PARTICULARS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"-[bcdfghjklmnpqrstvwxz2456789]{5,10}\b|\b[0-9a-f]{6,}\b|\d+").expect("a valid pattern")
});

#[derive(Serialize)]
pub struct Cause<'a> {
    pub verdict: Verdict,
    pub cause: &'a str,
    pub fix: Option<&'a str>,
    /// Their places in the run's list.
    pub cells: Vec<usize>,
}

pub fn gist(cause: &str) -> std::borrow::Cow<'_, str> {
    PARTICULARS.replace_all(cause, "")
}

/// Findings before errors, and then the commonest first.
pub fn of(run: &RunResult) -> Vec<Cause<'_>> {
    let mut groups: IndexMap<_, Cause<'_>> = IndexMap::new();
    for (index, cell) in run.cells.iter().enumerate().filter(|(_, cell)| cell.verdict.is_bad()) {
        let cause = cell.cause.as_deref().unwrap_or("no cause is known");
        let group = groups.entry((cell.verdict.gravity(), gist(cause)));
        group
            .or_insert_with(|| Cause { verdict: cell.verdict, cause, fix: fix_of(cell), cells: Vec::new() })
            .cells
            .push(index);
    }
    let mut causes: Vec<_> = groups.into_values().collect();
    causes.sort_by_key(|group| std::cmp::Reverse((group.verdict.gravity(), group.cells.len())));
    causes
}

fn fix_of(cell: &CellResult) -> Option<&str> {
    cell.failures.first()?.diagnosis.as_ref()?.fix.as_deref()
}
