//! Commands by name, and the record that each leaves.

use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use hopcheck_core::history::{Command, CommandError, Ending, Record, Redactor, marker};

use super::{OUTPUT_LIMIT, Output, helper};
use crate::live;

/// A shell script of ours. Its text is fixed when hopcheck is built, so no value can ever become shell.
#[derive(Clone, Copy)]
pub struct Script {
    pub name: &'static str,
    pub text: &'static str,
}

/// The script in this file, beside the source file that names it. There shellcheck sees it.
macro_rules! script {
    ($file:literal) => {
        $crate::machine::Script { name: $file, text: include_str!($file) }
    };
}
pub(crate) use script;

/// A command that has been asked for. It is recorded when it is dropped, however it ended.
pub struct Invocation {
    command: Command,
    began: Instant,
    shows_output: bool,
}

impl Invocation {
    /// `place` is the node or the pod, or `host` for a program on hopcheck's own machine.
    pub fn new(place: &str, name: &str, arguments: &[impl AsRef<str>]) -> Self {
        let arguments = arguments.iter().map(|argument| argument.as_ref().to_owned()).collect();
        let command = Command::new(place.to_owned(), name.rsplit('/').next().unwrap_or(name).to_owned(), arguments);
        tracing::trace!("{place}: starting {}", command.name);
        Self { command, began: Instant::now(), shows_output: true }
    }

    /// Names a program and its arguments by what really runs, and not by the `env` or `python3` before it.
    pub fn of_program(place: &str, argv: &[impl AsRef<str>]) -> Self {
        let words: Vec<_> = argv.iter().map(AsRef::as_ref).collect();
        let own = match words.as_slice() {
            ["env", rest @ ..] => &rest[rest.iter().take_while(|word| word.contains('=')).count()..],
            ["python3", "-IS", path, ..] if path.starts_with(helper::FOLDER) => &words[2..],
            all => all,
        };
        let (name, arguments) = own.split_first().unwrap_or((&"env", &[]));
        Self::new(place, name, arguments)
    }

    /// A command of the scenario's, word for word. One that `is_repeated` keeps only the end of each try's output.
    pub fn typed(place: &str, argv: &[String], is_repeated: bool) -> Self {
        let mut invocation = Self::new(place, &argv[0], &argv[1..]);
        let command = &mut invocation.command;
        (command.name, command.is_typed, command.keeps_all_output) = (argv[0].clone(), true, !is_repeated);
        invocation
    }

    /// Leaves what the command prints out of the record, since it is secret or of no use.
    pub fn without_output(mut self) -> Self {
        self.shows_output = false;
        self
    }

    /// Runs the command to its end, whatever its exit code.
    pub async fn output(mut self, running: impl Future<Output = Result<Output>>) -> Result<Output> {
        match running.await {
            Ok(output) => {
                let mut shown = match (self.shows_output || output.code != 0, self.command.is_typed) {
                    (true, _) => output.both(),
                    (false, true) => format!("{}, since it is saved as a secret", marker::PLAIN),
                    (false, false) => String::new(),
                };
                if output.stdout.len().max(output.stderr.len()) >= OUTPUT_LIMIT {
                    shown += "\n[it printed 4 MiB or more, and not all of that is kept]";
                }
                self.command.ending = Ending::Exited { code: output.code, output: shown };
                Ok(output)
            }
            Err(error) => {
                self.command.ending = Ending::NotRun { why: format!("{error:#}") };
                Err(self.error(self.command.ending.clone()).into())
            }
        }
    }

    /// Runs a command that must succeed, and returns what it printed.
    pub async fn run(self, running: impl Future<Output = Result<Output>>) -> Result<String> {
        let failed = self.error(Ending::Abandoned);
        match self.output(running).await? {
            Output { code: 0, stdout, .. } => Ok(stdout),
            output => {
                Err(CommandError { ending: Ending::Exited { code: output.code, output: output.both() }, ..failed }
                    .into())
            }
        }
    }

    fn error(&self, ending: Ending) -> CommandError {
        CommandError { name: self.command.name.clone(), place: self.command.place.clone(), ending }
    }
}

impl Drop for Invocation {
    fn drop(&mut self) {
        let mut command = Command { seconds: self.began.elapsed().as_millis() as f64 / 1000.0, ..self.command.clone() };
        match live::current_history() {
            Some(history) => history.record(Record::Command(Arc::new(command))),
            None => {
                Redactor::default().clean_command(&mut command);
                tracing::debug!("{command}");
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::live::History;

    #[tokio::test]
    async fn every_way_in_which_a_command_ends_is_logged_by_its_name() {
        let folder = tempfile::tempdir().unwrap();
        let history = History::for_tests(folder.path());
        history.redactor.learn("correct-horse");
        let invoke = |argv: &[&str]| Invocation::of_program("server-1", argv);
        let exits = |code| async move { Ok(Output { code, stdout: "for correct-horse".into(), stderr: "no".into() }) };
        let errors = history.scope(async {
            invoke(&["python3", "-IS", "/opt/hopcheck/versions.py"]).run(exits(0)).await.unwrap();
            invoke(&["cat", "admin.conf"]).without_output().run(exits(0)).await.unwrap();
            drop(invoke(&["sleep", "9"]));
            [
                invoke(&["env", "A=b", "/usr/local/bin/helm", "list"]).run(exits(2)).await,
                invoke(&["true"]).run(async { anyhow::bail!("no engine") }).await,
            ]
        });
        let [exited, not_run] = errors.await.map(|result| result.unwrap_err().to_string());
        assert!(exited.starts_with("`helm` failed on server-1: it exited 2"), "{exited}");
        assert_eq!(not_run, "cannot run `true` on server-1: no engine");

        let log = std::fs::read_to_string(folder.path().join("hopcheck.log")).unwrap();
        for line in ["versions.py: exit 0", "sleep 9: given up on", "helm list: exit 2", "true: could not be run"] {
            assert!(log.contains(&format!("server-1: {line}")), "{line} is not in\n{log}");
        }
        assert_eq!(log.matches("| for [removed]").count(), 2, "{log}");
    }
}
