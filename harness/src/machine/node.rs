//! A node: a Linux machine with systemd that runs commands, takes files and carries connections.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use bytes::Bytes;
use futures::future::BoxFuture;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use hopcheck_core::base::TimeScale;
use hopcheck_core::base::text::clipped;
use hopcheck_core::history::{Record, Upload, UploadedFile};
use tokio::io::{AsyncBufRead, AsyncRead, AsyncWrite};
use tokio_util::io::StreamReader;

use super::{Invocation, Script};
use crate::live;

/// How much of a command's output is kept: the end, where errors are.
pub const OUTPUT_LIMIT: usize = 4 << 20;

/// What a provider implements for each of its nodes. One that has no control of their power leaves out
/// `power_off` and `power_on`.
#[async_trait]
pub trait Machine: Send + Sync {
    /// Starts a program as root. No shell reads the arguments.
    async fn spawn(&self, argv: Vec<String>) -> Result<Process>;

    /// Replaces files, making their folders.
    async fn upload(&self, files: Vec<File>) -> Result<()>;

    /// Opens a TCP connection to one of its own ports.
    async fn connect(&self, port: u16) -> Result<Box<dyn Duplex>>;

    /// Whether the machine has power and is not frozen.
    async fn is_on(&self) -> Result<bool>;

    /// Stops the machine at once, as pulling its plug would.
    async fn power_off(&self) -> Result<()> {
        bail!("its provider cannot switch its power")
    }

    /// Starts the machine, and returns once its systemd is up.
    async fn power_on(&self) -> Result<()> {
        bail!("its provider cannot switch its power")
    }

    /// Shuts the machine down in order, and returns once its systemd is up again.
    async fn reboot(&self) -> Result<()>;

    /// Is told of files that a command is about to write. A machine that outlives its cluster keeps what they hold.
    async fn will_change(&self, _paths: &[&str]) -> Result<()> {
        Ok(())
    }

    /// Returns the command line for a command that may install packages, which such a machine removes again.
    fn installing(&self, argv: Vec<String>) -> Vec<String> {
        argv
    }

    /// Where a helper that follows logs begins, on a machine whose logs are older than its cluster.
    fn first_places(&self, _helper: &str) -> BTreeMap<String, String> {
        BTreeMap::new()
    }

    /// The file with the name servers that its provider means pods to have.
    fn resolv_conf(&self) -> &'static str {
        "/etc/resolv.conf"
    }
}

pub trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

pub struct Process {
    pub stdin: Pin<Box<dyn AsyncWrite + Send>>,
    pub output: BoxStream<'static, std::io::Result<Chunk>>,
    /// The exit code, which is ready once the output has ended.
    pub exit: BoxFuture<'static, Result<i64>>,
}

pub enum Chunk {
    Stdout(Bytes),
    Stderr(Bytes),
}

impl Process {
    /// Closes the process's input, and reads its output to the end.
    pub async fn finish(self) -> Result<Output> {
        let Self { mut stdin, mut output, exit } = self;
        // A program that ended at once has already closed its input.
        let _ = tokio::io::AsyncWriteExt::shutdown(&mut stdin).await;
        // A pipe, unlike a socket, closes only when it is dropped.
        drop(stdin);
        let mut stdout = Vec::new();
        let mut stderr = Vec::new();
        while let Some(chunk) = output.try_next().await? {
            let (buffer, bytes) = match chunk {
                Chunk::Stdout(bytes) => (&mut stdout, bytes),
                Chunk::Stderr(bytes) => (&mut stderr, bytes),
            };
            buffer.extend_from_slice(&bytes);
            if buffer.len() > 2 * OUTPUT_LIMIT {
                buffer.drain(..OUTPUT_LIMIT);
            }
        }
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Ok(Output { code: exit.await?, stdout: text(&stdout), stderr: text(&stderr) })
    }

    /// The process as a two-way pipe. Anything on its standard error is an error of the pipe.
    pub fn into_pipe(self) -> (impl AsyncBufRead + Send + Unpin, Pin<Box<dyn AsyncWrite + Send>>) {
        // The exit is never asked for, but a provider may end the process when that is dropped.
        let exit = self.exit;
        let holding_exit = futures::stream::once(async move { drop(exit) }).filter_map(|()| std::future::ready(None));
        let stdout = self.output.chain(holding_exit.boxed()).map(|chunk| match chunk? {
            Chunk::Stdout(bytes) => Ok(bytes),
            Chunk::Stderr(bytes) => Err(std::io::Error::other(String::from_utf8_lossy(&bytes).trim().to_owned())),
        });
        (StreamReader::new(stdout), self.stdin)
    }
}

#[derive(Clone, PartialEq)]
pub struct File {
    pub path: String,
    pub mode: u32,
    pub content: Content,
    /// The file is generated configuration, whose text goes into the history and the bundle.
    pub is_config: bool,
}

#[derive(Clone, PartialEq)]
pub enum Content {
    Bytes(Bytes),
    OnHost(PathBuf),
    /// A program that nothing writes to, so that nodes may share one copy. Its SHA-256 names that copy.
    Shared {
        path: PathBuf,
        sha256: String,
    },
}

impl File {
    /// A file that only root can read.
    pub fn text(path: impl Into<String>, text: impl Into<String>) -> Self {
        Self { path: path.into(), mode: 0o600, content: Content::Bytes(text.into().into()), is_config: false }
    }

    /// As `text`, for configuration that a bug report needs. Keys and certificates are not that.
    pub fn config(path: impl Into<String>, text: impl Into<String>) -> Self {
        Self { is_config: true, ..Self::text(path, text) }
    }

    pub fn from_host(path: impl Into<String>, source: PathBuf) -> Self {
        Self { path: path.into(), mode: 0o644, content: Content::OnHost(source), is_config: false }
    }

    pub fn shared_program(path: impl Into<String>, source: hopcheck_core::base::Used) -> Self {
        Self {
            path: path.into(),
            mode: 0o755,
            content: Content::Shared { path: source.path, sha256: source.sha256 },
            is_config: false,
        }
    }

    fn recorded(&self) -> UploadedFile {
        let config = match &self.content {
            Content::Bytes(bytes) if self.is_config => Some(String::from_utf8_lossy(bytes).into_owned()),
            _ => None,
        };
        UploadedFile { path: self.path.clone(), config }
    }

    pub fn public(self) -> Self {
        Self { mode: 0o644, ..self }
    }

    pub fn executable(self) -> Self {
        Self { mode: 0o755, ..self }
    }
}

#[derive(Debug, Default)]
pub struct Output {
    pub code: i64,
    pub stdout: String,
    pub stderr: String,
}

impl From<std::process::Output> for Output {
    /// A program on the host that a signal ended gets the code -1.
    fn from(output: std::process::Output) -> Self {
        Self {
            code: output.status.code().map_or(-1, i64::from),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

impl Output {
    /// Returns what a program that had to succeed printed.
    pub fn of_success(self) -> Result<String> {
        if self.code != 0 {
            bail!("it exited {}: {}", self.code, hopcheck_core::base::text::last_lines(&self.both(), 12));
        }
        Ok(self.stdout)
    }

    pub fn both(&self) -> String {
        [self.stdout.trim_end(), self.stderr.trim_end()].join("\n").trim_matches('\n').to_owned()
    }
}

impl Script {
    /// Returns the program and the arguments that run the script with these values.
    pub fn command_line(self, values: &[&str]) -> Vec<String> {
        ["sh", "-euc", self.text, self.name].iter().chain(values).map(|word| (*word).to_owned()).collect()
    }
}

#[derive(Clone)]
pub struct Node {
    pub name: String,
    pub address: Ipv4Addr,
    /// The node shares the host's kernel and disk.
    pub is_container: bool,
    /// The node's root lacks CAP_SYS_RESOURCE.
    pub is_restricted: bool,
    /// The interface that leads to the other nodes, where the default route may lead elsewhere.
    pub private_interface: Option<String>,
    pub time_scale: TimeScale,
    pub machine: Arc<dyn Machine>,
}

impl Node {
    /// Starts a program that hopcheck will talk to, such as a helper that follows logs.
    pub async fn spawn(&self, argv: &[String]) -> Result<Process> {
        tracing::debug!("{}: starting {}", self.name, clipped(&argv.join(" "), 300));
        self.machine.spawn(argv.to_vec()).await.with_context(|| format!("cannot run a command on {}", self.name))
    }

    pub async fn upload(&self, files: Vec<File>) -> Result<()> {
        let began = Instant::now();
        let recorded = files.iter().map(File::recorded).collect();
        let uploaded = self.machine.upload(files).await;
        let upload = Upload {
            node: self.name.clone(),
            files: recorded,
            seconds: began.elapsed().as_millis() as f64 / 1000.0,
            error: uploaded.as_ref().err().map(|error| format!("{error:#}")),
        };
        match live::current_history() {
            Some(history) => history.record(Record::Upload(Arc::new(upload))),
            None => tracing::debug!("{upload}"),
        }
        uploaded.with_context(|| format!("cannot copy files to {}", self.name))
    }

    /// Is told of one of the machine's own services that a step is about to start, stop or signal.
    pub async fn will_control(&self, unit: &str) -> Result<()> {
        let file = format!("/etc/systemd/system/{}.service", unit.trim_end_matches(".service"));
        self.machine.will_change(&[&file]).await
    }

    /// Runs a program to its end, whatever its exit code.
    pub async fn output(&self, argv: &[impl AsRef<str> + Sync]) -> Result<Output> {
        Invocation::of_program(&self.name, argv).output(self.execute(argv)).await
    }

    /// Runs a program that must succeed, and returns what it printed.
    pub async fn run(&self, argv: &[impl AsRef<str> + Sync]) -> Result<String> {
        Invocation::of_program(&self.name, argv).run(self.execute(argv)).await
    }

    /// As `run`, for a program whose output may be secret or large. That is left out of the command's record.
    pub async fn run_quietly(&self, argv: &[impl AsRef<str> + Sync]) -> Result<String> {
        Invocation::of_program(&self.name, argv).without_output().run(self.execute(argv)).await
    }

    /// As `run`, under this name and these arguments, where the name of its interpreter would say nothing.
    pub async fn run_as(&self, name: &str, arguments: &[impl AsRef<str> + Sync], argv: &[String]) -> Result<String> {
        Invocation::new(&self.name, name, arguments).run(self.execute(argv)).await
    }

    /// Runs a script of ours. Values go in as `$1`, `$2` and so on, and never as shell.
    pub async fn script(&self, script: Script, values: &[&str]) -> Result<String> {
        Invocation::new(&self.name, script.name, values).run(self.execute_script(script, values)).await
    }

    /// As `script`, for one that may install packages.
    pub async fn install(&self, script: Script, values: &[&str]) -> Result<String> {
        self.run_as(script.name, values, &self.machine.installing(script.command_line(values))).await
    }

    /// As `script`, for one that prints a secret, which is then not recorded.
    pub async fn secret_script(&self, script: Script, values: &[&str]) -> Result<String> {
        Invocation::new(&self.name, script.name, values).without_output().run(self.execute_script(script, values)).await
    }

    async fn execute_script(&self, script: Script, values: &[&str]) -> Result<Output> {
        self.execute(&script.command_line(values)).await
    }

    /// Runs a program to its end and records nothing, for a caller that has its own [`Invocation`].
    pub async fn execute(&self, argv: &[impl AsRef<str> + Sync]) -> Result<Output> {
        let argv = argv.iter().map(|word| word.as_ref().to_owned()).collect();
        self.machine.spawn(argv).await?.finish().await
    }

    pub async fn connect(&self, port: u16) -> Result<Box<dyn Duplex>> {
        self.machine.connect(port).await.with_context(|| format!("cannot reach port {port} of {}", self.name))
    }
}
