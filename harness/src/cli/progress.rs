//! A running cell on the terminal: a line for each phase and warning, and a spinner for what it waits for.

use std::time::{Duration, Instant};

use hopcheck_core::base::text::clipped;
use hopcheck_core::history::{PhaseKind, Record, Stop};
use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;

use super::terminal::{BARS, Terminal};
use crate::live::{Console, Progress};

/// Without a terminal, a long wait says this often what it waits for.
const PLAIN_STATUS_EVERY: Duration = Duration::from_secs(30);

pub struct CellProgress {
    terminal: Terminal,
    /// This goes before each phase's name.
    label: String,
    spinner: ProgressBar,
    phase: Mutex<Option<Phase>>,
    /// The lines of a cell that is ahead of its turn. They would get between those of the cell before it.
    held: Mutex<Option<Vec<String>>>,
}

struct Phase {
    title: String,
    began: Instant,
    statuses_printed: u32,
}

impl CellProgress {
    pub fn new(terminal: Terminal, id: &str, label: String, is_ahead: bool) -> Self {
        let style = ProgressStyle::with_template("  {spinner:<4} {elapsed:>6}  {prefix}  {wide_msg:.dim}")
            .expect("a valid template");
        let spinner = ProgressBar::hidden().with_style(style);
        let held = Mutex::new(Some(vec![id.to_owned()]));
        let progress = Self { terminal, label, spinner, phase: Mutex::default(), held };
        if !is_ahead {
            progress.come_into_view();
        }
        progress
    }

    fn come_into_view(&self) {
        let Some(lines) = self.held.lock().take() else { return };
        lines.iter().for_each(|line| self.terminal.progress(line));
        BARS.add(self.spinner.clone()).enable_steady_tick(Duration::from_millis(120));
    }

    fn say(&self, line: String) {
        match &mut *self.held.lock() {
            Some(lines) => lines.push(line),
            None => self.terminal.progress(&line),
        }
    }

    fn end_phase(&self, ok: bool) {
        let Some(Phase { title, began, .. }) = self.phase.lock().take() else { return };
        let mark = if ok { "ok" } else { "FAIL" };
        self.say(format!("  {mark:<4} {:>5.1}s  {}{title}", began.elapsed().as_secs_f64(), self.label));
    }
}

impl Progress for CellProgress {
    fn show(&self, record: &Record) {
        match record {
            Record::PhaseStarted { kind: PhaseKind::Queue, .. } => {}
            Record::PhaseStarted { kind, title } => {
                if *kind == PhaseKind::Start {
                    self.come_into_view();
                }
                self.spinner.reset_elapsed();
                self.spinner.set_prefix(self.terminal.safe(&format!("{}{title}", self.label)));
                self.spinner.set_message("");
                *self.phase.lock() = Some(Phase { title: title.clone(), began: Instant::now(), statuses_printed: 0 });
            }
            Record::PhaseEnded { ok } => self.end_phase(*ok),
            Record::Warning(warning) => self.say(format!("  warning: {}{warning}", self.label)),
            Record::Ended { stop, .. } => {
                // A cell that failed ahead of its turn must still show how far it came.
                if matches!(stop.as_deref(), Some(Stop::Failed(_) | Stop::Broken(_))) {
                    self.come_into_view();
                }
                self.end_phase(false);
                self.spinner.finish_and_clear();
            }
            _ => {}
        }
    }

    fn status(&self, text: &str) {
        let line = self.terminal.safe(text).lines().take(2).collect::<Vec<_>>().join(" ");
        if let Some(phase) = self.phase.lock().as_mut().filter(|_| self.spinner.is_hidden())
            && phase.began.elapsed() >= PLAIN_STATUS_EVERY * (phase.statuses_printed + 1)
        {
            let waited = phase.began.elapsed();
            phase.statuses_printed = waited.div_duration_f32(PLAIN_STATUS_EVERY) as u32;
            let status = format!("{}{}: {}", self.label, phase.title, clipped(&line, 160));
            self.say(format!("  ...  {:>5}s  {status}", waited.as_secs()));
        }
        self.spinner.set_message(line);
    }

    fn announce(&self, text: &str) {
        if self.spinner.is_hidden() { self.say(format!("  ...          {text}")) } else { self.status(text) }
    }
}
