//! What each step of a cell did and saw, in the words that every report uses.

mod builder;
mod checks;
mod cluster;
mod commands;
mod configs;
mod environment;
#[cfg(test)]
mod tests;

use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

pub use builder::Builder;

use super::CellResult;
use crate::base::text::{duration, excerpt, indented};
use crate::history::Input;

/// The folder of a cell that has each step's evidence with nothing left out.
pub const STEPS_FOLDER: &str = "steps";
/// How much of a step's evidence the reports are made from.
const MOST_LINES: usize = 60;
const MOST_PARTS_OF_A_KIND: usize = 40;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Evidence {
    /// What the stored run does not hold, as a sentence.
    pub lacks: Option<String>,
    pub distro: Option<String>,
    /// What made the nodes.
    pub provider: Option<String>,
    /// The versions that were installed, in order.
    pub versions: Vec<String>,
    /// The nodes and their configuration, as the first step found them.
    pub environment: Vec<Part>,
    /// The cell as a scenario of its own.
    pub scenario: Option<String>,
    /// `hopcheck judge` was given that scenario, and another one ran.
    #[serde(default)]
    pub is_edited: bool,
    pub inputs: Vec<Input>,
    /// The cluster's start, which has no number, and then the steps.
    pub steps: Vec<Step>,
    /// The nodes and the pods after the last step, unless that step shows them.
    pub end: Vec<Part>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Step {
    /// Its place in the scenario's file.
    pub number: Option<usize>,
    /// As the terminal has it, with its number.
    pub title: String,
    pub status: Status,
    /// When it began, if it ran.
    pub began: Option<f64>,
    pub seconds: Option<f64>,
    /// Its keys, as YAML.
    pub typed: String,
    pub parts: Vec<Part>,
    /// Some of its evidence is only in its file.
    pub is_cut: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Passed,
    /// It failed, and its `fails` or `may-fail` allows that.
    Allowed,
    /// It failed as the scenario's bug does.
    Reproduced,
    Failed,
    Error,
    Skipped,
    Unfinished,
    /// `hopcheck judge` cannot tell how it came out.
    Undecided,
    NotRun,
    /// The cluster had taken it before this history began, as that of a checkpoint has.
    Earlier,
}

/// One piece of evidence, such as a check with what it saw, or a command with its output.
#[derive(Clone, Serialize, Deserialize)]
pub struct Part {
    pub kind: Kind,
    /// A word or two on how it came out, or where it is from.
    pub label: String,
    pub title: String,
    pub note: String,
    pub body: String,
    /// The moment that it tells of.
    pub at: Option<f64>,
}

/// Parts are shown in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Failure,
    Unmet,
    Unknown,
    Held,
    Signature,
    /// A command of the scenario's, or an installer or Helm.
    Command,
    Changes,
    Systems,
    Roles,
    Selinux,
    /// The distro's main configuration file.
    Config,
    File,
    Plan,
    /// The nodes or the pods at one moment.
    Listing,
    /// A command or a file of hopcheck's own, which few readers need.
    Plumbing,
}

impl Status {
    pub fn words(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Allowed => "failed, as the scenario allows",
            Self::Reproduced => "failed, as the bug does",
            Self::Failed => "failed",
            Self::Error => "error",
            Self::Skipped => "skipped",
            Self::Unfinished => "did not end",
            Self::Undecided => "cannot be judged again",
            Self::NotRun => "not run",
            Self::Earlier => "taken before this cluster was copied or kept",
        }
    }

    /// Whether a reader will look for this step first.
    pub fn stands_out(self) -> bool {
        !matches!(self, Self::Passed | Self::Allowed | Self::NotRun | Self::Earlier)
    }
}

impl Part {
    fn new(kind: Kind, title: impl Into<String>, body: impl Into<String>) -> Self {
        Self { kind, label: String::new(), title: title.into(), note: String::new(), body: body.into(), at: None }
    }

    /// Its heading, and then its body with an indent, so that no output can pass for a heading.
    pub fn text(&self, shorten: impl Fn(&str) -> String) -> String {
        let title = indented(&shorten(&self.title), "  ").trim_start().to_owned();
        let note = if self.note.is_empty() { String::new() } else { format!(" ({})", self.note) };
        let heading =
            if self.label.is_empty() { format!("{title}{note}") } else { format!("{}{note}: {title}", self.label) };
        format!("{heading}\n{}", indented(&shorten(&self.body), "    ")).trim_end().to_owned()
    }

    /// A step's checks stay in the scenario's order, however they came out.
    fn rank(&self) -> Kind {
        if matches!(self.kind, Kind::Unmet | Kind::Unknown) { Kind::Held } else { self.kind }
    }

    /// Returns whether anything was left out.
    fn cut(&mut self) -> bool {
        let [title, body] = [&self.title, &self.body].map(|text| excerpt(text, MOST_LINES));
        let is_cut = title != self.title || body != self.body;
        (self.title, self.body) = (title, body);
        is_cut
    }
}

impl Step {
    fn new(number: Option<usize>, title: String, status: Status) -> Self {
        Self {
            number,
            title,
            status,
            began: None,
            seconds: None,
            typed: String::new(),
            parts: Vec::new(),
            is_cut: false,
        }
    }

    /// Its file, relative to the cell's folder.
    pub fn file(&self) -> String {
        file_of_step(self.number)
    }

    /// Such as `passed, 1.2s`.
    pub fn outcome(&self) -> String {
        self.status.words().to_owned()
            + &self.seconds.map_or(String::new(), |seconds| format!(", {}", duration(seconds)))
    }

    fn whole_text(&self) -> String {
        let parts = self.parts.iter().map(|part| part.text(str::to_owned));
        let all = [format!("{}: {}", self.title, self.outcome()), self.typed.clone()].into_iter().chain(parts);
        all.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n\n") + "\n"
    }

    fn cut(&mut self) {
        let mut kept = Vec::new();
        for alike in self.parts.chunk_by(|a, b| a.kind == b.kind) {
            // A step has only as many checks as were typed, and any number of commands and files.
            let most = if alike[0].kind <= Kind::Signature { alike.len() } else { MOST_PARTS_OF_A_KIND };
            kept.extend(alike.iter().take(most).cloned());
            if let more @ 1.. = alike.len().saturating_sub(most) {
                kept.push(Part::new(alike[0].kind, format!("and {more} more like these"), ""));
                self.is_cut = true;
            }
        }
        self.parts = kept;
        self.parts.iter_mut().for_each(|part| self.is_cut |= part.cut());
        let typed = excerpt(&self.typed, MOST_LINES);
        self.is_cut |= typed != self.typed;
        self.typed = typed;
    }
}

pub fn file_of_step(number: Option<usize>) -> String {
    format!("{STEPS_FOLDER}/{}.txt", number.map_or("start".to_owned(), |number| number.to_string()))
}

impl Evidence {
    /// The steps as run.json tells of them, with no evidence.
    pub fn of_result(cell: &CellResult) -> Self {
        Builder::default().finish(cell)
    }

    /// Writes the scenario and each step's file, which hold all that `cut` leaves out.
    pub fn write_whole(&self, cell_folder: &Path) -> Result<()> {
        let steps = self.steps.iter().filter(|step| step.began.is_some());
        let files = steps.map(|step| (step.file(), step.whole_text()));
        for (name, text) in files.chain(self.scenario.clone().map(|text| (super::scenario::FILE.to_owned(), text))) {
            let path = cell_folder.join(name);
            std::fs::create_dir_all(cell_folder.join(STEPS_FOLDER))
                .and_then(|()| std::fs::write(&path, text))
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(())
    }

    /// Leaves out what is too long for a report.
    pub fn cut(mut self) -> Self {
        self.steps.iter_mut().for_each(Step::cut);
        // These have no file of their own, and their size is that of the cluster.
        self.environment
            .iter_mut()
            .chain(&mut self.end)
            .for_each(|part| part.body = excerpt(&part.body, 10 * MOST_LINES));
        self
    }

    /// Takes back how the steps from this number on came out, and what their checks saw.
    pub fn doubt_from(&mut self, number: usize) {
        for step in self.steps.iter_mut().filter(|step| step.began.is_some() && step.number >= Some(number)) {
            step.status = Status::Undecided;
            step.parts.retain(|part| part.kind > Kind::Signature);
        }
    }
}

/// Lines up the rows' columns, as kubectl does.
fn table(rows: &[Vec<String>]) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or_default();
    let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}", width = (*width).min(200)));
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

fn row<const N: usize>(cells: [&str; N]) -> Vec<String> {
    cells.map(str::to_owned).into()
}
