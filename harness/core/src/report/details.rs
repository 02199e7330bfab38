//! What the reports tell of a cell besides its result: its evidence and its timeline.
//!
//! Both are kept beside the history, so that a run of many cells need not read every history again.

use std::path::Path;

use anyhow::Result;
use serde::de::DeserializeOwned;

use super::evidence::{self, Evidence};
use super::{CellResult, Timeline, timeline};
use crate::base::files::write_whole;
use crate::history::{self, Entry, Reader, Record};

const EVIDENCE_FILE: &str = "evidence.json";
const TIMELINE_FILE: &str = "timeline.json";

pub struct Details {
    pub(super) evidence: Evidence,
    pub(super) timeline: Timeline,
}

#[derive(Default)]
pub struct Builder {
    evidence: evidence::Builder,
    timeline: timeline::Builder,
}

impl Builder {
    /// `cell` must already hold the phase of a step that starts.
    pub fn take(&mut self, entry: &Entry, cell: &CellResult) {
        self.evidence.take(entry);
        self.timeline.take(entry.clone(), cell);
    }

    /// `end` is the time of the last entry.
    pub fn finish(self, cell: &CellResult, end: f64) -> Details {
        Details { evidence: self.evidence.finish(cell), timeline: self.timeline.finish(cell, end) }
    }
}

impl Details {
    pub fn store(&self, cell_folder: &Path) -> Result<()> {
        self.evidence.write_whole(cell_folder)?;
        write_whole(&cell_folder.join(EVIDENCE_FILE), serde_json::to_vec(&self.evidence.clone().cut())?)?;
        write_whole(&cell_folder.join(TIMELINE_FILE), serde_json::to_vec(&self.timeline)?)
    }

    /// Those that are stored, or else those of the history. `warnings` gets what could not be read of that.
    pub(super) fn load(cell: &CellResult, cell_folder: &Path, warnings: &mut Vec<String>) -> Self {
        let timeline = read(&cell_folder.join(TIMELINE_FILE));
        match (read(&cell_folder.join(EVIDENCE_FILE)), timeline) {
            (Some(evidence), Some(timeline)) => Self { evidence, timeline },
            (evidence, timeline) => match Self::of_history(cell, cell_folder, warnings) {
                Some(made) => Self { evidence: evidence.unwrap_or(made.evidence), ..made },
                None => Self {
                    evidence: evidence.unwrap_or_else(|| Evidence::of_result(cell).cut()),
                    timeline: timeline.unwrap_or_default(),
                },
            },
        }
    }

    fn of_history(cell: &CellResult, cell_folder: &Path, warnings: &mut Vec<String>) -> Option<Self> {
        let mut reader = Reader::open(&cell_folder.join(history::FILE)).ok()?;
        let mut builder = Builder::default();
        let mut end = 0.0;
        for entry in &mut reader {
            // Such a history tells how the run's own checks came out, and the result is by others.
            if matches!(&entry.record, Record::Header(header) if header.edited.is_some()) {
                return None;
            }
            end = entry.at;
            builder.take(&entry, cell);
            if matches!(entry.record, Record::Ended { .. }) {
                break;
            }
        }
        warnings.extend(reader.warning());
        let Self { evidence, timeline } = builder.finish(cell, end);
        if !cell_folder.join(evidence::STEPS_FOLDER).exists() {
            warnings.extend(evidence.write_whole(cell_folder).err().map(|error| format!("{error:#}")));
        }
        Some(Self { evidence: evidence.cut(), timeline })
    }
}

fn read<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&std::fs::read(path).ok()?).ok()
}
