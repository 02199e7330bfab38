//! The ways in which a step can stop. They are typed, so that no logic has to read their wording.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Ending, Suspect};
use crate::base::text::{indented, last_lines};

pub type Done<T = ()> = Result<T, Stop>;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stop {
    /// Something about the cluster was not as the scenario says.
    Failed(Failure),
    /// Going on would test nothing.
    Skipped(String),
    /// The harness or its infrastructure broke, or what must be judged could not be seen.
    Broken(Failure),
}

/// What went wrong.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Failure {
    pub statements: Vec<Statement>,
    /// The command that it went wrong in, if it was one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<Box<CommandError>>,
    /// Where diagnosis starts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub suspects: Vec<Suspect>,
}

/// One part of a failure's message.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Statement {
    /// Something that happened.
    Seen(String),
    /// A check, in the scenario's own words, and what was seen in its place.
    Mismatch { expected: String, seen: String },
    /// A check, in the scenario's own words, that never held.
    Expected(String),
}

/// A command that had to succeed, and did not.
#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
pub struct CommandError {
    pub name: String,
    /// The node or the pod.
    pub place: String,
    pub ending: Ending,
}

impl fmt::Display for CommandError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, place, ending } = self;
        match ending {
            Ending::Exited { code, output } => {
                write!(f, "`{name}` failed on {place}: it exited {code}: {}", last_lines(output, 12))
            }
            Ending::NotRun { why } => write!(f, "cannot run `{name}` on {place}: {why}"),
            Ending::Abandoned => write!(f, "`{name}` had not ended on {place}"),
        }
    }
}

impl Failure {
    pub fn new(seen: impl Into<String>) -> Self {
        Self::of([Statement::Seen(seen.into())])
    }

    pub fn of(statements: impl IntoIterator<Item = Statement>) -> Self {
        Self { statements: statements.into_iter().collect(), ..Self::default() }
    }

    pub fn suspecting(mut self, suspects: impl IntoIterator<Item = Suspect>) -> Self {
        self.suspects.extend(suspects);
        self
    }

    /// Puts a line before all that it says.
    pub fn under(mut self, heading: impl Into<String>) -> Self {
        self.statements.insert(0, Statement::Seen(heading.into()));
        self
    }

    /// Both failures as one.
    pub fn and(mut self, other: Self) -> Self {
        self.statements.extend(other.statements);
        self.command = self.command.or(other.command);
        self.suspecting(other.suspects)
    }

    /// The message without the checks' own words, in which any text that a check looks for would be found.
    pub fn happened(&self) -> String {
        let seen = self.statements.iter().filter_map(|statement| match statement {
            Statement::Seen(seen) => Some(seen.clone()),
            Statement::Mismatch { seen, .. } => Some(seen_lines(seen)),
            Statement::Expected(_) => None,
        });
        seen.collect::<Vec<_>>().join("\n")
    }
}

fn seen_lines(seen: &str) -> String {
    format!("    seen {}", indented(seen, "         ").trim_start())
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines = self.statements.iter().map(|statement| match statement {
            Statement::Seen(seen) => seen.clone(),
            Statement::Mismatch { expected, seen } => format!("expected {expected}\n{}", seen_lines(seen)),
            Statement::Expected(expected) => format!("expected {expected}"),
        });
        f.write_str(&lines.collect::<Vec<_>>().join("\n"))
    }
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        let command = error.downcast_ref::<CommandError>().cloned().map(Box::new);
        Self { command, ..Self::new(format!("{error:#}")) }
    }
}

impl Stop {
    pub fn failed(seen: impl Into<String>) -> Self {
        Self::Failed(Failure::new(seen))
    }

    pub fn broken(why: impl Into<String>) -> Self {
        Self::Broken(Failure::new(why))
    }

    /// For a command whose refusal is a finding about the cluster. One that could not be run is no finding.
    pub fn of_command(error: anyhow::Error) -> Self {
        let failure = Failure::from(error);
        match failure.command.as_ref().map(|command| &command.ending) {
            Some(Ending::Exited { .. }) => Self::Failed(failure),
            _ => Self::Broken(failure),
        }
    }
}

impl From<anyhow::Error> for Stop {
    fn from(error: anyhow::Error) -> Self {
        Self::Broken(error.into())
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Failed(failure) | Self::Broken(failure) => failure.fmt(f),
            Self::Skipped(why) => f.write_str(why),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_happened_leaves_out_the_checks_words_and_nothing_else() {
        let mismatch = Statement::Mismatch { expected: "logs: {absent: 'panic:'}".into(), seen: "no log".into() };
        let failure = Failure::of([mismatch]).and(Failure::new("expected 3, got 2"));
        assert_eq!(failure.to_string(), "expected logs: {absent: 'panic:'}\n    seen no log\nexpected 3, got 2");
        assert_eq!(failure.happened(), "    seen no log\nexpected 3, got 2");
    }

    #[test]
    fn a_command_that_could_not_be_run_is_no_finding() {
        let stop = |ending| {
            let error = CommandError { name: "save".into(), place: "server-1".into(), ending };
            Stop::of_command(anyhow::Error::from(error).context("no snapshot"))
        };
        assert!(matches!(stop(Ending::Exited { code: 1, output: "full".into() }), Stop::Failed(_)));
        assert!(matches!(stop(Ending::NotRun { why: "no engine".into() }), Stop::Broken(_)));
    }
}
