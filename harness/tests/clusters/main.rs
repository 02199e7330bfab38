//! Tests on real clusters. They need a Docker engine, which ci/setup starts.

mod causes;
mod contracts;
mod evidence;
mod host;
#[path = "../common/judged.rs"]
mod judged;
mod kept;
mod machines;
mod matrix;
mod mishaps;
mod network;
mod releases;
mod search;
mod secrets;
mod ssh;
mod support;
mod tutorial;
mod upstream;
mod verdicts;
mod vms;
mod watch;

use libtest_mimic::{Arguments, Trial};

type Tests = &'static [(&'static str, fn())];

/// Lists a module's tests under their own names.
#[macro_export]
macro_rules! tests {
    ($($test:ident),* $(,)?) => {
        pub const TESTS: $crate::Tests = &[$((stringify!($test), $test)),*];
    };
}

fn trials(module: &str, tests: Tests, is_skipped: bool) -> impl Iterator<Item = Trial> {
    tests.iter().map(move |(name, test)| {
        let run = || {
            test();
            Ok(())
        };
        Trial::test(format!("{module}::{name}"), run).with_ignored_flag(is_skipped)
    })
}

fn main() -> std::process::ExitCode {
    let all = trials("host", host::TESTS, false)
        .chain(trials("causes", causes::TESTS, false))
        .chain(trials("evidence", evidence::TESTS, false))
        .chain(trials("kept", kept::TESTS, false))
        .chain(trials("matrix", matrix::TESTS, false))
        .chain(trials("mishaps", mishaps::TESTS, false))
        .chain(trials("secrets", secrets::TESTS, false))
        .chain(trials("search", search::TESTS, false))
        .chain(trials("vms", vms::TESTS, std::env::var_os("HOPCHECK_TEST_VMS").is_none()))
        .chain(trials("vms", ssh::VMS, std::env::var_os("HOPCHECK_TEST_VMS").is_none()))
        .chain(trials("network", network::TESTS, false))
        .chain(trials("tutorial", tutorial::TESTS, false))
        .chain(trials("ssh", ssh::TESTS, false))
        .chain(trials("ssh", ssh::RELEASES, support::artifact_folder().is_none()))
        .chain(trials("upstream", upstream::TESTS, false))
        .chain(trials("verdicts", verdicts::TESTS, false))
        .chain(trials("watch", watch::TESTS, false))
        .chain(trials("contracts", contracts::TESTS, support::artifact_folder().is_none()))
        .chain(trials("releases", releases::TESTS, support::artifact_folder().is_none()));
    let arguments = Arguments { test_threads: Some(1), ..Arguments::from_args() };
    libtest_mimic::run(&arguments, all.collect()).exit_code()
}
