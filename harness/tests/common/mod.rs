use std::path::Path;
use std::process::Command;

pub const START: &str = "hopcheck: 1\nname: demo\ncluster: {version: 1.33.4}\n";

/// The exit code, and all that was printed.
pub fn hopcheck(folder: &Path, arguments: &[&str]) -> (i32, String) {
    let output =
        Command::new(env!("CARGO_BIN_EXE_hopcheck")).args(arguments).current_dir(folder).env_clear().output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

pub fn on(scenario: impl AsRef<[u8]>, arguments: &[&str]) -> (i32, String) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("demo.yaml"), scenario).unwrap();
    std::fs::write(folder.path().join("broken.yaml"), "apiVersion: v1\nkind: Pod\nspec:\n  a: 1\n  <<: 2\n").unwrap();
    hopcheck(folder.path(), &[arguments, &["demo.yaml"]].concat())
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}
