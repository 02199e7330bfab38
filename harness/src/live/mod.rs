//! A cell while it runs: its history, its tasks, waits on that history, and what is shown of it.

mod history;
mod progress;
mod task;
mod wait;

pub use history::{Changes, History, LOG_TARGET};
pub use progress::{Console, Progress};
pub use task::{current_history, panic_message, spawn};
pub use wait::Waiter;

/// The target of tracing's events that the user always sees, as warnings. They are for what belongs to no cell.
pub const WARNING_TARGET: &str = "hopcheck::warning";
