//! What any machine that SSH reaches needs: commands, files, connections and reboots.

mod connection;

pub use connection::NotConnected;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use hopcheck_core::base::TimeScale;
use tokio::net::TcpStream;
use tokio::sync::{Mutex, MutexGuard};
use tokio_util::io::StreamReader;

use super::{Duplex, File, Invocation, Process, Script, archive, script};
use connection::Connection;

const RETRY_PAUSE: Duration = Duration::from_secs(1);
const AWAIT_BOOT: Script = script!("await-boot.sh");
const UNPACK: Script = script!("unpack.sh");

/// The way to one machine. It connects on first use, and again whenever it finds the connection closed.
pub struct Client {
    /// The machine's name in the log.
    host: String,
    /// The last arguments of ssh: any options, and then the machine.
    destination: Vec<String>,
    /// A file for `ssh -F`, which is read anew for each connection.
    pub config_path: PathBuf,
    pub time_scale: TimeScale,
    connections: Mutex<Connections>,
    /// For how long each lost connection was missing.
    gaps: parking_lot::Mutex<Vec<Duration>>,
}

#[derive(Default)]
struct Connections {
    /// There are several only if sshd allows fewer sessions on one than there are commands.
    open: Vec<Connection>,
    /// When one was found closed, if none has been made since.
    lost_at: Option<Instant>,
}

/// What tells ssh where to go.
struct Route<'a> {
    config_path: &'a Path,
    destination: &'a [String],
}

impl Route<'_> {
    /// Ends an ssh command line. ssh hands the path of its configuration to a jump host's ssh without quoting it, so
    /// the file is named from its own folder.
    fn lead(&self, ssh: &mut Command) -> Result<()> {
        let (folder, name) = self.config_path.parent().zip(self.config_path.file_name()).context("no file for ssh")?;
        ssh.current_dir(folder).arg("-F").arg(name).args(self.destination);
        Ok(())
    }
}

impl Client {
    /// `host` is also the machine's name in the configuration.
    pub fn new(host: &str, config_path: PathBuf, time_scale: TimeScale) -> Self {
        let destination = vec![host.to_owned()];
        Self {
            host: host.to_owned(),
            destination,
            config_path,
            time_scale,
            connections: Mutex::default(),
            gaps: Default::default(),
        }
    }

    pub fn with_destination(self, destination: Vec<String>) -> Self {
        Self { destination, ..self }
    }

    pub fn config(&self) -> Result<Config> {
        let path = &self.config_path;
        Ok(Config(std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?))
    }

    fn route(&self) -> Route<'_> {
        Route { config_path: &self.config_path, destination: &self.destination }
    }

    /// Returns the connections, of which there is at least one.
    async fn connections(&self) -> Result<MutexGuard<'_, Connections>> {
        let mut connections = self.connections.lock().await;
        if connections.open.extract_if(.., |connection| !connection.is_open()).count() > 0 {
            tracing::debug!("{}: the SSH connection has closed", self.host);
            connections.lost_at.get_or_insert_with(Instant::now);
        }
        if connections.open.is_empty() {
            connections.open.push(self.open().await?);
        }
        let gap = connections.lost_at.take().map(|lost_at| lost_at.elapsed());
        self.gaps.lock().extend(gap);
        Ok(connections)
    }

    async fn open(&self) -> Result<Connection> {
        tracing::debug!("{}: connecting over SSH", self.host);
        Connection::open(&self.route(), self.time_scale).await
    }

    /// Connects, unless a connection is open.
    pub async fn reach(&self) -> Result<()> {
        self.connections().await.map(drop)
    }

    /// Whether a connection is known to be open. It never waits.
    pub fn is_connected(&self) -> bool {
        // A connection that is being opened holds the lock for as long as that takes.
        self.connections.try_lock().is_ok_and(|mut connections| connections.open.iter_mut().any(Connection::is_open))
    }

    /// Returns for how long each connection was missing that has been lost and made again since the last call.
    pub fn take_gaps(&self) -> Vec<Duration> {
        std::mem::take(&mut self.gaps.lock())
    }

    pub async fn disconnect(&self) {
        *self.connections.lock().await = Connections::default();
    }

    /// Starts a program as root.
    pub async fn spawn(&self, argv: &[String]) -> Result<Process> {
        self.spawn_under("", argv).await
    }

    /// As `spawn`, but only while the machine has the file `lock`. The program finds that path in HOPCHECK_LOCK.
    pub async fn spawn_under(&self, lock: &str, argv: &[String]) -> Result<Process> {
        let requesting = async {
            let mut connections = self.connections().await?;
            for connection in connections.open.iter().rev() {
                if let Ok(requested) = connection.request(lock, argv).await {
                    return Ok(requested);
                }
            }
            let further = self.open().await?;
            let requested = further.request(lock, argv).await?;
            connections.open.push(further);
            anyhow::Ok(requested)
        };
        requesting.await?.begun().await
    }

    /// Replaces files, making their folders.
    pub async fn upload(&self, files: Vec<File>) -> Result<()> {
        let transfer = Transfer::of(files).await?;
        let process = self.spawn(&transfer.command).await?;
        transfer.send(process, None).await
    }

    /// Opens a TCP connection to one of the machine's own ports.
    pub async fn connect(&self, port: u16) -> Result<Box<dyn Duplex>> {
        Ok(Box::new(self.connections().await?.open[0].connect(port).await?))
    }

    /// Shuts the machine down in order, and returns once its systemd is up again.
    pub async fn reboot(&self) -> Result<()> {
        let earlier = self.boot_id().await?;
        let argv = ["systemctl", "reboot"].map(String::from);
        let invocation = Invocation::of_program(&self.host, &argv);
        let process = self.spawn(&argv).await?;
        // The connection may end before the command has answered.
        let _ = invocation.output(process.finish()).await;
        self.disconnect().await;
        self.await_boot_after(&earlier).await;
        Ok(())
    }

    /// Returns once the machine answers and its systemd is up. The caller's deadline ends the wait.
    pub async fn await_boot(&self) {
        self.await_boot_after("").await;
    }

    async fn await_boot_after(&self, earlier: &str) {
        while !self.boot_id().await.is_ok_and(|boot| boot != earlier) {
            self.disconnect().await;
            tokio::time::sleep(RETRY_PAUSE).await;
        }
    }

    async fn boot_id(&self) -> Result<String> {
        let running = async { self.spawn(&AWAIT_BOOT.command_line(&[])).await?.finish().await };
        Invocation::new(&self.host, AWAIT_BOOT.name, &[] as &[&str]).run(running).await
    }

    /// Returns the ssh command that runs `command` as root on the machine, or else a shell.
    pub fn shell(&self, command: &[String], has_terminal: bool) -> Result<Command> {
        self.shell_under("", command, has_terminal)
    }

    /// As `shell`, with a `lock` as for `spawn_under`.
    pub fn shell_under(&self, lock: &str, command: &[String], has_terminal: bool) -> Result<Command> {
        let bash = ["bash".to_owned()];
        let mut ssh = Command::new("ssh");
        ssh.arg(if has_terminal { "-t" } else { "-T" });
        self.route().lead(&mut ssh)?;
        ssh.arg(connection::command_line("", lock, if command.is_empty() { &bash } else { command })?);
        Ok(ssh)
    }
}

/// Files on their way to a machine.
pub struct Transfer {
    /// The command that unpacks them there, from its input.
    pub command: Vec<String>,
    archive: archive::Stream,
}

impl Transfer {
    pub async fn of(files: Vec<File>) -> Result<Self> {
        let with_folders = files.iter().flat_map(|file| Path::new(&file.path).ancestors());
        let paths: BTreeSet<_> = with_folders.map(|path| path.display().to_string()).collect();
        let mut command = UNPACK.command_line(&[]);
        command.extend(paths);
        Ok(Self { command, archive: archive::of(files, &[]).await? })
    }

    /// Sends the files to the process that runs `command`: through `socket` if it reads one, or else as its input.
    pub async fn send(self, mut process: Process, socket: Option<TcpStream>) -> Result<()> {
        let mut archive = StreamReader::new(self.archive);
        let sent = match socket {
            // The socket closes as this arm ends, which tells tar that no more is coming.
            Some(mut socket) => tokio::io::copy_buf(&mut archive, &mut socket).await,
            None => tokio::io::copy_buf(&mut archive, &mut process.stdin).await,
        };
        // If tar ended early, its own words say more than the broken pipe does.
        process.finish().await?.of_success().with_context(|| format!("`{}` failed", UNPACK.name))?;
        Ok(sent.map(drop)?)
    }
}

/// The text of an OpenSSH configuration for one machine.
pub struct Config(String);

impl Config {
    /// Returns the first value of a setting, which is empty if it is not set.
    pub fn get(&self, key: &str) -> &str {
        self.0.lines().find_map(|line| line.trim().strip_prefix(key)?.strip_prefix(' ')).unwrap_or_default()
    }
}
