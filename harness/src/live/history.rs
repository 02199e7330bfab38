//! The history of a running cell. Each record goes to its file, its log and the terminal, and wakes those who wait.

use std::collections::HashSet;
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use hopcheck_core::base::TimeScale;
use hopcheck_core::base::text::{indented, printable};
use hopcheck_core::history::{self, PhaseKind, Position, Record, Redactor, State, Writer};
use parking_lot::Mutex;
use tokio::sync::watch;
use tracing::Level;

use super::Progress;

/// The tracing target of the lines that tell of records. The history has put those in its log already.
pub const LOG_TARGET: &str = "hopcheck::history";

pub struct History {
    writer: Writer,
    /// The id of its cell.
    pub cell: String,
    /// How slow the nodes are that it is about.
    pub time_scale: TimeScale,
    pub progress: Box<dyn Progress>,
    log: File,
    warnings: Mutex<HashSet<String>>,
    grown: watch::Sender<()>,
}

impl std::ops::Deref for History {
    type Target = Writer;

    fn deref(&self) -> &Writer {
        &self.writer
    }
}

impl History {
    /// Starts the history and the log in a cell's folder.
    pub fn create(
        folder: &Path,
        cell: &str,
        redactor: Arc<Redactor>,
        time_scale: TimeScale,
        most_bytes: u64,
        progress: Box<dyn Progress>,
    ) -> Result<Arc<Self>> {
        let log = folder.join(history::LOG_FILE);
        Ok(Arc::new(Self {
            writer: Writer::create(&folder.join(history::FILE), redactor, most_bytes)?,
            cell: cell.to_owned(),
            time_scale,
            progress,
            log: File::create(&log).with_context(|| format!("cannot write {}", log.display()))?,
            warnings: Mutex::default(),
            grown: watch::Sender::new(()),
        }))
    }

    pub fn record(&self, record: Record) {
        self.record_and_read(record, |_| ());
    }

    /// Records, and looks at the state that the record leads to before any other can follow.
    pub fn record_and_read<T>(&self, record: Record, look: impl FnOnce(&State) -> T) -> T {
        self.progress.show(&record);
        if let Some(line) = self.describe(&record) {
            self.log(Level::DEBUG, &line);
            tracing::debug!(target: LOG_TARGET, "{line}");
        }
        // A wait that woke up for its own tick would never rest.
        let is_news = !record.is_bookkeeping();
        let seen = self.writer.append_and_read(record, look);
        if is_news {
            self.grown.send_replace(());
        }
        seen
    }

    /// Records a tick, and returns the position after it.
    pub fn tick(&self) -> Position {
        self.record_and_read(Record::Tick {}, |state| state.position)
    }

    /// Each warning is given once.
    pub fn warn(&self, warning: String) {
        if self.warnings.lock().insert(warning.clone()) {
            self.record(Record::Warning(warning));
        }
    }

    /// Records `work` as a phase. One that is cut short ends with its cell.
    pub async fn phase<T, E>(
        &self,
        kind: PhaseKind,
        title: impl Into<String>,
        work: impl Future<Output = Result<T, E>>,
    ) -> Result<T, E> {
        self.record(Record::PhaseStarted { kind, title: title.into() });
        let result = work.await;
        self.record(Record::PhaseEnded { ok: result.is_ok() });
        result
    }

    /// Adds to hopcheck.log. A log that cannot be written is no reason to end a cell.
    pub fn log(&self, level: Level, text: &str) {
        let text = indented(&printable(&self.redactor.clean(text)), "               | ");
        let line = format!("{:>8.3}s {level:<5} {}\n", self.now(), text.trim_start().trim_start_matches("| "));
        let _ = (&self.log).write_all(line.as_bytes());
    }

    /// What the log says of a record. Observations are left to the history.
    fn describe(&self, record: &Record) -> Option<String> {
        Some(match record {
            Record::Header(header) => format!("hopcheck {} runs {}", header.hopcheck, header.ran.cell),
            Record::PhaseStarted { title, .. } => format!("== {title}"),
            Record::Warning(warning) => format!("warning: {warning}"),
            Record::Command(command) => {
                let mut command = history::Command { keeps_all_output: false, ..(**command).clone() };
                self.redactor.clean_command(&mut command);
                command.to_string()
            }
            Record::Upload(upload) => upload.to_string(),
            Record::Fault { node, what, undone: false, .. } => format!("{node}: {what}"),
            Record::Fault { node, what, undone: true, .. } => format!("{node}: no longer {what}"),
            Record::NodeLost { node, why } => format!("{node}: its logs cannot be read: {why}"),
            Record::NodeFound { node } => format!("{node}: its logs can be read again"),
            Record::StepEnded { number, error: Some(error), .. } => {
                format!("step {number} ended with:\n{}", self.redactor.clean_strictly(error))
            }
            Record::Concluded { verdict, message } => {
                format!(
                    "the steps' verdict is {verdict}\n{}",
                    self.redactor.clean_strictly(message.as_deref().unwrap_or_default())
                )
            }
            Record::Ended { stop: Some(stop), .. } => {
                format!("the cell was stopped:\n{}", self.redactor.clean_strictly(&stop.to_string()))
            }
            Record::Ended { interrupted: true, .. } => "the cell was interrupted".to_owned(),
            _ => return None,
        })
    }

    /// Returns once `confirm_whole` would fail.
    pub async fn until_broken(&self) -> anyhow::Error {
        loop {
            if let Err(error) = self.confirm_whole() {
                return error;
            }
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    }

    /// Wakes its holder whenever the history has grown since it last looked.
    pub fn changes(&self) -> Changes {
        Changes(self.grown.subscribe())
    }

    /// Waits until `look` finds what it is looking for.
    pub async fn until<T>(&self, mut look: impl FnMut(&State) -> Option<T>) -> T {
        let mut changes = self.changes();
        loop {
            if let Some(found) = self.read(&mut look) {
                return found;
            }
            changes.next().await;
        }
    }
}

pub struct Changes(watch::Receiver<()>);

impl Changes {
    /// Also returns twice a second, since some answers change with time alone.
    pub async fn next(&mut self) {
        // A burst of log lines is then looked at once.
        tokio::time::sleep(Duration::from_millis(20)).await;
        let _ = tokio::time::timeout(Duration::from_millis(500), self.0.changed()).await;
    }
}

#[cfg(test)]
impl History {
    /// A history that is shown nowhere.
    pub fn for_tests(folder: &Path) -> Arc<Self> {
        struct Unseen;
        impl Progress for Unseen {
            fn show(&self, _: &Record) {}
            fn status(&self, _: &str) {}
            fn announce(&self, _: &str) {}
        }
        Self::create(folder, "it", Arc::default(), TimeScale::USUAL, u64::MAX, Box::new(Unseen)).unwrap()
    }
}
