//! Each cell of these shipped scenarios is a test. The regressions would take CI too long.

#[path = "common/judged.rs"]
mod judged;

const OUT: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/scenarios");

/// Each run in the tests' folder, with when its run.json was written.
fn stored_runs() -> Vec<(std::path::PathBuf, std::time::SystemTime)> {
    let folders = std::fs::read_dir(OUT).into_iter().flatten().map(|entry| entry.unwrap().path());
    folders.filter_map(|run| Some((run.clone(), run.join("run.json").metadata().ok()?.modified().ok()?))).collect()
}

fn main() -> std::process::ExitCode {
    let earlier = stored_runs();
    let exit = hopcheck::tests(&["../scenarios/kubernetes", "../scenarios/rancher/stand-in.yaml", "--out", OUT]);
    for (run, _) in stored_runs().into_iter().filter(|run| !earlier.contains(run)) {
        judged::assert_judged_alike(&run);
    }
    exit
}
