//! trend.html: one file, with no script and nothing to fetch.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::Result;
use minijinja::value::Serde;
use serde_json::{Value, json};

use super::Summary;
use super::nights::{Night, Run, span};
use super::onset::Regression;
use super::outcome::Outcome;
use super::plot::Plot;
use super::row::{Row, Spell};
use crate::base::files::resolved;
use crate::base::text::{duration, escaped, printable};
use crate::report::RUN_FILE;

/// So many dates fit above the nights on a phone.
const MOST_DATES: usize = 5;
/// A plot is 100 high. A time of zero gets this much, so that it differs from one that was not measured.
const LOWEST_BAR: f64 = 4.0;

struct Page<'a> {
    nights: &'a [Night],
    /// The address of each run's own page, by the run's path.
    links: HashMap<&'a PathBuf, String>,
}

/// The address of a run's page as seen from `folder`. A run of which only run.json was kept has none.
fn link(run: &Run, folder: &Path) -> Option<String> {
    let home = if run.path.ends_with(RUN_FILE) { run.path.parent()? } else { &run.path };
    let page = Some(home.join("index.html")).filter(|page| page.is_file())?;
    let (from, to) = (resolved(folder), resolved(&page));
    let shared = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
    let up = from.iter().skip(shared).map(|_| "..".to_owned());
    Some(up.chain(to.iter().skip(shared).map(|name| escaped(&name.to_string_lossy()))).collect::<Vec<_>>().join("/"))
}

/// The bars are SVG paths of one upright line for each night.
fn plot(plot: &Plot) -> Value {
    let bars = |is_lower_bound: bool| -> String {
        let measured = plot.times.iter().enumerate().filter_map(|(night, time)| Some((night, (*time)?)));
        let own = measured.filter(|(_, time)| time.is_lower_bound == is_lower_bound);
        own.map(|(night, time)| format!("M{night}.5 100v-{:.0}", (100.0 * plot.share(time)).max(LOWEST_BAR))).collect()
    };
    json!({
        "title": plot.title,
        "exact": bars(false),
        "bounds": bars(true),
        "last": plot.last_night().map(|time| time.to_string()),
        "median": plot.median().map(duration),
        "highest": duration(plot.highest),
        "has_grown": plot.has_grown,
    })
}

fn outcome(outcome: Outcome) -> Value {
    json!({"name": outcome.name(), "mark": outcome.mark(), "meaning": outcome.meaning()})
}

impl Page<'_> {
    fn spell(&self, spell: &Spell<'_>) -> Value {
        json!({
            "nights": span(self.nights, spell.first, spell.last),
            "names": self.nights[spell.first..=spell.last].iter().map(|night| &night.name).collect::<Vec<_>>(),
            "outcome": outcome(spell.outcome),
            "changes": spell.changes,
            "cause": spell.cause,
            "link": spell.run.and_then(|run| self.links.get(&run.path)),
        })
    }

    fn row(&self, row: &Row<'_>) -> Value {
        json!({
            "id": row.id,
            "spells": row.spells.iter().map(|spell| self.spell(spell)).collect::<Vec<_>>(),
            "since": row.onset.as_ref().map(|onset| onset.since()),
            "story": row.onset.as_ref().map(|onset| &onset.story),
            "flake_rate": row.flake_rate(),
            "is_flaky": row.flaky_nights > 0,
            "upgrade": row.plots.upgrade.as_ref().map(plot),
            "outage": row.plots.outage.as_ref().map(plot),
            "subjects": row.plots.subjects.iter().map(plot).collect::<Vec<_>>(),
        })
    }

    fn night(&self, night: &Night) -> Value {
        let run = |Run { path, result }: &Run| {
            let (tally, environment) = (result.tally(), result.environment());
            json!({"id": result.id, "link": self.links.get(path), "tally": tally, "environment": environment})
        };
        json!({"name": night.name, "runs": night.runs.iter().map(run).collect::<Vec<_>>()})
    }

    /// Some nights' dates, each with its column. They are counted from the last night, which matters most.
    fn dates(&self) -> Vec<(usize, String)> {
        let count = self.nights.len();
        let step = count.div_ceil(MOST_DATES);
        let columns = (1..=count).rev().step_by(step).filter(|column| *column >= step);
        columns.map(|column| (column, self.nights[column - 1].started.strftime("%b %-d").to_string())).collect()
    }
}

fn regression(group: &Regression, rows: &[Row<'_>]) -> Value {
    let part = |(story, indices): (_, &Vec<usize>)| json!({"story": story, "cells": indices.iter().map(|index| (index, rows[*index].id)).collect::<Vec<_>>()});
    let parts: Vec<_> = group.rows.iter().map(part).collect();
    json!({"since": group.since, "cells": group.cells(), "failure": group.failure, "parts": parts})
}

/// `folder` is where the page will lie.
pub fn render(Summary { trend, headline, rows, regressions }: &Summary<'_>, folder: &Path) -> Result<String> {
    let runs = trend.nights.iter().flat_map(|night| &night.runs);
    let links = runs.filter_map(|run| Some((&run.path, link(run, folder)?))).collect();
    let page = Page { nights: &trend.nights, links };
    let group = |rows: &[Row<'_>]| {
        let standing = rows[0].standing;
        let mut group = json!({"name": standing.name(), "meaning": standing.meaning()});
        group["rows"] = rows.iter().map(|row| page.row(row)).collect();
        group
    };
    let outcomes: BTreeSet<_> = rows.iter().flat_map(|row| &row.spells).map(|spell| spell.outcome).collect();
    let mut values = json!({
        "headline": headline,
        "period": trend.period(),
        "unreadable": trend.unreadable,
        "repeated": trend.repeated,
        "gaps": trend.gaps(),
        "regressions": regressions.iter().map(|group| regression(group, rows)).collect::<Vec<_>>(),
        "legend": outcomes.into_iter().map(outcome).collect::<Vec<_>>(),
        "dates": page.dates(),
        "nights": trend.nights.iter().map(|night| page.night(night)).collect::<Vec<_>>(),
    });
    values["groups"] = rows.chunk_by(|a, b| a.standing == b.standing).map(group).collect();
    // The engine escapes every value that goes into a template whose name ends in .html.
    let mut engine = minijinja::Environment::new();
    engine.add_template("trend.html", include_str!("../../../templates/trend.html"))?;
    engine.add_template("trend.css", include_str!("../../../templates/trend.css"))?;
    Ok(printable(&engine.get_template("trend.html")?.render(Serde(&values))?))
}
