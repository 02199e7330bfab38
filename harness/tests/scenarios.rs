//! Each cell of these shipped scenarios is a test. The regressions would take CI too long.

fn main() -> std::process::ExitCode {
    hopcheck::tests(&[
        "../scenarios/kubernetes",
        "../scenarios/rancher/stand-in.yaml",
        "--out",
        concat!(env!("CARGO_TARGET_TMPDIR"), "/scenarios"),
    ])
}
