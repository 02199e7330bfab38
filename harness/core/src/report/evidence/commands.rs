//! The commands of one step, each with its output.

use std::sync::Arc;

use indexmap::IndexMap;

use super::{Kind, Part};
use crate::history::{Command, Ending};

/// The last run of each command in each place, and how often it ran there.
#[derive(Default)]
pub struct Commands(IndexMap<(String, String), (Arc<Command>, usize)>);

impl Commands {
    pub fn take(&mut self, command: &Arc<Command>) {
        let (last, count) = self.0.entry((command.place.clone(), line_of(command))).or_insert((command.clone(), 0));
        (*last, *count) = (command.clone(), *count + 1);
    }

    /// The places in which a command came out alike share a part.
    pub fn into_parts(self) -> impl Iterator<Item = Part> {
        let mut parts: IndexMap<_, Vec<_>> = IndexMap::new();
        for ((place, line), (command, count)) in &self.0 {
            let (mut note, output) = match &command.ending {
                Ending::Exited { code, output } => (format!("exit {code}"), output.as_str()),
                Ending::NotRun { why } => ("could not be run".to_owned(), why.as_str()),
                Ending::Abandoned => ("given up on, so its output is not known".to_owned(), ""),
            };
            if *count > 1 {
                note += &format!(", the last of {count} runs");
            }
            parts
                .entry((line, note, output, command.is_typed || is_telling(command)))
                .or_default()
                .push(place.as_str());
        }
        let part = |((line, note, output, is_wanted), places): ((&String, String, &str, bool), Vec<&str>)| {
            let kind = if is_wanted { Kind::Command } else { Kind::Plumbing };
            Part { label: places.join(", "), note, ..Part::new(kind, format!("$ {line}"), output) }
        };
        parts.into_iter().map(part).collect::<Vec<_>>().into_iter()
    }
}

/// Whether a person who did the step by hand would run this too, and would paste what it printed.
fn is_telling(command: &Command) -> bool {
    let is_helm = command.name == "helm" && command.arguments.first().is_some_and(|verb| verb != "list");
    // A line for `sh` is mostly the scenario's: one of `prepare`, or an `exec` that an older history does not mark.
    is_helm || command.name.starts_with("install-") || command.name == "sh"
}

/// The command as a shell would take it.
fn line_of(command: &Command) -> String {
    match &command.arguments[..] {
        [flag, line] if command.name == "sh" && flag == "-c" => line.trim().to_owned(),
        arguments => {
            let is_plain = |word: &str| {
                !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:=,+@%".contains(c))
            };
            let quoted = |word: &String| {
                if is_plain(word) { word.clone() } else { format!("'{}'", word.replace('\'', r"'\''")) }
            };
            [&command.name].into_iter().chain(arguments).map(quoted).collect::<Vec<_>>().join(" ")
        }
    }
}
