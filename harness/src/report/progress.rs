//! A running cell's phases and warnings: shown as they happen, and kept for its result.

use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use super::{Phase, Terminal};

/// Without a terminal, a long wait says this often what it waits for.
const PLAIN_STATUS_EVERY: Duration = Duration::from_secs(30);

pub struct CellProgress {
    terminal: Terminal,
    /// Goes before each phase's name.
    label: String,
    spinner: ProgressBar,
    notes: Mutex<Notes>,
}

#[derive(Default)]
struct Notes {
    current: Option<(String, Instant)>,
    statuses_printed: u32,
    phases: Vec<Phase>,
    warnings: Vec<String>,
}

impl CellProgress {
    pub fn new(terminal: Terminal, label: String) -> Self {
        let style = ProgressStyle::with_template("  {spinner:<4} {elapsed:>6}  {prefix}  {wide_msg:.dim}")
            .expect("a valid template");
        let spinner = terminal.bars.add(ProgressBar::new_spinner().with_style(style));
        spinner.enable_steady_tick(Duration::from_millis(120));
        Self { terminal, label, spinner, notes: Mutex::default() }
    }

    fn notes(&self) -> MutexGuard<'_, Notes> {
        self.notes.lock().expect("no panics under this lock")
    }

    pub async fn phase<T, E>(&self, name: &str, work: impl Future<Output = Result<T, E>>) -> Result<T, E> {
        self.spinner.reset_elapsed();
        self.spinner.set_prefix(self.terminal.safe(&format!("{}{name}", self.label)));
        self.spinner.set_message("");
        self.notes().current = Some((name.to_owned(), Instant::now()));
        let result = work.await;
        self.end_phase(result.is_ok());
        result
    }

    /// Ends a phase that was cut short, if there is one.
    pub fn abandon_phase(&self) {
        self.end_phase(false);
    }

    fn end_phase(&self, ok: bool) {
        let notes = &mut *self.notes();
        let Some((name, began)) = notes.current.take() else { return };
        let seconds = began.elapsed().as_millis() as f64 / 1000.0;
        self.terminal.progress(&format!(
            "  {:<4} {seconds:>5.1}s  {}{name}",
            if ok { "ok" } else { "FAIL" },
            self.label
        ));
        notes.phases.push(Phase { name, seconds, ok });
        notes.statuses_printed = 0;
    }

    pub fn status(&self, text: &str) {
        let line = self.terminal.safe(&text.lines().take(2).collect::<Vec<_>>().join(" "));
        let notes = &mut *self.notes();
        if let Some((name, began)) = notes.current.as_ref().filter(|_| self.spinner.is_hidden())
            && began.elapsed() >= PLAIN_STATUS_EVERY * (notes.statuses_printed + 1)
        {
            notes.statuses_printed = began.elapsed().div_duration_f32(PLAIN_STATUS_EVERY) as u32;
            self.terminal.progress(&format!(
                "  ...  {:>5}s  {}{name}: {}",
                began.elapsed().as_secs(),
                self.label,
                crate::text::clipped(&line, 160)
            ));
        }
        self.spinner.set_message(line);
    }

    /// Something slow begins, which a log should show too.
    pub fn announce(&self, text: &str) {
        if self.spinner.is_hidden() {
            self.terminal.progress(&format!("  ...          {text}"))
        } else {
            self.status(text)
        }
    }

    /// Each warning is given once.
    pub fn warn(&self, warning: String) {
        let warnings = &mut self.notes().warnings;
        if !warnings.contains(&warning) {
            self.terminal.progress(&format!("  warning: {}{warning}", self.label));
            warnings.push(warning);
        }
    }

    pub fn finish(&self) -> (Vec<Phase>, Vec<String>) {
        self.spinner.finish_and_clear();
        let notes = std::mem::take(&mut *self.notes());
        (notes.phases, notes.warnings)
    }
}
