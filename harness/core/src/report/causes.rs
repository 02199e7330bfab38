//! Cells that went wrong, grouped by why.

use indexmap::IndexMap;
use serde::Serialize;

use super::{CellResult, RunResult};
use crate::base::Verdict;
use crate::base::text::gist;
use crate::history::FailedStep;

#[derive(Serialize)]
pub struct Cause<'a> {
    pub verdict: Verdict,
    pub cause: &'a str,
    pub fix: Option<&'a str>,
    /// Their places in the run's list.
    pub cells: Vec<usize>,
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

/// The lines that follow a failure's message: its cause with the evidence and the fix, and what has changed.
pub fn told(failure: &FailedStep) -> Vec<String> {
    let mut lines = vec![match &failure.diagnosis {
        None => "cause: none was found".to_owned(),
        Some(diagnosis) if diagnosis.inconclusive => "cause: none was found, and the evidence ends here".to_owned(),
        Some(diagnosis) => format!("cause: {}", diagnosis.cause),
    }];
    if let Some(diagnosis) = &failure.diagnosis {
        lines.extend(diagnosis.chain.iter().enumerate().map(|(index, link)| {
            format!("  {} {}: {}", if index == 0 { "  " } else { "->" }, link.subject, link.evidence)
        }));
        lines.extend(diagnosis.fix.iter().map(|fix| format!("fix:   {fix}")));
    }
    if let Some(changes) = &failure.changes {
        lines.push(format!("changed since {}:", changes.since));
        lines.extend(changes.lines().map(|line| format!("     {line}")));
    }
    lines
}

fn fix_of(cell: &CellResult) -> Option<&str> {
    cell.failures.first()?.diagnosis.as_ref()?.fix.as_deref()
}
