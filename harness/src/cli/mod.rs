//! The command line.

mod avc;
mod bisect;
mod build_box;
mod cache;
mod doctor;
mod ending;
mod exit;
mod hosts;
mod judge;
mod kept;
mod listing;
mod log;
mod new;
mod progress;
mod pull;
mod run;
mod selection;
mod session;
mod share;
mod sources;
mod stored;
mod terminal;
mod tests;
mod trend;

pub use tests::tests;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use hopcheck_core::yaml::Invalid;

use ending::Watchdog;
use exit::Exit;
use selection::Selection;
use share::Share;

/// Upgrades real Kubernetes clusters, and judges what happened.
#[derive(Parser)]
#[command(name = "hopcheck", version, max_term_width = 100)]
struct Cli {
    /// Show each command that hopcheck runs, with its output. Give it twice for API requests too [env: HOPCHECK_LOG]
    #[arg(long, short, global = true, action = clap::ArgAction::Count, display_order = 1000)]
    verbose: u8,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Run scenarios
    Run(run::Run),
    /// Validate scenarios, with no cluster and no network
    Check {
        #[command(flatten)]
        selection: Selection,
        #[command(flatten)]
        hosts: hosts::HostsFlag,
    },
    /// Print the id of each cell
    List {
        #[command(flatten)]
        selection: Selection,
        #[command(flatten)]
        share: Share,
    },
    /// Run one cell as far as a step, and keep its cluster
    Up(run::Up),
    #[command(flatten)]
    Kept(kept::Command),
    #[command(flatten)]
    Stored(stored::Command),
    /// Show many runs on one page: each cell's verdicts, first bad night, flake rate and times
    Trend(trend::Command),
    /// Judge a stored run again, with no cluster, by its own checks or by edited ones
    Judge(judge::Judge),
    /// Find the first bad value of an axis, and the settings that a failure needs
    Bisect(bisect::Bisect),
    /// List the SELinux denials in a log or a pasted report
    Avc(avc::Avc),
    /// Download all that scenarios need for --offline
    Pull(pull::Pull),
    /// Show the downloads and checkpoints that are kept, or prune them
    Cache(cache::Command),
    /// Check what hopcheck needs of this host, and say how to get what is missing
    Doctor(sources::Sources),
    /// Build the Vagrant box hopcheck/debian13 from Debian's packages, as root
    BuildBox,
    /// Write a scenario to start from
    New(new::New),
    /// Print the JSON Schema of scenario files
    Schema,
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
    #[command(hide = true)]
    Watchdog,
}

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    crate::provider::pin_engine();
    let Cli { verbose, command } = Cli::parse();
    if let Err(invalid) = log::start(verbose) {
        complain(&invalid.0);
        return ExitCode::from(Exit::Invalid as u8);
    }
    let watchdog =
        matches!(command, Command::Run(_) | Command::Up(_) | Command::Bisect(_)).then(Watchdog::start).flatten();
    let exit = block_on(dispatch(command));
    // After an error, something may be left for it.
    watchdog.filter(|_| exit.as_ref().is_ok_and(|exit| *exit != Exit::Error)).into_iter().for_each(Watchdog::dismiss);
    let exit = exit.unwrap_or_else(|error| {
        complain(&terminal::REDACTOR.clean(&format!("{error:#}")));
        if error.is::<Invalid>() { Exit::Invalid } else { Exit::Error }
    });
    let Some(error) = terminal::LOST_OUTPUT.get() else { return ExitCode::from(exit as u8) };
    complain(&format!("cannot write to standard output: {error}"));
    ExitCode::from(if exit == Exit::Success { Exit::Error } else { exit } as u8)
}

fn block_on<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    // Each cell runs on one of the runtime's threads, and a debug build's futures are large.
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().thread_stack_size(16 << 20).build()?;
    let done = runtime.block_on(Box::pin(work));
    // Blocking work that an interrupt left behind is not waited for.
    runtime.shutdown_background();
    done
}

fn warn(text: &str) {
    terminal::to_standard_error(&format!("warning: {text}"));
}

fn complain(text: &str) {
    terminal::to_standard_error(&format!("error: {text}"));
}

fn print(text: &str) {
    terminal::to_standard_output(text);
}

async fn dispatch(command: Command) -> anyhow::Result<Exit> {
    match command {
        Command::Run(run) => run.execute().await,
        Command::Up(up) => up.execute().await,
        Command::Bisect(bisect) => bisect.execute().await,
        Command::Cache(cache) => cache.execute().await,
        Command::Doctor(sources) => doctor::execute(&sources).await,
        Command::BuildBox => build_box::execute(),
        Command::Check { selection, hosts } => listing::check(&selection, &hosts),
        Command::List { selection, share } => listing::list(&selection, &share),
        Command::Stored(command) => command.execute(),
        Command::Trend(trend) => trend.execute(),
        Command::Judge(judge) => judge.execute(),
        Command::Watchdog => Watchdog::serve().await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "hopcheck", &mut script);
            print(String::from_utf8_lossy(&script).trim_end());
            Ok(Exit::Success)
        }
        Command::Kept(command) => command.execute().await,
        Command::Avc(avc) => avc.execute(),
        Command::Pull(pull) => pull.execute().await,
        Command::New(new) => new.execute(),
        Command::Schema => {
            print(&serde_json::to_string_pretty(&hopcheck_core::scenario::json_schema())?);
            Ok(Exit::Success)
        }
    }
}

/// One word of a command that a person may paste into a shell.
fn quoted(word: &str) -> std::borrow::Cow<'_, str> {
    let is_plain = word.chars().all(|c| c.is_ascii_alphanumeric() || "=+-_./:,".contains(c));
    if is_plain { word.into() } else { shlex::try_quote(word).unwrap_or_default() }
}
