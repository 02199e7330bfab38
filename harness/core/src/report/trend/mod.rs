//! Many runs on one page: how each cell came out, night by night.

mod markdown;
mod nights;
mod onset;
mod outcome;
mod page;
mod plot;
mod row;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use indexmap::IndexSet;
use rayon::prelude::*;

use super::RunResult;
use crate::base::files::write_whole;
use crate::base::text::counted;
use crate::yaml::Invalid;
use nights::{Night, Run};
use onset::Regression;
use row::{Row, Standing};

/// These differ from the names of a run's own reports, so a trend can be written into the folder of a run.
pub const PAGE: &str = "trend.html";
pub const MARKDOWN: &str = "trend.md";

pub struct Trend {
    /// Oldest first. There is at least one.
    nights: Vec<Night>,
    /// Why each run that could not be read is left out.
    pub unreadable: Vec<String>,
    /// The runs that were left out because another holds their results.
    pub repeated: Vec<String>,
}

/// What both the page and the Markdown say.
struct Summary<'a> {
    trend: &'a Trend,
    headline: String,
    /// Those that need attention first.
    rows: Vec<Row<'a>>,
    regressions: Vec<Regression>,
}

impl Trend {
    /// Each path is a run's folder or its run.json. The order does not matter.
    pub fn read(paths: &[PathBuf]) -> Result<Self, Invalid> {
        let read: Vec<_> = paths.par_iter().map(|path| (path, RunResult::read(path))).collect();
        let (mut runs, mut unreadable) = (Vec::new(), Vec::new());
        for (path, result) in read {
            match result {
                Ok(result) => runs.push(Run { path: path.clone(), result }),
                Err(Invalid(why)) => unreadable.push(why),
            }
        }
        if runs.is_empty() {
            return Err(Invalid(format!("no run could be read\n{}", unreadable.join("\n")).trim_end().into()));
        }
        let (runs, repeated) = nights::distinct(runs);
        Ok(Self { nights: nights::group(runs), unreadable, repeated })
    }

    /// Writes the page and the Markdown into the folder, and returns their headline.
    pub fn write(&self, folder: &Path) -> Result<String> {
        let summary = self.summary();
        std::fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
        write_whole(&folder.join(PAGE), page::render(&summary, folder)?)?;
        write_whole(&folder.join(MARKDOWN), markdown::render(&summary))?;
        Ok(summary.headline)
    }

    /// What each incomplete night lacks.
    pub fn gaps(&self) -> Vec<String> {
        self.nights.iter().flat_map(Night::gaps).collect()
    }

    fn summary(&self) -> Summary<'_> {
        // Cells keep the order of the latest night that has them.
        let ids: IndexSet<_> = self.nights.iter().rev().flat_map(Night::ids).collect();
        let mut rows: Vec<_> = Vec::from_iter(ids).into_par_iter().map(|id| Row::of(id, &self.nights)).collect();
        rows.sort_by_key(|row| row.standing);
        let mut counts: BTreeMap<Standing, usize> = BTreeMap::new();
        rows.iter().for_each(|row| *counts.entry(row.standing).or_default() += 1);
        let counts: Vec<_> = counts.iter().map(|(standing, count)| format!("{count} {}", standing.name())).collect();
        let size = format!("{} over {}", counted(rows.len(), "cell"), counted(self.nights.len(), "night"));
        let headline = if rows.is_empty() { size } else { format!("{size}: {}", counts.join(", ")) };
        Summary { trend: self, headline, regressions: onset::regressions(&rows), rows }
    }

    /// The first night and the last.
    fn period(&self) -> String {
        nights::span(&self.nights, 0, self.nights.len() - 1)
    }
}
