//! The terminal: results on standard output, progress on standard error.

use std::io::Write;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use hopcheck_core::base::text::{indented, printable};
use hopcheck_core::history::Redactor;
use hopcheck_core::report::{CellResult, RunResult};
use indicatif::MultiProgress;

use super::progress::CellProgress;
use crate::live::{Console, Progress};

/// The spinners and the download bars. They are drawn only when standard error is a terminal.
pub static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// The secrets of this command. There is one for the process, since tracing's events and errors come from anywhere.
pub static REDACTOR: LazyLock<Arc<Redactor>> = LazyLock::new(Arc::default);

/// A closed pipe must not end a run before its clusters are removed, so this cannot fail.
pub fn to_standard_error(text: &str) {
    BARS.suspend(|| drop(writeln!(std::io::stderr(), "{}", printable(text))));
}

#[derive(Clone, Default)]
pub struct Terminal {
    /// Several cells run at once, so each line must say whose it is.
    is_shared: Arc<AtomicBool>,
}

impl Terminal {
    pub fn safe(&self, text: &str) -> String {
        printable(&REDACTOR.clean(text))
    }
}

impl Console for Terminal {
    fn progress(&self, text: &str) {
        to_standard_error(&REDACTOR.clean(text));
    }

    fn result(&self, text: &str) {
        BARS.suspend(|| drop(writeln!(std::io::stdout(), "{}", self.safe(text))));
    }

    fn share(&self) {
        self.is_shared.store(true, Ordering::Relaxed);
    }

    fn cell_started(&self, id: &str) -> Box<dyn Progress> {
        self.progress(id);
        let label = if self.is_shared.load(Ordering::Relaxed) { format!("{id}: ") } else { String::new() };
        Box::new(CellProgress::new(self.clone(), label))
    }

    fn cell_ended(&self, cell: &CellResult) {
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
            details += &format!("\ndenials {when}:\n{}", hopcheck_core::base::text::some_of(rules, "\n"));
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

    fn run_ended(&self, run: &RunResult, folder: &Path) {
        self.result(&format!("{}; see {}", run.tally(), folder.join("index.html").display()));
    }
}
