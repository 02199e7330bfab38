//! `bisect`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use hopcheck_core::base::Verdict;
use hopcheck_core::bisect::{self, Question, Seen, Space, Trials};
use hopcheck_core::report::{self, CellResult, RunResult};
use hopcheck_core::scenario::Cell;
use hopcheck_core::yaml::{Invalid, Problem};
use serde::{Deserialize, Serialize};

use super::run::count_from;
use super::session::{RunSession, Shared};
use super::share::Portion;
use super::{Exit, print};
use crate::run::run_cell;

const FILE: &str = "bisect.json";
const REPEATS_IF_INTERMITTENT: usize = 5;

#[derive(clap::Args)]
pub struct Bisect {
    /// An axis whose values are in order, to find the first bad one on [default: none, only the settings that matter]
    #[arg(long, env = "HOPCHECK_ALONG", value_name = "AXIS")]
    along: Option<String>,
    /// Find the first fixed value [default: only if no value is good before the bad ones]
    #[arg(long, env = "HOPCHECK_FIXED", requires = "along", value_parser = clap::builder::FalseyValueParser::new())]
    fixed: bool,
    /// A cell is good only after this many clean runs [default: 1, and 5 for an `intermittent` bug]
    #[arg(long, env = "HOPCHECK_REPEAT", value_name = "N", value_parser = count_from(1))]
    repeat: Option<usize>,
    /// Go on in the folder of an earlier bisect of the same cells, from what that one saw
    #[arg(long, env = "HOPCHECK_RESUME", value_name = "DIR")]
    resume: Option<PathBuf>,
    #[command(flatten)]
    shared: Shared,
}

#[derive(Serialize)]
struct Stored {
    format: u32,
    /// Of the cells as they were resolved.
    digest: String,
    cells: Vec<String>,
    #[serde(flatten)]
    record: Trials,
    conclusion: Vec<String>,
}

impl Stored {
    fn new(cells: &[Cell]) -> Self {
        let digest = hopcheck_core::base::text::sha256_of_text(
            cells.iter().map(|cell| format!("{}{}", cell.id, cell.resolved())).collect::<String>(),
        );
        let cells = cells.iter().map(|cell| cell.id.clone()).collect();
        Self { format: report::FORMAT, digest, cells, record: Trials::default(), conclusion: Vec::new() }
    }

    fn resume(&mut self, folder: &Path) -> Result<(), Invalid> {
        let path = folder.join(FILE);
        let earlier = std::fs::read(&path).and_then(|bytes| Ok(serde_json::from_slice::<serde_json::Value>(&bytes)?));
        let earlier = earlier.and_then(|json| Ok((json["digest"].clone(), Trials::deserialize(json)?)));
        let (digest, record) = earlier
            .map_err(|error| Invalid(format!("--resume: {}: {error}; give the folder of a bisect", path.display())))?;
        if digest != self.digest {
            return Err(Invalid(format!(
                "--resume: {} is about other cells; give the same scenario, --set and --only",
                path.display()
            )));
        }
        self.record = record;
        // What caused the errors may have been mended since.
        self.record.runs.values_mut().for_each(|runs| runs.retain(|seen| *seen != Seen::Unknown));
        Ok(())
    }

    fn write(&self, folder: &Path) -> Result<()> {
        hopcheck_core::base::files::write_whole(&folder.join(FILE), serde_json::to_string_pretty(self)? + "\n")
    }
}

impl Bisect {
    fn question(&self, cells: &[Cell], space: &Space) -> Result<Question, Invalid> {
        if cells.len() < 2 || cells.iter().any(|cell| cell.file.path != cells[0].file.path) {
            return Err(Invalid("`bisect` takes one scenario with a matrix; select at least two of its cells".into()));
        }
        let place = |name: &String| {
            let unknown = || Problem::unknown("axis", name, space.axes.iter().map(String::as_str));
            space
                .axes
                .iter()
                .position(|axis| axis == name)
                .ok_or_else(|| Invalid(format!("--along: {}", Invalid::from(unknown()))))
        };
        let is_likely =
            |cell: &Cell| cell.scenario.bug.iter().any(|bug| bug.when.is_some() && cell.is(bug.when.as_ref()));
        let likely = (0..cells.len()).filter(|place| is_likely(&cells[*place])).collect();
        Ok(Question { along: self.along.as_ref().map(place).transpose()?, wants_fix: self.fixed, likely })
    }

    pub(super) async fn execute(self) -> Result<Exit> {
        let Some(mut cells) = self.shared.selection.some_cells()? else { return Ok(Exit::NothingRan) };
        let values = cells.iter().map(|cell| cell.labels().map(|(_, value)| value).collect()).collect();
        let space = Space { axes: cells[0].labels().map(|(axis, _)| axis).collect(), cells: values };
        let question = self.question(&cells, &space)?;
        let mut stored = Stored::new(&cells);
        let is_intermittent = cells[0].scenario.bug.iter().any(|bug| bug.intermittent);
        let repeat = self.repeat.unwrap_or(if is_intermittent { REPEATS_IF_INTERMITTENT } else { 1 });
        // Where the bug shows is the question, so any cell may show it and none must.
        cells.iter_mut().for_each(Cell::open_bugs);
        let earlier = self
            .resume
            .as_deref()
            .map(|folder| stored.resume(folder).and_then(|()| RunResult::read(folder)))
            .transpose()?;

        let mut session = self.shared.open(Portion::whole(cells), self.resume.as_deref()).await?;
        let unfinished = std::mem::replace(&mut session.run.cells, earlier.map_or(Vec::new(), |run| run.cells));
        let mut exit = Exit::Interrupted;
        let searched = async {
            while !session.settings.interrupt.is_cancelled() {
                report::write_results(&session.run, &session.settings.folder)?;
                stored.write(&session.settings.folder)?;
                match stored.record.conclude(&space, &question, repeat) {
                    Err(place) => stored
                        .record
                        .runs
                        .entry(place)
                        .or_default()
                        .extend(try_cell(&mut session, place, &unfinished[place]).await),
                    Ok(conclusion) => {
                        stored.conclusion = bisect::describe(&space, &question, &stored.record, &conclusion, repeat);
                        exit = match conclusion.finding {
                            Some(_) => Exit::Success,
                            None if conclusion.good_cells == space.cells.len() => Exit::Failed,
                            None => Exit::Error,
                        };
                        break;
                    }
                }
            }
            stored.write(&session.settings.folder)
        };
        let searched = searched.await;
        let folder = session.settings.folder.clone();
        let closed = session.close(searched).await;
        print(&match exit {
            Exit::Interrupted => format!("to go on, add --resume {}", folder.display()),
            _ => stored.conclusion.join("\n"),
        });
        closed.map(|_| exit)
    }
}

/// `None` if it was interrupted.
async fn try_cell(session: &mut RunSession, place: usize, unfinished: &CellResult) -> Option<Seen> {
    let cell = &session.cells[place];
    let mut result = unfinished.clone();
    let earlier = session.run.cells.iter().position(|earlier| earlier.id == cell.id);
    if let Some(earlier) = earlier {
        result.folder += &format!("/attempt-{}", session.run.cells[earlier].attempts.len().max(1) + 1);
    }
    let result = run_cell(cell, result, &session.settings).await;
    if !result.finished {
        return None;
    }
    session.settings.environment.console.cell_ended(&result);
    let seen = match result.verdict {
        Verdict::Passed => Seen::Good,
        Verdict::Reproduced => Seen::Bad,
        Verdict::Failed if cell.scenario.bug.is_empty() => Seen::Bad,
        _ => Seen::Unknown,
    };
    match earlier.map(|earlier| &mut session.run.cells[earlier]) {
        Some(earlier) => *earlier = earlier.clone().followed_by(result),
        None => session.run.cells.push(result),
    }
    session.run.cells.sort_by_key(|cell| cell.index);
    session.run.artifacts.extend(session.settings.environment.store.used());
    Some(seen)
}
