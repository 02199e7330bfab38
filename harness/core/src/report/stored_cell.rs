//! A cluster's folder in a stored run, and its result when it is judged again.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};

use super::{Bundle, CellResult, Fold, RunResult, Timeline, bundle, merge};
use crate::base::Verdict;
use crate::history::{self, Division, Entry, Header, Reader, Record, Redactor, State, StoredScenario};
use crate::judge::{Replay, Rules};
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
                let cell = self.divide_alike(edited);
                let stored = cell.stored(&own.set, redactor)?;
                (cell, edited.signature_files()?, Some(stored))
            }
            None if own.checks_lost_a_secret => {
                bail!("one of its checks holds a secret, which the run did not store; give the scenario's file")
            }
            None => {
                let files = own.signatures.iter().map(|text| Source::new("the stored signatures", text));
                (from_header(own, &path)?, files.collect(), self.header.edited.clone())
            }
        };
        let rules = Rules::of(&cell, &signature_files, self.header.time_scale)?;
        let judged_by = if edited.is_some() { &cell } else { &self.ran };
        let mut fold = Fold::new(unfinished);
        let last_step = self.header.last_step.as_deref();
        let replay = Replay::new(&self.ran, judged_by, last_step, &rules, redactor, |entry| fold.feed(entry))?;
        let mut reader = Reader::open(&path)?;
        let (state, has_ended) = replay.run(&mut reader);
        // The replay may have stopped early, and damage shows only in the whole.
        reader.by_ref().for_each(drop);
        let configs = std::mem::take(&mut fold.configs);
        let (mut result, timeline) = fold.finish(&state, has_ended);
        result.warnings.extend(reader.warning());
        // A kill may leave half a line, and the result says already that the cell did not end.
        if has_ended && reader.unreadable.iter().any(|line| line.is_damaged) {
            result.failures.clear();
            result.conclude(Verdict::Error, Some("its history is damaged, so what happened is not all known".into()));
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

/// A header that cannot be read is a fault of the stored run, and not of what the user typed.
fn from_header(stored: &StoredScenario, path: &Path) -> Result<Cell> {
    Cell::from_stored(stored).map_err(|why| anyhow::anyhow!("cannot read the scenario in {}: {why}", path.display()))
}
