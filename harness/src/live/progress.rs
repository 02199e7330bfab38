//! What a run shows while it lasts. The command line implements these for the terminal.

use std::path::Path;

use hopcheck_core::history::Record;
use hopcheck_core::report::{CellResult, RunResult};

/// Shows a whole run.
pub trait Console: Send + Sync {
    /// Says what is going on, on standard error.
    fn progress(&self, text: &str);

    /// Says what came of it, on standard output.
    fn result(&self, text: &str);

    /// Several cells will run at once, so each line must say whose it is.
    fn share(&self);

    /// A cell that `is_ahead` of its turn is not shown until that has come.
    fn cell_started(&self, id: &str, is_ahead: bool) -> Box<dyn Progress>;

    fn cell_ended(&self, cell: &CellResult);

    fn run_ended(&self, run: &RunResult, folder: &Path);
}

/// Shows one cell.
pub trait Progress: Send + Sync {
    /// Takes each record of the cell's history.
    fn show(&self, record: &Record);

    /// Says what the cell is waiting for. This is not recorded.
    fn status(&self, text: &str);

    /// Says that something slow begins, which a log should show too.
    fn announce(&self, text: &str);
}
