//! One cell's part of run.json.

use anyhow::Result;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Denials, Outages};
use crate::base::Verdict;
use crate::base::text::{clipped, indented};
use crate::history::{FailedStep, PhaseKind, Redactor};
use crate::scenario::Cell;

pub(super) const UNFINISHED: &str = "the run ended before this cell did";

#[derive(Clone, Serialize, Deserialize)]
pub struct CellResult {
    pub id: String,
    pub scenario: String,
    pub about: Option<String>,
    pub file: String,
    /// It differs between two runs if what the cell does or checks was edited. Older runs have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scenario_digest: Option<String>,
    pub matrix: IndexMap<String, Value>,
    /// How each axis appears in the id.
    pub labels: IndexMap<String, String>,
    /// Its place among the cells of all shards.
    pub index: usize,
    /// False if it never started, or was cut short by an interrupt or a kill.
    pub finished: bool,
    pub verdict: Verdict,
    pub seconds: f64,
    /// The part of that which `upgrade` steps took.
    pub upgrade_seconds: f64,
    /// Every attempt under `--repeat` or `--retries`, if there were several. The other keys tell of one of them.
    pub attempts: Vec<Attempt>,
    /// Some attempts came out as the scenario says and some did not, or one did so only on a fresh cluster.
    pub flaky: bool,
    /// The share of its attempts in which a step failed, among those that reached a verdict.
    pub failure_rate: Option<f64>,
    /// One line on why the verdict is not `passed`.
    pub cause: Option<String>,
    /// What there is to say besides the failed steps.
    pub message: Option<String>,
    pub failures: Vec<FailedStep>,
    /// What each version, channel and commit stood for.
    pub versions: IndexMap<String, String>,
    pub warnings: Vec<String>,
    #[serde(default)]
    pub denials: Denials,
    /// What each probe saw, by its subject.
    #[serde(default)]
    pub outages: Vec<Outages>,
    pub phases: Vec<Phase>,
    /// Its history and logs, relative to the run's folder.
    pub folder: String,
    /// The command that runs just this cell.
    pub rerun: String,
    /// The checkpoint that its cluster was a copy of.
    #[serde(default)]
    pub restored_from: Option<String>,
    /// How it ended from its checkpoint, if it then ran again on a fresh cluster. The other keys tell of that one.
    #[serde(default)]
    pub confirms: Option<Attempt>,
    /// The id of its cluster, if that was kept.
    pub kept: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Attempt {
    pub verdict: Verdict,
    pub seconds: f64,
    pub cause: Option<String>,
    pub folder: String,
    /// How it ended from its checkpoint, if it then ran again on a fresh cluster.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub confirms: Option<Box<Attempt>>,
}

impl Attempt {
    pub fn of(cell: &CellResult) -> Self {
        Self {
            verdict: cell.verdict,
            seconds: cell.seconds,
            cause: cell.cause.clone(),
            folder: cell.folder.clone(),
            confirms: cell.confirms.clone().map(Box::new),
        }
    }

    /// The folder of each of its clusters.
    pub fn folders(&self) -> impl Iterator<Item = &String> {
        std::iter::successors(Some(self), |attempt| attempt.confirms.as_deref()).map(|attempt| &attempt.folder)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Phase {
    /// A phase of an earlier cluster of the same cell has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<PhaseKind>,
    pub name: String,
    pub seconds: f64,
    pub ok: bool,
}

impl CellResult {
    /// As it stands until the cell has run.
    pub fn unfinished(cell: &Cell, index: usize, rerun: String) -> Self {
        Self {
            id: cell.id.clone(),
            scenario: cell.scenario.name.value.clone(),
            about: cell.scenario.about.clone(),
            file: cell.file.path.display().to_string(),
            scenario_digest: None,
            matrix: cell.matrix(),
            verdict: Verdict::Error,
            labels: cell.labels().collect(),
            index,
            finished: false,
            seconds: 0.0,
            upgrade_seconds: 0.0,
            attempts: Vec::new(),
            flaky: false,
            failure_rate: None,
            cause: Some(UNFINISHED.into()),
            message: Some(UNFINISHED.into()),
            failures: Vec::new(),
            versions: IndexMap::new(),
            warnings: Vec::new(),
            denials: Denials::default(),
            outages: Vec::new(),
            phases: Vec::new(),
            folder: format!("cells/{}", cell.folder_name()),
            rerun,
            restored_from: None,
            confirms: None,
            kept: None,
        }
    }

    /// Ends the cell. An error or a skip that came after a failure does not hide it, and is told beside it.
    pub fn conclude(&mut self, verdict: Verdict, message: Option<String>) {
        // The failed steps of a cell that has reproduced its bug are no findings.
        let has_failed =
            self.verdict == Verdict::Failed || (self.has_failed_step() && self.verdict != Verdict::Reproduced);
        if !has_failed || !matches!(verdict, Verdict::Error | Verdict::Skipped) {
            return self.set_verdict(verdict, message);
        }
        let earlier = self.message.take().filter(|_| self.verdict == Verdict::Failed);
        let what = if verdict == Verdict::Error { "an error ended the cell" } else { "the rest was skipped" };
        let later = format!("after the failure, {what}: {}", message.unwrap_or_default());
        self.set_verdict(Verdict::Failed, Some(earlier.into_iter().chain([later]).collect::<Vec<_>>().join("\n")));
    }

    fn has_failed_step(&self) -> bool {
        self.failures.iter().any(|failure| failure.number.is_some())
    }

    /// Sets the verdict as it is given, and the cause that goes with it.
    pub(super) fn set_verdict(&mut self, verdict: Verdict, message: Option<String>) {
        let of_step = self
            .failures
            .first()
            .filter(|_| verdict != Verdict::Error || !self.has_failed_step())
            .map(|failure| failure.diagnosis.as_ref().map_or(&failure.message, |diagnosis| &diagnosis.cause));
        let one_line = |text: &String| clipped(&text.split_whitespace().collect::<Vec<_>>().join(" "), 400);
        self.cause = of_step.or(message.as_ref()).map(one_line);
        self.verdict = verdict;
        self.message = message;
    }

    /// The same cell, with nothing known of how this attempt at it came out.
    pub fn before(&self, attempt: &Attempt) -> Self {
        Self {
            folder: attempt.folder.clone(),
            confirms: attempt.confirms.as_deref().cloned(),
            kept: None,
            finished: false,
            verdict: Verdict::Error,
            seconds: 0.0,
            upgrade_seconds: 0.0,
            attempts: Vec::new(),
            flaky: false,
            failure_rate: None,
            cause: Some(UNFINISHED.into()),
            message: Some(UNFINISHED.into()),
            failures: Vec::new(),
            warnings: Vec::new(),
            phases: Vec::new(),
            ..self.clone()
        }
    }

    /// Whether someone may want to report it as a bug.
    pub fn needs_bundle(&self) -> bool {
        self.verdict.is_bad() || self.verdict == Verdict::Reproduced
    }

    /// Adds an error of the harness, which overrules any verdict but a bad one.
    pub fn add_error(&mut self, error: &str) {
        let so_far = self.message.as_deref().unwrap_or_default();
        if !so_far.contains(error) {
            let verdict = if self.verdict.is_bad() { self.verdict } else { Verdict::Error };
            self.set_verdict(verdict, Some(format!("{so_far}\n{error}").trim().to_owned()));
        }
    }

    pub fn all_attempts(&self) -> Vec<Attempt> {
        if self.attempts.is_empty() { vec![Attempt::of(self)] } else { self.attempts.clone() }
    }

    /// How the attempts came out, if there were several.
    pub fn repeats(&self) -> Option<String> {
        let rate = self.failure_rate.map_or(String::new(), |rate| format!(", a failure rate of {:.0}%", rate * 100.0));
        let flaky = if self.flaky { "flaky: " } else { "" };
        match self.attempts.len() {
            0 => self.flaky.then(|| format!("{flaky}it came out differently from its checkpoint")),
            count => Some(format!("{flaky}{count} attempts{rate}")),
        }
    }

    /// Puts the phases of a cluster that came before this one first, under a heading.
    pub fn include_time_of(&mut self, earlier: &Self, heading: &str) {
        self.seconds += earlier.seconds;
        self.phases.splice(
            0..0,
            earlier.phases.iter().map(|phase| Phase {
                kind: None,
                name: format!("{heading}: {}", phase.name),
                ..*phase
            }),
        );
    }

    /// What a checkpoint had to do with it, if anything.
    pub fn origin(&self) -> Option<String> {
        let restored = self.restored_from.as_ref().map(|name| format!("restored from the checkpoint {name}"));
        restored.or(self
            .confirms
            .as_ref()
            .map(|first| format!("run on a fresh cluster, after it ended {} from its checkpoint", first.verdict)))
    }

    pub fn redacted(self, redactor: &Redactor) -> Result<Self> {
        let mut json = serde_json::to_value(&self)?;
        redactor.clean_json(&mut json);
        Ok(Self { verdict: self.verdict, ..serde_json::from_value(json)? })
    }

    /// All that a person needs to understand the verdict.
    pub fn explanation(&self) -> String {
        let mut parts: Vec<String> =
            self.repeats().into_iter().chain(self.origin()).chain(self.message.clone()).collect();
        for failure in &self.failures {
            parts.push(format!("{} failed:\n{}", failure.step, indented(&failure.message, "  ")));
            parts.extend(super::causes::told(failure));
        }
        if self.verdict.is_bad() {
            parts.push(format!("rerun: {}", self.rerun));
        }
        parts.join("\n")
    }
}

impl Phase {
    /// The name without a step's number.
    pub fn unnumbered(&self) -> &str {
        match &self.kind {
            Some(PhaseKind::Step { number, .. }) => {
                self.name.strip_prefix(&format!("{number}. ")).unwrap_or(&self.name)
            }
            _ => &self.name,
        }
    }

    /// Runs of the first release name their phases and give no kinds. This supplies the two that reports tell apart.
    pub(super) fn infer_kind(&mut self) {
        let number = self.name.split_once(". ").and_then(|(number, _)| number.parse().ok());
        let step = number.map(|number| PhaseKind::Step { number, is_upgrade: false });
        self.kind = self.kind.take().or(step).or((self.name == "fetch").then_some(PhaseKind::Fetch));
    }
}
