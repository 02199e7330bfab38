//! index.html: one file, with no script and nothing to fetch.

use std::path::Path;

use anyhow::Result;
use minijinja::value::Serde;
use serde_json::{Value, json};

use super::evidence::{Kind, Step};
use super::{CellResult, Details, RunResult, causes, grid};
use crate::base::Verdict;
use crate::base::files::{names_in, write_whole};
use crate::base::text::{counted, duration, printable};

pub const FILE: &str = "index.html";
/// A browser still opens a page of this size at once.
const MOST_BYTES: usize = 5 << 20;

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
            [super::bundle::FILE, super::scenario::FILE, crate::history::FILE, crate::history::LOG_FILE].contains(&name)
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

/// The run's page while its cells are added.
pub struct Page<'a> {
    run: &'a RunResult,
    folder: &'a Path,
    engine: minijinja::Environment<'static>,
    /// What the page says of each cell, as HTML.
    articles: Vec<String>,
    bytes: usize,
}

impl<'a> Page<'a> {
    pub fn new(run: &'a RunResult, folder: &'a Path) -> Result<Self> {
        // The engine escapes every value that goes into a template whose name ends in .html.
        let mut engine = minijinja::Environment::new();
        engine.add_template("index.html", include_str!("../../templates/index.html"))?;
        engine.add_template("index.css", include_str!("../../templates/index.css"))?;
        engine.add_template("cell.html", include_str!("../../templates/cell.html"))?;
        engine.add_template("cell.css", include_str!("../../templates/cell.css"))?;
        engine.add_filter("link", link);
        engine.add_filter("duration", duration);
        Ok(Self { run, folder, engine, articles: vec![String::new(); run.cells.len()], bytes: 0 })
    }

    /// Once the page is full, a cell gets only its result there, and a whole page of its own in its folder.
    pub fn add(&mut self, index: usize, details: &Details) -> Result<()> {
        let cell = &self.run.cells[index];
        let cell_folder = self.folder.join(&cell.folder);
        let has_room = self.bytes < MOST_BYTES || !cell_folder.is_dir();
        if has_room {
            let _there_was_none = std::fs::remove_file(cell_folder.join(FILE));
        } else {
            let root = "../".repeat(Path::new(&cell.folder).components().count());
            let page = json!({"title": cell.id, "run": self.about_the_run(), "cells": []});
            write_whole(&cell_folder.join(FILE), self.whole(page, &[self.article(index, Some(details), &root)?])?)?;
        }
        self.articles[index] = self.article(index, has_room.then_some(details), "")?;
        self.bytes += self.articles[index].len();
        Ok(())
    }

    /// `root` leads from the page to the run's folder.
    fn article(&self, index: usize, details: Option<&Details>, root: &str) -> Result<String> {
        let cell = &self.run.cells[index];
        let step = |step: &Step| {
            let count = |kind| step.parts.iter().filter(|part| part.kind == kind).count();
            let (held, others) = (count(Kind::Held), count(Kind::Unmet) + count(Kind::Unknown));
            let checks = (held + others > 0).then(|| format!("{held} of {} held", counted(held + others, "check")));
            json!({"words": step.status.words(), "stands_out": step.status.stands_out(), "file": step.file(), "checks": checks})
        };
        let mut article = json!({
            "id": format!("cell-{index}"),
            "root": root,
            "is_alone": self.run.cells.len() == 1 || !root.is_empty(),
            "result": cell,
            "mark": mark(cell.verdict),
            "repeats": cell.repeats(),
            "origin": cell.origin(),
            "evidence": details.map(|details| &details.evidence),
            "steps": details.map(|details| details.evidence.steps.iter().map(step).collect::<Vec<_>>()),
            "timeline": details.map(|details| &details.timeline),
            "files": details.map(|_| files(cell, self.folder)),
        });
        make_printable(&mut article);
        Ok(self.engine.get_template("cell.html")?.render(Serde(&article))?)
    }

    fn about_the_run(&self) -> Value {
        json!({"id": self.run.id, "hopcheck": self.run.hopcheck, "environment": self.run.environment()})
    }

    fn whole(&self, mut page: Value, articles: &[String]) -> Result<String> {
        make_printable(&mut page);
        page["articles"] = articles.into();
        Ok(self.engine.get_template("index.html")?.render(Serde(&page))?)
    }

    pub fn finish(self) -> Result<String> {
        let run = self.run;
        let cell = |cell: &CellResult| json!({"id": cell.id, "verdict": cell.verdict, "flaky": cell.flaky, "mark": mark(cell.verdict)});
        let count = |(verdict, count)| json!({"verdict": verdict, "mark": mark(verdict), "count": count});
        let page = json!({
            "title": run.tally(),
            "run": self.about_the_run(),
            "gaps": run.gaps(),
            "counts": run.counts().into_iter().map(count).collect::<Vec<_>>(),
            "flaky": run.cells.iter().filter(|cell| cell.flaky).count(),
            "causes": if run.cells.len() > 1 { causes::of(run) } else { Vec::new() },
            "grids": grid::of(run),
            "cells": run.cells.iter().map(cell).collect::<Vec<_>>(),
        });
        self.whole(page, &self.articles)
    }
}
