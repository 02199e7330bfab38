//! However a run ends, its clusters must go: on a signal, and after a kill.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::Result;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::Exit;
use crate::provider::Lease;

const WATCHDOG_ATTEMPTS: u32 = 100;
/// This pause lets the engine finish what the killed process had just asked of it.
const WATCHDOG_PAUSE: Duration = Duration::from_secs(3);

/// Returns a token that a signal cancels. The first signal asks for a clean stop, and the second is obeyed at once.
pub fn interrupt_on_signals() -> Result<CancellationToken> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let hangup = if is_under_nohup() { None } else { Some(signal(SignalKind::hangup())?) };
    let token = CancellationToken::new();
    let signalled = token.clone();
    tokio::spawn(async move {
        let hung_up = async { hangup?.recv().await };
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {}, Some(()) = hung_up => {} }
        signalled.cancel();
        interrupt.recv().await;
        super::complain("stopped at once; what is left is removed in the background, or when hopcheck next starts");
        std::process::exit(Exit::Interrupted as i32);
    });
    Ok(token)
}

/// Whether this process was started with SIGHUP ignored. Safe Rust cannot ask that, but a child inherits it.
fn is_under_nohup() -> bool {
    Command::new("/bin/sh").args(["-c", "kill -HUP $$"]).status().is_ok_and(|status| status.success())
}

/// Removes what earlier hopchecks left when they were killed.
pub async fn reap() {
    for (cluster, removed) in Lease::reap().await {
        match removed {
            Ok(()) => super::warn(&format!("removed the cluster {cluster}, which an earlier hopcheck left behind")),
            Err(error) => super::warn(&format!(
                "cannot remove the cluster {cluster}, which an earlier hopcheck left behind: {error:#}"
            )),
        }
    }
}

/// A second process, which outlives this one only to remove what it leaves.
pub struct Watchdog(Child);

impl Watchdog {
    /// Starts the watchdog. If that fails, the next hopcheck to start does its work.
    pub fn start() -> Option<Self> {
        let mut command = Command::new(std::env::current_exe().ok()?);
        command.arg("watchdog").stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
        command.spawn().ok().map(Self)
    }

    /// Does the watchdog's work once its input ends, which is when the process that started it does.
    pub async fn serve() -> Result<Exit> {
        tokio::io::copy(&mut tokio::io::stdin(), &mut tokio::io::sink()).await?;
        for _ in 0..WATCHDOG_ATTEMPTS {
            tokio::time::sleep(WATCHDOG_PAUSE).await;
            if Lease::reap().await.iter().all(|(_, removed)| removed.is_ok()) {
                return Ok(Exit::Success);
            }
        }
        Ok(Exit::Error)
    }

    /// Stops the watchdog, because the run ended in order.
    pub fn dismiss(mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[cfg(test)]
mod tests {
    use rustix::process::{Signal, getpid, kill_process};

    use super::*;

    /// The test runs itself a second time, under nohup.
    #[tokio::test]
    async fn a_hangup_interrupts_unless_under_nohup() {
        const INNER: &str = "HOPCHECK_TEST_UNDER_NOHUP";
        let is_inner = std::env::var_os(INNER).is_some();
        if !is_inner {
            let mut nohup = Command::new("nohup");
            nohup.arg(std::env::current_exe().unwrap()).arg("a_hangup_interrupts_unless").env(INNER, "1");
            let printed = String::from_utf8(nohup.output().unwrap().stdout).unwrap();
            assert!(printed.contains("ok. 1 passed"), "{printed}");
        }
        let is_ignored = is_inner || is_under_nohup();
        let interrupt = interrupt_on_signals().unwrap();
        kill_process(getpid(), Signal::HUP).unwrap();
        if is_ignored {
            assert!(tokio::time::timeout(Duration::from_millis(300), interrupt.cancelled()).await.is_err());
            kill_process(getpid(), Signal::TERM).unwrap();
        }
        tokio::time::timeout(Duration::from_secs(30), interrupt.cancelled()).await.unwrap();
    }
}
