//! summary.md: a validation comment, to paste under an issue or into a CI job's summary.

use std::collections::BTreeSet;

use super::{CellResult, RunResult, causes};
use crate::base::text::{clipped, duration, printable, some_of};
use crate::history::PhaseKind;

/// These keep it within the size that GitHub allows a comment.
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

fn block(text: &str) -> String {
    let text = printable(&clipped(text, 4000));
    format!("{0}text\n{text}\n{0}", fence(&text, 3))
}

/// A bar ends a table's cell even inside a code span.
pub(super) fn row(cells: &[String]) -> String {
    format!("| {} |", cells.iter().map(|cell| cell.replace('|', "\\|")).collect::<Vec<_>>().join(" | "))
}

fn versions(cell: &CellResult) -> impl Iterator<Item = String> {
    cell.versions.iter().map(|(wanted, version)| {
        if wanted == version { code(version) } else { format!("{} ({})", code(version), code(wanted)) }
    })
}

fn details(cell: &CellResult) -> String {
    let mut parts = vec![format!("### {}: {}", cell.verdict, code(&cell.id))];
    parts.extend(cell.about.as_deref().map(block));
    let step = |(index, phase): (usize, &super::Phase)| {
        format!(
            "{}. {} {}, {}",
            index + 1,
            code(phase.unnumbered()),
            if phase.ok { "passed" } else { "**failed**" },
            duration(phase.seconds)
        )
    };
    let phases = cell.phases.iter().filter(|phase| phase.kind != Some(PhaseKind::Fetch));
    parts.push(phases.enumerate().map(step).collect::<Vec<_>>().join("\n"));
    let outages = cell.outages.iter().map(|outages| format!("{}: {}", outages.subject, outages.spans));
    let warnings = cell.warnings.iter().map(|warning| format!("warning: {warning}"));
    let notes: Vec<_> =
        [cell.explanation()].into_iter().chain(outages).chain(warnings).filter(|note| !note.is_empty()).collect();
    parts.extend((!notes.is_empty()).then(|| block(&notes.join("\n"))));
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n")
}

pub fn render(run: &RunResult) -> String {
    let mut parts = vec![format!("# {}", run.tally())];
    parts.extend(run.gaps().iter().map(|gap| format!("**Incomplete:** {gap}")));
    let all_versions: BTreeSet<_> = run.cells.iter().flat_map(versions).collect();
    parts.push(format!(
        "## Environment\n\n- Run {}, by hopcheck {}\n- {}\n- Versions: {}",
        code(&run.id),
        code(&run.hopcheck),
        code(&run.environment()),
        Vec::from_iter(all_versions).join(", ")
    ));

    let causes = causes::of(run);
    if !causes.is_empty() && run.cells.len() > 1 {
        let item = |group: &causes::Cause<'_>| {
            let cells = some_of(group.cells.iter().map(|index| code(&run.cells[*index].id)), ", ");
            format!("- **{} {}:** {}\n  - {cells}", group.cells.len(), group.verdict, code(group.cause))
        };
        parts.push(format!(
            "## Failures by cause\n\n{}",
            causes.iter().take(2 * MOST_DETAILS).map(item).collect::<Vec<_>>().join("\n")
        ));
    }

    let mut cells: Vec<_> = run.cells.iter().collect();
    cells.sort_by_key(|cell| (!cell.verdict.is_bad(), !cell.flaky));
    let line = |cell: &&CellResult| {
        let verdict = if cell.verdict.is_bad() { format!("**{}**", cell.verdict) } else { cell.verdict.to_string() };
        let verdict = cell.repeats().map_or(verdict.clone(), |repeats| format!("{verdict} ({repeats})"));
        let verdict = if cell.restored_from.is_some() { format!("{verdict}, restored") } else { verdict };
        row(&[code(&cell.id), versions(cell).collect::<Vec<_>>().join(" \u{2192} "), verdict, duration(cell.seconds)])
    };
    let lines: Vec<_> = cells.iter().take(MOST_ROWS).map(line).collect();
    parts.push(format!(
        "## Result\n\n| Cell | Versions | Verdict | Time |\n| --- | --- | --- | --- |\n{}",
        lines.join("\n")
    ));
    parts.extend(
        (cells.len() > MOST_ROWS).then(|| format!("index.html has the other {} cells.", cells.len() - MOST_ROWS)),
    );

    // One cell for each cause, and then one for each scenario that has none of those.
    let mut shown: Vec<_> = causes.iter().map(|group| &run.cells[group.cells[0]]).collect();
    for cell in &run.cells {
        shown.extend(shown.iter().all(|other| other.scenario != cell.scenario).then_some(cell));
    }
    parts.extend((!shown.is_empty()).then(|| "## Steps".to_owned()));
    parts.extend(shown.into_iter().take(MOST_DETAILS).map(details));
    parts.join("\n\n") + "\n"
}
