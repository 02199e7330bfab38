//! What any machine that SSH reaches needs: commands, files, connections and reboots, over one SSH connection.

use std::collections::{BTreeSet, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use hopcheck_core::base::TimeScale;
use openssh::{ForwardType, Session, Socket};
use tempfile::TempDir;
use tokio::net::{TcpStream, UnixStream};
use tokio::process::{Child, Command};
use tokio::sync::{MappedMutexGuard, Mutex, MutexGuard};
use tokio_util::io::{ReaderStream, StreamReader};

use super::{Chunk, Duplex, File, Invocation, Process, Script, archive, script};

const PATIENCE: Duration = Duration::from_secs(10);
const RETRY_PAUSE: Duration = Duration::from_secs(1);
const AWAIT_BOOT: Script = script!("await-boot.sh");
const UNPACK: Script = script!("unpack.sh");

/// The way to one machine. It connects on first use, and again whenever it finds the connection closed.
pub struct Client {
    /// The machine's name in the configuration, and in the log.
    host: String,
    /// A file for `ssh -F`, which is read anew for each connection.
    pub config_path: PathBuf,
    pub time_scale: TimeScale,
    connection: Mutex<Option<Connection>>,
}

impl Client {
    pub fn new(host: &str, config_path: PathBuf, time_scale: TimeScale) -> Self {
        Self { host: host.to_owned(), config_path, time_scale, connection: Mutex::default() }
    }

    pub fn config(&self) -> Result<Config> {
        Config::read(self.config_path.clone())
    }

    async fn connection(&self) -> Result<MappedMutexGuard<'_, Connection>> {
        let mut connection = self.connection.lock().await;
        if !connection.as_mut().is_some_and(Connection::is_open) {
            tracing::debug!("{}: connecting over SSH", self.host);
            *connection = Some(Connection::open(self.config()?, &self.host, self.time_scale).await?);
        }
        Ok(MutexGuard::map(connection, |connection| connection.as_mut().expect("it was just opened")))
    }

    /// Whether a connection is known to be open. It never waits.
    pub fn is_connected(&self) -> bool {
        // A connection that is being opened holds the lock for as long as that takes.
        self.connection.try_lock().is_ok_and(|mut connection| connection.as_mut().is_some_and(Connection::is_open))
    }

    pub async fn disconnect(&self) {
        *self.connection.lock().await = None;
    }

    /// Starts a program as root.
    pub async fn spawn(&self, argv: &[String]) -> Result<Process> {
        self.connection().await?.spawn(argv).await
    }

    /// Replaces files, making their folders.
    pub async fn upload(&self, files: Vec<File>) -> Result<()> {
        let transfer = Transfer::of(files).await?;
        let process = self.spawn(&transfer.command).await?;
        transfer.send(process, None).await
    }

    /// Opens a TCP connection to one of the machine's own ports.
    pub async fn connect(&self, port: u16) -> Result<Box<dyn Duplex>> {
        Ok(Box::new(self.connection().await?.connect(port).await?))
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
    pub fn shell(&self, command: &[String], has_terminal: bool) -> Result<std::process::Command> {
        let config = self.config()?;
        let words = config.as_root().iter().copied().chain(command.iter().map(String::as_str));
        let line = shlex::try_join(words.chain(command.is_empty().then_some("bash")))?;
        let mut ssh = std::process::Command::new("ssh");
        ssh.arg("-F").arg(&config.path).args([if has_terminal { "-t" } else { "-T" }, &self.host, &line]);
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

/// An OpenSSH configuration for one machine. The user's own SSH settings play no part.
pub struct Config {
    path: PathBuf,
    text: String,
}

impl Config {
    fn read(path: PathBuf) -> Result<Self> {
        let text = std::fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Self { path, text })
    }

    /// Returns the first value of a setting, which is empty if it is not set.
    pub fn get(&self, key: &str) -> &str {
        self.text.lines().find_map(|line| line.trim().strip_prefix(key)?.strip_prefix(' ')).unwrap_or_default()
    }

    /// What goes before a command to run it as root. sudo's own PATH lacks /usr/local on some systems.
    fn as_root(&self) -> &'static [&'static str] {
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

/// One SSH connection, which all commands share. It closes when dropped, and its commands' streams end with it.
struct Connection {
    master: Child,
    session: Arc<Session>,
    config: Config,
    sockets: TempDir,
    forwarded: HashSet<u16>,
}

impl Connection {
    async fn open(config: Config, host: &str, time_scale: TimeScale) -> Result<Self> {
        // The path of a socket may be only about 100 bytes long.
        let folder = TempDir::with_prefix_in("hopcheck-", "/tmp")?;
        let socket = folder.path().join("ssh");
        let seconds = time_scale.of(PATIENCE).as_secs();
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

    fn is_open(&mut self) -> bool {
        matches!(self.master.try_wait(), Ok(None))
    }

    /// sshd makes the connection, so no process starts on the machine. If nothing listens, the stream just ends.
    async fn connect(&mut self, port: u16) -> Result<UnixStream> {
        let socket = self.sockets.path().join(port.to_string());
        if !self.forwarded.contains(&port) {
            self.session
                .request_port_forward(ForwardType::Local, socket.as_path(), Socket::new("127.0.0.1", port))
                .await?;
            self.forwarded.insert(port);
        }
        Ok(UnixStream::connect(socket).await?)
    }

    async fn spawn(&self, argv: &[String]) -> Result<Process> {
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
