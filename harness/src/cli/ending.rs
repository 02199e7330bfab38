//! However a run ends, its clusters must go: on a signal, and after a kill.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::Result;
use rustix::process::Signal;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::Exit;
use super::terminal::REDACTOR;
use crate::cluster::OwnNamespace;
use crate::provider::Lease;

const WATCHDOG_ATTEMPTS: u32 = 100;
/// This pause lets the engine finish what the killed process had just asked of it.
const WATCHDOG_PAUSE: Duration = Duration::from_secs(3);

/// Returns a token that a signal cancels. The first signal asks for a clean stop, and the second is obeyed at once.
pub fn interrupt_on_signals() -> Result<CancellationToken> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = signal(SignalKind::hangup())?;
    let token = CancellationToken::new();
    let signalled = token.clone();
    tokio::spawn(async move {
        let mut next = async || {
            tokio::select! { _ = interrupt.recv() => Signal::INT, _ = terminate.recv() => Signal::TERM, _ = hangup.recv() => Signal::HUP }
        };
        // A signal that ends a watch is no interrupt, since the watch is still to be judged.
        while crate::step::end_watches(next().await) {}
        signalled.cancel();
        interrupt.recv().await;
        super::complain("stopped at once; what is left is removed in the background, or when hopcheck next starts");
        std::process::exit(Exit::Interrupted as i32);
    });
    Ok(token)
}

/// Removes what earlier hopchecks left when they were killed.
pub async fn reap() {
    for (namespace, removed) in OwnNamespace::reap(&REDACTOR).await {
        let left = format!("the namespace {namespace}, which an earlier hopcheck left behind");
        super::warn(
            &removed.map_or_else(|error| format!("cannot remove {left}: {error:#}"), |()| format!("removed {left}")),
        );
    }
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
            let reaped = tokio::join!(Lease::reap(), OwnNamespace::reap(&REDACTOR));
            if reaped.0.iter().chain(&reaped.1).all(|(_, removed)| removed.is_ok()) {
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
