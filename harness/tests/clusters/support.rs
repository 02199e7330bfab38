use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::Value;

pub const HOPCHECK: &str = env!("CARGO_BIN_EXE_hopcheck");

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

pub fn artifact_folder() -> Option<PathBuf> {
    std::env::var_os("HOPCHECK_ARTIFACTS").filter(|folder| !folder.is_empty()).map(PathBuf::from)
}

pub fn hopcheck(arguments: &[&str]) -> Command {
    let mut command = Command::new(HOPCHECK);
    command.args(arguments).current_dir(repository()).env_remove("HOPCHECK_ARTIFACTS");
    command
}

pub fn stdout(output: &Output) -> String {
    String::from_utf8_lossy(&output.stdout).trim().to_owned()
}

pub fn succeed(command: &mut Command) -> String {
    let output = command.stderr(Stdio::inherit()).output().unwrap();
    assert!(output.status.success(), "{command:?} ended with {}\n{}", output.status, stdout(&output));
    stdout(&output)
}

pub fn docker(arguments: &[&str]) -> String {
    succeed(Command::new("docker").args(arguments))
}

/// An empty folder under target/, which stays for a look after a failure.
pub fn scratch(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    let _ = std::fs::remove_dir_all(&folder);
    std::fs::create_dir_all(&folder).unwrap();
    folder
}

/// The image that nodes run, built if need be.
pub fn node_image() -> String {
    succeed(&mut hopcheck(&["pull", "scenarios/quickstart.yaml"]));
    docker(&["images", "hopcheck-node", "--format", "{{.Repository}}:{{.Tag}}"]).lines().next().unwrap().to_owned()
}

pub struct Run {
    pub code: Option<i32>,
    pub printed: String,
    pub folder: PathBuf,
    pub json: Value,
}

pub fn run(scenario: &str) -> Run {
    Run::of(&mut hopcheck(&["run", scenario]), &scenario.replace('/', "-"))
}

impl Run {
    pub fn of(command: &mut Command, name: &str) -> Self {
        let folder = scratch(name);
        Self::read(command.arg("--out").arg(&folder).stderr(Stdio::inherit()).output().unwrap(), folder)
    }

    /// Every run, whatever its end, must leave nothing behind that it did not say it kept.
    /// `hopcheck judge` must give it the same verdicts.
    pub fn read(output: Output, folder: PathBuf) -> Self {
        eprintln!("{}", stdout(&output));
        let json: Value = serde_json::from_slice(&std::fs::read(folder.join("run.json")).unwrap()).unwrap();
        let run = Self { code: output.status.code(), printed: stdout(&output), folder, json };
        if run.cell(0)["kept"].is_null() {
            run.assert_left_nothing();
        }
        crate::judged::assert_judged_alike(&run.folder);
        run
    }

    pub fn assert_left_nothing(&self) {
        let label = format!("--filter=label=hopcheck.run={}", self.json["id"].as_str().unwrap());
        for listing in [["ps", "--all"], ["network", "ls"], ["volume", "ls"]] {
            assert_eq!(docker(&[listing[0], listing[1], "--quiet", &label]), "", "{listing:?} is not empty");
        }
    }

    pub fn cell(&self, index: usize) -> &Value {
        &self.json["cells"][index]
    }

    pub fn verdicts(&self) -> Vec<&str> {
        self.json["cells"].as_array().unwrap().iter().map(|cell| cell["verdict"].as_str().unwrap()).collect()
    }

    /// A healthy run is never stopped early or given a cause.
    pub fn assert_passed(&self) {
        for cell in self.json["cells"].as_array().unwrap() {
            assert_eq!((&cell["verdict"], &cell["cause"]), (&"passed".into(), &Value::Null), "{}", cell["id"]);
        }
        assert_eq!(self.code, Some(0));
    }

    pub fn diagnosis(&self, cell: usize) -> &Value {
        &self.cell(cell)["failures"][0]["diagnosis"]
    }

    pub fn holds_anywhere(&self, text: &str) -> bool {
        let found = Command::new("grep").args(["-rqF", "--", text]).arg(&self.folder).status().unwrap();
        found.success() || self.printed.contains(text)
    }
}
