//! A cell's result and its details, as a fold over its history.

use std::collections::BTreeMap;

use super::details::Builder;
use super::result::UNFINISHED;
use super::{CellResult, Denials, Details, Phase, evidence};
use crate::base::Verdict;
use crate::base::text::with_short_lines;
use crate::history::{AuditSight, Entry, FailedStep, PhaseKind, Record, State, Stop};

pub struct Fold {
    result: CellResult,
    details: Builder,
    /// When the last of the result's phases began, while it lasts.
    phase_began: Option<f64>,
    /// Whether a node was found with SELinux's enforcement switched off.
    was_unenforced: bool,
    /// The last text of each generated configuration file, by its node and its path there.
    pub configs: BTreeMap<(String, String), String>,
}

impl Fold {
    /// `unfinished` is the cell's result before it ran.
    pub fn new(unfinished: CellResult) -> Self {
        Self {
            result: unfinished,
            details: Builder::default(),
            phase_began: None,
            was_unenforced: false,
            configs: BTreeMap::new(),
        }
    }

    pub fn feed(&mut self, entry: &Entry) {
        let result = &mut self.result;
        result.seconds = result.seconds.max(entry.at);
        match &entry.record {
            Record::PhaseStarted { kind, title } => {
                result.phases.push(Phase { kind: Some(kind.clone()), name: title.clone(), seconds: 0.0, ok: false });
                self.phase_began = Some(entry.at);
            }
            Record::PhaseEnded { ok } => self.end_phase(entry.at, *ok),
            Record::Warning(warning) => result.warnings.push(with_short_lines(warning)),
            Record::Resolved { wanted, version, digest } => {
                let build = digest.as_ref().map_or(String::new(), |digest| format!(" sha256:{digest}"));
                result.versions.insert(wanted.clone(), format!("{version}{build}"));
            }
            Record::Upload(upload) if upload.error.is_none() => {
                for file in &upload.files {
                    let key = (upload.node.clone(), file.path.clone());
                    self.configs.extend(file.config.clone().map(|text| (key, text)));
                }
            }
            Record::Failed(failed) => result.failures.push(shortened(failed)),
            Record::Audit { sight: AuditSight::Unenforced, .. } => self.was_unenforced = true,
            // Once its steps are over, such a cell is an error only if its failures were those of the expected bug.
            Record::Concluded { verdict: Verdict::Error, message }
                if self.was_unenforced && are_steps_weighed(result) =>
            {
                result.set_verdict(Verdict::Error, message.clone())
            }
            Record::Concluded { verdict, message } => result.conclude(*verdict, message.clone()),
            Record::Ended { stop, interrupted, .. } => {
                result.finished = !interrupted;
                match stop.as_deref() {
                    None if !interrupted => {}
                    None => result.conclude(Verdict::Error, Some("interrupted".into())),
                    Some(Stop::Skipped(why)) => result.conclude(Verdict::Skipped, Some(why.clone())),
                    Some(Stop::Broken(error)) => result.conclude(Verdict::Error, Some(error.to_string())),
                    // Only the cluster's own start ends like this, and that says nothing of an upgrade.
                    Some(Stop::Failed(_)) => result.conclude(Verdict::Error, Some("the cluster did not start".into())),
                }
                self.end_phase(entry.at, false);
            }
            _ => {}
        }
        self.details.take(entry, &self.result);
    }

    fn end_phase(&mut self, at: f64, ok: bool) {
        let (Some(began), Some(phase)) = (self.phase_began.take(), self.result.phases.last_mut()) else { return };
        phase.seconds = ((at - began) * 1000.0).round() / 1000.0;
        phase.ok = ok;
        if matches!(phase.kind, Some(PhaseKind::Step { is_upgrade: true, .. })) {
            self.result.upgrade_seconds += phase.seconds;
        }
    }

    /// `state` is the one that the same entries led to. `has_ended` is false for a history that a kill cut short.
    pub fn finish(mut self, state: &State, has_ended: bool) -> (CellResult, Details) {
        if !has_ended {
            self.end_phase(self.result.seconds, false);
            self.result.conclude(Verdict::Error, Some(UNFINISHED.into()));
        }
        self.result.denials = Denials::of(state);
        self.result.external = super::external::ExternalResult::of(state);
        let reported = self.result.external.iter().flat_map(|external| &external.versions.api);
        let reported: Vec<_> = reported.map(|version| (version.clone(), version.clone())).collect();
        self.result.versions.extend(reported);
        self.result.outages = super::outages(state);
        let details = self.details.finish(&self.result, self.result.seconds);
        let waits = self.result.phases.extract_if(.., |phase| phase.kind == Some(PhaseKind::Queue));
        let waited: f64 = waits.map(|phase| phase.seconds).sum();
        self.result.seconds = ((self.result.seconds - waited) * 1000.0).round() / 1000.0;
        (self.result, details)
    }
}

/// A command may print megabytes on one line. The history has removed the secrets from all of it by now.
fn shortened(failed: &FailedStep) -> FailedStep {
    let mut short = FailedStep { message: with_short_lines(&failed.message), ..failed.clone() };
    if short.message != failed.message {
        short.message += &format!("\n{} in the cell's folder has all of this", evidence::file_of_step(failed.number));
    }
    if let Some(diagnosis) = &mut short.diagnosis {
        let texts = diagnosis.chain.iter_mut().map(|link| &mut link.evidence).chain([&mut diagnosis.cause]);
        texts.for_each(|text| *text = with_short_lines(text));
    }
    short
}

/// Whether the last step passed or failed. One that ended in an error leaves the failures before it unweighed.
fn are_steps_weighed(result: &CellResult) -> bool {
    let last = result.phases.last();
    last.is_some_and(|phase| phase.ok || result.failures.last().is_some_and(|failure| failure.step == phase.name))
}
