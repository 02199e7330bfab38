//! The command line.

mod avc;
mod kept;
mod new;
mod pull;
mod run;
mod selection;
mod sources;

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;

use crate::text::{counted, printable};
use crate::yaml::Invalid;
use selection::Selection;

#[derive(Clone, Copy, PartialEq, Debug)]
enum Exit {
    Success = 0,
    /// A cell is `failed` or `not-reproduced`.
    Failed = 1,
    /// Bad usage, or an invalid scenario.
    Invalid = 2,
    /// The harness or its infrastructure broke.
    Error = 3,
    NothingRan = 4,
    Interrupted = 130,
}

/// Upgrades real Kubernetes clusters, and judges what happened.
#[derive(Parser)]
#[command(name = "hopcheck", version, max_term_width = 100)]
enum Cli {
    /// Run scenarios
    Run(run::Run),
    /// Validate scenarios, with no cluster and no network
    Check(Selection),
    /// Print the id of each cell
    List(Selection),
    /// Run one cell as far as a step, and keep its cluster
    Up(run::Up),
    #[command(flatten)]
    Kept(kept::Command),
    /// List the SELinux denials in a log or a pasted report
    Avc(avc::Avc),
    /// Download all that scenarios need for --offline
    Pull(pull::Pull),
    /// Write a scenario to start from
    New(new::New),
    /// Print the JSON Schema of scenario files
    Schema,
}

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    let command = Cli::parse();
    let exit = tokio::runtime::Runtime::new().map_err(Into::into).and_then(|runtime| {
        let exit = runtime.block_on(Box::pin(dispatch(command)));
        // Blocking work that an interrupt left behind is not waited for.
        runtime.shutdown_background();
        exit
    });
    let exit = exit.unwrap_or_else(|error| {
        complain(&format!("{error:#}"));
        if error.is::<Invalid>() { Exit::Invalid } else { Exit::Error }
    });
    ExitCode::from(exit as u8)
}

fn complain(text: &str) {
    let _ = writeln!(std::io::stderr(), "error: {}", printable(text));
}

/// A reader that has seen enough, as `head` does, is no error.
fn print(text: &str) {
    let _ = writeln!(std::io::stdout(), "{}", printable(text));
}

async fn dispatch(command: Cli) -> anyhow::Result<Exit> {
    match command {
        Cli::Run(run) => run.execute().await,
        Cli::Up(up) => up.execute().await,
        Cli::Check(selection) => {
            selection.with_cells(|cells| print(&format!("{} valid", counted(cells.len(), "cell"))))
        }
        Cli::List(selection) => selection
            .with_cells(|cells| print(&cells.iter().map(|cell| cell.id.as_str()).collect::<Vec<_>>().join("\n"))),
        Cli::Kept(command) => command.execute().await,
        Cli::Avc(avc) => avc.execute(),
        Cli::Pull(pull) => pull.execute().await,
        Cli::New(new) => new.execute(),
        Cli::Schema => {
            print(&serde_json::to_string_pretty(&crate::scenario::json_schema())?);
            Ok(Exit::Success)
        }
    }
}
