//! The contents of run.json.

use std::collections::BTreeMap;

use anyhow::Result;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::artifact::Used;
use crate::check::probes;
use crate::diagnosis::Diagnosis;
use crate::history::{Availability, Redactor, State, Target};
use crate::run::Verdict;
use crate::scenario::Cell;
use crate::text::indented;

#[derive(Serialize, Deserialize)]
pub struct RunResult {
    pub format: u32,
    pub id: String,
    pub started: jiff::Timestamp,
    pub hopcheck: String,
    pub docker: Option<String>,
    pub cells: Vec<CellResult>,
    /// Every file that was used, by its place in an artifact folder.
    pub artifacts: BTreeMap<String, Used>,
}

#[derive(Serialize, Deserialize)]
pub struct CellResult {
    pub id: String,
    pub scenario: String,
    pub about: Option<String>,
    pub file: String,
    pub matrix: IndexMap<String, Value>,
    pub verdict: Verdict,
    pub seconds: f64,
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
    /// The id of its cluster, if that was kept.
    pub kept: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct FailedStep {
    pub step: String,
    pub name: Option<String>,
    pub message: String,
    pub diagnosis: Option<Diagnosis>,
}

#[derive(Serialize, Deserialize)]
pub struct Outages {
    pub subject: String,
    pub longest: f64,
    pub total: f64,
    #[serde(flatten)]
    pub spans: Availability,
}

pub fn outages(state: &State) -> Vec<Outages> {
    let mut by_subject: IndexMap<String, Availability> = IndexMap::new();
    for (probe, seen) in &state.probes {
        let nodes: Vec<_> = state.nodes.values().filter(|node| seen.has_run_on(&node.name)).collect();
        let servers = nodes.iter().filter(|_| probe.target == Target::Api && nodes.len() > 1);
        for window in &seen.windows {
            let each = servers.clone().map(|server| probes::of_server(seen, server, None, *window));
            for (subject, found) in
                [probes::as_a_whole(seen, &probe.target, &nodes, None, *window)].into_iter().chain(each)
            {
                let all = by_subject.entry(subject).or_default();
                all.outages.extend(found.outages);
                all.unknown.extend(found.unknown);
            }
        }
    }
    let rounded = |seconds: f64| (seconds * 1000.0).round() / 1000.0;
    by_subject
        .into_iter()
        .map(|(subject, spans)| Outages {
            subject,
            longest: rounded(spans.longest()),
            total: rounded(spans.total()),
            spans,
        })
        .collect()
}

/// How often each SELinux rule refused something.
#[derive(Default, Serialize, Deserialize)]
pub struct Denials {
    /// While the nodes booted and the cluster started. No check counts these.
    pub before_the_steps: IndexMap<String, u64>,
    pub during_the_steps: IndexMap<String, u64>,
}

impl Denials {
    pub fn of(state: &State) -> Self {
        let mut denials = Self::default();
        for (_, seen) in state.denials.iter().filter(|(_, seen)| !seen.is_proof()) {
            let counts =
                if seen.step.is_some() { &mut denials.during_the_steps } else { &mut denials.before_the_steps };
            *counts.entry(seen.denial.rule()).or_default() += 1;
        }
        denials
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Phase {
    pub name: String,
    pub seconds: f64,
    pub ok: bool,
}

impl CellResult {
    pub fn new(cell: &Cell) -> Self {
        Self {
            id: cell.id.clone(),
            scenario: cell.scenario.name.value.clone(),
            about: cell.scenario.about.clone(),
            file: cell.file.path.display().to_string(),
            matrix: cell.matrix(),
            verdict: Verdict::Error,
            seconds: 0.0,
            cause: None,
            message: None,
            failures: Vec::new(),
            versions: IndexMap::new(),
            warnings: Vec::new(),
            denials: Denials::default(),
            outages: Vec::new(),
            phases: Vec::new(),
            folder: format!("cells/{}", cell.folder_name()),
            rerun: String::new(),
            kept: None,
        }
    }

    pub fn conclude(&mut self, verdict: Verdict, message: Option<String>) {
        // An error or a skip that came later must not hide a step that had already failed.
        let has_failed = self.failures.iter().any(|failure| failure.step != "start");
        self.verdict = if verdict == Verdict::Skipped && has_failed { Verdict::Failed } else { verdict };
        let of_step = self
            .failures
            .first()
            .map(|failure| failure.diagnosis.as_ref().map_or(&failure.message, |diagnosis| &diagnosis.cause));
        let cause =
            if verdict == Verdict::Error && has_failed { message.as_ref() } else { of_step.or(message.as_ref()) };
        self.cause =
            cause.map(|text| crate::text::clipped(&text.split_whitespace().collect::<Vec<_>>().join(" "), 400));
        self.message = message;
    }

    pub fn redacted(self, redactor: &Redactor) -> Result<Self> {
        let mut json = serde_json::to_value(&self)?;
        redactor.clean_json(&mut json);
        Ok(Self { verdict: self.verdict, ..serde_json::from_value(json)? })
    }

    /// All that a person needs to understand the verdict.
    pub fn explanation(&self) -> String {
        let mut parts: Vec<String> = self.message.iter().cloned().collect();
        for failure in &self.failures {
            parts.push(format!("{} failed:\n{}", failure.step, indented(&failure.message, "  ")));
            let Some(diagnosis) = &failure.diagnosis else { continue };
            parts.push(format!("cause: {}", diagnosis.cause));
            let links = diagnosis.chain.iter().enumerate().map(|(index, link)| {
                format!("  {} {}: {}", if index == 0 { "  " } else { "->" }, link.subject, link.evidence)
            });
            parts.extend(links.chain(diagnosis.fix.iter().map(|fix| format!("fix:   {fix}"))));
        }
        if self.verdict >= Verdict::Failed {
            parts.push(format!("rerun: {}", self.rerun));
        }
        parts.join("\n")
    }
}
