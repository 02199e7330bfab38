//! `judge`: a stored run's verdicts again, with no cluster.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use hopcheck_core::base::Verdict;
use hopcheck_core::base::text::some_of;
use hopcheck_core::history;
use hopcheck_core::report::{self, CellResult, RunResult, StoredCell};
use hopcheck_core::scenario::{Assignment, Cell, ScenarioFile};
use hopcheck_core::yaml::{Invalid, Problem, Source};

use super::terminal::{REDACTOR, Terminal};
use super::{Exit, stored};
use crate::live::Console;

#[derive(clap::Args)]
pub struct Judge {
    /// The run's folder
    run: PathBuf,
    /// An edited copy of one of its scenarios. Only that one's cells are judged [default: each cell's own]
    scenario: Option<PathBuf>,
    /// Override a var of SCENARIO. What the run itself was given with --set is used unless it is given here
    #[arg(long, env = "HOPCHECK_SET", value_name = "KEY=VALUE", requires = "scenario")]
    set: Vec<Assignment>,
    /// A folder for the new reports [default: none are written]
    #[arg(long, env = "HOPCHECK_OUT", value_name = "DIR")]
    out: Option<PathBuf>,
}

/// One `judge` command while it works through the cells.
struct Judging<'a> {
    flags: &'a Judge,
    stored: &'a RunResult,
    folder: &'a Path,
    out: Option<&'a Path>,
    /// The cells of SCENARIO, by the `--set` values that they were made with. The cells of a run mostly share theirs.
    edited: HashMap<Vec<(String, String)>, Vec<Cell>>,
}

impl Judge {
    pub(super) fn execute(self) -> Result<Exit> {
        let stored = RunResult::read(&self.run)?;
        let id = format!("{}-judged", stored.id.trim_end_matches("-judged"));
        let out = self.out.as_deref().map(|out| stored::fresh_folder(Some(out), &id)).transpose()?;
        self.set.iter().for_each(|assignment| REDACTOR.learn_named(&assignment.key, &assignment.value));
        let terminal = Terminal::default();
        let mut judging = Judging {
            flags: &self,
            stored: &stored,
            folder: stored::folder_of(&self.run),
            out: out.as_deref(),
            edited: HashMap::new(),
        };
        let chosen = self.chosen_cells(&stored)?;
        let shards = stored.shards.clone().filter(|_| chosen.len() == stored.cells.len());
        let mut run = RunResult { id, shards, cells: Vec::new(), ..stored.clone() };
        for cell in chosen {
            [&cell.id, &cell.file, &cell.folder].into_iter().for_each(|name| REDACTOR.learn_name(name));
            let result = judging.cell(cell)?;
            result.warnings.iter().for_each(|warning| terminal.progress(&format!("warning: {}: {warning}", cell.id)));
            terminal.cell_ended(&result);
            if result.verdict != cell.verdict {
                terminal.result(&format!("  the stored verdict is {}", cell.verdict));
            }
            run.cells.push(result);
        }
        run.gaps().iter().for_each(|gap| super::complain(gap));
        match &out {
            Some(out) => {
                std::fs::create_dir_all(out).with_context(|| format!("cannot make {}", out.display()))?;
                report::write_results(&run, out)?;
                report::write_pages(&run, out)?;
                terminal.run_ended(&run, out);
            }
            None => terminal.result(&run.tally()),
        }
        Ok(Exit::of(&run, false))
    }

    /// The cells of SCENARIO's name. A copy may have another name, if the run holds only one scenario.
    fn chosen_cells<'a>(&self, run: &'a RunResult) -> Result<Vec<&'a CellResult>, Invalid> {
        let all: Vec<_> = run.cells.iter().collect();
        let Some(path) = &self.scenario else { return Ok(all) };
        let names: indexmap::IndexSet<_> = all.iter().map(|cell| cell.scenario.as_str()).collect();
        if names.len() == 1 {
            return Ok(all);
        }
        let documents = Source::read(path)?.documents()?;
        let name = documents.first().and_then(|root| root.get("name")?.text()).unwrap_or_default();
        let own: Vec<_> = all.into_iter().filter(|cell| cell.scenario == name).collect();
        if own.is_empty() {
            let problem = Problem::unknown("scenario", name, names);
            return Err(Invalid(format!("{}: the run has no such cells: {}", path.display(), Invalid::from(problem))));
        }
        Ok(own)
    }
}

impl Judging<'_> {
    /// Judges every attempt at the cell.
    fn cell(&mut self, stored: &CellResult) -> Result<CellResult> {
        let attempts = stored.all_attempts();
        let mut results = Vec::new();
        for attempt in &attempts {
            let unfinished = stored.before(attempt);
            let never_started = matches!(stored.verdict, Verdict::Skipped | Verdict::Error)
                && stored.phases.is_empty()
                && !self.folder.join(&attempt.folder).join(history::FILE).exists();
            results.push(match self.attempt(unfinished.clone()) {
                Ok(result) => result,
                Err(error) if error.is::<Invalid>() => return Err(error),
                Err(_) if never_started => stored.clone(),
                Err(error) => {
                    let mut result = unfinished;
                    result.conclude(Verdict::Error, Some(format!("it cannot be judged again: {error:#}")));
                    result
                }
            });
        }
        // The stored keys tell of the last attempt if the others were failures that were tried again.
        let (last, earlier) = attempts.split_last().expect("a cell has an attempt");
        let were_retries = last.folder == stored.folder && earlier.iter().all(|attempt| attempt.verdict.is_bad());
        Ok(CellResult::of_attempts(results, were_retries))
    }

    fn attempt(&mut self, mut unfinished: CellResult) -> Result<CellResult> {
        let stored = StoredCell::open(&self.folder.join(&unfinished.folder))?;
        let edited = match &self.flags.scenario {
            Some(path) => Some(self.edited_cell(path, &stored, &unfinished)?),
            None => None,
        };
        if let Some(edited) = &edited {
            let file = edited.file.path.display().to_string();
            let [before, after] = [&unfinished.file, &file].map(|path| super::quoted(path));
            unfinished.rerun = unfinished.rerun.replacen(&format!("run {before}"), &format!("run {after}"), 1);
            unfinished.about = edited.scenario.about.clone();
            unfinished.file = file;
            unfinished.scenario_digest = Some(edited.digest(&REDACTOR));
        }
        let judged = stored.judge(edited.as_ref(), unfinished, &REDACTOR)?;
        if let Some(out) = self.out {
            stored.copy_judged(&judged, self.stored, &REDACTOR, out)?;
        }
        Ok(judged.result)
    }

    /// The cell of SCENARIO that has the stored one's matrix values.
    fn edited_cell(&mut self, path: &Path, stored: &StoredCell, result: &CellResult) -> Result<Cell, Invalid> {
        let set = &stored.header.ran.set;
        if !self.edited.contains_key(set) {
            let cells = self.read_edited(path, set)?;
            cells.iter().for_each(|cell| cell.teach_secrets(&REDACTOR));
            self.edited.insert(set.clone(), cells);
        }
        let cells = &self.edited[set];
        let is_its_cell = |cell: &&Cell| cell.labels().collect::<indexmap::IndexMap<_, _>>() == result.labels;
        cells.iter().find(is_its_cell).cloned().ok_or_else(|| {
            let ids = some_of(cells.iter().map(|cell| cell.id.clone()), ", ");
            let fix = "keep the matrix as it was in the run";
            Invalid(format!("{}: no cell has the values of {}, among {ids}\n  help: {fix}", path.display(), result.id))
        })
    }

    fn read_edited(&self, path: &Path, stored_set: &[(String, String)]) -> Result<Vec<Cell>, Invalid> {
        let mut file = ScenarioFile::read(path)?;
        if let Some(unknown) = self.flags.set.iter().find(|given| !file.settable().any(|name| name == given.key)) {
            let problem = Problem::unknown("var or axis", &unknown.key, file.settable());
            return Err(Invalid(format!("--set: {}", Invalid::from(problem))));
        }
        let of_run = stored_set.iter().map(|(key, value)| Assignment { key: key.clone(), value: value.clone() });
        for assignment in of_run.chain(self.flags.set.iter().cloned()) {
            file.set(&assignment.key, &assignment.node()?)?;
        }
        file.cells_without_files(&Default::default())
    }
}
