//! The terminal: results on standard output, progress on standard error.

use std::io::Write;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, OnceLock};

use hopcheck_core::base::secrets::pattern;
use hopcheck_core::base::text::{indented, printable};
use hopcheck_core::history::Redactor;
use hopcheck_core::report::{CellResult, RunResult};
use indicatif::MultiProgress;
use regex::Regex;

use super::progress::CellProgress;
use crate::live::{Console, Progress};

/// The spinners and the download bars. They are drawn only when standard error is a terminal.
pub static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// The secrets of this command. There is one for the process, since tracing's events and errors come from anywhere.
pub static REDACTOR: LazyLock<Arc<Redactor>> = LazyLock::new(Arc::default);

/// Why standard output could not be written, as on a full disk. The command goes on, and says so at its end.
pub static LOST_OUTPUT: OnceLock<std::io::Error> = OnceLock::new();

/// Text that neither a terminal nor the runner of a CI system takes for a command.
///
/// GitHub obeys a line that starts with `::NAME::`. It, Azure and TeamCity obey a `##[` or `##NAME[` anywhere.
pub fn inert(text: &str) -> String {
    static AT_THE_START: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?im)^(\s*)(::[a-z][\w-]*( .*)?::)"));
    static ANYWHERE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)(##(?:vso|teamcity)?)\["));
    ANYWHERE.replace_all(&AT_THE_START.replace_all(&printable(text), r"$1\$2"), r"$1\[").into_owned()
}

pub fn to_standard_output(text: &str) {
    BARS.suspend(|| note_written(writeln!(std::io::stdout(), "{}", inert(text))));
}

/// Takes the result of a write to standard output. A reader that has seen enough, as `head` does, is no error.
pub fn note_written(result: std::io::Result<()>) {
    if let Some(error) = result.err().filter(|error| error.kind() != std::io::ErrorKind::BrokenPipe) {
        LOST_OUTPUT.get_or_init(|| error);
    }
}

/// A closed pipe must not end a run before its clusters are removed, so this cannot fail.
pub fn to_standard_error(text: &str) {
    BARS.suspend(|| drop(writeln!(std::io::stderr(), "{}", inert(text))));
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
        to_standard_output(&REDACTOR.clean(text));
    }

    fn share(&self) {
        self.is_shared.store(true, Ordering::Relaxed);
    }

    fn cell_started(&self, id: &str, is_ahead: bool) -> Box<dyn Progress> {
        let label = if self.is_shared.load(Ordering::Relaxed) { format!("{id}: ") } else { String::new() };
        Box::new(CellProgress::new(self.clone(), id, label, is_ahead))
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

#[cfg(test)]
mod tests {
    use super::inert;

    #[test]
    fn commands_of_ci_runners_are_broken_and_other_text_is_left() {
        let told = "  ::error file=a ##[group]::b\n::stop-commands::x\nsaid ##vso[task.complete] ##teamcity[a]";
        let shown =
            "  \\::error file=a ##\\[group]::b\n\\::stop-commands::x\nsaid ##vso\\[task.complete] ##teamcity\\[a]";
        assert_eq!(inert(told), shown);
        for text in ["::1 localhost\nfe80::1", "std::io::Error", "::ffff:192.0.2.1", "## [a heading]"] {
            assert_eq!(inert(text), text);
        }
    }
}
