//! One SSH connection, which many commands share.

use std::collections::HashSet;
use std::io;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use hopcheck_core::base::TimeScale;
use hopcheck_core::base::text::last_lines;
use openssh::{ForwardType, Session, Socket};
use tempfile::TempDir;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, BufReader};
use tokio::net::UnixStream;
use tokio::process::{Child, Command};
use tokio_util::io::ReaderStream;

use super::Route;
use crate::machine::{Chunk, Process, script};

const PATIENCE: Duration = Duration::from_secs(10);
/// What comes before this line was printed by the login shell or by sudo, and not by the command.
const MARK: &str = "hopcheck-begins";
const LOST: &str = "the SSH connection was lost while it ran";

/// ssh ended without a connection. This holds all that it said.
#[derive(Debug, thiserror::Error)]
#[error("ssh: {0}")]
pub struct NotConnected(pub String);

/// It closes when dropped, and its commands' streams end with it.
pub struct Connection {
    master: Child,
    session: Arc<Session>,
    sockets: TempDir,
    forwarded: HashSet<u16>,
}

/// A command that sshd has taken, and that may not have begun.
pub struct Requested {
    child: openssh::Child<Arc<Session>>,
    session: Arc<Session>,
}

/// Returns the line that a login shell is given to run `argv` as root. The arguments are those of start.sh.
pub fn command_line(mark: &str, lock: &str, argv: &[String]) -> Result<String> {
    let script = script!("start.sh");
    // sudo logs every command line, so the comments stay here.
    let code: Vec<_> = script.text.lines().filter(|line| !line.starts_with('#')).collect();
    let start = shlex::try_join(["sh", "-c", &code.join("; "), script.name])?;
    let rest = shlex::try_join([mark, lock].into_iter().chain(argv.iter().map(String::as_str)))?;
    // Only root owns /.
    Ok(format!("exec $([ -O / ] || echo sudo -n) {start} \"$SSH_CONNECTION\" {rest}"))
}

impl Connection {
    pub async fn open(route: &Route<'_>, time_scale: TimeScale) -> Result<Self> {
        // The path of a socket may be only about 100 bytes long.
        let folder = TempDir::with_prefix_in("hopcheck-", "/tmp")?;
        let socket = folder.path().join("ssh");
        let seconds = time_scale.of(PATIENCE).as_secs().max(1);
        let mut ssh = std::process::Command::new("sh");
        ssh.args(["-c", include_str!("master.sh"), "master.sh"]).arg(folder.path());
        ssh.args(["-N", "-M", "-S"]).arg(&socket);
        for option in [
            "BatchMode=yes",
            "LogLevel=ERROR",
            &format!("ConnectTimeout={seconds}"),
            &format!("ServerAliveInterval={seconds}"),
            "ServerAliveCountMax=3",
        ] {
            ssh.args(["-o", option]);
        }
        route.lead(&mut ssh)?;
        let mut ssh = Command::from(ssh);
        ssh.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).process_group(0).kill_on_drop(true);
        let mut master = ssh.spawn().context("cannot run ssh")?;
        while !socket.exists() {
            if master.try_wait()?.is_some() {
                let said = String::from_utf8_lossy(&master.wait_with_output().await?.stderr).replace('\r', "");
                bail!(NotConnected(said.trim().trim_start_matches("ssh: ").to_owned()));
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        let session = Arc::new(Session::resume_mux(socket.into(), None));
        Ok(Self { master, session, sockets: folder, forwarded: HashSet::new() })
    }

    pub fn is_open(&mut self) -> bool {
        matches!(self.master.try_wait(), Ok(None))
    }

    /// sshd makes the connection, so no process starts on the machine. If nothing listens, the stream just ends.
    pub async fn connect(&mut self, port: u16) -> Result<UnixStream> {
        let socket = self.sockets.path().join(port.to_string());
        if !self.forwarded.contains(&port) {
            self.session
                .request_port_forward(ForwardType::Local, socket.as_path(), Socket::new("127.0.0.1", port))
                .await?;
            self.forwarded.insert(port);
        }
        Ok(UnixStream::connect(socket).await?)
    }

    /// Fails if the connection has closed, or already has as many sessions as sshd's `MaxSessions` allows.
    pub async fn request(&self, lock: &str, argv: &[String]) -> Result<Requested> {
        let mut command = self.session.clone().arc_raw_command(command_line(MARK, lock, argv)?);
        let piped = openssh::Stdio::piped;
        let child = command.stdin(piped()).stdout(piped()).stderr(piped()).spawn().await?;
        Ok(Requested { child, session: self.session.clone() })
    }
}

impl Requested {
    /// Waits until the command begins. A refusal by sudo is an error here, so that it never passes for the command's
    /// own exit code.
    pub async fn begun(self) -> Result<Process> {
        let Self { mut child, session } = self;
        let stdin = child.stdin().take().expect("piped");
        let mut stdout = BufReader::new(child.stdout().take().expect("piped"));
        let mut stderr = BufReader::new(child.stderr().take().expect("piped"));
        if let (Err(printed), complained) | (complained, Err(printed)) =
            tokio::join!(skip_to_mark(&mut stdout), skip_to_mark(&mut stderr))
        {
            let said = printed + &complained.err().unwrap_or_default();
            bail!("{}", if said.trim().is_empty() { LOST.into() } else { last_lines(said.trim(), 4) });
        }
        let stdout = ReaderStream::with_capacity(stdout, 1 << 16).map_ok(Chunk::Stdout);
        let stderr = ReaderStream::new(stderr).map_ok(Chunk::Stderr);
        let exit = async move {
            match child.wait().await {
                Ok(status) => Ok(status.code().map_or(-1, i64::from)),
                // The library takes this code for an error of its own.
                Err(openssh::Error::Remote(error)) if error.kind() == io::ErrorKind::NotFound => Ok(127),
                // SSH gives no code for a command that a signal ended, and none for one whose connection ended.
                Err(openssh::Error::RemoteProcessTerminated) if session.check().await.is_ok() => Ok(137),
                Err(_) => Err(anyhow!(LOST)),
            }
        };
        Ok(Process { stdin: Box::pin(stdin), output: stream::select(stdout, stderr).boxed(), exit: exit.boxed() })
    }
}

/// Reads up to the mark. If the stream ends first, the error is what it held.
async fn skip_to_mark(stream: &mut (impl AsyncBufRead + Unpin)) -> Result<(), String> {
    let mut before = Vec::new();
    while !before.trim_ascii_end().ends_with(MARK.as_bytes()) {
        if !matches!(stream.read_until(b'\n', &mut before).await, Ok(1..)) {
            return Err(String::from_utf8_lossy(&before).into_owned());
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn what_the_login_prints_is_not_the_commands_output() {
        let mut stream = "sudo: unable to resolve host a\nWelcome!hopcheck-begins\nown\n".as_bytes();
        assert_eq!(skip_to_mark(&mut stream).await, Ok(()));
        assert_eq!(stream, b"own\n");
        let refusal = "sudo: a password is required\n";
        assert_eq!(skip_to_mark(&mut refusal.as_bytes()).await, Err(refusal.into()));
    }
}
