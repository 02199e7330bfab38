//! Checks: pure functions from a moment of the history to an answer with a reason.

mod access;
pub mod components;
mod denials;
mod entries;
mod files;
mod healthy;
pub mod keys;
pub mod node_keys;
mod objects;
pub mod plan;
pub mod probe_keys;
pub mod probes;
pub mod release;
mod running;
mod select;
#[cfg(test)]
mod tests;
mod unchanged;
pub mod unit;

pub use entries::WEBHOOK_PREFIX;
pub use keys::{Check, Checks, PlanState, Since, WrittenCheck};
pub use running::Running;

use crate::history::{Sight, Source, State, Subject, Suspect, kinds};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Met,
    /// Not met, and may yet be.
    Pending,
    /// Not met, and not likely to be without help.
    Stuck,
    /// Can never be met.
    Impossible,
    /// What it needs could not be observed.
    Unknown,
    /// What it needs was not observed, and never can be.
    Void,
}

#[derive(Clone, Debug)]
pub struct Answer {
    pub outcome: Outcome,
    pub seen: String,
    /// Where diagnosis would start.
    pub suspects: Vec<Suspect>,
    /// It can be met only if the suspects recover.
    pub needs_suspects: bool,
}

impl Answer {
    pub fn new(outcome: Outcome, seen: impl Into<String>) -> Self {
        Self { outcome, seen: seen.into(), suspects: Vec::new(), needs_suspects: false }
    }

    pub fn met(seen: impl Into<String>) -> Self {
        Self::new(Outcome::Met, seen)
    }

    pub fn pending(seen: impl Into<String>) -> Self {
        Self::new(Outcome::Pending, seen)
    }

    pub fn stuck(seen: impl Into<String>) -> Self {
        Self::new(Outcome::Stuck, seen)
    }

    pub fn impossible(seen: impl Into<String>) -> Self {
        Self::new(Outcome::Impossible, seen)
    }

    pub fn unknown(seen: impl Into<String>) -> Self {
        Self::new(Outcome::Unknown, seen)
    }

    pub fn is_met(&self) -> bool {
        self.outcome == Outcome::Met
    }

    pub fn suspecting(mut self, suspects: Vec<Suspect>) -> Self {
        self.suspects.extend(suspects);
        self
    }

    pub fn waiting_on(self, suspects: Vec<Suspect>) -> Self {
        Self { needs_suspects: true, ..self.suspecting(suspects) }
    }

    pub fn and_then(self, next: impl FnOnce() -> Answer) -> Answer {
        if self.is_met() { next() } else { self }
    }
}

/// An answer that was settled before the check got to its own question.
type Early<T> = Result<T, Answer>;

/// What cannot be seen is never judged.
fn visible(state: &State, kind: &str) -> Early<()> {
    match state.sight(kind) {
        Sight::Listed | Sight::Resumed => Ok(()),
        Sight::Unserved(why) => Err(Answer::pending(why)),
        Sight::NotYet => Err(Answer::unknown(format!("no {kind} has been listed yet"))),
        Sight::Blind(why) => Err(Answer::unknown(format!("no {kind} can be seen: {why}"))),
    }
}

pub fn judge(check: &Check, state: &State) -> Answer {
    let answer = match check {
        Check::Pods(check) => unchanged::pods(check, state).and_then(|()| objects::pods(check, state)),
        Check::Jobs(check) => objects::jobs(check, state),
        Check::Nodes(check) => objects::nodes(check, state),
        Check::Object(check) => unchanged::any_kind(check, state).and_then(|()| objects::any_kind(check, state)),
        Check::Events(check) => entries::events(check, state),
        Check::Logs(check) => entries::logs(check, state),
        Check::Webhook(check) => entries::webhook_calls(check, state),
        Check::Avc(check) => denials::judge(check, state),
        Check::File(check) => files::file(check, state),
        Check::Process(check) => files::process(check, state),
        Check::Api(_) | Check::Service(_) | Check::Dns(_) => {
            probes::outages(&check.budget().expect("a probe has one"), state)
        }
        Check::Writes(check) => probes::writes(check, state),
        Check::Canary(_) => healthy::canary(state),
        Check::Healthy(_) => healthy::judge(state),
        Check::Unit(check) => unit::judge(check, state),
        Check::Components(check) => components::judge(check, state),
        Check::Plan(check) => plan::judge(check, state),
        Check::Can(check) => access::judge(check, state),
        Check::Release(check) => release::judge(check, state),
        Check::Error(pattern) => Ok(match state.errors.last().filter(|error| pattern.matches(error)) {
            Some(error) => Answer::met(error),
            None => Answer::pending("the step's error does not say that"),
        }),
    };
    answer.unwrap_or_else(|early| early)
}

/// What a check reads.
pub fn sources(check: &Check) -> Vec<Source> {
    let of = |keys: &[&str]| keys.iter().map(|key| Source::kind(key)).collect();
    match check {
        Check::Pods(_) => of(&[kinds::POD]),
        Check::Jobs(jobs) if jobs.nodes.is_empty() => of(&[kinds::JOB]),
        Check::Jobs(_) => of(&[kinds::JOB, kinds::POD]),
        Check::Nodes(_) => of(&[kinds::NODE]),
        Check::Object(object) => vec![Source::Kind(objects::kind_of(object))],
        Check::Events(_) => of(&[kinds::EVENT]),
        Check::Logs(logs) if logs.unit.is_none() => vec![Source::Nodes, Source::kind(kinds::POD)],
        Check::Logs(_) | Check::Unit(_) | Check::Webhook(_) | Check::Avc(_) => vec![Source::Nodes],
        Check::File(file) => vec![Source::Examine(Subject::File(file.path.value.clone()))],
        Check::Process(process) => vec![Source::Examine(Subject::Process(process.name.clone()))],
        Check::Components(_) => vec![Source::Components],
        Check::Plan(_) => of(&[kinds::PLAN, kinds::NODE, kinds::JOB]),
        Check::Can(can) => {
            let questions = access::questions(can).map(Source::Access);
            questions.chain([Source::kind(kinds::SERVICE_ACCOUNT)]).collect()
        }
        Check::Release(_) => of(&[kinds::SECRET]),
        Check::Api(_) | Check::Service(_) | Check::Dns(_) => {
            check.budget().map(|budget| Source::Probe(budget.probe)).into_iter().collect()
        }
        Check::Writes(_) => vec![Source::Writes],
        Check::Canary(_) => vec![Source::Canary],
        Check::Healthy(_) => [of(&healthy::KINDS), vec![Source::Nodes, Source::Canary]].concat(),
        Check::Error(_) => Vec::new(),
    }
}

pub fn canary(state: &State) -> Answer {
    healthy::canary(state).unwrap_or_else(|early| early)
}

/// What these checks read, each source once.
pub fn sources_of<'a>(checks: impl IntoIterator<Item = &'a WrittenCheck>) -> Vec<Source> {
    let mut all: Vec<Source> = Vec::new();
    for source in checks.into_iter().flat_map(|check| sources(check.check())) {
        if !all.contains(&source) {
            all.push(source);
        }
    }
    all
}

/// How a failure tells of a check that did not hold.
pub fn mismatch(check: &WrittenCheck, answer: &Answer) -> crate::history::Statement {
    crate::history::Statement::Mismatch { expected: check.words().to_owned(), seen: answer.seen.clone() }
}

/// Whether it judges all that has happened so far, and not the state of one moment.
pub fn is_cumulative(check: &Check) -> bool {
    matches!(check, Check::Events(_) | Check::Logs(_) | Check::Webhook(_) | Check::Avc(_) | Check::Writes(_))
        || check.budget().is_some()
}
