//! A cluster's folder in a stored run, and its result when it is judged again.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};

use super::{Bundle, CellResult, Fold, RunResult, Timeline, bundle, merge};
use crate::base::Verdict;
use crate::history::{self, Division, Entry, Header, Reader, Record, Redactor, State, StoredScenario};
use crate::judge::{Doubts, Outcomes, Replay, Rules, Undecided, learn_what_was_removed};
use crate::scenario::Cell;
use crate::yaml::Source;

pub struct StoredCell {
    folder: PathBuf,
    pub header: Header,
    /// The cell that ran.
    ran: Cell,
}

/// What came of judging a stored cell again.
pub struct Judged {
    pub result: CellResult,
    timeline: Timeline,
    state: State,
    configs: BTreeMap<(String, String), String>,
    /// The cell that it was judged by, and how a header holds that if it is not the one that ran.
    cell: Cell,
    edited: Option<StoredScenario>,
}

impl StoredCell {
    pub fn open(folder: &Path) -> Result<Self> {
        let path = folder.join(history::FILE);
        let mut reader = Reader::open(&path)?;
        let header = match reader.next().map(|entry| entry.record) {
            Some(Record::Header(header)) if header.format <= history::FORMAT => Arc::unwrap_or_clone(header),
            _ if !reader.unreadable.is_empty() => bail!("{}", reader.warning().unwrap_or_default()),
            None => bail!("{} is empty", path.display()),
            _ => bail!(
                "{} has no header, so it does not say what ran or how fresh each observation was; an earlier \
                 hopcheck stored it, so run the scenario again",
                path.display()
            ),
        };
        let ran = from_header(&header.ran, &path)?;
        Ok(Self { folder: folder.to_owned(), header, ran })
    }

    /// Judges the history by `edited`, or else by the scenario that its reports were made with.
    ///
    /// The error is an `Invalid` if `edited` does not act as the run did. `redactor` must know its secrets.
    pub fn judge(&self, edited: Option<&Cell>, unfinished: CellResult, redactor: &Redactor) -> Result<Judged> {
        let path = self.folder.join(history::FILE);
        let own = self.header.edited.as_ref().unwrap_or(&self.header.ran);
        let (cell, signature_files, edited) = match edited {
            Some(edited) => {
                let mut cell = self.divide_alike(edited);
                learn_what_was_removed(&self.ran, &cell, redactor);
                cell.clean_titles(redactor);
                let stored = cell.stored(&own.set, redactor)?;
                (cell, edited.signature_files()?, Some(stored))
            }
            None => {
                let files = own.signatures.iter().map(|text| Source::new("the stored signatures", text));
                (from_header(own, &path)?, files.collect(), self.header.edited.clone())
            }
        };
        let rules = Rules::of(&cell, &signature_files, self.header.time_scale)?;
        let judged_by = if edited.is_some() { &cell } else { &self.ran };
        let mut fold = Fold::new(unfinished.clone());
        let mut doubts = Doubts::new(&self.ran, judged_by);
        let take = |entry: &Entry| {
            doubts.feed(entry);
            match entry.record {
                // These quote the edited checks, which may hold secrets.
                Record::Failed(_) | Record::Concluded { .. } => {
                    fold.feed(&Entry { at: entry.at, record: redactor.clean_record(entry.record.clone()) })
                }
                _ => fold.feed(entry),
            }
        };
        let last_step = self.header.last_step.as_deref();
        let replay = Replay::new(&self.ran, judged_by, last_step, &rules, take)?;
        let stored_numbers = replay.stored_numbers();
        let mut reader = Reader::open(&path)?;
        let mut live = Outcomes::default();
        let (mut state, mut has_ended) = replay.run(reader.by_ref().inspect(|entry| live.feed(entry)));
        // The replay may have stopped early, and damage shows only in the whole.
        reader.by_ref().for_each(|entry| live.feed(&entry));

        let mut undecided = doubts.undecided(&live, &stored_numbers, &state);
        // The same checks and the same program have judged the true values already.
        let was_judged_live = edited.is_none() && self.header.hopcheck == env!("CARGO_PKG_VERSION");
        let kept = undecided.take_if(|_| was_judged_live);
        if kept.is_some() {
            (fold, state, has_ended) = fold_as_it_ran(&path, unfinished)?;
        }
        let configs = std::mem::take(&mut fold.configs);
        let (mut result, timeline) = fold.finish(&state, has_ended);
        result.warnings.extend(kept.map(|kept| format!("{}, so the run's own verdict stands", kept.message)));
        if let Some(undecided) = undecided.filter(|_| has_ended) {
            leave_undecided(&mut result, undecided, &cell);
        }
        result.warnings.extend(reader.warning());
        // A kill may leave half a line, and the result says already that the cell did not end.
        if has_ended && reader.unreadable.iter().any(|line| line.is_damaged) {
            result.failures.clear();
            result
                .set_verdict(Verdict::Error, Some("its history is damaged, so what happened is not all known".into()));
        }
        Ok(Judged { result: result.redacted(redactor)?, timeline, state, configs, cell, edited })
    }

    /// The edited cell, with just the steps that this cluster would have run of it.
    fn divide_alike(&self, edited: &Cell) -> Cell {
        let place = edited.checkpoint().unwrap_or_default();
        let division = match self.header.ran.division {
            Division::Whole => Division::Whole,
            Division::Before(_) => Division::Before(place),
            Division::After(_) => Division::After(place),
            kept @ Division::Kept(_) => kept,
        };
        edited.clone().run_as(division, self.header.ran.has_open_bugs)
    }

    /// Copies the folder into the run `out`, with the header, the timeline and the bundle of the new judgement.
    pub fn copy_judged(&self, judged: &Judged, run: &RunResult, redactor: &Redactor, out: &Path) -> Result<()> {
        let folder = out.join(&judged.result.folder);
        merge::copy_folder(&self.folder, &folder).with_context(|| format!("cannot copy {}", self.folder.display()))?;
        self.copy_history(judged, &folder.join(history::FILE))?;
        judged.timeline.store(&folder)?;
        let _there_was_none = std::fs::remove_file(folder.join(bundle::FILE));
        super::write_logs(&judged.state, &folder)?;
        if judged.result.needs_bundle() && !judged.state.nodes.is_empty() {
            let bundle = Bundle {
                cell: &judged.cell,
                redactor,
                host: run.hosts.join("; "),
                artifacts: run.artifacts.clone(),
                configs: judged.configs.clone(),
            };
            bundle.write(&judged.result, &judged.state, &folder)?;
        }
        Ok(())
    }

    fn copy_history(&self, judged: &Judged, to: &Path) -> Result<()> {
        let copy = || -> Result<()> {
            let mut rest = BufReader::new(std::fs::File::open(self.folder.join(history::FILE))?);
            rest.skip_until(b'\n')?;
            let header = Header { edited: judged.edited.clone(), ..self.header.clone() };
            let mut file = std::fs::File::create(to)?;
            writeln!(file, "{}", serde_json::to_string(&Entry { at: 0.0, record: Record::Header(header.into()) })?)?;
            Ok(std::io::copy(&mut rest, &mut file).map(drop)?)
        };
        copy().with_context(|| format!("cannot write {}", to.display()))
    }
}

/// Folds a history with the judgements that it holds. It also returns its state, and whether it reaches the cell's end.
fn fold_as_it_ran(path: &Path, unfinished: CellResult) -> Result<(Fold, State, bool)> {
    let mut fold = Fold::new(unfinished);
    let mut state = State::default();
    for entry in Reader::open(path)? {
        state.apply(&entry);
        fold.feed(&entry);
        if matches!(entry.record, Record::Ended { .. }) {
            return Ok((fold, state, true));
        }
    }
    Ok((fold, state, false))
}

/// Only the failures from before what is undecided are sure, and only if no bug could account for them.
fn leave_undecided(result: &mut CellResult, undecided: Undecided, cell: &Cell) {
    result.failures.retain(|failure| cell.scenario.bug.is_empty() && failure.number < undecided.step);
    result.verdict = Verdict::Error;
    result.conclude(Verdict::Error, Some(format!("{}; run the scenario to judge it", undecided.message)));
}

/// A header that cannot be read is a fault of the stored run, and not of what the user typed.
fn from_header(stored: &StoredScenario, path: &Path) -> Result<Cell> {
    Cell::from_stored(stored).map_err(|why| anyhow::anyhow!("cannot read the scenario in {}: {why}", path.display()))
}
