//! The command of `hopcheck watch`. It runs as it would without hopcheck, and is never killed, since an upgrade that is
//! cut short may leave a cluster broken.

use std::io::IsTerminal;
use std::os::unix::fs::FileExt;
use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

use anyhow::{Context as _, Result};
use hopcheck_core::base::text::last_lines;
use hopcheck_core::history::{CommandError, Done, Ending, Failure, Stop};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::live::Console;
use crate::machine::{HOST, Invocation, OUTPUT_LIMIT, Output};
use crate::step::Context;

const OUTPUT_POLL: Duration = Duration::from_millis(100);

/// Runs the command to its end. `signal` is one that asks hopcheck to end the watch, and is passed on.
pub async fn run(context: Context<'_>, signal: impl Future<Output = Signal>) -> Done {
    let argv = &context.environment.watched_command;
    context.session.waiter.doing("the command had not ended");
    let mut was_signalled = false;
    let signal = async {
        let signal = signal.await;
        was_signalled = true;
        signal
    };
    let output =
        Invocation::of_program(HOST, argv).output(execute(argv, &*context.environment.console, signal)).await?;
    if output.code == 0 {
        return Ok(());
    }
    let how = if was_signalled { "was interrupted, and exited" } else { "exited" };
    let seen = format!("the command {how} {}\n{}", output.code, last_lines(&output.stdout, 20));
    let ending = Ending::Exited { code: output.code, output: output.stdout };
    let command = CommandError { name: "watch".into(), place: HOST.into(), ending };
    Err(Stop::Failed(Failure { command: Some(Box::new(command)), ..Failure::new(seen.trim_end()) }))
}

async fn execute(argv: &[String], console: &dyn Console, signal: impl Future<Output = Signal>) -> Result<Output> {
    // With a pipe, the command would die with hopcheck, and a process that it leaves behind would hold up the end.
    let file = tempfile::tempfile().context("cannot make a file for the output")?;
    let mut command = tokio::process::Command::new(&argv[0]);
    command.args(&argv[1..]).stdout(file.try_clone()?).stderr(file.try_clone()?);
    // Only a process in hopcheck's own group can ask a person something, and it gets their Ctrl-C by itself.
    let is_at_terminal = std::io::stdin().is_terminal();
    if !is_at_terminal {
        command.process_group(0);
    }
    let mut child = command.spawn()?;
    let process = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)).context("the command has no process")?;
    let pass_on = async {
        let _ = match signal.await {
            signal if !is_at_terminal => kill_process_group(process, signal),
            Signal::INT => Ok(()),
            signal => kill_process(process, signal),
        };
        console.progress("  waiting for the command to end; a second Ctrl-C leaves it running, and gives no verdict");
        std::future::pending().await
    };
    let mut printed = Printed { file, read: 0, unshown: Vec::new(), end: String::new() };
    let keep_showing = async {
        loop {
            tokio::time::sleep(OUTPUT_POLL).await;
            printed.show(console);
        }
    };
    let status = tokio::select! {
        status = child.wait() => status?,
        never = pass_on => never,
        never = keep_showing => never,
    };
    // The second look finds nothing new, and so shows a last line that has no end.
    printed.show(console);
    printed.show(console);
    // A shell tells of a signal in the same way.
    let code = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(-1);
    Ok(Output { code: code.into(), stdout: printed.end, stderr: String::new() })
}

/// What the command prints, on both of its streams.
struct Printed {
    file: std::fs::File,
    read: u64,
    unshown: Vec<u8>,
    /// The last of what has been shown.
    end: String,
}

impl Printed {
    /// Shows the lines that are new. One with no end is shown once it has stopped growing, since it may be a question.
    fn show(&mut self, console: &dyn Console) {
        let mut new = vec![0; self.file.metadata().map_or(0, |file| file.len().saturating_sub(self.read)) as usize];
        let length = self.file.read_at(&mut new, self.read).unwrap_or_default();
        self.read += length as u64;
        self.unshown.extend(&new[..length]);
        let whole_lines = self.unshown.iter().rposition(|byte| *byte == b'\n').map_or(0, |last| last + 1);
        let ready: Vec<_> = self.unshown.drain(..if length == 0 { self.unshown.len() } else { whole_lines }).collect();
        if ready.is_empty() {
            return;
        }
        let text = String::from_utf8_lossy(&ready);
        console.progress(text.strip_suffix('\n').unwrap_or(&text));
        self.end += &text;
        if self.end.len() > 2 * OUTPUT_LIMIT {
            self.end.drain(..self.end.ceil_char_boundary(self.end.len() - OUTPUT_LIMIT));
        }
    }
}
