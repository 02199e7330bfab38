//! Scenarios as ordinary tests.

use std::process::ExitCode;

use clap::Parser;
use hopcheck_core::base::Verdict;
use hopcheck_core::scenario::Cell;
use libtest_mimic::{Arguments, Failed, Trial};

use super::run::Run;
use super::share::Portion;
use super::{Exit, complain};

#[derive(Parser)]
#[command(name = "hopcheck::tests", no_binary_name = true)]
struct Flags {
    #[command(flatten)]
    run: Run,
}

/// Makes each cell a test, for `cargo nextest run` or `cargo test`. `arguments` are those of `hopcheck run`.
///
/// Call it from the `main` of a test target that has `harness = false`:
///
/// ```no_run
/// fn main() -> std::process::ExitCode {
///     hopcheck::tests(&["scenarios", "--tag", "offline"])
/// }
/// ```
///
/// A test has its cell's id for a name, and passes if the cell is `passed` or `reproduced`. A cell that this host
/// cannot run is ignored. With `--out`, each test replaces a folder of its own in that one.
///
/// Call it first in `main`. To follow a Docker context, it starts the program again with `DOCKER_HOST` set.
pub fn tests(arguments: &[&str]) -> ExitCode {
    crate::provider::pin_engine();
    let cells = match super::log::start(0).and_then(|()| Flags::parse_from(arguments).run.shared.selection.some_cells())
    {
        Ok(Some(cells)) => cells,
        Ok(None) => return ExitCode::from(Exit::NothingRan as u8),
        Err(invalid) => {
            complain(&invalid.0);
            return ExitCode::from(Exit::Invalid as u8);
        }
    };
    let trial = |cell: Cell| {
        let flags = Flags::parse_from(arguments);
        // A test that runs says what is wrong with the hosts file.
        let backends = flags.run.shared.sources.hosts.backends();
        let is_ignored = backends.is_ok_and(|backends| crate::run::skip_reason(&cell, &backends).is_some());
        Trial::test(cell.id.clone(), move || run_one(flags.run, cell)).with_ignored_flag(is_ignored)
    };
    let mut options = Arguments::from_args();
    options.test_threads.get_or_insert(1);
    libtest_mimic::run(&options, cells.into_iter().map(trial).collect()).exit_code()
}

fn run_one(mut run: Run, cell: Cell) -> Result<(), Failed> {
    if let Some(out) = &mut run.shared.out {
        out.push(cell.folder_name());
        if out.join(hopcheck_core::report::RUN_FILE).exists() {
            std::fs::remove_dir_all(out)?;
        }
    }
    let (result, exit) = super::block_on(run.run(Portion::whole(vec![cell]))).map_err(|error| format!("{error:#}"))?;
    match &result.cells[0] {
        _ if exit == Exit::Interrupted => std::process::exit(exit as i32),
        cell if matches!(cell.verdict, Verdict::Passed | Verdict::Reproduced) => Ok(()),
        cell => Err(hopcheck_core::base::text::printable(&format!(
            "{}: {}",
            cell.verdict,
            cell.cause.as_deref().unwrap_or_default()
        ))
        .into()),
    }
}
