//! The records of what hopcheck itself did.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Stop;

/// What a stretch of a cell's time was spent on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PhaseKind {
    Fetch,
    Create,
    /// The nodes were created while another cell ran, and wait for that to end. This time is not the cell's own.
    Queue,
    Start,
    /// The nodes of a checkpoint are copied.
    Restore,
    /// The cluster of a checkpoint comes back to life, or one that was kept is observed again.
    Resume,
    Step {
        number: usize,
        /// Its time counts as upgrade time.
        is_upgrade: bool,
    },
    Save,
    /// The faults of a cluster that is kept are undone.
    Undo,
}

/// How the parts of a step that only a live cluster can answer came out.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Acted {
    /// The step may have changed the cluster, as any step may but an `expect` with no faults.
    pub acts: bool,
    /// Why the step's checks could not be set up. The action did not run then.
    pub preparation: Option<Stop>,
    pub action: Option<Stop>,
    pub faults: Option<Stop>,
    /// An `interrupt` fault ended the action where it was.
    pub interrupted: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Command {
    /// The node or the pod that it ran on.
    pub place: String,
    /// The name of the script, or else the program.
    pub name: String,
    pub arguments: Vec<String>,
    pub seconds: f64,
    pub ending: Ending,
    /// The scenario gives these very words, as in `exec` and `local`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_typed: bool,
    /// The record keeps all of its output, and not just the end.
    #[serde(skip)]
    pub keeps_all_output: bool,
}

impl Command {
    /// A command of hopcheck's own that has not ended.
    pub fn new(place: String, name: String, arguments: Vec<String>) -> Self {
        let ending = Ending::Abandoned;
        Self { place, name, arguments, seconds: 0.0, ending, is_typed: false, keeps_all_output: false }
    }
}

/// How a command ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    Exited {
        code: i64,
        output: String,
    },
    /// It could not be started, or its connection broke.
    NotRun {
        why: String,
    },
    /// hopcheck stopped waiting for it, as at a deadline.
    Abandoned,
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.place, self.name)?;
        for argument in &self.arguments {
            let is_word = !argument.is_empty() && !argument.contains(char::is_whitespace);
            if is_word { write!(f, " {argument}")? } else { write!(f, " {argument:?}")? }
        }
        match &self.ending {
            Ending::Exited { code, output } if output.is_empty() => write!(f, ": exit {code} in {:.3}s", self.seconds),
            Ending::Exited { code, output } => write!(f, ": exit {code} in {:.3}s\n{output}", self.seconds),
            Ending::NotRun { why } => write!(f, ": could not be run, after {:.3}s: {why}", self.seconds),
            Ending::Abandoned => write!(f, ": given up on after {:.3}s", self.seconds),
        }
    }
}

/// A file of the host that a cell uses.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Input {
    pub path: String,
    pub sha256: String,
    /// The file holds secrets, and the digest is of its text without them.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lacks_secrets: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Upload {
    pub node: String,
    pub files: Vec<UploadedFile>,
    pub seconds: f64,
    pub error: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct UploadedFile {
    pub path: String,
    /// The text of a configuration file that hopcheck generated. Other files are known only by their paths.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub config: Option<String>,
}

impl fmt::Display for Upload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let files = crate::base::text::counted(self.files.len(), "file");
        match &self.error {
            None => write!(f, "{}: uploaded {files} in {:.3}s", self.node, self.seconds)?,
            Some(why) => write!(f, "{}: could not upload {files}, after {:.3}s: {why}", self.node, self.seconds)?,
        }
        self.files.iter().try_for_each(|file| write!(f, "\n{}", file.path))
    }
}
