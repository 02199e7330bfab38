//! Programs on hopcheck's own machine that must not outlive it.

use std::io::{Read, Seek, SeekFrom};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::Command;

use super::Output;
use super::node::OUTPUT_LIMIT;

/// Returns a command whose processes all end if hopcheck gives up on it or is killed.
///
/// It must be given a process group of its own and a pipe as its input. The closing of that pipe ends the group.
pub fn tied(program: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", include_str!("tied.sh"), program]);
    command
}

/// How a command with a deadline ended.
pub struct Bounded {
    /// Both of its streams are in `stdout`, in the order in which they were written.
    pub output: Output,
    /// It was killed at its deadline.
    pub is_late: bool,
}

/// Runs a command from `tied` for at most `limit`, and then kills whatever is left in its process group.
pub async fn run_bounded(command: &mut Command, limit: Duration) -> Result<Bounded> {
    // With a pipe, a process that it leaves behind would keep the output from ever ending.
    let mut printed = tempfile::tempfile().context("cannot make a file for the output")?;
    command.stdin(Stdio::piped()).stdout(printed.try_clone()?).stderr(printed.try_clone()?);
    let mut child = command.process_group(0).spawn()?;
    let group = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)).context("the command has no process")?;
    // `wait` would close this.
    let tie = child.stdin.take();
    let is_late = tokio::time::timeout(limit, child.wait()).await.is_err();
    // tied.sh keeps a process in the group until the tie is dropped, so the id is not yet another group's.
    let _ = kill_process_group(group, Signal::KILL);
    drop(tie);
    let status = child.wait().await?;

    printed.seek(SeekFrom::Start(printed.metadata()?.len().saturating_sub(OUTPUT_LIMIT as u64)))?;
    let mut end = Vec::new();
    printed.take(OUTPUT_LIMIT as u64).read_to_end(&mut end)?;
    // A shell tells of a signal in the same way.
    let code = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(-1);
    let output =
        Output { code: code.into(), stdout: String::from_utf8_lossy(&end).into_owned(), stderr: String::new() };
    Ok(Bounded { output, is_late })
}

#[cfg(test)]
mod tests {
    use super::*;

    const PATIENCE: Duration = Duration::from_secs(60);

    /// Runs a script whose `$0` is a pipe that it holds open. Returns once no process holds that any more.
    async fn run_until_nothing_is_left(script: &str, limit: Duration, is_abandoned: bool) -> Option<Bounded> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("pipe");
        assert!(std::process::Command::new("mkfifo").arg(&path).status().unwrap().success());
        let mut command = tied("sh");
        command.args(["-c", &format!("exec 9>\"$0\"; {script}")]).arg(&path);
        let mut running = Box::pin(run_bounded(&mut command, limit));
        assert!(futures::poll!(&mut running).is_pending());
        // This blocks until the script has opened the other end.
        let mut pipe = std::fs::File::open(&path).unwrap();
        pipe.read_exact(&mut [0]).unwrap();
        let ended = if is_abandoned { None } else { Some(running.as_mut().await.unwrap()) };
        drop(running);
        let closed = tokio::task::spawn_blocking(move || pipe.read_to_end(&mut Vec::new()));
        tokio::time::timeout(PATIENCE, closed).await.unwrap().unwrap().unwrap();
        ended
    }

    #[tokio::test]
    async fn what_a_command_started_ends_with_it() {
        let script = "sleep 100 & echo out; echo error >&2; echo >&9; exit 3";
        let ended = run_until_nothing_is_left(script, PATIENCE, false).await.unwrap();
        assert_eq!((ended.output.code, ended.output.stdout.as_str(), ended.is_late), (3, "out\nerror\n", false));
    }

    #[tokio::test]
    async fn a_command_that_is_late_or_given_up_on_is_ended() {
        let script = "trap '' TERM; sleep 100 & echo so far; echo >&9; wait";
        let ended = run_until_nothing_is_left(script, Duration::from_millis(100), false).await.unwrap();
        assert_eq!((ended.output.stdout.as_str(), ended.is_late), ("so far\n", true));
        run_until_nothing_is_left(script, PATIENCE, true).await;
    }
}
