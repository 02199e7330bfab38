//! index.html: one file, with no script and nothing to fetch.

use std::path::Path;

use anyhow::Result;
use minijinja::value::Serde;
use serde_json::{Value, json};

use super::{CellResult, RunResult, Timeline, causes, grid};
use crate::base::Verdict;
use crate::base::files::names_in;
use crate::base::text::{duration, printable};

/// A colour alone would not tell everyone.
fn mark(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Passed => "\u{2713}",
        Verdict::Reproduced => "R",
        Verdict::Skipped => "\u{2013}",
        Verdict::Failed => "\u{2717}",
        Verdict::NotReproduced => "N",
        Verdict::Error => "!",
    }
}

fn link(path: &str) -> String {
    path.split('/').map(crate::base::text::escaped).collect::<Vec<_>>().join("/")
}

/// The cell's own files and then each node's logs, each with a name and a path.
fn files(cell: &CellResult, run_folder: &Path) -> Vec<(String, Vec<(String, String)>)> {
    let listed = |folder: String, is_wanted: fn(&str) -> bool| {
        let names = names_in(&run_folder.join(&folder)).into_iter().filter(|name| is_wanted(name));
        names.map(|name| (name.trim_end_matches(".log").to_owned(), format!("{folder}/{name}"))).collect::<Vec<_>>()
    };
    let own = (
        "cell".to_owned(),
        listed(cell.folder.clone(), |name| {
            [super::bundle::FILE, crate::history::FILE, crate::history::LOG_FILE].contains(&name)
        }),
    );
    let nodes = names_in(&run_folder.join(&cell.folder).join("logs")).into_iter();
    let logs = nodes.map(|node| (node.clone(), listed(format!("{}/logs/{node}", cell.folder), |_| true)));
    [own].into_iter().chain(logs).filter(|(_, files)| !files.is_empty()).collect()
}

fn make_printable(value: &mut Value) {
    match value {
        Value::String(text) => *text = printable(text),
        Value::Array(items) => items.iter_mut().for_each(make_printable),
        Value::Object(fields) => {
            fields.values_mut().for_each(make_printable);
            *fields = std::mem::take(fields).into_iter().map(|(key, field)| (printable(&key), field)).collect();
        }
        _ => {}
    }
}

/// `warnings` gets what could not be read of the cells' histories.
pub fn render(run: &RunResult, folder: &Path, warnings: &mut Vec<String>) -> Result<String> {
    let cell = |cell: &CellResult| {
        let timeline = Timeline::load(cell, &folder.join(&cell.folder), warnings);
        json!({"result": cell, "mark": mark(cell.verdict), "repeats": cell.repeats(), "origin": cell.origin(), "timeline": timeline, "files": files(cell, folder)})
    };
    let count = |(verdict, count)| json!({"verdict": verdict, "mark": mark(verdict), "count": count});
    let mut page = json!({
        "run": {"id": run.id, "hopcheck": run.hopcheck},
        "headline": run.tally(),
        "environment": run.environment(),
        "gaps": run.gaps(),
        "counts": run.counts().into_iter().map(count).collect::<Vec<_>>(),
        "flaky": run.cells.iter().filter(|cell| cell.flaky).count(),
        "causes": if run.cells.len() > 1 { causes::of(run) } else { Vec::new() },
        "grids": grid::of(run),
        "cells": run.cells.iter().map(cell).collect::<Vec<_>>(),
    });
    make_printable(&mut page);
    // The engine escapes every value that goes into a template whose name ends in .html.
    let mut engine = minijinja::Environment::new();
    engine.add_template("index.html", include_str!("../../templates/index.html"))?;
    engine.add_template("index.css", include_str!("../../templates/index.css"))?;
    engine.add_filter("link", link);
    engine.add_filter("duration", duration);
    let html = engine.get_template("index.html")?.render(Serde(&page))?;
    Ok(html)
}
