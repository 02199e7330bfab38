//! The terminal: results on standard output, progress on standard error.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use indicatif::MultiProgress;

use super::{CellProgress, CellResult, RunResult};
use crate::history::Redactor;

use crate::text::{indented, printable};

#[derive(Clone)]
pub struct Terminal {
    /// Draws only when standard error is a terminal.
    pub bars: MultiProgress,
    redactor: Arc<Redactor>,
    /// Several cells run at once, so each line must say whose it is.
    pub is_shared: bool,
}

impl Terminal {
    pub fn new(redactor: Arc<Redactor>) -> Self {
        Self { bars: MultiProgress::new(), redactor, is_shared: false }
    }

    pub fn safe(&self, text: &str) -> String {
        printable(&self.redactor.clean(text))
    }

    // A closed pipe must not end a run before its clusters are removed, so neither of these can fail.
    pub fn progress(&self, text: &str) {
        self.bars.suspend(|| drop(writeln!(std::io::stderr(), "{}", self.safe(text))));
    }

    pub fn result(&self, text: &str) {
        self.bars.suspend(|| drop(writeln!(std::io::stdout(), "{}", self.safe(text))));
    }

    pub fn cell(&self, id: &str) -> CellProgress {
        self.progress(id);
        CellProgress::new(self.clone(), if self.is_shared { format!("{id}: ") } else { String::new() })
    }

    pub fn cell_ended(&self, cell: &CellResult) {
        self.result(&format!("{} {} ({:.1}s)", cell.verdict, cell.id, cell.seconds));
        let mut details = cell.explanation();
        for outages in &cell.outages {
            details += &format!("\n{}: {}", outages.subject, outages.spans);
        }
        let denials = [
            ("before the first step", &cell.denials.before_the_steps),
            ("during the steps", &cell.denials.during_the_steps),
        ];
        for (when, counts) in denials.into_iter().filter(|(_, counts)| !counts.is_empty()) {
            let rules = counts.iter().map(|(rule, count)| format!("{count:>4}  {rule}"));
            details += &format!("\ndenials {when}:\n{}", crate::text::some_of(rules, "\n"));
        }
        if let Some(cluster) = &cell.kept {
            details += &format!(
                "\nkept:  enter it with `hopcheck shell {cluster}`, and remove it with `hopcheck down {cluster}`"
            );
        }
        if !details.is_empty() {
            self.result(&indented(details.trim_start(), "  "));
        }
    }

    pub fn run_ended(&self, run: &RunResult, folder: &Path) {
        self.result(&format!("{}; see {}", run.tally(), folder.join("index.html").display()));
    }
}
