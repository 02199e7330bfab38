//! Everything that was observed in a cell and everything that hopcheck did to it, in order.
//!
//! Checks and diagnosis are functions of a `State`, which is a fold over the entries.

mod activity;
mod cause;
mod checked;
mod checkup;
mod crashes;
mod disk;
mod entry;
mod etcd;
mod events;
mod external;
mod failure;
mod header;
mod hop;
mod http;
mod inquiry;
mod last_pass;
mod lines;
mod node;
mod objects;
mod probe;
mod reader;
mod redact;
mod redact_records;
mod routes;
mod shape;
mod source;
mod state;
mod supervised;
#[cfg(test)]
mod tests;
mod trim;
mod writer;

pub use activity::{Acted, Command, Ending, Input, PhaseKind, Upload, UploadedFile};
pub use cause::{Changes, Diagnosis, FailedStep, Link, Suspect};
pub use checked::{CheckList, Checked, Sighting, Standing};
pub use checkup::{Checkup, Looked, Pods, Purpose, Round, Survey, Trouble};
pub use crashes::seconds_run;
pub use entry::{
    Access, AuditSight, Authorization, Canary, Entry, Facts, LogSource, NodeDenial, Record, Sight, Subject, Who,
};
pub use etcd::{EtcdAnswer, EtcdMember, EtcdRecord, EtcdStatus};
pub use events::{About, Event, Events};
pub(crate) use events::{UidDigest, digest_of_uid};
pub use external::{Defect, External, ExternalCluster, LogSight};
pub use failure::{CommandError, Done, Failure, Statement, Stop};
pub use header::{Division, FORMAT, Header, StoredScenario};
pub use hop::Hop;
pub use http::{HttpExchange, HttpReply, HttpRequest, HttpResult, HttpTarget, Via};
pub use inquiry::{Inquiry, NodeFacts};
pub use lines::Lines;
pub use node::{NodeState, UnitRecord};
pub use objects::{Tracked, asked_image, kinds};
pub use probe::{Availability, Connections, Observations, Probe, Span, Target, Vantage};
pub use reader::{Reader, Unreadable};
pub use redact::{Redactor, marker};
pub use redact_records::may_give_secrets;
pub use routes::Routes;
pub use shape::Shape;
pub use source::{KindName, Source};
pub use state::{Position, State};
pub use writer::Writer;

pub const FILE: &str = "history.jsonl";
/// The file beside it that tells people what hopcheck did.
pub const LOG_FILE: &str = "hopcheck.log";
