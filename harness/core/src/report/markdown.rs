//! summary.md: a validation comment, to paste under an issue or into a CI job's summary.

use std::collections::{BTreeSet, HashSet};

use super::evidence::Evidence;
use super::{CellResult, RunResult, causes, validation};
use crate::base::text::{clipped, counted, duration, printable, some_of};

/// GitHub allows a comment 65,536 characters, and whoever pastes this will add some.
const MOST_BYTES: usize = 60_000;
const MOST_ROWS: usize = 60;
const MOST_DETAILS: usize = 10;

fn fence(text: &str, least: usize) -> String {
    "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or_default().max(least - 1) + 1)
}

/// Nothing in a code span is markup, a link or a mention.
pub(super) fn code(text: &str) -> String {
    let text = printable(&clipped(text, 400)).replace(['\n', '\t'], " ");
    let fence = fence(&text, 1);
    let pad = if text.contains('`') || text.is_empty() { " " } else { "" };
    format!("{fence}{pad}{text}{pad}{fence}")
}

pub(super) fn block_of(language: &str, text: &str) -> String {
    let text = printable(text);
    format!("{0}{language}\n{text}\n{0}", fence(&text, 3))
}

/// A bar ends a table's cell even inside a code span.
pub(super) fn row(cells: &[String]) -> String {
    format!("| {} |", cells.iter().map(|cell| cell.replace('|', "\\|")).collect::<Vec<_>>().join(" | "))
}

pub(super) fn versions(cell: &CellResult) -> impl Iterator<Item = String> {
    cell.versions.iter().map(|(wanted, version)| {
        if wanted == version { code(version) } else { format!("{} ({})", code(version), code(wanted)) }
    })
}

/// As many of the first lines as fit in `room` bytes.
fn fitting(lines: impl Iterator<Item = String>, room: usize) -> Vec<String> {
    let mut length = 0;
    lines
        .take_while(|line| {
            length += line.len() + 2;
            length <= room
        })
        .collect()
}

/// The tally, the causes and a row for each cell.
fn overview(run: &RunResult, causes: &[causes::Cause<'_>]) -> Vec<String> {
    let mut parts = vec![format!("# {}", run.tally())];
    let gaps = some_of(run.gaps(), "; ");
    parts.extend((!gaps.is_empty()).then(|| format!("**Incomplete:** {gaps}")));
    let all_versions: BTreeSet<_> = run.cells.iter().flat_map(versions).collect();
    let mut shown = fitting(all_versions.iter().cloned(), MOST_BYTES / 30);
    shown.extend((shown.len() < all_versions.len()).then(|| format!("and {} more", all_versions.len() - shown.len())));
    parts.push(format!(
        "## Environment\n\n- Run {}, by hopcheck {}\n- {}\n- Versions: {}",
        code(&run.id),
        code(&run.hopcheck),
        code(&run.environment()),
        shown.join(", ")
    ));

    if !causes.is_empty() && run.cells.len() > 1 {
        let item = |group: &causes::Cause<'_>| {
            let cells = some_of(group.cells.iter().map(|index| code(&run.cells[*index].id)), ", ");
            format!("- **{} {}:** {}\n  - {cells}", group.cells.len(), group.verdict, code(group.cause))
        };
        let mut items = fitting(causes.iter().take(2 * MOST_DETAILS).map(item), MOST_BYTES / 5);
        let more = causes.len() - items.len();
        items.extend((more > 0).then(|| format!("- index.html has {}.", counted(more, "other cause"))));
        parts.push(format!("## Failures by cause\n\n{}", items.join("\n")));
    }

    let mut cells: Vec<_> = run.cells.iter().collect();
    cells.sort_by_key(|cell| (!cell.verdict.is_bad(), !cell.flaky));
    let line = |cell: &&CellResult| {
        let verdict = if cell.verdict.is_bad() { format!("**{}**", cell.verdict) } else { cell.verdict.to_string() };
        let verdict = cell.repeats().map_or(verdict.clone(), |repeats| format!("{verdict} ({repeats})"));
        let verdict = if cell.restored_from.is_some() { format!("{verdict}, restored") } else { verdict };
        row(&[code(&cell.id), versions(cell).collect::<Vec<_>>().join(" \u{2192} "), verdict, duration(cell.seconds)])
    };
    let lines = fitting(cells.iter().take(MOST_ROWS).map(line), MOST_BYTES / 5);
    parts.push(format!(
        "## Result\n\n| Cell | Versions | Verdict | Time |\n| --- | --- | --- | --- |\n{}",
        lines.join("\n")
    ));
    let more = cells.len() - lines.len();
    parts.extend((more > 0).then(|| format!("index.html has the other {}.", counted(more, "cell"))));
    parts
}

/// `evidence` is that of each cell.
pub fn render(run: &RunResult, evidence: &[Evidence]) -> String {
    let causes = causes::of(run);
    let is_one_comment = run.cells.len() == 1 && run.gaps().is_empty();
    let mut parts = if is_one_comment { Vec::new() } else { overview(run, &causes) };

    // One cell for each cause, and then one for each other verdict of each scenario, such as a bug and its control.
    let mut shown: Vec<_> = causes.iter().map(|group| group.cells[0]).collect();
    let mut told = HashSet::new();
    let others = run.cells.iter().enumerate().filter(|(_, cell)| !cell.verdict.is_bad());
    shown.extend(
        others.filter(|(_, cell)| told.insert((&cell.scenario, cell.verdict.gravity()))).map(|(index, _)| index),
    );
    shown.truncate(MOST_DETAILS);
    let mut left_out = run.cells.len();
    for (place, index) in shown.iter().enumerate() {
        let room = MOST_BYTES.saturating_sub(parts.iter().map(|part| part.len() + 2).sum());
        let drafts: Vec<_> = validation::drafts(run, &run.cells[*index], &evidence[*index]).collect();
        // A cell takes no more than its share, unless even its shortest comment is longer.
        let fair = drafts.iter().find(|draft| draft.len() <= room / (shown.len() - place));
        let draft = fair.or(drafts.last().filter(|draft| draft.len() <= room));
        left_out -= usize::from(draft.is_some());
        parts.extend(draft.cloned());
    }
    if is_one_comment && parts.is_empty() {
        parts = overview(run, &causes);
    }
    parts
        .extend((left_out > 0).then(|| format!("index.html has the evidence of {}.", counted(left_out, "other cell"))));
    parts.join("\n\n") + "\n"
}
