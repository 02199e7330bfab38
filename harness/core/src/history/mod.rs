//! Everything that was observed in a cell and everything that hopcheck did to it, in order.
//!
//! Checks and diagnosis are functions of a `State`, which is a fold over the entries.

mod activity;
mod cause;
mod disk;
mod entry;
mod events;
mod failure;
mod header;
mod lines;
mod node;
mod objects;
mod probe;
mod reader;
mod redact;
mod redact_records;
mod source;
mod state;
#[cfg(test)]
mod tests;
mod writer;

pub use activity::{Acted, Command, Ending, PhaseKind, Upload, UploadedFile};
pub use cause::{Diagnosis, FailedStep, Link, Suspect};
pub use entry::{Access, AuditSight, Canary, Entry, Facts, LogSource, NodeDenial, Record, Sight, Subject};
pub use events::{Event, Events};
pub use failure::{CommandError, Done, Failure, Statement, Stop};
pub use header::{Division, FORMAT, Header, StoredScenario};
pub use lines::Lines;
pub use node::{NodeState, UnitRecord};
pub use objects::kinds;
pub use probe::{Availability, Connections, Observations, Probe, Span, Target, Vantage};
pub use reader::{Reader, Unreadable};
pub use redact::Redactor;
pub use source::{KindName, Source};
pub use state::{Position, State};
pub use writer::Writer;

pub const FILE: &str = "history.jsonl";
/// The file beside it that tells people what hopcheck did.
pub const LOG_FILE: &str = "hopcheck.log";
