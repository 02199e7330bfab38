//! One kept SSH connection to a VM, which all its commands share.

use std::collections::HashSet;
use std::io;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use hopcheck_core::base::TimeScale;
use openssh::{ForwardType, Session, Socket};
use tempfile::TempDir;
use tokio::net::UnixStream;
use tokio::process::{Child, Command};
use tokio_util::io::ReaderStream;

use crate::machine::{Chunk, Process};

/// What `vagrant ssh-config` printed. The user's own SSH settings play no part.
pub struct Config {
    pub path: PathBuf,
    text: String,
}

impl Config {
    pub fn read(path: PathBuf) -> Result<Self> {
        let text = std::fs::read_to_string(&path).context("the VM has not come up")?;
        Ok(Self { path, text })
    }

    pub fn get(&self, key: &str) -> &str {
        self.text.lines().find_map(|line| line.trim().strip_prefix(key)?.strip_prefix(' ')).unwrap_or_default()
    }

    /// What goes before a command to run it as root. sudo's own PATH lacks /usr/local on some systems.
    pub fn as_root(&self) -> &'static [&'static str] {
        const WORDS: &[&str] = &[
            "sudo",
            "-n",
            "env",
            "--chdir=/",
            "HOME=/root",
            "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
        ];
        if self.get("User") == "root" { &WORDS[2..] } else { WORDS }
    }
}

const PATIENCE: Duration = Duration::from_secs(10);

/// It closes when dropped, and its commands' streams end with it.
pub struct Connection {
    master: Child,
    session: Arc<Session>,
    config: Config,
    sockets: TempDir,
    forwarded: HashSet<u16>,
}

impl Connection {
    pub async fn open(config: Config, host: &str, time_scale: TimeScale) -> Result<Self> {
        // The path of a socket may be only about 100 bytes long.
        let folder = TempDir::with_prefix_in("hopcheck-", "/tmp")?;
        let (socket, seconds) = (folder.path().join("ssh"), time_scale.of(PATIENCE).as_secs());
        let mut ssh = Command::new("ssh");
        ssh.args(["-N", "-M", "-S"]).arg(&socket).arg("-F").arg(&config.path);
        for option in [
            "BatchMode=yes",
            "LogLevel=ERROR",
            &format!("ConnectTimeout={seconds}"),
            &format!("ServerAliveInterval={seconds}"),
        ] {
            ssh.args(["-o", option]);
        }
        ssh.arg(host)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .process_group(0)
            .kill_on_drop(true);
        let mut master = ssh.spawn().context("cannot run ssh")?;
        while !socket.exists() {
            if master.try_wait()?.is_some() {
                bail!("ssh: {}", String::from_utf8_lossy(&master.wait_with_output().await?.stderr).trim());
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        Ok(Self {
            master,
            session: Arc::new(Session::resume_mux(socket.into(), None)),
            config,
            sockets: folder,
            forwarded: HashSet::new(),
        })
    }

    pub fn is_open(&mut self) -> bool {
        matches!(self.master.try_wait(), Ok(None))
    }

    /// sshd makes the connection, so no process starts in the VM. If nothing listens, the stream just ends.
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

    pub async fn spawn(&self, argv: &[String]) -> Result<Process> {
        let as_root = self.config.as_root();
        let mut command = self.session.clone().arc_command(as_root[0]);
        command.args(&as_root[1..]).args(argv);
        let piped = openssh::Stdio::piped;
        let mut child = command.stdin(piped()).stdout(piped()).stderr(piped()).spawn().await?;
        let stdin = child.stdin().take().expect("piped");
        let stdout = ReaderStream::with_capacity(child.stdout().take().expect("piped"), 1 << 16).map_ok(Chunk::Stdout);
        let stderr = ReaderStream::new(child.stderr().take().expect("piped")).map_ok(Chunk::Stderr);
        let exit = async move {
            match child.wait().await {
                Ok(status) => Ok(status.code().map_or(-1, i64::from)),
                // The library takes this code for an error of its own.
                Err(openssh::Error::Remote(error)) if error.kind() == io::ErrorKind::NotFound => Ok(127),
                // SSH gives no code for a command that a signal ended.
                Err(openssh::Error::RemoteProcessTerminated) => Ok(137),
                Err(error) => Err(error.into()),
            }
        };
        Ok(Process { stdin: Box::pin(stdin), output: stream::select(stdout, stderr).boxed(), exit: exit.boxed() })
    }
}
