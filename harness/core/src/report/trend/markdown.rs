//! trend.md: the trend as text, for a CI job's summary.

use std::collections::BTreeSet;

use super::onset::{Regression, Words};
use super::plot::{Plot, Time};
use super::row::Row;
use super::{PAGE, Summary};
use crate::base::text::some_of;
use crate::report::markdown::{code, row};

/// These keep it within the size that GitHub allows a job's summary.
const MOST_ROWS: usize = 300;
const MOST_REGRESSIONS: usize = 30;
const MOST_NIGHTS: usize = 60;

const BARS: [&str; 8] =
    ["\u{2581}", "\u{2582}", "\u{2583}", "\u{2584}", "\u{2585}", "\u{2586}", "\u{2587}", "\u{2588}"];

/// The marks of the latest nights, in a code span so that they line up.
fn strip(marks: Vec<&str>) -> String {
    code(&marks[marks.len().saturating_sub(MOST_NIGHTS)..].concat())
}

fn sparkline(plot: &Plot) -> String {
    let bar = |time: Time| BARS[(plot.share(time) * (BARS.len() - 1) as f64).round() as usize];
    // A bar cannot show that it is only a lower bound.
    let mark = |time: Time| if time.is_lower_bound { "\u{2265}" } else { bar(time) };
    let bars = strip(plot.times.iter().map(|time| time.map_or("\u{b7}", mark)).collect());
    format!("{bars} {}", plot.last_night().map(|time| time.to_string()).unwrap_or_default())
}

fn line(cell: &Row<'_>) -> String {
    let changes = cell.onset.iter().flat_map(|onset| &onset.changes).map(|change| code(change));
    row(&[
        code(cell.id),
        cell.standing.name().into(),
        strip(cell.nights().map(|(outcome, _)| outcome.mark()).collect()),
        cell.onset.as_ref().map(|onset| onset.since()).unwrap_or_default(),
        changes.collect::<Vec<_>>().join(", "),
        cell.flake_rate().unwrap_or_default(),
        cell.plots.upgrade.as_ref().map(sparkline).unwrap_or_default(),
        cell.plots.outage.as_ref().map(sparkline).unwrap_or_default(),
    ])
}

fn regression(group: &Regression, rows: &[Row<'_>]) -> String {
    let part = |(story, cells): (&Vec<Words>, &Vec<usize>)| {
        let story = story.iter().map(|words| match words {
            Words::Own(text) => text.clone(),
            Words::Quoted(text) => code(text),
        });
        let cells = some_of(cells.iter().map(|index| code(rows[*index].id)), ", ");
        format!("{}\n    - {cells}", story.collect::<String>())
    };
    let parts = some_of(group.rows.iter().map(part), "\n  - ");
    format!("- **Since {}, {}:** {}\n  - {parts}", group.since, group.cells(), code(&group.failure))
}

fn rest(count: usize, most: usize, noun: &str) -> Option<String> {
    (count > most).then(|| format!("{PAGE} has {} more {noun}.", count - most))
}

pub fn render(Summary { trend, headline, rows, regressions }: &Summary<'_>) -> String {
    let mut parts = vec![format!("# {headline}"), format!("{}, in UTC.", trend.period())];
    parts.extend(trend.unreadable.iter().map(|why| format!("**A run is left out:** {}", code(why))));
    parts.extend(trend.gaps().iter().map(|gap| format!("**Incomplete:** {gap}.")));
    if !regressions.is_empty() {
        let items: Vec<_> = regressions.iter().take(MOST_REGRESSIONS).map(|group| regression(group, rows)).collect();
        parts.push(format!("## What is failing\n\n{}", items.join("\n")));
        parts.extend(rest(regressions.len(), MOST_REGRESSIONS, "failures"));
    }
    let outcomes: BTreeSet<_> = rows.iter().flat_map(|cell| &cell.spells).map(|spell| spell.outcome).collect();
    let legend: Vec<_> = outcomes.iter().map(|one| format!("{} {}", code(one.mark()), one.meaning())).collect();
    parts.push(format!(
        "## Night by night\n\nThe oldest night is on the left: {}. Each plot runs from zero to its own highest time, \
         and the last night's time follows it. `\u{2265}` is a time that may have been longer.",
        legend.join(", ")
    ));
    parts.extend(rest(trend.nights.len(), MOST_NIGHTS, "nights, before those in this table"));
    parts.push(format!(
        "| Cell | Standing | Nights | First bad night | Changed then | Flake rate | Upgrade time | Longest outage |\n\
         | --- | --- | --- | --- | --- | --- | --- | --- |\n{}",
        rows.iter().take(MOST_ROWS).map(line).collect::<Vec<_>>().join("\n")
    ));
    parts.extend(rest(rows.len(), MOST_ROWS, "cells"));
    parts.join("\n\n") + "\n"
}
